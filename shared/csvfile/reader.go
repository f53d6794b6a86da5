// Package csvfile reads CSV files as people and spreadsheets save them.
//
// A Reader streams the rows under a file's header, and ReadTable makes typed
// columns of them. What could be read in two ways is refused, with the line and
// the remedy. docs/lookups.md gives the rules.
package csvfile

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxRowBytes is the most text that one row may take.
const MaxRowBytes = 1 << 20

// Error says what is wrong at one place in a file.
type Error struct {
	Line   int    // from 1
	Column string // empty if no one column is at fault
	Reason string // the cause and the remedy
}

func (e *Error) Error() string {
	if e.Column == "" {
		return fmt.Sprintf("line %d: %s", e.Line, e.Reason)
	}
	return fmt.Sprintf("line %d, column %s: %s", e.Line, e.Column, e.Reason)
}

// Reader streams the rows of a file. One goroutine may use it at a time.
type Reader struct {
	header
	source  *rowSource
	records *csv.Reader

	lastLine int // on which the last row's last cell starts
}

// NewReader reads up to the header, which is the row that has all the given
// names, whatever their letter case and the spaces around them.
func NewReader(r io.Reader, names []string) (*Reader, error) {
	text := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	head, err := io.ReadAll(io.LimitReader(text, headBytes))
	if err != nil {
		return nil, err
	}
	source := &rowSource{bareReturns: endsLinesWithReturns(head)}
	source.mendLineEnds(head)
	h, err := findHeader(head, names)
	if err != nil {
		return nil, err
	}
	source.text = io.MultiReader(bytes.NewReader(head[h.offset:]), text)
	reader := &Reader{header: h, source: source, records: h.reader(source), lastLine: h.linesAbove}
	if _, err := reader.record(); err != nil {
		return nil, err
	}
	return reader, nil
}

// Header returns the names of all the file's columns, without spaces around them.
func (r *Reader) Header() []string { return r.names }

// Positions returns where in a row each of the names given to NewReader is.
func (r *Reader) Positions() []int { return r.positions }

// Separator returns the character between cells.
func (r *Reader) Separator() rune { return r.separator }

// Line returns the line on which a cell of the last row starts.
func (r *Reader) Line(position int) int {
	line, _ := r.records.FieldPos(position)
	return r.linesAbove + line
}

// Read returns the next row, which has a cell for each column and is valid until
// the next call, or io.EOF. It skips blank rows, and the repeats of the header that
// joined files have. After an *Error it can go on with the next row; any other error is final.
func (r *Reader) Read() ([]string, error) {
	for {
		cells, err := r.record()
		switch {
		case err != nil:
			return nil, err
		case blank(cells), len(cells) > 1 && slices.EqualFunc(cells, r.names, sameName):
			continue
		case len(cells) != len(r.names):
			return nil, r.misshapen(cells)
		}
		return cells, nil
	}
}

func (r *Reader) record() ([]string, error) {
	r.source.limit = r.records.InputOffset() + MaxRowBytes
	cells, err := r.records.Read()
	if err != nil {
		return nil, r.explain(err, cells)
	}
	r.lastLine = r.Line(len(cells) - 1)
	for i, cell := range cells {
		if at := firstNonText(cell); at >= 0 {
			return nil, notText(r.Line(i) + strings.Count(cell[:at], "\n"))
		}
	}
	return cells, nil
}

// explain words the error that ended a row after the given cells.
func (r *Reader) explain(err error, cells []string) error {
	if errors.Is(err, errLongRow) {
		return fmt.Errorf("after line %d: %w", r.lastLine, err)
	}
	var syntax *csv.ParseError
	if !errors.As(err, &syntax) {
		return err
	}
	bad := &Error{
		Line:   r.linesAbove + syntax.StartLine,
		Reason: `a quote is stray or never closed; put the whole cell in quotes and double those in it, as in "5"" disk"`,
	}
	if len(cells) < len(r.names) {
		bad.Column = r.names[len(cells)]
	}
	return bad
}

func (r *Reader) misshapen(cells []string) *Error {
	remedy := fmt.Sprintf("put quotes around cells that contain %q, or name every column in the header", r.separator)
	if len(cells) < len(r.names) {
		remedy = fmt.Sprintf("add the cells from column %s on, even if empty, or delete the row", quote(r.names[len(cells)]))
	}
	return &Error{Line: r.Line(0), Reason: fmt.Sprintf("the header has %d cells, but the row %s has %d; %s",
		len(r.names), quote(strings.Join(cells, string(r.separator))), len(cells), remedy)}
}

func blank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" })
}

// firstNonText returns the index of the first byte that is zero or not UTF-8, or -1.
func firstNonText(s string) int {
	for i, c := range s {
		if c == 0 || c == utf8.RuneError && !strings.HasPrefix(s[i:], string(utf8.RuneError)) {
			return i
		}
	}
	return -1
}

func notText(line int) *Error {
	return &Error{Line: line, Reason: `the text is not UTF-8; save the file as "CSV UTF-8", or convert it with iconv`}
}

// quote returns the start of some input, in quotes and on one line.
func quote(text string) string {
	const most = 60
	if utf8.RuneCountInString(text) > most {
		return fmt.Sprintf("%.*q…", most, text)
	}
	return fmt.Sprintf("%q", text)
}
