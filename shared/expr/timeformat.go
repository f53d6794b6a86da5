package expr

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"
)

func timeFormatFunctions() family {
	return family{
		"strftime": arity(2, 2, func(c *call) *node {
			if c.args[1].t.isTime() {
				c.args[0], c.args[1] = c.args[1], c.args[0]
			}
			step := int64(1)
			if c.args[1].isTextLiteral() {
				step = stepOfFormat(c.constantText(1))
			}
			return c.pick(settingLast(c, timeFormatter).steady(0, step))
		}),
		"strptime":     arity(2, 2, timeParser(func(err error) error { return err })),
		"try_strptime": arity(2, 2, timeParser(func(error) error { return errNull })),
	}
}

var timeDirective = regexp.MustCompile(`(?s)%-?.?`)

// translateFormat respells a format for timefmt. It leaves %g, milliseconds, which timefmt lacks.
func translateFormat(format string, parsing bool) (_ string, err error) {
	return timeDirective.ReplaceAllStringFunc(format, func(directive string) string {
		letter := strings.TrimLeft(directive[1:], "-")
		switch {
		case directive == "%c":
			return "%Y-%m-%d %H:%M:%S"
		case directive == "%x":
			return "%Y-%m-%d"
		case directive == "%X":
			return "%H:%M:%S"
		case parsing && directive == "%g":
			return "%f"
		case parsing && directive == "%z":
			return directive
		case directive == "%n" && !parsing:
			return "%f000"
		case directive == "%z":
			return "+00"
		case directive == "%Z" && !parsing:
			return ""
		case len(directive) == 2 && strings.ContainsAny(letter, "aAwudbhBmyYGHIpMSfgjUVWTF%"):
			return directive
		case len(directive) == 3 && strings.ContainsAny(letter, "dmyHIMSj"):
			if parsing {
				return "%" + letter
			}
			return directive
		}
		err = fmt.Errorf("%s is not a known directive", directive)
		return ""
	}), err
}

// stepOfFormat is stepOf for the finest part that a format shows.
func stepOfFormat(format string) int64 {
	step := int64(microsPerDay)
	for _, directive := range timeDirective.FindAllString(format, -1) {
		switch letter := directive[len(directive)-1:]; {
		case strings.Contains("aAwudbhBmyYGjUVWFxzZ%", letter):
		case strings.Contains("HIp", letter):
			step = min(step, microsPerHour)
		case letter == "M":
			step = min(step, microsPerMinute)
		default:
			return 1
		}
	}
	return step
}

func timeFormatter(format string) (func(time.Time) (string, error), error) {
	format, err := translateFormat(format, false)
	var pieces []string // with milliseconds between them
	start := 0
	for _, at := range timeDirective.FindAllStringIndex(format, -1) {
		if format[at[0]:at[1]] == "%g" {
			pieces, start = append(pieces, format[start:at[0]]), at[1]
		}
	}
	return func(t time.Time) (string, error) {
		var text []byte
		for _, piece := range pieces {
			text = fmt.Appendf(timefmt.AppendFormat(text, t, piece), "%03d", t.Nanosecond()/1e6)
		}
		return string(timefmt.AppendFormat(text, t, format[start:])), nil
	}, err
}

func timeParser(onMismatch func(error) error) function {
	mismatch := onMismatch(errors.New("the text does not fit the format; try_strptime gives null instead"))
	return func(c *call) *node {
		result := timestampType
		if strings.Contains(strings.ReplaceAll(c.constantText(1), "%%", ""), "%z") {
			result = zonedType
		}
		return c.pick(settingLast(c, func(format string) (func(string) (time.Time, error), error) {
			format, err := translateFormat(singleSpaced(format), true)
			return func(text string) (time.Time, error) {
				t, err := timefmt.Parse(singleSpaced(text), format)
				// Parse reads February 30 as a day in March, which is then written with other digits.
				if err != nil || nonzeroDigits(timefmt.Format(t, format)) != nonzeroDigits(text) {
					return t, mismatch
				}
				return t, nil
			}, err
		}).giving(result))
	}
}

func singleSpaced(text string) string { return strings.Join(strings.Fields(text), " ") }

func nonzeroDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if r < '1' || r > '9' {
			return -1
		}
		return r
	}, text)
}
