package calendar

import (
	"encoding/json"
	"fmt"
	"time"
)

// firstMonday is 2000-01-03, the origin of DuckDB's time_bucket below a month.
const firstMonday = 10_959 * Day

// Buckets cuts all of time into spans, without gaps or overlaps. It never
// changes and is safe for concurrent use.
//
// The local clock's dial is divided into slots of one period, counted from
// Monday 2000-01-03 00:00 (from the day before, for weeks that start on Sunday;
// from 2000-01-01 for months, quarters and years).
//
// With a period below a day, a bucket starts whenever the clock shows the start
// of a slot, and whenever a change of the clock puts it into another slot. So
// in New York, where 02:00 becomes 03:00 in spring and 01:00 in autumn:
//
//	1h  spring has no 02:00 bucket; autumn has two 01:00 buckets
//	2h  spring's 02:00 bucket starts at 03:00; autumn's 00:00 bucket lasts 3 hours
//	6h  the 00:00 bucket lasts 5 hours in spring and 7 in autumn
//	7m  the change cuts one bucket short, and starts another in mid-slot
//
// With a period of a day or more, a bucket starts when the clock first reaches
// its slot: at the first midnight, or at the day's first instant where midnight
// is skipped. A day that is skipped whole has no bucket.
type Buckets struct {
	period      Period
	sundayFirst bool
	clock       clock
	origin      int64 // a reading at which a slot starts
	width       int64 // of a slot; the mean if it is made of months
	months      int64 // in a slot, or 0
	fixed       bool
	fixedOrigin int64 // an instant at which a bucket starts, if fixed
}

// NewBuckets returns the buckets of p, which is not the zero Period, in zone.
// sundayFirst matters only for a period of weeks.
func NewBuckets(p Period, zone *time.Location, sundayFirst bool) *Buckets {
	b := &Buckets{
		period:      p,
		sundayFirst: sundayFirst && p.unit == weeks,
		clock:       clock{zone: orUTC(zone)},
		origin:      firstMonday,
		width:       p.length(),
		months:      p.months(),
	}
	if b.sundayFirst {
		b.origin -= Day
	}
	if offset, constant := constantOffset(b.Zone()); constant && b.months == 0 {
		b.fixed, b.fixedOrigin = true, b.origin-offset
	} else {
		b.clock = rememberingClock(b.Zone())
	}
	return b
}

// Zone returns the zone whose clock the buckets follow.
func (b *Buckets) Zone() *time.Location { return b.clock.zone }

// Period returns a bucket's nominal length.
func (b *Buckets) Period() Period { return b.period }

// Fixed reports whether the buckets start exactly at the instants origin + k*width.
func (b *Buckets) Fixed() (width, origin int64, ok bool) {
	if !b.fixed {
		return 0, 0, false
	}
	return b.width, b.fixedOrigin, true
}

// Around returns the bucket that holds t.
func (b *Buckets) Around(t int64) Span {
	if b.fixed {
		from := b.fixedOrigin + Floor(t-b.fixedOrigin, b.width)
		return Span{from, from + b.width}
	}
	s := b.clock.stretchAt(t)
	slot := b.slotAround(t + s.offset)
	if b.width < Day {
		return Span{b.shortStart(slot, s), b.shortEnd(slot, s)}
	}
	bucket := Span{b.clock.reach(slot.From), b.clock.reach(slot.To)}
	if t >= bucket.To { // the clock has been set back into a slot that it had left
		return b.Around(bucket.To)
	}
	return bucket
}

// slotAround returns the clock readings that share a slot with reading.
func (b *Buckets) slotAround(reading int64) Span {
	if b.months > 0 {
		first := Floor(monthOf(reading), b.months)
		return Span{monthStart(first), monthStart(first + b.months)}
	}
	from := b.origin + Floor(reading-b.origin, b.width)
	return Span{from, from + b.width}
}

// shortStart follows the clock back from stretch s to where it entered slot.
func (b *Buckets) shortStart(slot Span, s stretch) int64 {
	for slot.From-s.offset < s.From {
		earlier := b.clock.stretchAt(s.From - 1)
		if !slot.Contains(s.From - 1 + earlier.offset) {
			return s.From
		}
		s = earlier
	}
	return slot.From - s.offset
}

// shortEnd follows the clock on from stretch s to where it leaves or restarts slot.
func (b *Buckets) shortEnd(slot Span, s stretch) int64 {
	for slot.To-s.offset >= s.To {
		later := b.clock.stretchAt(s.To)
		if reading := s.To + later.offset; reading == slot.From || !slot.Contains(reading) {
			return s.To
		}
		s = later
	}
	return slot.To - s.offset
}

// String identifies the buckets, as in "1w Europe/Berlin sunday".
func (b *Buckets) String() string {
	name := b.period.String() + " " + b.Zone().String()
	if b.sundayFirst {
		name += " sunday"
	}
	return name
}

type bucketsJSON struct {
	Period      string `json:"period"`
	Zone        string `json:"zone"`
	SundayFirst bool   `json:"sunday_first,omitempty"`
}

// MarshalJSON writes the period, the zone's name and the start of the week.
func (b *Buckets) MarshalJSON() ([]byte, error) {
	return json.Marshal(bucketsJSON{b.period.String(), b.Zone().String(), b.sundayFirst})
}

// UnmarshalJSON reads what MarshalJSON wrote into Buckets that are not yet in use.
func (b *Buckets) UnmarshalJSON(data []byte) error {
	var spelled bucketsJSON
	if err := json.Unmarshal(data, &spelled); err != nil {
		return fmt.Errorf("cannot read time buckets: %w", err)
	}
	period, err := ParsePeriod(spelled.Period)
	if err != nil {
		return err
	}
	zone, err := Zone(spelled.Zone)
	if err != nil {
		return err
	}
	*b = *NewBuckets(period, zone, spelled.SundayFirst)
	return nil
}
