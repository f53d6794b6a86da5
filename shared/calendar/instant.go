package calendar

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const maxInstantLength = 100

// Epoch milliseconds are taken from 1971 to 2199. Outside those years a number
// is more likely to be in another unit.
const (
	firstEpochMilli = 365 * Day / 1000
	endEpochMilli   = 84_006 * Day / 1000
)

// A space stands for a plus sign, which is what decoding a URL makes of it.
var (
	dateTime     = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)(?:[Tt ](\d\d:\d\d)(?:(:\d\d)(?:[.,](\d+))?)?(?:([Zz])|( ?[+-]| {1,2})(\d\d)(?::?(\d\d))?)?)?$`)
	relativeStep = regexp.MustCompile(`^([+ /-])(\d*[A-Za-z]+)`)
	wholeNumber  = regexp.MustCompile(`^-?\d+$`)
)

// ParseInstant reads a bound of a query's range:
//
//	2025-06-10T09:30:00+02:00    RFC 3339; finer than a microsecond rounds up
//	2025-06-10 09:30             when the clock in zone first reaches that time
//	2025-06-10                   the first instant of that day in zone
//	1749547800000                epoch milliseconds, from 1971 to 2199
//	now, now-24h, now+1d         moved as Period.Add does
//	now/d, now-1mo/mo            moved back to the start of the bucket
//
// isDate reports that text names a whole day: it is a date, or ends in /d.
func ParseInstant(text string, now time.Time, zone *time.Location, sundayFirst bool) (t int64, isDate bool, err error) {
	zone = orUTC(zone)
	trimmed := strings.TrimSpace(text)
	switch steps, relative := strings.CutPrefix(trimmed, "now"); {
	case len(trimmed) > maxInstantLength:
		err = fmt.Errorf("use at most %d characters", maxInstantLength)
	case relative:
		t, err = applySteps(steps, now.UnixMicro(), zone, sundayFirst)
		isDate = strings.HasSuffix(steps, "/d") || strings.HasSuffix(steps, "/1d")
	case wholeNumber.MatchString(trimmed):
		t, err = parseEpoch(trimmed)
	default:
		t, isDate, err = parseDateTime(trimmed, zone)
	}
	if err != nil {
		return 0, false, fmt.Errorf("cannot read time %.100q: %w", text, err)
	}
	return t, isDate, nil
}

func applySteps(steps string, t int64, zone *time.Location, sundayFirst bool) (int64, error) {
	for steps != "" {
		step := relativeStep.FindStringSubmatch(steps)
		if step == nil {
			return 0, errors.New("write a relative time without spaces, as in now-24h, now+1d, now/d or now-1mo/mo")
		}
		steps = steps[len(step[0]):]
		operator, spelled := step[1], step[2]
		if operator == "/" && spelled[0] > '9' {
			spelled = "1" + spelled
		}
		period, err := ParsePeriod(spelled)
		if err != nil {
			return 0, err
		}
		switch operator {
		case "/":
			t = NewBuckets(period, zone, sundayFirst).Around(t).From
		case "-":
			t = period.Add(t, -1, zone)
		default:
			t = period.Add(t, 1, zone)
		}
		if !AllTime().Contains(t) {
			return 0, errors.New("it lies outside the years 1000 to 8999; use a shorter period")
		}
	}
	return t, nil
}

func parseEpoch(digits string) (int64, error) {
	n, err := strconv.ParseInt(digits, 10, 64)
	plausible := Span{firstEpochMilli, endEpochMilli}
	var likely string
	switch {
	case err != nil:
	case plausible.Contains(n):
		return n * 1000, nil
	case n >= firstEpochMilli/1000 && n < endEpochMilli/1000:
		likely = ", and this looks like seconds"
	case plausible.Contains(n / 1000):
		likely = ", and this looks like microseconds"
	case plausible.Contains(n / 1_000_000):
		likely = ", and this looks like nanoseconds"
	}
	return 0, fmt.Errorf("a number must be epoch milliseconds from 1971 to 2199%s; give milliseconds, or a date as YYYY-MM-DD", likely)
}

func parseDateTime(text string, zone *time.Location) (t int64, isDate bool, err error) {
	parts := dateTime.FindStringSubmatch(text)
	if parts == nil {
		return 0, false, errors.New("write it as in 2025-06-10T09:30:00Z, 2025-06-10, now-24h or now/d, or in epoch milliseconds")
	}
	date, minute, second, fraction := parts[1], parts[2], parts[3], parts[4]
	zulu, sign, offsetHours, offsetMinutes := parts[5], parts[6], parts[7], parts[8]

	whole, err := time.Parse(time.DateTime, date+" "+cmp.Or(minute, "00:00")+cmp.Or(second, ":00"))
	if err != nil {
		return 0, false, errors.New("there is no such date or time of day; the order is year, month, day, and hours run from 00 to 23")
	}
	reading := whole.UnixMicro() + microsRoundedUp(fraction)
	switch {
	case zulu != "":
		return reading, false, nil
	case sign == "":
		return Reach(reading, zone), minute == "", nil
	case offsetHours > "23" || offsetMinutes > "59":
		return 0, false, errors.New("use an offset from -23:59 to +23:59")
	}
	offset := number(offsetHours)*Hour + number(offsetMinutes)*Minute
	if strings.HasSuffix(sign, "-") {
		offset = -offset
	}
	return reading - offset, false, nil
}

// microsRoundedUp reads the digits after a second's point. Events lie on whole
// microseconds, so a bound that is rounded up keeps each on the same side.
func microsRoundedUp(fraction string) int64 {
	micros := number((fraction + "000000")[:6])
	if len(strings.TrimRight(fraction, "0")) > 6 {
		micros++
	}
	return micros
}

// number reads a few decimal digits, or none as 0.
func number(digits string) int64 {
	n, _ := strconv.ParseInt(digits, 10, 64)
	return n
}
