package calendar

import "time"

var roundPeriods = [...]Period{
	{1, seconds}, {2, seconds}, {5, seconds}, {10, seconds}, {15, seconds}, {30, seconds},
	{1, minutes}, {2, minutes}, {5, minutes}, {10, minutes}, {15, minutes}, {30, minutes},
	{1, hours}, {2, hours}, {3, hours}, {6, hours}, {12, hours},
	{1, days}, {1, weeks}, {1, months}, {1, quarters},
	{1, years}, {2, years}, {5, years}, {10, years}, {20, years}, {50, years}, {100, years}, {1000, years},
}

// Auto returns the finest round period that suits, is a multiple of grain and
// has at most maxPoints buckets that overlap s. If none has so few, it returns 1000y.
func Auto(s Span, maxPoints int, grain int64, zone *time.Location, sundayFirst bool, suits func(Period) bool) Period {
	for _, p := range roundPeriods {
		onGrain := p.unit >= days || grain <= 0 || p.length()%grain == 0
		farTooMany := (s.To-s.From)/p.length()/2 > int64(maxPoints)
		if onGrain && suits(p) && !farTooMany && NewBuckets(p, zone, sundayFirst).atMost(int64(maxPoints), s) {
			return p
		}
	}
	return roundPeriods[len(roundPeriods)-1]
}

// atMost reports whether no more than limit buckets overlap s.
func (b *Buckets) atMost(limit int64, s Span) bool {
	for t := s.From; t < s.To && limit >= 0; limit-- {
		t = b.Around(t).To
		if b.months == 0 && t < s.To {
			// All buckets that lie well inside a stretch have one width, so they need no visit.
			here := b.clock.stretchAt(t)
			if t-here.From > Day {
				regular := max(0, min(here.To-Day, s.To)-t) / b.width
				t += regular * b.width
				limit -= regular
			}
		}
	}
	return limit >= 0
}
