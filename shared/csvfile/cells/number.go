package cells

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/shared/column"
)

// Notation is a set of ways to write numbers.
type Notation uint8

// The ways to write numbers.
const (
	DecimalPoint Notation = 1 << iota // 1,234.5
	DecimalComma                      // 1.234,5

	either = DecimalPoint | DecimalComma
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

// numeral is a cell, seen as a number.
type numeral struct {
	fitting Notation // in which it is one
	mark    int      // of the first point or comma, or -1
	simple  bool     // it has only digits, a sign and at most one mark
}

func readNumeral(text []byte) numeral {
	first := 0
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		first++
	}
	mark := digitsEnd(text, first)
	switch {
	case mark == first, !isDigit(text[len(text)-1]), mark < len(text) && text[mark] == '-':
		return numeral{mark: -1}
	case text[0] == '+':
	case mark == len(text):
		return numeral{fitting: either, mark: -1, simple: true}
	case text[mark] != '.' && text[mark] != ',' || mark+1 == len(text) || digitsEnd(text, mark+1) < len(text):
	case len(text)-mark == len(",000") && mark-first <= 3 && text[first] != '0':
		return numeral{fitting: either, mark: mark, simple: true}
	case text[mark] == '.':
		return numeral{fitting: DecimalPoint, mark: mark, simple: true}
	default:
		return numeral{fitting: DecimalComma, mark: mark, simple: true}
	}
	if slices.ContainsFunc(text, func(c byte) bool { return (c|0x20)-'a' < 26 && c|0x20 != 'e' }) { // spares ids the patterns
		return numeral{mark: -1}
	}
	n := numeral{mark: bytes.IndexAny(text, ".,")}
	if withPoint.Match(text) {
		n.fitting |= DecimalPoint
	}
	if withComma.Match(text) {
		n.fitting |= DecimalComma
	}
	return n
}

func digitsEnd(text []byte, i int) int {
	for i < len(text) && isDigit(text[i]) {
		i++
	}
	return i
}

// numbers respells the numbers of one column as events spell them.
type numbers struct {
	typ            column.Type
	commaSeparated bool
	shown          Notation // by cells that can be read in only one way
	given          bool     // the user has said it instead
	unread         bool     // its column is known to write numbers another way
	option         string
}

func (n *numbers) observe(text []byte) {
	if n.given || len(text) == 0 {
		return
	}
	// In a file separated by commas a decimal comma is refused, and says nothing of other cells.
	if fitting := readNumeral(text).fitting; fitting == DecimalPoint || fitting == DecimalComma && !n.refusesComma(text) {
		n.shown |= fitting
	}
}

func (n *numbers) refusesComma(text []byte) bool {
	return n.commaSeparated && !n.given && bytes.IndexByte(text, ',') >= 0
}

// respell leaves what is no number as it is, for the conversion to refuse.
func (n *numbers) respell(text []byte, scratch *[]byte) (plain []byte, problem string) {
	read := readNumeral(text)
	if read.fitting == 0 || read.simple && read.mark < 0 {
		return text, ""
	}
	if !read.simple && n.typ.Kind != column.KindFloat && hidesDigits(string(text), int(n.typ.Scale)) {
		return nil, rounded
	}
	notation, problem := n.choose(text, read)
	if problem != "" {
		return nil, problem
	}
	decimal, thousands := '.', ','
	if notation == DecimalComma {
		decimal, thousands = ',', '.'
	} else if read.simple && text[read.mark] == '.' {
		return text, ""
	}
	start := len(*scratch)
	for _, c := range string(text) {
		switch {
		case c == decimal:
			*scratch = append(*scratch, '.')
		case c != thousands && (read.simple || !strings.ContainsRune(groupSpaces, c)):
			*scratch = append(*scratch, byte(c))
		}
	}
	return (*scratch)[start:], ""
}

// choose returns the notation in which to read a number.
func (n *numbers) choose(text []byte, read numeral) (_ Notation, problem string) {
	notation, mark, settled := read.fitting, read.mark, n.shown == DecimalPoint || n.shown == DecimalComma
	switch {
	case mark < 0:
		return DecimalPoint, ""
	case notation == DecimalComma && n.refusesComma(text):
	case n.unread, settled && notation&n.shown == 0:
		return 0, "marks decimals or thousands otherwise than the rest of its column; write all its numbers one way"
	case settled:
		notation = n.shown
	case notation != either:
	case n.shown == 0 && n.commaSeparated && text[mark] == '.' && n.typ.Kind != column.KindInt:
		notation = DecimalPoint
	case n.option != "":
		return 0, fmt.Sprintf("is ambiguous, as %q may mark thousands or decimals; give %[2]spoint or %[2]scomma", text[mark], n.option)
	default:
		return 0, fmt.Sprintf("is ambiguous, as %q may mark thousands or decimals; write %[2]s%[3]s for the one, or %[2]s.%[3]s0 for the other",
			text[mark], text[:mark], text[mark+1:])
	}
	if notation == DecimalComma && n.refusesComma(text) {
		remedy := "save the file with semicolons"
		if n.option != "" {
			remedy = "give " + n.option + "comma"
		}
		return 0, "has a decimal comma in a file separated by commas; write a decimal point, or " + remedy
	}
	return notation, ""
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
