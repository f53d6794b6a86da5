package alerts

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/millrace/millrace/querylayer/engine"
	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/params"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/sql"
	"github.com/millrace/millrace/shared/view"
)

// mostListed is the most groups that are asked for by their values. Beyond that, all are.
const mostListed = 5000

// sliding is a condition on a view's metrics. A group meets it while it holds in
// some window that ends between the watermark and the allowed lateness before that.
type sliding struct {
	*view.Alert
	engine *engine.Engine

	started bool
	last    moment
	totals  map[string]uint64 // a hash of each group's events at the last check, by its key
}

// moment is all that the findings depend on.
type moment struct {
	events, snapshot, first, last int64
}

func (s *sliding) pause() time.Duration { return 100 * time.Millisecond }

func (s *sliding) condition() string {
	text := fmt.Sprintf("%s within %s", s.When.SQL, spell(s.Window))
	if len(s.GroupBy) > 0 {
		text += ", for one " + strings.Join(s.GroupBy, " and ")
	}
	if s.Where.SQL != "" {
		text += ", where " + s.Where.SQL
	}
	return s.Source.Variables.Text(text)
}

func (s *sliding) find(ctx context.Context, before state, fresh bool) (findings, memory, bool, error) {
	status, err := settledStatus(ctx, s.engine, s.Dataset)
	if err != nil || status.Extent.Empty() {
		return nil, before.Memory, false, err
	}
	m := before.Memory
	if !s.started && m.Watermark != 0 { // the clock counts only while the alert runs, or it would pass what producers held back
		m.Newest, m.Since = max(m.Newest, m.Watermark), time.Now().UTC()
	}
	newest, err := s.newestEvent(ctx, status.Extent, m.Newest)
	if err != nil {
		return nil, m, false, err
	}
	m, from, more := s.advance(m, newest, time.Now())
	s.started = true
	slide := engine.Slide{
		View: s.Steps, When: s.When.SQL, Width: s.Window.Microseconds(),
		First: calendar.Floor(from-s.Lateness.Microseconds(), s.Step), Last: calendar.Floor(m.Watermark, s.Step),
	}
	now := moment{status.Total.Events, status.Snapshot, slide.First, slide.Last}
	if now == s.last && !fresh {
		return before.Firing, m, more, nil
	}
	fresh = fresh || now.snapshot != s.last.snapshot // a replacement may change values, and no counts or times
	moved := now.last - s.last.last
	fresh = fresh || moved < 0
	if s.last = now; len(s.GroupBy) > 0 {
		changed, err := s.changedGroups(ctx, slide)
		if err == nil && !fresh && moved > 0 {
			changed, err = s.addLeavers(ctx, slide, moved, changed)
		}
		if err != nil || len(changed) == 0 && len(before.Firing) == 0 && !fresh {
			return nil, m, more, err
		}
		if !fresh && len(changed) <= mostListed { // when fresh, what is firing may be of an older definition
			if slide.Filter, err = filterOf(append(changed, slices.Collect(maps.Keys(before.Firing))...)); err != nil {
				return nil, m, more, err
			}
		}
	}
	rows, err := s.engine.Windows(ctx, slide)
	if err != nil {
		return nil, m, more, err
	}
	found := findings{}
	groups, values := rows.Only(view.Names(s.Steps.Dimensions)), rows.Only(slices.DeleteFunc(view.Names(s.Steps.Metrics), func(name string) bool {
		return name == view.EventsMetric || name == view.TimesMetric
	}))
	for row := range rows.Rows {
		group := objectAt(groups, row)
		found[string(group)] = Finding{Group: group, Values: objectAt(values, row)}
	}
	return found, m, more, nil
}

