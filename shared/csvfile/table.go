package csvfile

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"golang.org/x/text/encoding"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/csvfile/cells"
	"github.com/millrace/millrace/shared/event"
)

// MaxTableBytes is the size of the largest file that ReadTable reads.
const MaxTableBytes = 256 << 20

var localDate = regexp.MustCompile(`^\d\d?[-/.]\d\d?[-/.]\d\d`)

// ReadTable reads a whole file into the columns of fields, in their order, and ignores
// its other columns. Times without an offset are in UTC. The caller names the file in errors.
func ReadTable(r io.Reader, fields []column.Field) (*column.Block, error) {
	table, err := readTable(r, fields)
	if err != nil {
		return nil, fmt.Errorf("cannot read CSV: %w", err)
	}
	return table, nil
}

// tableColumn turns the cells at one position into values.
type tableColumn struct {
	cells.Rules
	position  int
	converter *event.Converter
	values    *column.Vector
	scratch   []byte
}

func readTable(r io.Reader, fields []column.Field) (*column.Block, error) {
	text, err := io.ReadAll(io.LimitReader(Text(r, encoding.Nop), MaxTableBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > MaxTableBytes {
		return nil, fmt.Errorf("the file is larger than %d MiB; remove the rows and columns that are not needed", MaxTableBytes>>20)
	}
	if EndsLinesWithReturns(text) {
		MendLineEnds(text)
	}
	table := column.NewBlock(fields)
	var wanted [][]string
	for _, name := range table.Names {
		wanted = append(wanted, []string{name})
	}
	h, err := FindHeader(text, wanted, Settings{})
	if err != nil {
		return nil, err
	}
	columns := make([]*tableColumn, len(fields))
	for i, name := range table.Names {
		if columns[i], err = h.tableColumn(name, table.Columns[i]); err != nil {
			return nil, err
		}
	}

	// What 1,234 means may show only in the last row, so the file is read twice.
	_, err = h.eachCell(text, columns, func(c *tableColumn, cell []byte) (problem string) {
		c.Observe(cell)
		return ""
	})
	if err != nil {
		return nil, err
	}
	table.Rows, err = h.eachCell(text, columns, (*tableColumn).add)
	return table, err
}

func (h *Header) tableColumn(name string, values *column.Vector) (*tableColumn, error) {
	position, err := h.Position(name)
	if err != nil {
		return nil, err
	}
	if position < 0 {
		return nil, &Error{Line: h.Line, Column: name, Reason: fmt.Sprintf(
			"the header %s has no such column; spell it alike in the file and the configuration, or add a header", Quote(strings.Join(h.Names, string(h.Separator))))}
	}
	converter, err := event.NewConverter(values.Type, time.UTC)
	if err != nil {
		return nil, fmt.Errorf("column %s: %w", name, err)
	}
	return &tableColumn{Rules: h.Cells(values.Type), position: position, converter: converter, values: values}, nil
}

// add appends the value of a cell, or says what is wrong with it.
func (c *tableColumn) add(cell []byte) (problem string) {
	c.scratch = c.scratch[:0]
	text, problem := c.Respell(cell, &c.scratch)
	switch {
	case problem != "":
		return problem
	case text == nil:
		c.values.AppendNull()
		return ""
	case c.values.Type.Kind == column.KindTimestamp && localDate.Match(text):
		return "does not start with its year, and the order of day and month is never guessed; write dates as YYYY-MM-DD"
	}
	return c.converter.Append(c.values, text)
}

// eachCell visits the columns' cells in every row of a file, up to the first with a problem, and counts the rows.
func (h *Header) eachCell(file []byte, columns []*tableColumn, visit func(*tableColumn, []byte) (problem string)) (int, error) {
	rows := h.Rows(file[h.BodyOffset:], h.BodyLine)
	for count := 0; ; count++ {
		row, err := rows.Next()
		if errors.Is(err, io.EOF) {
			return count, nil
		}
		if err != nil {
			return 0, err
		}
		for _, c := range columns {
			if problem := visit(c, row[c.position]); problem != "" {
				return 0, &Error{Line: rows.Line(c.position), Column: h.Names[c.position], Reason: Quote(string(row[c.position])) + " " + problem}
			}
		}
	}
}
