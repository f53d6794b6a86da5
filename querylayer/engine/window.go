package engine

import (
	"context"
	"strings"
	"time"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/params"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/view"
)

const defaultMaxPoints = 500

// window is a query's range of time, and how that is divided.
type window struct {
	span        calendar.Span
	zone        *time.Location
	sundayFirst bool
	buckets     *calendar.Buckets // nil without a granularity
}

func (w window) hasFrom() bool { return w.span.From != calendar.AllTime().From }
func (w window) hasTo() bool   { return w.span.To != calendar.AllTime().To }

// parseRange reads from, to and through, any of which may be empty.
func parseRange(p *Params, now time.Time) (w window, err error) {
	w.span = calendar.AllTime()
	if w.zone, err = calendar.Zone(p.Timezone); err != nil {
		return w, problem.Invalid("timezone: %v", err)
	}
	switch strings.ToLower(p.WeekStart) {
	case "", "monday":
	case "sunday":
		w.sundayFirst = true
	default:
		return w, problem.Invalid("week_start is %q: use monday or sunday", p.WeekStart)
	}
	if p.To != "" && p.Through != "" {
		return w, problem.Invalid("to and through both end the range: give one of them")
	}
	for _, end := range []struct {
		key  string
		text params.Instant
		into *int64
	}{{"from", p.From, &w.span.From}, {"to", p.To, &w.span.To}, {"through", p.Through, &w.span.To}} {
		if end.text == "" {
			continue
		}
		at, isDate, err := calendar.ParseInstant(string(end.text), now, w.zone, w.sundayFirst)
		if err != nil {
			return w, problem.Invalid("%s: %v", end.key, err)
		}
		if end.key == "through" {
			if !isDate {
				return w, problem.Invalid("through takes a date, such as 2026-03-31 or now/d, not %q: use to for an instant", end.text)
			}
			at = w.calendarBuckets("1d").Around(at).To
		}
		*end.into = at
	}
	if w.span.From > w.span.To {
		return w, problem.Invalid("the range ends (%s) before it starts (%s)", *w.spell(w.span.To), *w.spell(w.span.From))
	}
	return w, nil
}

// calendarBuckets divides time by a period that the code names.
func (w window) calendarBuckets(period string) *calendar.Buckets {
	p, _ := calendar.ParsePeriod(period)
	return calendar.NewBuckets(p, w.zone, w.sundayFirst)
}

func (w window) spell(t int64) *string { return new(string(calendar.AppendTime(nil, t, w.zone))) }

func (e *Engine) window(ctx context.Context, p *Params, v *view.View, now time.Time) (window, error) {
	w, err := parseRange(p, now)
	if err != nil {
		return w, err
	}
	// A chart of the last so long must show an outage at its right edge.
	upToNow := p.Compare != "" || p.Fill && strings.HasPrefix(string(p.From), "now")
	if upToNow && w.hasFrom() && !w.hasTo() {
		w.span.To = max(w.span.From, now.UnixMicro())
	}
	if p.Align {
		w.span = calendar.Span{From: calendar.Floor(w.span.From, v.Grain), To: calendar.Floor(w.span.To+v.Grain-1, v.Grain)}
	}
	var period calendar.Period
	switch {
	case p.MaxPoints != nil && (p.Granularity != "auto" || *p.MaxPoints < 1):
		return w, problem.Invalid("max_points must be at least 1, and goes with granularity: auto")
	case p.Granularity == "" && p.Fill:
		return w, problem.Invalid("fill adds empty buckets, so it needs a granularity")
	case p.Granularity == "":
		return w, nil
	case p.Granularity == "auto":
		period, err = e.autoPeriod(ctx, p, v, w)
	default:
		if period, err = calendar.ParsePeriod(p.Granularity); err != nil {
			err = problem.Invalid("granularity: %v", err)
		}
	}
	if err == nil {
		w.buckets = calendar.NewBuckets(period, w.zone, w.sundayFirst)
	}
	return w, err
}

// autoPeriod picks a granularity. An open end of the range stands where the events end.
func (e *Engine) autoPeriod(ctx context.Context, p *Params, v *view.View, w window) (calendar.Period, error) {
	span, points := w.span, int64(defaultMaxPoints)
	if p.MaxPoints != nil {
		points = min(*p.MaxPoints, int64(e.Limits.MaxRows))
	}
	if !w.hasFrom() || !w.hasTo() {
		extent, err := e.extent(ctx, p, v)
		if err != nil {
			return calendar.Period{}, err
		}
		if !w.hasFrom() {
			span.From = extent.From
		}
		if !w.hasTo() {
			span.To = extent.To
		}
		if extent.Empty() || span.Empty() {
			span = calendar.Span{To: 1}
		}
	}
	suits := func(calendar.Period) bool { return true }
	if period, err := calendar.ParsePeriod(p.Compare); err == nil {
		suits = shiftBy(period, 1).wholeBuckets
	}
	period := calendar.Auto(span, int(points), v.Grain, w.zone, w.sundayFirst, suits)
	if !suits(period) {
		return period, problem.Invalid("no granularity that divides compare: %s gives at most %d points: raise max_points, or narrow the range", p.Compare, points)
	}
	return period, nil
}

// extent returns the times that the events span. For a query that can do without the speed
// layer, and for a customer, who must not learn of others' events, whole days stand in.
func (e *Engine) extent(ctx context.Context, p *Params, v *view.View) (calendar.Span, error) {
	byDay := &Params{View: v.Name, Metrics: []string{v.Metrics[0].Name}, Granularity: "1d", Layer: p.Layer, AsOf: p.AsOf, AllowStale: p.AllowStale}
	if !e.Caller.Customer() {
		status, err := e.Speed.Status(ctx, v.Dataset.Name, true)
		if err == nil || !p.AllowStale && p.Layer != batchLayer && p.AsOf == "" {
			return status.Extent, err
		}
		byDay.Layer = batchLayer
	}
	days, err := e.Query(ctx, byDay)
	if err != nil || days.Rows.Rows == 0 {
		return calendar.Span{}, err
	}
	extent := eventlog.Extent(days.Rows.Columns[0])
	extent.To += (24 * time.Hour).Microseconds() - 1
	return extent, nil
}

func (w window) describe(meta *Meta) {
	if w.hasFrom() {
		meta.From = w.spell(w.span.From)
	}
	if w.hasTo() {
		meta.To = w.spell(w.span.To)
	}
	if w.buckets != nil {
		meta.Granularity = w.buckets.Period().String()
	}
	meta.Timezone = w.zone.String()
}
