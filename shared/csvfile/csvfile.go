// Package csvfile reads CSV files as people and spreadsheets save them.
//
// FindHeader finds how a file is laid out, Rows splits any stretch of it into cells, and
// package cells respells those as events spell values. ReadTable does all that for a whole
// file. What could be read in two ways is refused, with the line and the remedy.
// docs/files.md gives the rules.
package csvfile

import (
	"bytes"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits of a row.
const (
	MaxRowBytes = 1 << 20
	MaxColumns  = 10_000
)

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

// Text returns a file as UTF-8. A byte order mark overrides the given encoding.
func Text(r io.Reader, e encoding.Encoding) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(e.NewDecoder()))
}

// EndsLinesWithReturns reports whether the first line break is a CR with no LF after it.
func EndsLinesWithReturns(head []byte) bool {
	i := bytes.IndexAny(head, "\r\n")
	return i >= 0 && head[i] == '\r' && !bytes.HasPrefix(bytes.TrimLeft(head[i:], "\r"), []byte{'\n'})
}

// MendLineEnds makes each CR an LF, as text for which EndsLinesWithReturns holds needs.
func MendLineEnds(text []byte) {
	for i, c := range text {
		if c == '\r' {
			text[i] = '\n'
		}
	}
}

func isText(text []byte) bool { return bytes.IndexByte(text, 0) < 0 && utf8.Valid(text) }

// notText returns the error for the first line of text that has a zero byte or is not UTF-8.
func (s *Settings) notText(text []byte, line int) *Error {
	for each := range bytes.Lines(text) {
		if !isText(each) {
			break
		}
		line++
	}
	remedy := "convert it with iconv"
	if s.EncodingOption != "" {
		remedy = fmt.Sprintf("name its encoding, such as %swindows-1252 or utf-16le", s.EncodingOption)
	}
	return &Error{Line: line, Reason: `the text is not UTF-8, or has a zero byte; save the file as "CSV UTF-8", or ` + remedy}
}

// Quote returns the start of some input, in quotes and on one line.
func Quote(text string) string {
	const most = 60
	if utf8.RuneCountInString(text) > most {
		return fmt.Sprintf("%.*q…", most, text)
	}
	return fmt.Sprintf("%q", text)
}
