// Package calendar does the arithmetic of instants, ranges, periods and time
// zones. An instant is a count of microseconds since 1970-01-01 UTC, and may be
// negative. A nil zone means UTC.
package calendar

import (
	"fmt"
	"time"
)

// Lengths of time, in microseconds.
const (
	Second int64 = 1_000_000
	Minute       = 60 * Second
	Hour         = 60 * Minute
	Day          = 24 * Hour
)

// Span is the range of instants [From, To).
type Span struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

// AllTime holds every event. Its bounds are the UTC midnights that begin the
// years 1000 and 9000, so they lie on every grain, print with four digits and
// are far from overflowing.
func AllTime() Span { return Span{From: -354_285 * Day, To: 2_567_655 * Day} }

// Empty reports whether s holds no instant.
func (s Span) Empty() bool { return s.From >= s.To }

// Intersect returns the instants in both spans. Its To is never before its From.
func (s Span) Intersect(other Span) Span {
	from := max(s.From, other.From)
	return Span{From: from, To: max(from, min(s.To, other.To))}
}

// Contains reports whether t is in s.
func (s Span) Contains(t int64) bool { return s.From <= t && t < s.To }

// Covers reports whether every instant of other is in s, as it is if other is empty.
func (s Span) Covers(other Span) bool {
	return other.Empty() || s.From <= other.From && other.To <= s.To
}

// Overlaps reports whether some instant is in both spans.
func (s Span) Overlaps(other Span) bool { return !s.Intersect(other).Empty() }

// Floor rounds t towards minus infinity to a multiple of width, which is positive.
func Floor(t, width int64) int64 {
	rest := t % width
	if rest < 0 {
		rest += width
	}
	return t - rest
}

// DayName returns the UTC day of t as YYYY-MM-DD.
func DayName(t int64) string { return time.UnixMicro(t).UTC().Format(time.DateOnly) }

// ParseDay returns the first instant of the UTC day that DayName calls name.
func ParseDay(name string) (int64, error) {
	day, err := time.Parse(time.DateOnly, name)
	if err != nil {
		return 0, fmt.Errorf("cannot read day %q: write a date of the calendar as YYYY-MM-DD", name)
	}
	return day.UnixMicro(), nil
}

// DayOf returns the UTC day that holds t.
func DayOf(t int64) Span {
	start := Floor(t, Day)
	return Span{From: start, To: start + Day}
}

// Hull returns the shortest span that covers both. An empty span adds nothing.
func (s Span) Hull(other Span) Span {
	switch {
	case s.Empty():
		return other
	case other.Empty():
		return s
	}
	return Span{From: min(s.From, other.From), To: max(s.To, other.To)}
}
