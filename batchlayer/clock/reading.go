package clock

import (
	"time"

	"github.com/millrace/millrace/shared/calendar"
)

const (
	// LongestStep is the most that the wall clock may move at once and still be followed.
	LongestStep = 24 * time.Hour
	// leastStep is the smallest move that is not put down to drift.
	leastStep = time.Minute
)

// Reading is a time that is believed, and how far it can be relied on. By the zero value, nothing is old.
type Reading struct {
	Time time.Time `json:"time"`
	// Offset is how the wall clock differs from Time, after a move that was not followed.
	Offset time.Duration `json:"offset_ns,omitempty"`
	Since  time.Time     `json:"since,omitzero"` // when the offset appeared
	Doubt  doubt         `json:"doubt,omitzero"`
}

// doubt is the part of a believed time that no process saw pass: steps forward, and stops.
type doubt struct {
	Size  time.Duration `json:"size_ns"`
	Since time.Time     `json:"since"` // the last step
}

// Ago returns the time before which things have surely reached an age.
// A move forward counts only once the clock has kept its new setting for that long.
func (r Reading) Ago(age time.Duration) time.Time {
	now := r.Time
	if r.Offset < 0 || r.Time.Sub(r.Since) >= age {
		now = now.Add(r.Offset)
	}
	if r.Time.Sub(r.Doubt.Since) < age { // without a bound, nothing would expire on a machine that sleeps each night
		now = now.Add(-min(r.Doubt.Size, max(age, LongestStep)))
	}
	return now.Add(-age)
}

// FirstDayKept returns the start of the oldest day that is not wholly older than a retention, which is 0 for ever.
func (r Reading) FirstDayKept(retention time.Duration) int64 {
	if retention == 0 {
		return calendar.AllTime().From
	}
	return calendar.Floor(r.Ago(retention).UnixMicro(), calendar.Day)
}

// next returns the reading at which the wall clock shows wall, where expected was due.
// Unless watched, the two may differ by a time for which no process ran.
func (r Reading) next(wall, expected time.Time, watched bool, longest time.Duration) Reading {
	next := Reading{Time: wall}
	if expected.Sub(r.Doubt.Since) < longest {
		next.Doubt = r.Doubt
	}
	switch offset := wall.Sub(expected); {
	case offset.Abs() <= LongestStep:
	case (offset - r.Offset).Abs() > LongestStep:
		next.Time, next.Offset, next.Since = expected, offset, expected
	case expected.Sub(r.Since) < longest:
		next.Time, next.Offset, next.Since = wall.Add(-r.Offset), r.Offset, r.Since
	default: // the offset has lasted for every age
		return next
	}
	next.Doubt = next.Doubt.after(next.Time.Sub(expected), next.Time, watched)
	return next
}

func (d doubt) after(step time.Duration, now time.Time, watched bool) doubt {
	switch {
	case step.Abs() < leastStep:
		return d
	case step < 0:
		return doubt{max(d.Size+step, 0), d.Since}
	case watched:
		return doubt{d.Size + step, now}
	}
	// Stops are ordinary, and between jobs they are most of the time, so together they hold things back by a day at most.
	return doubt{max(d.Size, min(d.Size+step, LongestStep)), now}
}
