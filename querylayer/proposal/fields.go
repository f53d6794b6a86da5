package proposal

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/event"
)

// mostFields bounds a proposal. The keys that fewest events have are left to _extra.
const mostFields = 200

// field is a path of the sample, and what is proposed for it.
type field struct {
	*values
	name   string
	typ    column.Type // the zero value if it is left undeclared
	remark string      // for its line of the file
	doubt  string      // for the user to look into
}

func (d *draft) chooseFields(s *survey) {
	for _, v := range s.paths {
		f := &field{values: v}
		if v.path == d.time.Path || v.objects > 0 && v.present+v.lists+v.compound == 0 {
			continue
		}
		if f.chooseType(s); f.typ == (column.Type{}) {
			d.left = append(d.left, f)
		} else {
			d.fields = append(d.fields, f)
		}
	}
	if d.more = s.more || len(d.fields) > mostFields; len(d.fields) > mostFields {
		rarest := slices.SortedStableFunc(slices.Values(d.fields), func(a, b *field) int { return cmp.Compare(b.present+b.lists, a.present+a.lists) })[mostFields:]
		d.fields = slices.DeleteFunc(d.fields, func(f *field) bool { return slices.Contains(rarest, f) })
	}
	// A key that is a name keeps it, even if an earlier one would be turned into the same.
	taken := namespace{}
	taken.claim(d.time.Column)
	for _, asItStands := range []bool{true, false} {
		for _, f := range d.fields {
			if name := nameFor(f.path); (name == f.path) == asItStands {
				f.name = taken.claim(name)
			}
		}
	}
}

func (f *field) chooseType(s *survey) {
	switch texts := s.typedTexts(f.values); {
	case f.objects+f.compound > 0 || f.lists > 0 && f.present > 0:
		f.remark = "no type holds all its values"
	case f.lists > 0:
		f.typ = column.ListOf(column.String())
	case len(texts) == 0:
		f.remark = "the sample has no value to tell its type by"
	case all(texts, func(text string) bool { return text == "true" || text == "false" || s.cells && isTruthCell(text) }):
		f.typ = column.Bool()
	case all(texts, isTimestamp()):
		f.typ = column.Timestamp()
	default:
		f.typ = column.String()
		f.chooseNumber(s, texts)
	}
}

func all(texts []string, holds func(string) bool) bool {
	return !slices.ContainsFunc(texts, func(text string) bool { return !holds(text) })
}

func isTruthCell(text string) bool {
	return strings.EqualFold(text, "true") || strings.EqualFold(text, "false")
}

func isTimestamp() func(string) bool {
	converter, err := event.NewConverter(column.Timestamp(), time.UTC)
	read := column.New(column.Timestamp())
	return func(text string) bool { return err == nil && converter.Append(read, []byte(text)) == "" }
}

var nullCell = regexp.MustCompile(`^(?i:|NA|N/A|NULL|\\N)$`)

// typedTexts returns a path's distinct values as a field other than a string would see them.
func (s *survey) typedTexts(v *values) (texts []string) {
	for text := range v.scalars {
		if text, isNull := s.typed(text); !isNull {
			texts = append(texts, text)
		}
	}
	return texts
}

func (s *survey) typed(text string) (_ string, isNull bool) {
	if !s.cells {
		return text, false
	}
	text = strings.TrimSpace(text)
	return text, nullCell.MatchString(text)
}

// The groups of a pattern are the whole part, the fraction and the exponent.
var (
	plainNumber = regexp.MustCompile(`^-?(\d+)(?:\.(\d+))?(?:[eE]([-+]?\d+))?$`)
	pointCell   = cellPattern(`\.`, `,`)
	commaCell   = cellPattern(`,`, `.`)
)

func cellPattern(decimal, thousands string) *regexp.Regexp {
	return regexp.MustCompile(`^[-+]?(\d*|[1-9]\d{0,2}(?:[` + thousands + ` \x{a0}\x{202f}'’]\d{3})+)(?:` + decimal + `(\d+))?(?:[eE]([-+]?\d+))?$`)
}

