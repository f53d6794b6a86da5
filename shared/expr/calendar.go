package expr

import (
	"errors"
	"math"
	"strings"
	"time"
)

const (
	microsPerSecond = 1_000_000
	microsPerMinute = 60 * microsPerSecond
	microsPerHour   = 60 * microsPerMinute
	microsPerDay    = 24 * microsPerHour

	// Buckets count from the start of 2000 or, if not of months, from its first Monday.
	monthOrigin  = 10957 * microsPerDay
	mondayOrigin = monthOrigin + 2*microsPerDay
)

var errUnknownPart = errors.New("it is not a part of a time such as 'year', 'day' or 'minute'")

func toTime(micros int64) time.Time { return time.UnixMicro(micros).UTC() }

func fromTime(t time.Time) (int64, error) {
	const mostSeconds = math.MaxInt64 / microsPerSecond
	if seconds := t.Unix(); seconds >= mostSeconds || seconds < -mostSeconds {
		return 0, errOverflow
	}
	return t.UnixMicro(), nil
}

func midnight(micros int64) int64 { return floorDivide(micros, microsPerDay) * microsPerDay }

func makeDate(year, month, day int64) (time.Time, error) {
	t := time.Date(int(year), time.Month(month), int(day), 0, 0, 0, 0, time.UTC)
	if y, m, d := t.Date(); int64(y) != year || int64(m) != month || int64(d) != day {
		return t, errors.New("there is no such day")
	}
	return t, nil
}

// unitName returns the usual name of a unit or part of time.
func unitName(name string) string {
	switch name = strings.ToLower(name); name {
	case "us", "usec", "usecs":
		return "microsecond"
	case "ms", "msec", "msecs":
		return "millisecond"
	case "s", "sec", "secs":
		return "second"
	case "m", "min", "mins":
		return "minute"
	case "h", "hr", "hrs":
		return "hour"
	case "d", "dayofmonth":
		return "day"
	case "w", "weekofyear":
		return "week"
	case "mon", "mons":
		return "month"
	case "y", "yr", "yrs":
		return "year"
	case "centuries":
		return "century"
	case "dow", "weekday":
		return "dayofweek"
	case "doy":
		return "dayofyear"
	}
	return strings.TrimSuffix(name, "s")
}

// unitNamed returns the length of a unit, or zero.
func unitNamed(name string) interval {
	switch name {
	case "microsecond":
		return interval{micros: 1}
	case "millisecond":
		return interval{micros: 1000}
	case "second":
		return interval{micros: microsPerSecond}
	case "minute":
		return interval{micros: microsPerMinute}
	case "hour":
		return interval{micros: microsPerHour}
	case "day":
		return interval{days: 1}
	case "week":
		return interval{days: 7}
	case "month":
		return interval{months: 1}
	case "quarter":
		return interval{months: 3}
	case "year":
		return interval{months: 12}
	case "decade":
		return interval{months: 120}
	case "century":
		return interval{months: 1200}
	}
	return interval{}
}

func parseUnit(name string) (interval, error) {
	if unit := unitNamed(unitName(name)); unit != (interval{}) {
		return unit, nil
	}
	return interval{}, errUnknownPart
}

// timePart returns the function that reads a part of a time, or nil.
func timePart(name string) func(time.Time) int {
	switch name {
	case "microsecond":
		return func(t time.Time) int { return t.Second()*1e6 + t.Nanosecond()/1e3 }
	case "millisecond":
		return func(t time.Time) int { return t.Second()*1e3 + t.Nanosecond()/1e6 }
	case "second":
		return time.Time.Second
	case "minute":
		return time.Time.Minute
	case "hour":
		return time.Time.Hour
	case "day":
		return time.Time.Day
	case "dayofweek":
		return func(t time.Time) int { return int(t.Weekday()) }
	case "isodow":
		return func(t time.Time) int { return int(t.Weekday()+6)%7 + 1 }
	case "dayofyear":
		return time.Time.YearDay
	case "week":
		return func(t time.Time) int { _, week := t.ISOWeek(); return week }
	case "isoyear":
		return func(t time.Time) int { year, _ := t.ISOWeek(); return year }
	case "yearweek":
		return func(t time.Time) int { year, week := t.ISOWeek(); return year*100 + week*(2*bit(year > 0)-1) }
	case "month":
		return func(t time.Time) int { return int(t.Month()) }
	case "quarter":
		return func(t time.Time) int { return int(t.Month()+2) / 3 }
	case "year":
		return time.Time.Year
	case "decade":
		return func(t time.Time) int { return t.Year() / 10 }
	case "century":
		return func(t time.Time) int { return (t.Year()-bit(t.Year() > 0))/100 + 2*bit(t.Year() > 0) - 1 }
	}
	return nil
}

// intervalPart returns the function that reads a part of an interval, or nil.
func intervalPart(name string) func(interval) int64 {
	switch name {
	case "microsecond", "millisecond", "second":
		return func(i interval) int64 { return i.micros % microsPerMinute / unitNamed(name).micros }
	case "minute":
		return func(i interval) int64 { return i.micros % microsPerHour / microsPerMinute }
	case "hour":
		return func(i interval) int64 { return i.micros / microsPerHour }
	case "day":
		return func(i interval) int64 { return i.days }
	case "month":
		return func(i interval) int64 { return i.months % 12 }
	case "year":
		return func(i interval) int64 { return i.months / 12 }
	}
	return nil
}

func monthNumber(micros int64) int64 {
	year, month, _ := toTime(micros).Date()
	return int64(year)*12 + int64(month) - 1
}

// bucket returns the start of the bucket that holds a time.
func bucket(width interval, micros, origin int64) (int64, error) {
	span, fits := width.length().Narrow()
	switch {
	case width.months > 0 && width.days == 0 && width.micros == 0:
		first := monthNumber(origin)
		month := first + floorDivide(monthNumber(micros)-first, width.months)*width.months
		return fromTime(time.Date(0, time.Month(month+1), 1, 0, 0, 0, 0, time.UTC))
	case width.months != 0 || span <= 0 || !fits:
		return 0, errors.New("the width must be positive, and either whole months or without months")
	}
	since, err := subtractInts(micros, origin%span)
	if err != nil {
		return 0, err
	}
	return subtractInts(micros, since-floorDivide(since, span)*span)
}

func defaultBucket(width interval, micros int64) (int64, error) {
	if width.months != 0 {
		return bucket(width, micros, monthOrigin)
	}
	return bucket(width, micros, mondayOrigin)
}

// boundaries counts the starts of a unit that lie after from, up to and including to.
func boundaries(unit interval, from, to int64) (int64, error) {
	if unit.months > 0 {
		return floorDivide(monthNumber(to), unit.months) - floorDivide(monthNumber(from), unit.months), nil
	}
	if unit.days > 0 {
		return (floorDivide(to, microsPerDay) - floorDivide(from, microsPerDay)) / unit.days, nil
	}
	return subtractInts(floorDivide(to, unit.micros), floorDivide(from, unit.micros))
}
