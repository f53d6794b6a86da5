package eventfile

import (
	"bytes"
	"io"

	"github.com/millrace/millrace/shared/csvfile"
)

// windowBytes is well above the size of the longest row.
const windowBytes = 3 << 20

// window is the text that is next to be cut into stretches. How reads happen to return does not show in it.
type window struct {
	file        *file
	r           io.Reader
	data        []byte
	line        int  // on which data starts
	ended       bool // data is all that is left
	bareReturns bool
	spare       chan []byte
}

// stretch is whole rows of a file.
type stretch struct {
	text []byte
	line int
}

func (w *window) fill() error {
	before := len(w.data)
	buffer := bytes.NewBuffer(w.data)
	if _, err := buffer.ReadFrom(io.LimitReader(w.r, int64(windowBytes-before))); err != nil {
		return w.file.unreadable(err)
	}
	w.data, w.ended = buffer.Bytes(), buffer.Len() < windowBytes
	if w.bareReturns {
		csvfile.MendLineEnds(w.data[before:])
	}
	return nil
}

func (w *window) mendLineEnds() {
	w.bareReturns = true
	csvfile.MendLineEnds(w.data)
}

// drop passes over the first size bytes.
func (w *window) drop(size int) {
	w.line += bytes.Count(w.data[:size], []byte{'\n'})
	w.data = w.data[:copy(w.data, w.data[size:])]
}

// take gives away the first size bytes, with the memory that follows them.
func (w *window) take(size int) stretch {
	taken, rest := stretch{text: w.data[:size], line: w.line}, w.data[size:]
	w.line, w.data = w.line+bytes.Count(taken.text, []byte{'\n'}), nil
	if !w.ended {
		select {
		case w.data = <-w.spare:
		default:
			w.data = make([]byte, 0, windowBytes+bytes.MinRead)
		}
	}
	w.data = append(w.data, rest...)
	return taken
}

// release takes back the memory of a stretch. Any goroutine may call it.
func (w *window) release(s stretch) {
	select {
	case w.spare <- s.text[:0]:
	default:
	}
}
