package engine

import (
	"fmt"
	"time"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/sql"
	"github.com/millrace/millrace/shared/view"
)

// shift is the distance from an earlier period to the one asked for: so many
// months or days by the local calendar, or so many microseconds.
type shift struct {
	months, days int
	micros       int64
	earlier      calendar.Span
}

func shiftBy(period calendar.Period, times int64) *shift {
	months, days, micros := period.Parts()
	return &shift{months: int(times) * months, days: int(times) * days, micros: times * micros}
}

func (p *plan) parseCompare() (*shift, error) {
	if p.Compare == "" {
		return nil, nil
	}
	if !p.hasFrom() {
		return nil, problem.Invalid("compare needs a range to shift: set from")
	}
	s := &shift{}
	if p.Compare == "previous" {
		if s.spanning(p.window); p.buckets != nil && !s.wholeBuckets(p.buckets.Period()) {
			s = coveringBuckets(p.window)
		}
	} else {
		period, err := calendar.ParsePeriod(p.Compare)
		if err != nil {
			return nil, problem.Invalid("compare must be previous, or a period: %v", err)
		}
		s = shiftBy(period, 1)
	}
	s.earlier = calendar.Span{From: s.move(p.span.From, -1, p.zone), To: s.move(p.span.To, -1, p.zone)}
	if p.buckets != nil && !s.wholeBuckets(p.buckets.Period()) {
		return nil, problem.Invalid("compare: %s does not shift by a whole number of %s buckets, so they have no counterparts: change one of the two",
			p.Compare, p.buckets.Period())
	}
	return s, nil
}

// spanning makes s the length of the range: in months or days if it is made of whole ones.
func (s *shift) spanning(w window) {
	madeOf := func(period string) bool {
		b := w.calendarBuckets(period)
		return b.Around(w.span.From).From == w.span.From && b.Around(w.span.To).From == w.span.To
	}
	from, to := calendar.Reading(w.span.From, w.zone), calendar.Reading(w.span.To, w.zone)
	bucketMonths, bucketDays := 1, 0
	if w.buckets != nil {
		bucketMonths, bucketDays, _ = w.buckets.Period().Parts()
	}
	switch {
	case madeOf("1mo") && (bucketDays <= 1 || bucketMonths > 0):
		start, end := time.UnixMicro(from).UTC(), time.UnixMicro(to).UTC()
		s.months = 12*(end.Year()-start.Year()) + int(end.Month()-start.Month())
	case madeOf("1d"):
		s.days = int((calendar.Floor(to, calendar.Day) - calendar.Floor(from, calendar.Day)) / calendar.Day)
	default:
		s.micros = w.span.To - w.span.From
	}
}

// coveringBuckets returns the least shift by whole buckets that clears the range.
func coveringBuckets(w window) *shift {
	months, days, micros := w.buckets.Period().Parts()
	atMost := int64(31*months+days)*calendar.Day + micros
	for n := max((w.span.To-w.span.From)/atMost-1, 1); ; n++ {
		if s := shiftBy(w.buckets.Period(), n); s.move(w.span.To, -1, w.zone) <= w.span.From {
			return s
		}
	}
}

func (s *shift) wholeBuckets(bucket calendar.Period) bool {
	months, days, micros := bucket.Parts()
	switch {
	case months > 0:
		return s.days == 0 && s.micros == 0 && s.months%months == 0
	case s.months > 0:
		return days == 1 || micros > 0 && calendar.Day%micros == 0
	}
	return (int64(s.days)*calendar.Day+s.micros)%(int64(days)*calendar.Day+micros) == 0
}

// moveReading shifts a reading of the local clock by the calendar. It reports
// false where the month reached is too short, and then gives that month's end.
func (s *shift) moveReading(reading int64, sign int) (int64, bool) {
	t := time.UnixMicro(reading).UTC()
	moved := t.AddDate(0, sign*s.months, 0)
	if moved.Day() != t.Day() {
		return time.Date(moved.Year(), moved.Month(), 1, 0, 0, 0, 0, time.UTC).UnixMicro(), false
	}
	return moved.AddDate(0, 0, sign*s.days).UnixMicro(), true
}

