package csvfile

import (
	"bytes"
	"fmt"
	"io"
)

var errLongRow = fmt.Errorf("a row is longer than %d MiB; look for a quote that is never closed, or shorten the row", MaxRowBytes>>20)

// rowSource feeds encoding/csv, which would buffer a row of any length and knows only LF and CRLF.
type rowSource struct {
	text          io.Reader
	offset, limit int64
	bareReturns   bool // lines end with CR alone
}

func (s *rowSource) Read(p []byte) (int, error) {
	if s.offset >= s.limit {
		return 0, errLongRow
	}
	n, err := s.text.Read(p[:min(int64(len(p)), s.limit-s.offset)])
	s.offset += int64(n)
	s.mendLineEnds(p[:n])
	return n, err
}

func (s *rowSource) mendLineEnds(text []byte) {
	if !s.bareReturns {
		return
	}
	for i, c := range text {
		if c == '\r' {
			text[i] = '\n'
		}
	}
}

// endsLinesWithReturns reports whether the first line break is a CR with no LF after it.
func endsLinesWithReturns(head []byte) bool {
	i := bytes.IndexAny(head, "\r\n")
	return i >= 0 && head[i] == '\r' && !bytes.HasPrefix(bytes.TrimLeft(head[i:], "\r"), []byte{'\n'})
}
