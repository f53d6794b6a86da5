package calendar

import (
	"sync/atomic"
	"time"
)

// A stretch is a span in which a zone's offset does not change. Neighbouring
// stretches may have the same offset.
type stretch struct {
	Span
	offset int64
}

// Time is cut into eras of 2^eraBits microseconds, about 407 days. The eras
// that a clock remembers reach from 1898 to 2255.
const (
	eraBits  = 45
	firstEra = -64
	eraCount = 320
)

// A clock converts between instants and readings: what the wall clocks of a
// zone show, counted in microseconds as if they showed UTC.
type clock struct {
	zone *time.Location
	// eras, if not nil, keeps the stretches looked up so far. Package time
	// parses the zone's rule anew for every instant past its listed changes.
	eras *[eraCount]atomic.Pointer[[]stretch]
}

func rememberingClock(zone *time.Location) clock {
	return clock{zone: zone, eras: new([eraCount]atomic.Pointer[[]stretch])}
}

// stretchAt returns a stretch that holds t.
func (c clock) stretchAt(t int64) stretch {
	era := t>>eraBits - firstEra
	if c.eras == nil || era < 0 || era >= eraCount {
		return c.lookUp(t)
	}
	known := c.eras[era].Load()
	if known == nil {
		known = c.listEra(t >> eraBits << eraBits)
		c.eras[era].Store(known)
	}
	stretches, i := *known, 0
	for t >= stretches[i].To {
		i++
	}
	return stretches[i]
}

func (c clock) listEra(start int64) *[]stretch {
	var stretches []stretch
	for t := start; t < start+1<<eraBits; {
		s := c.lookUp(t)
		s.From = t
		stretches = append(stretches, s)
		t = s.To
	}
	return &stretches
}

// lookUp asks package time for the stretch at t, within t's era.
func (c clock) lookUp(t int64) stretch {
	local := time.UnixMicro(t).In(c.zone)
	_, offset := local.Zone()
	era := t >> eraBits << eraBits
	s := stretch{Span{era, era + 1<<eraBits}, int64(offset) * Second}
	start, end := local.ZoneBounds()
	if !start.IsZero() {
		s.From = max(s.From, start.UnixMicro())
	}
	switch {
	case end.IsZero():
	case end.After(local):
		s.To = min(s.To, end.UnixMicro())
	default: // ZoneBounds ends a leap year a day early where a rule applies
		s.To = min(s.To, Floor(t, Day)+Day)
	}
	return s
}

func (c clock) reading(t int64) int64 { return t + c.stretchAt(t).offset }

// reach returns the first instant at which the clock shows reading or later.
func (c clock) reach(reading int64) int64 {
	// No offset is as large as a day.
	for t := reading - Day; ; {
		s := c.stretchAt(t)
		if reading-s.offset < s.To {
			return max(t, reading-s.offset)
		}
		t = s.To
	}
}

// instant returns the first instant with that reading. One that the clock
// skips moves forward by the length of the gap.
func (c clock) instant(reading int64) int64 {
	t := c.reach(reading)
	if c.reading(t) == reading {
		return t
	}
	return reading - c.stretchAt(t-1).offset
}

// constantOffset returns the zone's offset if it has only ever had one.
func constantOffset(zone *time.Location) (int64, bool) {
	local := time.Unix(0, 0).In(zone)
	_, offset := local.Zone()
	start, end := local.ZoneBounds()
	return int64(offset) * Second, start.IsZero() && end.IsZero()
}
