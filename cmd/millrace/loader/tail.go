package loader

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/gzip"
)

const (
	stepBytes     = 4 << 20  // read at once, and so about the size of an append
	longestRecord = 64 << 20 // far beyond any event, so that --on-error skip can pass a long one
	markBytes     = 1 << 10
)

var errTruncated = errors.New("the file was truncated")

// tail reads one physical file as it grows.
type tail struct {
	name    string
	file    *os.File
	info    os.FileInfo
	text    io.Reader
	pending []byte // read, and not yet taken

	// What was read first and last. While the file still has both, it was not truncated.
	first, last  []byte
	start, reach int64
}

func openTail(name string) (*tail, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	t := &tail{name: name, file: file, text: file}
	if t.info, err = file.Stat(); err == nil && compressed(name) {
		t.text, err = gzip.NewReader(file)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return t, nil
}

// more adds to pending, and reports whether the file had anything new.
func (t *tail) more() (bool, error) {
	if len(t.pending) > longestRecord {
		return false, fmt.Errorf("a record is longer than %d MiB; look for a quote that is never closed", longestRecord>>20)
	}
	data, err := io.ReadAll(io.LimitReader(t.text, stepBytes))
	if err != nil {
		return false, err
	}
	if t.text == io.Reader(t.file) && (!t.holds(t.first, t.start) || !t.holds(t.last, t.reach-int64(len(t.last)))) {
		return false, errTruncated
	}
	if len(data) == 0 {
		return false, nil
	}
	t.reach += int64(len(data))
	if len(t.first) == 0 { // a writer that does not append leaves zeros where the file was truncated
		data = bytes.TrimLeft(data, "\x00")
		t.first, t.start = bytes.Clone(data[:min(len(data), markBytes)]), t.reach-int64(len(data))
	}
	t.last, t.pending = lastBytes(t.last, data), append(t.pending, data...)
	return true, nil
}

func (t *tail) holds(want []byte, at int64) bool {
	got := make([]byte, len(want))
	n, _ := t.file.ReadAt(got, at) // a short read is the answer
	return bytes.Equal(got[:n], want)
}

// lastBytes returns a copy of the end of before and after joined.
func lastBytes(before, after []byte) []byte {
	joined := append(bytes.Clone(before), after[max(len(after)-markBytes, 0):]...)
	return joined[max(len(joined)-markBytes, 0):]
}

// skip takes n bytes and returns the last of them, or nil if the file is shorter.
func (t *tail) skip(n int64) (mark []byte, err error) {
	for n > 0 {
		if len(t.pending) == 0 {
			if grew, err := t.more(); !grew {
				return nil, err
			}
		}
		size := min(n, int64(len(t.pending)))
		mark, t.pending, n = lastBytes(mark, t.pending[:size]), t.pending[size:], n-size
	}
	return mark, nil
}
