package csvfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/millrace/millrace/shared/column"
)

// MaxTableBytes is the size of the largest file that ReadTable reads.
const MaxTableBytes = 256 << 20

// ReadTable reads a whole file into the columns of fields, in their order, and ignores
// its other columns. Times without an offset are in UTC. The caller names the file in errors.
func ReadTable(r io.Reader, fields []column.Field) (*column.Block, error) {
	table, err := readTable(r, fields)
	if err != nil {
		return nil, fmt.Errorf("cannot read CSV: %w", err)
	}
	return table, nil
}

func readTable(r io.Reader, fields []column.Field) (*column.Block, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxTableBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxTableBytes {
		return nil, fmt.Errorf("the file is larger than %d MiB; remove the rows and columns that are not needed", MaxTableBytes>>20)
	}
	table := column.NewBlock(fields)
	rows, err := NewReader(bytes.NewReader(data), table.Names)
	if err != nil {
		return nil, err
	}
	columns := make([]*cells, len(fields))
	for i, f := range fields {
		if columns[i], err = newCells(f, rows.Separator()); err != nil {
			return nil, fmt.Errorf("column %s: %w", f.Name, err)
		}
	}

	// What 1,234 means may show only in the last row, so the file is read twice.
	_, err = eachCell(rows, func(i int, cell string) (problem string) {
		if c := columns[i]; c.Type.Numeric() {
			c.numbers.observe(strings.TrimSpace(cell))
		}
		return ""
	})
	if err != nil {
		return nil, err
	}
	if rows, err = NewReader(bytes.NewReader(data), table.Names); err != nil {
		return nil, err
	}
	table.Rows, err = eachCell(rows, func(i int, cell string) string { return columns[i].appendTo(table.Columns[i], cell) })
	return table, err
}

// eachCell visits the wanted cells of every row, up to the first with a problem, and counts the rows.
func eachCell(rows *Reader, visit func(wanted int, cell string) (problem string)) (int, error) {
	for count := 0; ; count++ {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return count, nil
		}
		if err != nil {
			return 0, err
		}
		for i, position := range rows.Positions() {
			if problem := visit(i, row[position]); problem != "" {
				return 0, &Error{Line: rows.Line(position), Column: rows.Header()[position], Reason: quote(row[position]) + " " + problem}
			}
		}
	}
}
