package csvfile

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"unsafe"

	"github.com/millrace/millrace/shared/event"
)

// Rows reads the rows in a stretch of a file. One goroutine may use it at a time.
type Rows struct {
	header *Header
	splitter
	rest, row      []byte
	line, nextLine int
	allText        bool
}

// Rows returns a reader of text, which holds whole rows below the header and starts on the given line.
func (h *Header) Rows(text []byte, line int) *Rows {
	return &Rows{header: h, splitter: splitter{separator: h.Separator}, rest: text, nextLine: line, allText: isText(text)}
}

// WholeRows returns the size of the rows that are whole in text, which starts a row and
// which more text follows. Rows makes the same of a file wherever it is cut so.
func (h *Header) WholeRows(text []byte) int {
	return (&splitter{separator: h.Separator}).wholeRows(text)
}

// Line returns the line on which a cell of the last row starts.
func (r *Rows) Line(position int) int {
	line := r.line
	for _, cell := range r.cells[:position] {
		line += bytes.Count(cell, lineBreak)
	}
	return line
}

// Raw returns the last row as it is written.
func (r *Rows) Raw() []byte { return trimLineEnd(r.row) }

// Next returns the next row, which has a cell for each column, or io.EOF. The slice is
// valid until the next call, and the cells as long as the text is. Blank rows are skipped, and so are
// the repeats of the header that joined files have. After an *Error it can go on
// with the next row; any other error is final.
func (r *Rows) Next() ([][]byte, error) {
	h := r.header
	for len(r.rest) > 0 {
		size, result := r.split(r.rest[:min(len(r.rest), MaxRowBytes)], len(r.rest) <= MaxRowBytes)
		if result == unfinished {
			return nil, fmt.Errorf("line %d: a row is longer than %d MiB; look for a quote that is never closed, or shorten the row", r.nextLine, MaxRowBytes>>20)
		}
		r.row, r.rest, r.line = r.rest[:size], r.rest[size:], r.nextLine
		r.nextLine += r.lines
		switch {
		case !r.allText && !isText(r.row):
			return nil, h.settings.notText(r.row, r.line)
		case result == misquoted:
			return nil, r.misquoted()
		case blank(r.cells), len(r.cells) > 1 && slices.EqualFunc(r.cells, h.Names, sameName):
			continue
		case len(r.cells) != len(h.Names):
			return nil, r.misshapen()
		}
		if h.spaced {
			for i, cell := range r.cells {
				r.cells[i] = bytes.TrimLeft(cell, " ")
			}
		}
		return r.cells, nil
	}
	return nil, io.EOF
}

func (r *Rows) misquoted() *Error {
	bad := &Error{Line: r.line, Reason: `a quote is stray or never closed; put the whole cell in quotes and double those in it, as in "5"" disk"`}
	if names := r.header.Names; len(r.cells) < len(names) {
		bad.Column = names[len(r.cells)]
	}
	return bad
}

func (r *Rows) misshapen() *Error {
	names := r.header.Names
	remedy := fmt.Sprintf("put quotes around cells that contain %q, or name every column in the header", r.separator)
	if len(r.cells) < len(names) {
		remedy = fmt.Sprintf("add the cells from column %s on, even if empty, or delete the row", Quote(names[len(r.cells)]))
	}
	return &Error{Line: r.line, Reason: fmt.Sprintf("the header has %d cells, but the row %s has %d; %s", len(names), Quote(string(r.Raw())), len(r.cells), remedy)}
}

func blank(cells [][]byte) bool {
	return !slices.ContainsFunc(cells, func(cell []byte) bool { return len(bytes.TrimSpace(cell)) > 0 })
}

func sameName(cell []byte, name string) bool {
	if len(cell) > 0 && name != "" && isDigit(cell[0]) && cell[0] != name[0] { // most rows start so
		return false
	}
	return event.Alike(unsafe.String(unsafe.SliceData(cell), len(cell)), name)
}

func isDigit(c byte) bool { return c-'0' < 10 }