func (s *shift) move(t int64, sign int, zone *time.Location) int64 {
	if s.micros != 0 {
		return t + int64(sign)*s.micros
	}
	reading := calendar.Reading(t, zone)
	if calendar.Reading(t-1, zone) < calendar.Floor(reading, calendar.Day) {
		reading = calendar.Floor(reading, calendar.Day) // a day's first instant is its midnight, even if the clock skipped that
	}
	moved, _ := s.moveReading(reading, sign)
	return calendar.Reach(moved, zone)
}

// forward moves the earlier period's partial rows to the buckets that they are
// compared with. A bucket that has no counterpart, such as 30 January in February, is left out.
func (s *shift) forward(blocks []*column.Block, w window) []*column.Block {
	for i, b := range blocks {
		starts := column.New(column.Timestamp())
		var kept []uint32
		for row := range b.Rows {
			if bucket, ok := s.counterpart(b.Columns[0].Int(row), w); ok {
				starts.AppendInt(bucket.From)
				kept = append(kept, uint32(row))
			}
		}
		blocks[i] = b.Take(kept)
		blocks[i].Columns[0] = starts
	}
	return blocks
}

func (s *shift) counterpart(start int64, w window) (calendar.Span, bool) {
	moved := s.move(start, 1, w.zone)
	months, days, micros := w.buckets.Period().Parts()
	if s.micros != 0 && micros == 0 {
		moved += calendar.Day / 2 // a clock change must not tip a day's start into the day before
	}
	bucket := w.buckets.Around(moved)
	if s.micros != 0 {
		return bucket, bucket.Overlaps(w.span)
	}
	reading, exists := s.moveReading(calendar.Reading(start, w.zone), 1)
	// A bucket whose start the clock skipped is still there, unless it skipped all of it.
	skipped := months == 0 && calendar.Reading(bucket.From, w.zone)-reading >= int64(days)*calendar.Day+micros
	return bucket, exists && !skipped && bucket.Overlaps(w.span)
}

// changes returns the columns that compare adds for a metric, besides its previous value.
func changes(metric column.Field) []view.Term {
	if !metric.Type.Numeric() {
		return nil
	}
	now, before := &sql.Column{Name: metric.Name}, &sql.Column{Name: metric.Name + "_previous"}
	var wider sql.Expr = now
	switch metric.Type.Kind { // so that the difference of two extremes fits
	case column.KindInt:
		wider = &sql.Cast{Operand: now, Type: "hugeint"}
	case column.KindDecimal:
		wider = &sql.Cast{Operand: now, Type: fmt.Sprintf("decimal(%d,%d)", column.MaxDigits, metric.Type.Scale)}
	default:
	}
	change := &sql.Binary{Op: "-", Left: wider, Right: before}
	return []view.Term{
		{Field: column.Field{Name: metric.Name + "_change"}, Expr: change},
		{Field: column.Field{Name: metric.Name + "_change_ratio"}, Expr: &sql.Binary{Op: "/", Left: change, Right: before}},
	}
}

// derivedFrom returns the columns that compare adds for a metric.
func (p *plan) derivedFrom(metric column.Field) (derived []column.Field, err error) {
	if p.shift == nil {
		return nil, nil
	}
	scope := p.scope
	derived = []column.Field{{Name: metric.Name + "_previous", Type: metric.Type}}
	scope.Columns = []column.Field{metric, derived[0]}
	for _, c := range changes(metric) {
		if c.Type, err = view.TypeOf(c.Expr, scope); err != nil {
			return nil, err
		}
		derived = append(derived, c.Field)
	}
	return derived, nil
}

func (p *plan) addChanges(rows, previous *column.Block) error {
	for _, m := range p.metrics {
		rows.Add(m.Name+"_previous", previous.Column(m.Name))
		for _, c := range changes(m.Field) {
			v, err := evaluate(rows, c.Expr, p.scope)
			if err != nil {
				return err
			}
			rows.Add(c.Name, v)
		}
	}
	return nil
}