// shape describes how the numbers of a path are written.
type shape struct {
	digits, places int // the most before and after the point
	leadingZero    bool
	fraction       bool // some number is not whole
	plus           bool // every one has a plus sign, as telephone numbers do
	others         int  // values that are no numbers
}

func (s *survey) shapeOf(texts []string) shape {
	pattern := plainNumber
	if s.cells {
		if pattern = pointCell; s.decimalComma {
			pattern = commaCell
		}
	}
	n := shape{plus: true}
	for _, text := range texts {
		var parts []string
		if !strings.ContainsFunc(text, func(r rune) bool { return r|0x20 != 'e' && unicode.IsLetter(r) }) { // which is far quicker
			parts = pattern.FindStringSubmatch(text)
		}
		if parts == nil || parts[1]+parts[2] == "" {
			n.others++
			continue
		}
		digits := 0
		for _, r := range parts[1] {
			if '0' <= r && r <= '9' {
				digits++
			}
		}
		exponent, _ := strconv.ParseInt(cmp.Or(parts[3], "0"), 10, 16) // out of range, it is the nearest that is in
		n.digits, n.places = max(n.digits, digits+int(exponent)), max(n.places, len(parts[2])-int(exponent))
		n.fraction = n.fraction || len(strings.TrimRight(parts[2], "0")) > int(exponent)
		n.leadingZero = n.leadingZero || digits > 1 && parts[1][0] == '0'
		n.plus = n.plus && text[0] == '+'
	}
	return n
}

// chooseNumber gives a numeric type to a field whose values are quantities. A type cannot be
// changed once events are stored, so in doubt it takes the one that rejects less.
func (f *field) chooseNumber(s *survey, texts []string) {
	const mostPlaces = 6 // more are the noise of floats
	n := s.shapeOf(texts)
	whole, label := n.places == 0, isID(f.path) || labelWords.ends(f.path)
	money := !label && !unitWords.in(f.path) && (moneyWords.in(f.path) || n.places == 2 && vocabulary("total discount value").ends(f.path))
	scale := max(n.places, 2)
	switch {
	case f.stored.Kind == column.KindDecimal && n.digits+int(f.stored.Scale) <= column.MaxNarrowDigits:
		f.typ = column.Decimal(column.MaxNarrowDigits, f.stored.Scale)
	case n.others > 0:
		if !label && (n.others*2 < len(texts) || money && moneyWords.ends(f.path) && !all(texts, hasNoDigit)) {
			f.remark = "not all its values are numbers"
			f.doubt = fmt.Sprintf("%q is a string, since a value such as %.40q is no plain number", f.path, s.leastOther(texts))
		}
	case n.leadingZero:
		f.remark = "digits with leading zeros"
	case label && !whole && !n.fraction && !vocabulary("version").ends(f.path): // as a data frame writes ids that have gaps
		f.typ = column.Int()
	case whole && (n.digits > column.MaxNarrowDigits || n.plus):
	case f.quoted > 0 && (label || whole && !s.cells && !money):
	case money && scale <= mostPlaces && n.digits+scale <= column.MaxNarrowDigits:
		f.typ = column.Decimal(column.MaxNarrowDigits, uint8(scale))
	case whole && (label || f.stored != column.Float()):
		f.typ = column.Int()
	default:
		if f.typ = column.Float(); money {
			f.doubt = fmt.Sprintf("%q is a float, whose sums are not exact, since its values have up to %d decimal places", f.path, n.places)
		}
	}
}

func hasNoDigit(text string) bool { return !strings.ContainsAny(text, "0123456789") }

// leastOther returns the first, in alphabetical order, of the texts that are no numbers.
func (s *survey) leastOther(texts []string) string {
	return slices.Min(slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return s.shapeOf([]string{text}).others == 0 }))
}
