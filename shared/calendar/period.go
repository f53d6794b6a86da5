package calendar

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// The mean lengths of the Gregorian month and year.
const (
	meanMonth = 2_629_746 * Second
	meanYear  = 12 * meanMonth
)

// maxYears bounds a period, and a move by periods, so that nothing overflows.
const maxYears = 10_000

// A unit is named by its length, or its mean length where that varies.
type unit int64

const (
	seconds  = unit(Second)
	minutes  = unit(Minute)
	hours    = unit(Hour)
	days     = unit(Day)
	weeks    = 7 * days
	months   = unit(meanMonth)
	quarters = 3 * months
	years    = unit(meanYear)
)

var units = [...]struct {
	unit unit
	name string
}{
	{seconds, "s"}, {minutes, "m"}, {hours, "h"}, {days, "d"},
	{weeks, "w"}, {months, "mo"}, {quarters, "q"}, {years, "y"},
}

// Period is a whole number of one unit of time. It is comparable with ==, and
// its zero value stands for no period.
type Period struct {
	count int64
	unit  unit
}

// ParsePeriod reads a positive number and a unit: 30s, 5m, 1h, 1d, 1w, 1mo, 1q or 1y.
func ParsePeriod(text string) (Period, error) {
	name := strings.TrimLeft(text, "0123456789")
	for _, u := range units {
		if u.name != name {
			continue
		}
		// The count is 0 without digits, and the largest int64 with too many.
		count, _ := strconv.ParseInt(strings.TrimSuffix(text, name), 10, 64)
		if count > maxYears*meanYear/int64(u.unit) {
			return Period{}, fmt.Errorf("cannot read period %.80q: use one of at most %d years", text, maxYears)
		}
		if count > 0 {
			return Period{count, u.unit}, nil
		}
	}
	return Period{}, fmt.Errorf("cannot read period %.80q: write a positive whole number and a unit, "+
		"as in 30s, 5m (minutes), 1h, 1d, 1w, 1mo (months), 1q or 1y", text)
}

// ParseGrain reads a view's grain and returns its length, which divides a day.
func ParseGrain(text string) (int64, error) {
	if p, err := ParsePeriod(text); err == nil && Day%p.length() == 0 {
		return p.length(), nil
	}
	return 0, fmt.Errorf("cannot use grain %.80q: use a period from 1s to 1d that divides a day, such as 10s, 1m, 15m, 1h or 1d", text)
}

// GrainName spells a grain in the largest unit that divides it.
func GrainName(grain int64) string {
	for _, u := range [...]unit{days, hours, minutes} {
		if grain%int64(u) == 0 {
			return Period{grain / int64(u), u}.String()
		}
	}
	return Period{grain / Second, seconds}.String()
}

// String spells the period as ParsePeriod reads it, and the zero Period as "".
func (p Period) String() string {
	for _, u := range units {
		if u.unit == p.unit {
			return strconv.FormatInt(p.count, 10) + u.name
		}
	}
	return ""
}

// Fixed returns the length in UTC of a period of seconds, minutes, hours, days or weeks.
func (p Period) Fixed() (micros int64, ok bool) {
	if p.count == 0 || p.months() > 0 {
		return 0, false
	}
	return p.length(), true
}

func (p Period) length() int64 { return p.count * int64(p.unit) }

// months is 0 unless the unit is a month, a quarter or a year.
func (p Period) months() int64 { return p.count * int64(p.unit/months) }

// Add moves t by n periods, though never by more than 10,000 years.
//
// Seconds, minutes and hours are elapsed time. Days and longer units keep the
// time of day in zone, and a day that the month lacks becomes its last. A time
// of day that occurs twice is the first; one that is skipped moves forward by
// the length of the gap.
func (p Period) Add(t int64, n int, zone *time.Location) int64 {
	if n == 0 || p.count == 0 {
		return t
	}
	most := maxYears * meanYear / p.length()
	times := max(-most, min(int64(n), most))
	if p.unit < days {
		return t + times*p.length()
	}
	c := clock{zone: orUTC(zone)}
	reading := c.reading(t)
	if p.months() == 0 {
		return c.instant(reading + times*p.length())
	}
	month := monthOf(reading)
	target := month + times*p.months()
	midnight := Floor(reading, Day)
	day := min(monthStart(target)+midnight-monthStart(month), monthStart(target+1)-Day)
	return c.instant(day + reading - midnight)
}

// monthOf counts the months from January 2000 to a clock reading.
func monthOf(reading int64) int64 {
	year, month, _ := time.UnixMicro(reading).UTC().Date()
	return int64(year-2000)*12 + int64(month-time.January)
}

// monthStart is the first clock reading of a month that monthOf counted.
func monthStart(month int64) int64 {
	return time.Date(2000, time.January+time.Month(month), 1, 0, 0, 0, 0, time.UTC).UnixMicro()
}

// Parts returns the period as months, as days of the calendar, or as
// microseconds. One of the three is not zero.
func (p Period) Parts() (inMonths, inDays int, inMicros int64) {
	switch {
	case p.unit >= months:
		return int(p.count * int64(p.unit/months)), 0, 0
	case p.unit >= days:
		return 0, int(p.count * int64(p.unit/days)), 0
	}
	return 0, 0, p.count * int64(p.unit)
}
