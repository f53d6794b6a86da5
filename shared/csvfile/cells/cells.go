// Package cells respells the cells of CSV files as events spell values.
package cells

import (
	"bytes"
	"regexp"

	"github.com/millrace/millrace/shared/column"
)

// shortened is how a spreadsheet saves a long run of digits, such as a phone number.
var shortened = regexp.MustCompile(`^\d[.,]\d+E\+\d\d$`)

// Rules respells the cells of one column. Copies are independent.
type Rules struct {
	typ     column.Type
	text    bool
	numbers numbers
}

// File is what a file and its user say about the numbers in all its columns.
type File struct {
	CommaSeparated bool
	Decimal        Notation // if the user has given it
	DecimalOption  string   // by which the user could, such as "--decimal "
}

// For returns the rules for a column of the given type.
func For(t column.Type, f File) Rules {
	return Rules{typ: t, text: t == column.String(), numbers: numbers{
		typ: t, commaSeparated: f.CommaSeparated, shown: f.Decimal, given: f.Decimal != 0, option: f.DecimalOption,
	}}
}

// Recall learns what cells that are not at hand have shown.
func (c *Rules) Recall(shown Notation) {
	if !c.numbers.given {
		c.numbers.shown |= shown & either
	}
}

// Observe learns from a cell how the column writes numbers, which decides what 1,234 means.
func (c *Rules) Observe(cell []byte) {
	if c.typ.Numeric() {
		c.numbers.observe(bytes.TrimSpace(cell))
	}
}

// Notation returns the notations that the cells observed so far can only be in.
func (c *Rules) Notation() Notation { return c.numbers.shown }

// Plain reports, at less cost than a call, that a cell is a string that Respell would leave as it is.
func (c *Rules) Plain(cell []byte) bool {
	n := len(cell)
	return c.text && n > 0 && (n < len("1.2E+11") || cell[n-3] != '+')
}

// Respell returns the text of a cell's value, or nil for null. Text that differs from the cell
// is appended to scratch. A problem continues a sentence that starts with the cell.
func (c *Rules) Respell(cell []byte, scratch *[]byte) (text []byte, problem string) {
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
	return len(cell) <= len("NULL") && (string(cell) == `\N` || spells(cell, "NA") || spells(cell, "N/A") || spells(cell, "NULL"))
}

func spells(cell []byte, word string) bool {
	return len(cell) == len(word) && bytes.EqualFold(cell, []byte(word))
}
