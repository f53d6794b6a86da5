package main

import (
	"bufio"
	"encoding/json"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/rivo/uniseg"
)

// widestPadding keeps one huge value from padding every other row to its width.
const widestPadding = 80

// table is rows of cells under named columns.
type table struct {
	columns []string
	rows    [][]cell
}

// cell is one value. The zero cell is null.
type cell struct {
	text string
	kind cellKind
}

type cellKind int

const (
	nullCell cellKind = iota
	textCell
	numberCell
)

func text(s string) cell { return cell{s, textCell} }

func number[N int | int64](n N) cell { return cell{strconv.FormatInt(int64(n), 10), numberCell} }

// optional is null in place of empty text.
func optional(s string) cell {
	if s == "" {
		return cell{}
	}
	return text(s)
}

func instant(t *time.Time) cell {
	if t == nil || t.IsZero() {
		return cell{}
	}
	return text(t.UTC().Format(time.RFC3339))
}

// jsonCell keeps a number's digits as they were sent, and a list as its JSON.
func jsonCell(value json.RawMessage) cell {
	if len(value) == 0 || value[0] == 'n' {
		return cell{}
	}
	if value[0] == '-' || '0' <= value[0] && value[0] <= '9' {
		return cell{string(value), numberCell}
	}
	var s string
	if json.Unmarshal(value, &s) != nil {
		s = string(value)
	}
	return text(s)
}

// display quotes text that would otherwise be invisible, pass for another value, or drive the terminal.
func (c cell) display() string {
	switch {
	case c.kind == nullCell:
		return "null"
	case c.text == "", c.text == "null", c.text[0] == '"', c.text != strings.TrimSpace(c.text), strings.ContainsFunc(c.text, isControl):
		return strconv.Quote(c.text)
	}
	return c.text
}

// transposed turns a table of one row into a list of its columns' names and values.
func (t table) transposed() table {
	list := table{columns: []string{t.columns[0], t.rows[0][0].text}}
	for i, name := range t.columns[1:] {
		value := t.rows[0][i+1]
		value.kind = min(value.kind, textCell)
		list.rows = append(list.rows, []cell{text(name), value})
	}
	return list
}

// fraction is the length of what follows a number's whole part.
func (c cell) fraction() int {
	if point := strings.IndexAny(c.text, ".eE"); c.kind == numberCell && point >= 0 {
		return len(c.text) - point
	}
	return 0
}

// aligned returns a column's name and cells at one width: numbers by their point, and the rest to the left.
func (t table) aligned(column int) []string {
	numeric, fraction := false, 0
	for _, row := range t.rows {
		numeric, fraction = numeric || row[column].kind == numberCell, max(fraction, row[column].fraction())
	}
	shown := []string{text(t.columns[column]).display()}
	for _, row := range t.rows {
		if c := row[column]; c.kind == numberCell {
			shown = append(shown, c.text+strings.Repeat(" ", fraction-c.fraction()))
		} else {
			shown = append(shown, c.display())
		}
	}
	width := 0
	for _, s := range shown {
		width = max(width, min(uniseg.StringWidth(s), widestPadding))
	}
	for i, s := range shown {
		padding := strings.Repeat(" ", max(width-uniseg.StringWidth(s), 0))
		if shown[i] = s + padding; numeric {
			shown[i] = padding + s
		}
	}
	return shown
}

func (t table) write(w io.Writer) error {
	columns := make([][]string, len(t.columns))
	for i := range columns {
		columns[i] = t.aligned(i)
	}
	out, line := bufio.NewWriter(w), make([]string, len(columns))
	for row := range len(t.rows) + 1 {
		for i, column := range columns {
			line[i] = column[row]
		}
		_, _ = out.WriteString(strings.TrimRight(strings.Join(line, "  "), " ") + "\n") // Flush reports it
	}
	return out.Flush()
}
