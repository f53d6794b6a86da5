package csvfile

import (
	"bytes"
	"regexp"

	"github.com/millrace/millrace/shared/column"
)

// shortened is how a spreadsheet saves a long run of digits, such as a phone number.
var shortened = regexp.MustCompile(`^\d[.,]\d+E\+\d\d$`)

// Cells respells the cells of one column as events spell values. Copies are independent.
type Cells struct {
	typ     column.Type
	text    bool
	numbers numbers
}

// Cells returns the rules for a column of the given type.
func (h *Header) Cells(t column.Type) Cells {
	s := h.settings
	return Cells{typ: t, text: t == column.String(), numbers: numbers{
		typ: t, commaSeparated: h.Separator == ',', shown: s.Decimal, given: s.Decimal != 0, option: s.DecimalOption,
	}}
}

// Observe learns from a cell how the column writes numbers, which decides what 1,234 means.
func (c *Cells) Observe(cell []byte) {
	if c.typ.Numeric() {
		c.numbers.observe(bytes.TrimSpace(cell))
	}
}

// Notation returns the notations that the cells observed so far can only be in.
func (c *Cells) Notation() Notation { return c.numbers.shown }

// Plain reports, at less cost than a call, that a cell is a string that Respell would leave as it is.
func (c *Cells) Plain(cell []byte) bool {
	n := len(cell)
	return c.text && n > 0 && (n < len("1.2E+11") || cell[n-3] != '+')
}

// Respell returns the text of a cell's value, or nil for null. Text that differs from the cell
// is appended to scratch. A problem continues a sentence that starts with the cell.
func (c *Cells) Respell(cell []byte, scratch *[]byte) (text []byte, problem string) {
	if len(cell) == 0 {
		return nil, ""
	}
	if c.text {
		if !c.Plain(cell) && shortened.Match(cell) {
			return nil, rounded
		}
		return cell, ""
	}
	if !isDigit(cell[0]) || !isDigit(cell[len(cell)-1]) {
		if cell = bytes.TrimSpace(cell); len(cell) == 0 || spellsNull(cell) {
			return nil, ""
		}
	}
	switch {
	case c.typ.Numeric():
		return c.numbers.respell(cell, scratch)
	case c.typ == column.Bool() && cell[0] < 'a' && !isDigit(cell[0]): // spreadsheets write TRUE
		start := len(*scratch)
		*scratch = append(*scratch, bytes.ToLower(cell)...)
		return (*scratch)[start:], ""
	}
	return cell, ""
}

func isDigit(c byte) bool { return c-'0' < 10 }

func spellsNull(cell []byte) bool {
	return len(cell) <= len("NULL") && (string(cell) == `\N` || sameName(cell, "NA") || sameName(cell, "N/A") || sameName(cell, "NULL"))
}
