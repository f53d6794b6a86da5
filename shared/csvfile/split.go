package csvfile

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/millrace/millrace/shared/event"
)

// splitter sets the cells of rows apart. encoding/csv would copy every row, and
// cannot go on after a quote that is never closed.
type splitter struct {
	separator byte
	cells     [][]byte // of the last row
	lines     int      // that it takes
	unquoted  []byte   // cells that are not a stretch of the text; only ever appended to
}

type outcome uint8

const (
	whole      outcome = iota
	unfinished         // more text is needed to tell
	misquoted          // the row ends with the line on which the faulty cell starts
)

var lineBreak = []byte{'\n'}

// split reads the row that text starts with, and returns its size. final says that no text follows.
func (s *splitter) split(text []byte, final bool) (int, outcome) {
	s.cells, s.lines = s.cells[:0], 1
	size := bytes.IndexByte(text, '\n') + 1
	if size == 0 {
		if size = len(text); !final {
			return 0, unfinished
		}
	}
	start := 0
	if bytes.HasPrefix(text, []byte("\ufeff")) { // files that were joined have a mark at the start of each
		start = len("\ufeff")
	}
	if bytes.IndexByte(text[:size], '"') < 0 {
		s.splitPlain(trimLineEnd(text[start:size]))
		return size, whole
	}
	end, result := s.splitQuoted(text, start, final)
	if end > size {
		s.lines = bytes.Count(text[:end], lineBreak)
	}
	return end, result
}

func trimLineEnd(line []byte) []byte {
	for len(line) > 0 && (line[len(line)-1] == '\n' || line[len(line)-1] == '\r') {
		line = line[:len(line)-1]
	}
	return line
}

// splitPlain looks for separators eight bytes at a time.
func (s *splitter) splitPlain(line []byte) {
	cells, separator, start, i := s.cells, s.separator, 0, 0
	for ; i+8 <= len(line); i += 8 {
		for found := event.Matches(binary.LittleEndian.Uint64(line[i:i+8]), separator); found != 0; found &= found - 1 {
			end := i + bits.TrailingZeros64(found)>>3
			cells, start = append(cells, line[start:end]), end+1
		}
	}
	for ; i < len(line); i++ {
		if line[i] == s.separator {
			cells, start = append(cells, line[start:i]), i+1
		}
	}
	s.cells = append(cells, line[start:])
}

// splitQuoted takes a quote for text unless it starts a cell. Spaces outside a cell's quotes are dropped.
func (s *splitter) splitQuoted(text []byte, i int, final bool) (int, outcome) {
	for ; ; i++ {
		var cell []byte
		start := i
		if open := s.skipSpaces(text, i); open < len(text) && text[open] == '"' {
			var closed bool
			if cell, i, closed = s.quoted(text, open+1); !closed && final {
				return abandon(text, start, final)
			}
			for i = s.skipSpaces(text, i); i < len(text) && text[i] == '\r'; {
				i++
			}
		} else {
			for i < len(text) && text[i] != s.separator && text[i] != '\n' {
				i++
			}
			if cell = text[start:i]; i == len(text) || text[i] == '\n' {
				cell = trimLineEnd(cell)
			}
		}
		switch {
		case i == len(text) && !final:
			return 0, unfinished
		case i == len(text) || text[i] == '\n':
			s.cells = append(s.cells, cell)
			return min(i+1, len(text)), whole
		case text[i] != s.separator:
			return abandon(text, start, final)
		}
		s.cells = append(s.cells, cell)
	}
}

// abandon ends a row at the first line break of its faulty cell, whose quote may have swallowed good rows.
func abandon(text []byte, cell int, final bool) (int, outcome) {
	switch size := bytes.IndexByte(text[cell:], '\n'); {
	case size >= 0:
		return cell + size + 1, misquoted
	case final:
		return len(text), misquoted
	}
	return 0, unfinished
}

func (s *splitter) skipSpaces(text []byte, i int) int {
	for i < len(text) && text[i] == ' ' && s.separator != ' ' {
		i++
	}
	return i
}

// quoted reads a cell from after its opening quote, and returns the position after its closing one.
func (s *splitter) quoted(text []byte, start int) (cell []byte, end int, closed bool) {
	asWritten := true
	for i := start; i < len(text); i++ {
		if i+8 <= len(text) {
			word := binary.LittleEndian.Uint64(text[i : i+8])
			found := event.Matches(word, '"') | event.Matches(word, '\r')
			i += min(bits.TrailingZeros64(found)>>3, 7)
		}
		switch c := text[i]; {
		case c == '\r':
			asWritten = false
		case c != '"':
		case i+1 < len(text) && text[i+1] == '"':
			asWritten = false
			i++
		case asWritten:
			return text[start:i], i + 1, true
		default:
			return s.unquote(text[start:i]), i + 1, true
		}
	}
	return nil, len(text), false
}

// unquote undoubles quotes, and makes CRLF an LF.
func (s *splitter) unquote(cell []byte) []byte {
	start := len(s.unquoted)
	for i := 0; i < len(cell); i++ {
		if cell[i] == '"' || cell[i] == '\r' && i+1 < len(cell) && cell[i+1] == '\n' {
			i++
		}
		s.unquoted = append(s.unquoted, cell[i])
	}
	return s.unquoted[start:]
}

// wholeRows returns the size of the rows that are whole in text, which more text follows.
func (s *splitter) wholeRows(text []byte) int {
	for at := 0; ; {
		quote := bytes.IndexByte(text[at:], '"')
		if quote < 0 {
			return at + bytes.LastIndexByte(text[at:], '\n') + 1
		}
		at += bytes.LastIndexByte(text[at:at+quote], '\n') + 1
		size, result := s.split(text[at:], false)
		if result == unfinished {
			return at
		}
		at, s.unquoted = at+size, s.unquoted[:0]
	}
}