// newestEvent returns the time of the newest event that is not in the future, or else known.
func (s *sliding) newestEvent(ctx context.Context, extent calendar.Span, known int64) (int64, error) {
	now := time.Now().UnixMicro()
	if extent.To-1 <= now {
		return extent.To - 1, nil
	}
	name := sql.QuoteName(s.Source.Schema.Time.Column)
	newest, err := overTime(ctx, s.engine, s.Source, "max("+name+")", calendar.Span{From: cmp.Or(known, now-view.CatchUp.Microseconds()), To: now + 1})
	switch {
	case err != nil && problem.From(err).Status == http.StatusBadRequest: // those events have expired
		return now, nil
	case err != nil:
		return 0, err
	case newest.Null(0):
		return cmp.Or(known, now), nil
	}
	return newest.Int(0), nil
}

// advance moves the watermark, and returns where from. It follows the newest event, goes on by
// the clock while none is newer, and never passes the clock or goes back. A long way is gone in strides.
func (s *sliding) advance(m memory, newest int64, now time.Time) (_ memory, from int64, more bool) {
	first := m.Since.IsZero() || m.Watermark == 0
	if newest = min(newest, now.UnixMicro()); first || newest > m.Newest {
		m.Newest, m.Since = newest, now.UTC()
	}
	goal := m.goal(now)
	if first {
		m.Watermark = goal
	}
	from = max(m.Watermark, goal-view.CatchUp.Microseconds())
	m.Watermark = max(from, min(goal, from+max(s.Window.Microseconds()/4, 60*s.Step)))
	return m, from, m.Watermark < goal
}

// changedGroups returns those that have gained or lost events in the windows since the last check.
func (s *sliding) changedGroups(ctx context.Context, slide engine.Slide) (changed []string, err error) {
	rows, err := s.engine.Totals(ctx, slide, view.EventsMetric, view.TimesMetric)
	if err != nil {
		return nil, err
	}
	groups, sums := rows.Only(view.Names(s.Steps.Dimensions)), rows.Only([]string{view.EventsMetric, view.TimesMetric})
	totals := make(map[string]uint64, rows.Rows)
	var key, sum []byte
	for row := range rows.Rows {
		key, sum = column.AppendRowKey(key[:0], groups.Columns, row), column.AppendRowKey(sum[:0], sums.Columns, row)
		hash := xxh3.Hash(sum)
		if totals[string(key)] = hash; s.totals[string(key)] != hash && len(changed) <= mostListed {
			changed = append(changed, string(objectAt(groups, row)))
		}
	}
	s.totals = totals
	return changed, nil
}

// addLeavers adds the groups with events that left the last window as it moved. An average can rise by that.
func (s *sliding) addLeavers(ctx context.Context, slide engine.Slide, moved int64, changed []string) ([]string, error) {
	slide.First, slide.Last, slide.Width = slide.Last-slide.Width, slide.Last-slide.Width, moved
	rows, err := s.engine.Totals(ctx, slide, view.EventsMetric)
	for row := 0; err == nil && row < rows.Rows && len(changed) <= mostListed; row++ {
		changed = append(changed, string(objectAt(rows.Only(view.Names(s.Steps.Dimensions)), row)))
	}
	return changed, err
}

// filterOf returns a filter that keeps at least the given groups. It leaves out dimensions that are lists.
func filterOf(groups []string) (params.Filter, error) {
	filter := params.Filter{}
	for _, group := range groups {
		var values map[string]any
		decoder := json.NewDecoder(strings.NewReader(group))
		decoder.UseNumber()
		if err := decoder.Decode(&values); err != nil {
			return nil, err
		}
		for name, value := range values {
			if _, isList := value.([]any); !isList {
				filter[name] = append(filter[name], value)
			}
		}
	}
	return filter, nil
}

func objectAt(b *column.Block, row int) json.RawMessage {
	text := []byte{'{'}
	for i, name := range b.Names {
		key, _ := json.Marshal(name) // a string always can be
		text = append(column.AppendJSON(append(append(text, key...), ':'), b.Columns[i], row), ',')
	}
	return append(bytes.TrimSuffix(text, []byte{','}), '}')
}
