package alerts

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/querylayer/engine"
	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/partial"
	"github.com/millrace/millrace/shared/runs"
	"github.com/millrace/millrace/shared/sql"
	"github.com/millrace/millrace/shared/view"
)

// leastVolume is the events that one of two weeks must have for their ratio to mean something.
const leastVolume = 100

// builtIn is an alert on a dataset as a whole.
type builtIn struct {
	*view.Alert
	engine *engine.Engine
}

func (b builtIn) pause() time.Duration {
	return min(max(b.Window/50, 20*time.Millisecond), 5*time.Second)
}

// settledStatus fails rather than describe a dataset whose newest events are not indexed.
func settledStatus(ctx context.Context, e *engine.Engine, dataset string) (partial.Status, error) {
	status, err := e.Speed.Status(ctx, dataset, true)
	if err == nil && status.Lag > 0 {
		err = fmt.Errorf("the speed layer is %d events behind the log", status.Lag)
	}
	return status, err
}

// whole returns the one finding that a dataset can be, if it is.
func whole(met bool, values map[string]any) findings {
	if !met {
		return nil
	}
	text, _ := json.Marshal(values) // they are plain data
	return findings{"{}": {Group: json.RawMessage("{}"), Values: text}}
}

func spell(d time.Duration) string {
	text := d.String()
	for _, whole := range []string{"m0s", "h0m"} {
		if strings.HasSuffix(text, whole) {
			text = text[:len(text)-2]
		}
	}
	return text
}

// quiet is a dataset to which no event has come for a while, by the clock.
type quiet struct{ builtIn }

func (q quiet) condition() string { return "no event has arrived for " + spell(q.Window) }

func (q quiet) find(ctx context.Context, before state, _ bool) (findings, memory, bool, error) {
	status, err := settledStatus(ctx, q.engine, q.Dataset)
	if err != nil {
		return nil, memory{}, false, err
	}
	last := mark{At: time.Now().UTC(), Count: status.Total.Events}
	if marks := before.Memory.Marks; len(marks) > 0 && last.Count <= marks[0].Count { // erasure and retention lower it
		last.At = marks[0].At
	}
	return whole(time.Since(last.At) >= q.Window, map[string]any{"seconds": int64(time.Since(last.At).Seconds())}), memory{Marks: []mark{last}}, false, nil
}

// rejects is a dataset of which many events were rejected lately.
type rejects struct{ builtIn }

func (r rejects) condition() string {
	return fmt.Sprintf("%.0f or more events were rejected within %s", r.Threshold, spell(r.Window))
}

func (r rejects) find(ctx context.Context, before state, _ bool) (findings, memory, bool, error) {
	status, err := settledStatus(ctx, r.engine, r.Dataset)
	if err != nil {
		return nil, memory{}, false, err
	}
	marks, now := before.Memory.Marks, mark{At: time.Now().UTC(), Count: status.Total.Rejected}
	if len(marks) == 0 || marks[len(marks)-1].Count != now.Count && now.At.Sub(marks[len(marks)-1].At) >= r.Window/50 {
		marks = append(slices.Clip(marks), now)
	}
	for len(marks) > 1 && now.At.Sub(marks[1].At) >= r.Window { // the first is the count when the window began
		marks = marks[1:]
	}
	rejected := now.Count - marks[0].Count
	return whole(float64(rejected) >= r.Threshold, map[string]any{"rejected": rejected}), memory{Marks: marks}, false, nil
}

// volume is a dataset whose count of events is far from that of a week before.
type volume struct{ builtIn }

func (v volume) pause() time.Duration {
	return min(max(v.Window/60, 100*time.Millisecond), time.Minute)
}

func (v volume) condition() string {
	return fmt.Sprintf("the events of the last %s are more than %g%% away from those of the same time last week", spell(v.Window), 100*v.Threshold)
}

func (v volume) find(ctx context.Context, _ state, _ bool) (findings, memory, bool, error) {
	const week = 7 * 24 * time.Hour
	end := time.Now().Add(-v.Lateness)
	now, nowErr := v.count(ctx, end, v.Window)
	then, thenErr := v.count(ctx, end.Add(-week), v.Window)
	if err := cmp.Or(nowErr, thenErr); err != nil || max(now, then) < leastVolume || math.Abs(float64(now-then)) <= v.Threshold*float64(then) {
		return nil, memory{}, false, err
	}
	earlier, err := v.count(ctx, end.Add(-week-v.Window), 24*time.Hour) // without any, it is too young to compare
	return whole(earlier > 0, map[string]any{"events": now, "events_last_week": then}), memory{}, false, err
}

func (v volume) count(ctx context.Context, end time.Time, length time.Duration) (int64, error) {
	count, err := overTime(ctx, v.engine, v.Source, "count(*)", calendar.Span{From: end.Add(-length).UnixMicro(), To: end.UnixMicro()})
	if err != nil {
		return 0, err
	}
	return count.Int(0), nil
}

// overTime returns one aggregate of a dataset's events in a span.
func overTime(ctx context.Context, e *engine.Engine, d *view.Dataset, aggregate string, span calendar.Span) (*column.Vector, error) {
	text := fmt.Sprintf("select %s from %s where %s >= '%s' and %[3]s < '%[5]s'", aggregate, sql.QuoteName(d.Name), sql.QuoteName(d.Schema.Time.Column),
		calendar.AppendTime(nil, span.From, time.UTC), calendar.AppendTime(nil, span.To, time.UTC))
	answer, err := e.SQL(engine.WithoutCache(ctx), &engine.SQLParams{SQL: text})
	if err != nil {
		return nil, err
	}
	return answer.Rows.Columns[0], nil
}

// lateRuns is a dataset whose last run failed, or whose next one is long due.
type lateRuns struct {
	builtIn
	history Runs
}

func (l lateRuns) condition() string {
	return "the last batch run failed, or a scheduled one is " + spell(l.Window) + " overdue"
}

func (l lateRuns) pause() time.Duration { return min(l.builtIn.pause(), time.Second) }

func (l lateRuns) find(ctx context.Context, before state, _ bool) (findings, memory, bool, error) {
	m := memory{Since: cmp.Or(before.Memory.Since, time.Now().UTC())} // when the last success began
	overview, err := l.history.Overview(ctx, l.Dataset)
	if err != nil {
		return nil, m, false, err
	}
	switch last := overview.Last; {
	case last == nil:
	case last.State == runs.Failed:
		return whole(true, map[string]any{"run": last.ID, "error": last.Error}), m, false, nil
	case last.State == runs.Succeeded && last.Trigger != runs.Definitions && last.Started.After(m.Since):
		m.Since = last.Started
	}
	due := l.Source.Schedule.Next(m.Since)
	return whole(!due.IsZero() && time.Since(due) > l.Window, map[string]any{"due_at": due.UTC()}), m, false, nil
}
