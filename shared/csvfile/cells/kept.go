package cells

import (
	"bytes"

	"github.com/millrace/millrace/shared/column"
)

// Mark is what its file said about a number, beyond what the cell shows by itself.
// It is kept with a cell whose type is not yet known. Mostly there is none.
type Mark string

// The marks of cells.
const (
	Point   Mark = "point"   // marks the decimals
	Comma   Mark = "comma"   // marks the decimals
	Assumed Mark = "assumed" // the point marks the decimals of a float or decimal, and leaves an int in doubt
	Unread  Mark = "unread"  // the file writes numbers another way
)

// Mark returns the mark of a cell in a column of floats.
func (c *Rules) Mark(cell []byte) Mark {
	text := bytes.TrimSpace(cell)
	read := readNumeral(text)
	if read.fitting == 0 || read.mark < 0 {
		return ""
	}
	notation, problem := c.numbers.choose(text, read)
	switch {
	case read.fitting != either && problem != "":
		return Unread
	case read.fitting != either || problem != "":
		return ""
	case c.numbers.shown == 0:
		return Assumed
	case notation == DecimalComma:
		return Comma
	}
	return Point
}

// Kept returns the rules that read a cell with the given mark as its file would have for the type.
func Kept(t column.Type, m Mark) Rules {
	c := For(t, File{CommaSeparated: m == Assumed})
	switch m {
	case Point:
		c.numbers.shown = DecimalPoint
	case Comma:
		c.numbers.shown = DecimalComma
	case Unread:
		c.numbers.unread = true
	case Assumed:
	}
	return c
}

// Peculiar reports whether some type may read a cell, which has no mark, otherwise than the same text in JSON.
func Peculiar(cell []byte) bool {
	text := bytes.TrimSpace(cell)
	if len(text) == 0 {
		return len(cell) > 0
	}
	switch first := text[0]; {
	case isDigit(first) || first == '-' || first == '+':
		read := readNumeral(text)
		plain := read.fitting == 0 || read.simple && (read.mark < 0 || read.fitting == DecimalPoint)
		return !plain || len(text) < len(cell)
	case spells(text, "true") || spells(text, "false"):
		return string(cell) != "true" && string(cell) != "false"
	}
	return text[0] == '[' || spellsNull(text)
}

// Wordy reports, at little cost, that a cell is empty or text that has no mark and is not peculiar.
func Wordy(cell []byte) bool {
	n := len(cell)
	if n == 0 {
		return true
	}
	first, last := cell[0]|0x20, cell[n-1]|0x20
	if first-'a' >= 26 {
		switch c := cell[0]; c {
		case '-', '+', '[', '\\':
			return false
		default:
			return c-'!' < 0x5f && (!isDigit(c) || last-'a' < 26)
		}
	}
	return first != 'n' && first != 't' && first != 'f' || n > len("false") && cell[n-1]-'!' < 0x5f
}
