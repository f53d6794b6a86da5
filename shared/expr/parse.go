package expr

import (
	"errors"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/shared/column"
)

const blanks = " \t\n\v\f\r"

var (
	errNotNumber = errors.New("it is not a number")
	errNotTime   = errors.New("it is not a time of the form 2024-01-31 23:59:59")

	numberSpelling = regexp.MustCompile(`^([+-]?)(\d+(?:_\d+)*)?(?:\.(\d+(?:_\d+)*)?)?(?:[eE]([+-]?\d+))?$`)
	timeSpelling   = regexp.MustCompile(`^(-?\d{1,6})([-/ \\])(\d\d?)([-/ \\])(\d\d?)( \(BC\))?` +
		`(?:(?:T|\s)\s*(\d\d?):(\d\d?)(?::(\d\d?)(?:\.(\d*))?)?(?:Z|([+-]\d\d)(?::?(\d\d))?| ([A-Za-z][\w/+-]*))?)?$`)
)

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "t", "yes", "y", "1":
		return true, nil
	case "false", "f", "no", "n", "0":
		return false, nil
	}
	return false, errors.New("it is neither true nor false")
}

func parseFloat(text string) (float64, error) {
	text = strings.Trim(text, blanks)
	if strings.Contains(text, "_") && numberSpelling.MatchString(text) {
		text = strings.ReplaceAll(text, "_", "")
	}
	x, err := strconv.ParseFloat(text, 64)
	if errors.Is(err, strconv.ErrSyntax) || strings.ContainsAny(text, "xX") {
		return 0, errNotNumber
	}
	return x, nil
}

// parseExact reads a number as an integer or a decimal, rounding half away from zero.
func parseExact(text string, to valueType) (wide, error) {
	text = strings.Trim(text, blanks)
	whole, fraction, _ := strings.Cut(text, ".")
	if x, err := strconv.ParseInt(whole+fraction, 10, 64); err == nil && whole != "" && len(fraction) <= column.MaxDigits && !strings.ContainsAny(fraction, "+-") {
		return rescale(column.Widen(x), len(fraction), to.scale())
	}
	if to.isInt() && len(text) > 2 && text[0] == '0' && strings.ContainsAny(text[1:2], "xXbB") {
		if x, err := strconv.ParseInt(text, 0, 64); err == nil {
			return column.Widen(x), nil
		}
	}
	m := numberSpelling.FindStringSubmatch(text)
	if m == nil || m[2]+m[3] == "" {
		return wide{}, errNotNumber
	}
	fraction = strings.ReplaceAll(m[3], "_", "")
	digits := strings.TrimLeft(strings.ReplaceAll(m[2], "_", "")+fraction, "0")
	exponent, _ := strconv.ParseInt(m[4], 10, 32) // none is 0, and too large a one is clamped
	kept := len(digits) - len(fraction) + int(exponent) + to.scale()
	switch {
	case kept < 0 || digits == "":
		return wide{}, nil
	case kept > column.MaxDigits+1:
		return wide{}, errOverflow
	}
	digits += strings.Repeat("0", max(kept+1-len(digits), 0))
	z, _ := new(big.Int).SetString("0"+digits[:kept], 10)
	if z.Add(z, big.NewInt(int64(bit(digits[kept] >= '5')))); m[1] == "-" {
		z.Neg(z)
	}
	return fromBig(z)
}

// parseTime reads a date with an optional time of day. Only timestamptz heeds an offset or a zone.
func parseTime(text string, to valueType) (int64, error) {
	m := timeSpelling.FindStringSubmatch(strings.Trim(text, blanks))
	if m == nil || m[2] != m[4] || len(m[1]) < 2 {
		return 0, errNotTime
	}
	number := func(digits string) int64 {
		n, _ := strconv.ParseInt(digits, 10, 64)
		return n
	}
	year := number(m[1])
	if m[6] != "" {
		year = 1 - year
	}
	day, err := makeDate(year, number(m[3]), number(m[5]))
	if err != nil {
		return 0, err
	}
	clock := number(m[7])*microsPerHour + number(m[8])*microsPerMinute + number(m[9])*microsPerSecond + number((m[10] + "000000")[:6])
	if number(m[8]) > 59 || number(m[9]) > 59 || clock > microsPerDay {
		return 0, errNotTime
	}
	if to == dateType {
		return fromTime(day)
	}
	t := day.Add(time.Duration(clock) * time.Microsecond)
	switch zoneName := m[13]; {
	case to == zonedType && zoneName != "":
		zone, err := loadZone(zoneName)
		if err != nil {
			return 0, err
		}
		t = instantOf(t, zone)
	case to == zonedType && m[11] != "":
		t = t.Add(-time.Duration(number(m[11]))*time.Hour - time.Duration(number(m[11][:1]+m[12]))*time.Minute)
	case zoneName != "" && !strings.EqualFold(zoneName, "UTC"):
		return 0, errors.New("a time with a zone must be cast to timestamptz")
	}
	return fromTime(t)
}
