package expr

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/sql"
)

// interval is a length of time. Where months and days must be compared, a month has 30.
type interval struct{ months, days, micros int64 }

const daysPerMonth = 30

func (i interval) pack() (wide, error) {
	if i.months != int64(int32(i.months)) || i.days != int64(int32(i.days)) {
		return wide{}, errOverflow
	}
	return wide{Hi: i.months<<32 | i.days&math.MaxUint32, Lo: uint64(i.micros)}, nil
}

func unpackInterval(x wide) interval {
	return interval{months: x.Hi >> 32, days: int64(int32(x.Hi)), micros: int64(x.Lo)}
}

// length returns the microseconds by which intervals are compared.
func (i interval) length() wide {
	sum, _ := addWide(product(i.months*daysPerMonth+i.days, microsPerDay), column.Widen(i.micros))
	return sum
}

func (i interval) plus(j interval) (interval, error) {
	micros, err := addInts(i.micros, j.micros)
	return interval{i.months + j.months, i.days + j.days, micros}, err
}

func (i interval) times(n int64) (interval, error) {
	months, monthsErr := multiplyInts(i.months, n)
	days, daysErr := multiplyInts(i.days, n)
	micros, microsErr := multiplyInts(i.micros, n)
	return interval{months, days, micros}, cmp.Or(monthsErr, daysErr, microsErr)
}

// scaled applies f to each part, carrying fractions of months into days and of days into time.
func (i interval) scaled(f func(float64) float64) (interval, error) {
	toMicro := func(x float64) float64 { return math.RoundToEven(x*1e6) / 1e6 }
	months, monthFraction := math.Modf(f(float64(i.months)))
	days, dayFraction := math.Modf(f(float64(i.days)))
	carriedDays, carriedFraction := math.Modf(toMicro(monthFraction * daysPerMonth))
	seconds := toMicro((dayFraction + carriedFraction) * 86400)
	wholeDays := math.Trunc(seconds / 86400)
	micros := math.RoundToEven(f(float64(i.micros)) + (seconds-wholeDays*86400)*1e6)
	fits := max(math.Abs(months), math.Abs(days), math.Abs(micros)) < 0x1p63
	return interval{int64(months), int64(days + carriedDays + wholeDays), int64(micros)}, overflowIf(!fits)
}

func (i interval) dividedBy(n float64) (interval, error) {
	if n == 0 {
		return i, errNull
	}
	return i.scaled(func(x float64) float64 { return x / n })
}

func intervalProducts() []overload {
	scale := func(i interval, n float64) (interval, error) {
		return i.scaled(func(x float64) float64 { return x * n })
	}
	return []overload{try2(interval.times), try2(flipped(interval.times)), try2(scale), try2(flipped(scale))}
}

func flipped[A, B, R any](f func(A, B) (R, error)) func(B, A) (R, error) {
	return func(b B, a A) (R, error) { return f(a, b) }
}

// shift adds an interval to a time. A day that the new month lacks becomes its last.
func shift(micros int64, by interval) (_ int64, err error) {
	if by.months != 0 {
		t := toTime(micros)
		moved := t.AddDate(0, int(by.months), 0)
		if moved.Day() != t.Day() {
			moved = moved.AddDate(0, 0, -moved.Day())
		}
		if micros, err = fromTime(moved); err != nil {
			return 0, err
		}
	}
	sum, _ := addWide(column.Widen(micros), interval{days: by.days, micros: by.micros}.length())
	micros, fits := sum.Narrow()
	return micros, overflowIf(!fits)
}

func shiftBack(micros int64, by interval) (int64, error) {
	back, err := by.times(-1)
	if err != nil {
		return 0, err
	}
	return shift(micros, back)
}

func shifter(f func(int64, interval) (int64, error)) overload {
	return try2(f).taking(timestampType, intervalType).giving(timestampType)
}

func timeSums() []overload {
	addDays := func(date, days int64) (int64, error) { return shift(date, interval{days: days}) }
	return []overload{
		try2(addDays).taking(dateType, bigintType).giving(dateType),
		try2(flipped(addDays)).taking(bigintType, dateType).giving(dateType),
		try2(interval.plus),
		shifter(shift),
		try2(flipped(shift)).taking(intervalType, timestampType).giving(timestampType),
	}
}

func timeDifferences() []overload {
	return []overload{
		pure2(func(a, b int64) int64 { return a/microsPerDay - b/microsPerDay }).taking(dateType, dateType),
		try2(func(date, days int64) (int64, error) {
			return shiftBack(date, interval{days: days})
		}).taking(dateType, bigintType).giving(dateType),
		try2(func(a, b int64) (interval, error) {
			micros, err := subtractInts(a, b)
			return interval{days: micros / microsPerDay, micros: micros % microsPerDay}, err
		}).taking(timestampType, timestampType),
		shifter(shiftBack),
		try2(func(a, b interval) (interval, error) {
			micros, err := subtractInts(a.micros, b.micros)
			return interval{a.months - b.months, a.days - b.days, micros}, err
		}),
	}
}

func intervalFunctions() family {
	members := family{"date_add": overloads(shifter(shift))}
	for name := range strings.FieldsSeq("microsecond millisecond second minute hour day week month quarter year") {
		unit := unitNamed(name)
		members["to_"+name+"s"] = overloads(try1(unit.times))
		if name == "second" || name == "millisecond" {
			members["to_"+name+"s"] = overloads(try1(func(n float64) (interval, error) {
				return unit.scaled(func(x float64) float64 { return x * n })
			}))
		}
	}
	return members
}

// intervalOf compiles INTERVAL amount unit. Only seconds and milliseconds keep a fraction.
func (c *compiler) intervalOf(e *sql.Interval) *node {
	amount := c.cast(e.At, c.compile(e.Amount), doubleType)
	if e.Unit != "second" && e.Unit != "millisecond" {
		amount = c.cast(e.At, c.invoke(e.At, "trunc", amount), bigintType)
	}
	return c.invoke(e.At, "to_"+e.Unit+"s", amount)
}

var intervalTerm = regexp.MustCompile(`^\s*(?:(-?)(\d+):(\d\d?)(?::(\d\d?(?:\.\d*)?))?|(-?\d+)(\.\d*)?\s*([a-z]*))`)

func parseInterval(text string) (sum interval, err error) {
	text, ago := strings.CutSuffix(strings.ToLower(strings.Trim(text, blanks)), " ago")
	for first := true; (first || text != "") && err == nil; first = false {
		m := intervalTerm.FindStringSubmatch(text)
		if m == nil {
			return sum, errNotInterval
		}
		text = text[len(m[0]):]
		if m[7] == "" && first && text == "" {
			m[7] = "second"
		}
		var term interval
		if term, err = parseIntervalTerm(m); err == nil {
			sum, err = sum.plus(term)
		}
	}
	if ago && err == nil {
		return sum.times(-1)
	}
	return sum, err
}

var errNotInterval = errors.New("it is not an interval such as '1 day 12 hours'")

func parseIntervalTerm(m []string) (interval, error) {
	if m[2] != "" {
		clock, err := time.ParseDuration(m[1] + m[2] + "h" + m[3] + "m0" + m[4] + "s")
		return interval{micros: clock.Microseconds()}, overflowIf(err != nil)
	}
	unit := unitNamed(unitName(m[7]))
	if unit == (interval{}) {
		return unit, errNotInterval
	}
	if count, err := strconv.ParseInt(m[5], 10, 64); err == nil && m[6] == "" {
		return unit.times(count)
	}
	count, _ := strconv.ParseFloat(m[5]+m[6], 64)
	term, err := unit.scaled(func(x float64) float64 { return x * count })
	// A fraction of a year stops at months, and of a month at days.
	if unit.months >= 12 {
		term.days = 0
	}
	if unit.months > 0 {
		term.micros = 0
	}
	return term, err
}

func (i interval) appendText(dst []byte) []byte {
	var words []string
	for place, count := range []int64{i.months / 12, i.months % 12, i.days} {
		if count != 0 {
			unit := [...]string{"year", "month", "day"}[place]
			words = append(words, fmt.Sprintf("%d %s%s", count, unit, strings.Repeat("s", bit(count*count != 1))))
		}
	}
	if i.micros != 0 || len(words) == 0 {
		hours, rest := i.micros/microsPerHour, i.micros%microsPerHour
		sign := strings.Repeat("-", bit(i.micros < 0))
		words = append(words, fmt.Sprintf("%s%02d:%s", sign, max(hours, -hours), toTime(max(rest, -rest)).Format("04:05.999999")))
	}
	return append(dst, strings.Join(words, " ")...)
}
