package csvfile

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/millrace/millrace/shared/column"
)

// notation is a set of ways to write numbers.
type notation uint8

const (
	decimalPoint notation = 1 << iota // 1,234.5
	decimalComma                      // 1.234,5
)

const groupSpaces = " \u00a0\u202f'’"

var (
	withPoint = numberPattern(`\.`, `,`)
	withComma = numberPattern(`,`, `\.`)
)

func numberPattern(decimal, thousands string) *regexp.Regexp {
	whole := `\d+|[1-9]\d{0,2}(?:(?:` + thousands + `\d{3})+|(?:[` + groupSpaces + `]\d{3})+)`
	return regexp.MustCompile(`^[-+]?(?:` + whole + `)(?:` + decimal + `\d+)?(?:[eE][-+]?\d+)?$`)
}

// notationsOf returns the notations in which text is a number.
func notationsOf(text string) (n notation) {
	if withPoint.MatchString(text) {
		n |= decimalPoint
	}
	if withComma.MatchString(text) {
		n |= decimalComma
	}
	return n
}

// numbers respells the numbers of one column as events spell them.
type numbers struct {
	typ            column.Type
	commaSeparated bool
	shown          notation // by cells that can be read in only one way
}

func (n *numbers) observe(text string) {
	if !strings.ContainsAny(text, ".,") {
		return
	}
	if fitting := notationsOf(text); fitting != decimalPoint|decimalComma {
		n.shown |= fitting
	}
}

// respell leaves what is no number as it is, for the conversion to refuse.
func (n *numbers) respell(text string) (plain, problem string) {
	if strings.Trim(text, "-0123456789") == "" {
		return text, ""
	}
	fitting := notationsOf(text)
	if fitting == 0 {
		return text, ""
	}
	if n.typ.Kind != column.KindFloat && hidesDigits(text, int(n.typ.Scale)) {
		return "", rounded
	}
	if mark := strings.IndexAny(text, ".,"); mark >= 0 && fitting == decimalPoint|decimalComma {
		switch {
		case n.shown == decimalPoint || n.shown == decimalComma:
			fitting = n.shown
		case n.shown == 0 && n.commaSeparated && text[mark] == '.' && n.typ.Kind != column.KindInt:
			fitting = decimalPoint
		default:
			return "", fmt.Sprintf("is ambiguous, as %q may mark thousands or decimals; write %s for the one, or %s.%s0 for the other",
				text[mark], text[:mark]+text[mark+1:], text[:mark], text[mark+1:])
		}
	}
	decimal, thousands := '.', ','
	if fitting == decimalComma {
		if n.commaSeparated && strings.Contains(text, ",") {
			return "", "has a decimal comma in a file separated by commas; write a decimal point, or save the file with semicolons"
		}
		decimal, thousands = ',', '.'
	}
	return strings.Map(func(c rune) rune {
		switch {
		case c == decimal:
			return '.'
		case c == thousands || strings.ContainsRune(groupSpaces, c):
			return -1
		}
		return c
	}, text), ""
}

// hidesDigits reports whether a number's positive exponent stands in for digits that a type with the given scale keeps.
func hidesDigits(text string, scale int) bool {
	e := strings.IndexAny(text, "eE")
	if e < 0 || text[e+1] == '-' {
		return false
	}
	places := 0
	if mark := strings.LastIndexAny(text, ".,"); mark >= 0 {
		places = e - mark - 1
	}
	exponent, err := strconv.Atoi(text[e+1:])
	return err != nil || exponent > places-scale
}

const rounded = "has an exponent in place of digits, as when a spreadsheet has rounded a long number; " +
	"export it again from its source with every digit, or declare a float column"
