package reload

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/dataset"
	"github.com/millrace/millrace/shared/runs"
	"github.com/millrace/millrace/shared/snapshot"
	"github.com/millrace/millrace/shared/view"
)

// Assess adds what a dataset's next definition costs and loses, given its past runs.
func (p *Plan) Assess(ctx context.Context, h *dataset.Handle, next *view.Dataset, past []runs.Run, now time.Time) error {
	m, err := h.Snapshots.Refresh(ctx)
	if err != nil {
		return err
	}
	p.warnOfRetention(m, h.Retention, next, now)
	for _, v := range NewViews(next, h.Dataset) {
		var lost stretch
		for _, day := range m.Days {
			if day.Sealed && len(day.Views[v.ID].Files) > 0 {
				lost.add(day)
			}
		}
		if lost.days > 0 {
			p.Warn("the present %s loses its rows of %s, whose raw events have expired: "+
				"to keep them, leave that view as it is, and give any new definition another name", v.Name, lost)
		}
	}
	views := NewViews(h.Dataset, next)
	if len(views) == 0 || len(m.Days) == 0 {
		return nil
	}
	version, err := h.Master.At(ctx, m.MasterVersion)
	if err != nil {
		return err
	}
	files, err := version.Days()
	if err != nil {
		return err
	}
	r := Recompute{Dataset: h.Name}
	var sealed stretch
	for _, day := range m.Days {
		switch {
		case !slices.ContainsFunc(views, func(v *view.View) bool { _, built := day.Views[v.ID]; return !built }):
		case day.Sealed:
			sealed.add(day)
		default:
			r.Days, r.Events = r.Days+1, r.Events+day.Events
			for _, f := range files[day.Start] {
				r.Bytes += f.Size
			}
		}
	}
	for _, v := range views {
		r.Views = append(r.Views, v.Name)
	}
	if r.Days > 0 {
		r.Seconds = estimate(r.Events, past)
		p.Recomputes = append(p.Recomputes, r)
	}
	if sealed.days > 0 {
		p.Warn("%s cannot be built for %s of %s, whose raw events have expired, so queries that reach those days will be refused",
			strings.Join(r.Views, ", "), sealed, h.Name)
	}
	return nil
}

// NewViews returns the views of next whose rows mean what those of no view of now do.
func NewViews(now, next *view.Dataset) []*view.View {
	return slices.DeleteFunc(slices.Clone(next.Views), func(v *view.View) bool {
		return slices.ContainsFunc(now.Views, func(had *view.View) bool { return had.ID == v.ID })
	})
}

// estimate goes by the pace of the run that read most, as a small run's time is mostly overhead.
func estimate(events int64, past []runs.Run) *float64 {
	var largest runs.Run
	for _, run := range past {
		if run.State == runs.Succeeded && run.EventsRead > largest.EventsRead {
			largest = run
		}
	}
	if largest.EventsRead == 0 {
		return nil
	}
	return new(largest.Finished.Sub(largest.Started).Seconds() * float64(events) / float64(largest.EventsRead))
}

func (p *Plan) warnOfRetention(m *snapshot.Manifest, before config.Retention, next *view.Dataset, now time.Time) {
	var events, views stretch
	for _, day := range m.Days {
		age := now.Sub(time.UnixMicro(day.Start + calendar.Day))
		expires := func(was, is time.Duration) bool { return is > 0 && age >= is && (was == 0 || age < was) }
		if expires(before.Events, next.Retention.Events) && !day.Sealed {
			events.add(day)
		}
		if expires(before.Views, next.Retention.Views) {
			views.add(day)
		}
	}
	if events.days > 0 {
		p.Warn("the shorter retention of %s deletes for good, with the next run, the %s raw events of %s", next.Name, humanize.Comma(events.events), events)
	}
	if views.days > 0 {
		p.Warn("the shorter retention of %s deletes for good, with the next run, the views of %s", next.Name, views)
	}
}

// stretch sums up days, which are added in order.
type stretch struct {
	days                int
	first, last, events int64
}

func (s *stretch) add(day snapshot.Day) {
	if s.days++; s.days == 1 {
		s.first = day.Start
	}
	s.last, s.events = day.Start, s.events+day.Events
}

func (s stretch) String() string {
	if s.days == 1 {
		return fmt.Sprintf("1 day (%s)", calendar.DayName(s.first))
	}
	return fmt.Sprintf("%s (%s to %s)", dayCount(s.days), calendar.DayName(s.first), calendar.DayName(s.last))
}
