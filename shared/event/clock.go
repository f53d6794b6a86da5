package event

import (
	"fmt"
	"strings"
	"time"
	"unsafe"

	"github.com/itchyny/timefmt-go"

	"github.com/millrace/millrace/shared/schema"
)

// The first microsecond of some years.
const (
	year1     = -62135596800 * microsPerSecond
	year100   = -59011459200 * microsPerSecond
	year1900  = -2208988800 * microsPerSecond
	year1971  = 31536000 * microsPerSecond
	year2200  = 7258118400 * microsPerSecond
	year10000 = 253402300800 * microsPerSecond
)

// epochUnit is a format in which the number n means n × 10^scale microseconds.
type epochUnit struct {
	format string
	scale  int
}

var epochUnits = [...]epochUnit{{schema.EpochSeconds, 6}, {schema.EpochMillis, 3}, {schema.EpochMicros, 0}, {schema.EpochNanos, -3}}

func (u *epochUnit) read(n *number) (int64, bool) {
	micros, _, fits := n.scaled(u.scale)
	return micros, fits && micros >= year1971 && micros < year2200
}

// clock reads the time of events in a dataset's format.
type clock struct {
	iso       isoReader
	epoch     *epochUnit
	pattern   string
	hasOffset bool
	probe     []byte
	option    string // gives the format, where the dataset's can be overridden
}

func newClock(t schema.Time, zone *time.Location) *clock {
	c := &clock{iso: isoReader{zone: zone}}
	for i := range epochUnits {
		if epochUnits[i].format == t.Format {
			c.epoch = &epochUnits[i]
			return c
		}
	}
	if t.Format != schema.ISO {
		c.pattern, c.hasOffset = t.Format, t.PatternHasOffset()
	}
	return c
}

// read returns the microseconds since 1970 that a value means, or else what is wrong with it.
func (c *clock) read(t *token, text []byte) (micros int64, problem string) {
	var ok bool
	switch {
	case c.epoch != nil:
		if !t.readNumber(text) {
			return 0, fmt.Sprintf("is not a number, which format %s needs; %s", c.epoch.format, c.remedy(t, text))
		}
		if micros, ok = c.epoch.read(&t.number); !ok {
			return 0, fmt.Sprintf("as %s is outside the years 1971 to 2199; %s", c.epoch.format, c.remedy(t, text))
		}
	case c.pattern != "":
		if micros, ok = c.readPattern(text); !ok {
			return 0, fmt.Sprintf("is not a real date and time in the format %q; %s", c.pattern, c.remedy(t, text))
		}
	default:
		if micros, ok = c.iso.read(text); !ok {
			return 0, notISO + "; " + c.remedy(t, text)
		}
	}
	if micros < year1900 || micros >= year2200 {
		if short := respellYear(c.pattern, "Y", "y"); micros < year100 && c.fits(short, text) {
			return 0, "has a year of two digits, where %Y needs four; " + c.advise(short)
		}
		return 0, "is outside the years 1900 to 2199; check the sender's clock"
	}
	return micros, ""
}

const notISO = "is not a real ISO 8601 time such as 2025-06-10T09:30:00Z"

// remedy names the format in which a refused value would be a likely time.
func (c *clock) remedy(t *token, text []byte) string {
	otherwise := "correct the value, or give the dataset's time the `format` that it is in"
	if c.option != "" {
		otherwise = "correct the value, or give the format that it is in, such as " + c.option + "'%d/%m/%Y %H:%M'; the order of day and month is never guessed"
	}
	if _, ok := c.iso.read(text); ok {
		return c.advise(schema.ISO)
	}
	if long := respellYear(c.pattern, "y", "Y"); c.fits(long, text) {
		return c.advise(long)
	}
	if t.readNumber(text) {
		// As seconds, a date written 20250610 would be in 1970, and so gets no hint.
		for _, unit := range epochUnits {
			if _, ok := unit.read(&t.number); ok {
				return c.advise(unit.format)
			}
		}
	}
	return otherwise
}

func (c *clock) advise(format string) string {
	if strings.Contains(format, "%") {
		format = "'" + format + "'"
	}
	if c.option != "" {
		return fmt.Sprintf("it looks like %[1]s: give %[2]s%[1]s", format, c.option)
	}
	return fmt.Sprintf("it looks like %[1]s: correct the sender, or give the dataset's time `format: %[1]s`", format)
}

// respellYear returns a pattern with one letter for the year in place of another.
func respellYear(pattern, from, to string) string {
	return strings.NewReplacer("%%", "%%", "%"+from, "%"+to, "%F", "%"+to+"-%m-%d").Replace(pattern)
}

// fits reports whether text is a likely time in a pattern other than the clock's.
func (c *clock) fits(pattern string, text []byte) bool {
	if pattern == c.pattern {
		return false
	}
	other := clock{iso: c.iso, pattern: pattern, hasOffset: c.hasOffset}
	micros, ok := other.readPattern(text)
	return ok && micros >= year1900 && micros < year2200
}

func (c *clock) readPattern(text []byte) (int64, bool) {
	t, err := timefmt.Parse(borrow(text), c.pattern)
	if err != nil || t.Day() <= 3 && c.rolledOver(text, t) {
		return 0, false
	}
	seconds := t.Unix()
	if !c.hasOffset {
		seconds = instant(seconds, c.iso.zone)
	}
	seconds = min(max(seconds, year1/microsPerSecond), year10000/microsPerSecond)
	return seconds*microsPerSecond + int64(t.Nanosecond()/1000), true
}

// rolledOver reports whether text names a day such as 30 February, which timefmt
// has carried into the next month. It reads text again with the year and month
// replaced by ones in which every day exists.
func (c *clock) rolledOver(text []byte, t time.Time) bool {
	c.probe = append(append(c.probe[:0], text...), "|2000-01"...)
	split := len(c.probe)
	c.probe = append(append(c.probe, c.pattern...), "|%Y-%m"...)
	written, err := timefmt.Parse(borrow(c.probe[:split]), borrow(c.probe[split:]))
	return err != nil || written.Day() != t.Day() && written.YearDay() != t.YearDay()
}

// borrow returns text as a string, without a copy, for a callee that does not keep it.
func borrow(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }
