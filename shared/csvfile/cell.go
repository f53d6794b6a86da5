package csvfile

import (
	"regexp"
	"strings"
	"time"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/event"
)

var (
	localDate = regexp.MustCompile(`^\d\d?[-/.]\d\d?[-/.]\d\d`)
	// shortened is how a spreadsheet saves a long run of digits, such as a phone number.
	shortened = regexp.MustCompile(`^\d[.,]\d+E\+\d\d$`)
)

// cells turns the cells of one column into values.
type cells struct {
	column.Field
	numbers   numbers
	converter *event.Converter
	text      []byte
}

func newCells(f column.Field, separator rune) (*cells, error) {
	converter, err := event.NewConverter(f.Type, time.UTC)
	return &cells{Field: f, converter: converter, numbers: numbers{typ: f.Type, commaSeparated: separator == ','}}, err
}

// appendTo adds the value of a cell to v, or says what is wrong with it.
func (c *cells) appendTo(v *column.Vector, cell string) (problem string) {
	kind := c.Type.Kind
	if kind != column.KindString {
		cell = strings.TrimSpace(cell)
	}
	switch {
	case cell == "" || kind != column.KindString && spellsNull(cell):
		v.AppendNull()
		return ""
	case kind == column.KindString && strings.Contains(cell, "E+") && shortened.MatchString(cell):
		problem = rounded
	case kind == column.KindTimestamp && localDate.MatchString(cell):
		problem = "does not start with its year, and the order of day and month is never guessed; write dates as YYYY-MM-DD"
	case kind == column.KindBool:
		cell = strings.ToLower(cell) // spreadsheets write TRUE
	case c.Type.Numeric():
		cell, problem = c.numbers.respell(cell)
	}
	if problem != "" {
		return problem
	}
	c.text = append(c.text[:0], cell...)
	return c.converter.Append(v, c.text)
}

func spellsNull(cell string) bool {
	return cell == `\N` || strings.EqualFold(cell, "NA") || strings.EqualFold(cell, "N/A") || strings.EqualFold(cell, "NULL")
}
