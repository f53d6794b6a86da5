package embedded

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"

	"github.com/google/uuid"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/eventlog"
)

// A segment file is a sequence of frames, each one group commit. A frame is a
// header and entries; an entry is a header and a payload. See docs/formats.md.
const (
	segmentExt  = ".log"
	segmentSize = 32 << 20
	magic       = "MRLOG"
	format      = 1
)

type frameHeader struct {
	Magic    [len(magic)]byte
	Format   uint8
	Life     uuid.UUID
	Epoch    int64
	First    int64  // the offset of the first row
	Size     int64  // of the entries
	Checksum uint32 // of the entries, then of the header up to here
}

const (
	frameHeaderSize = len(magic) + 1 + 16 + 3*8 + 4
	entryHeaderSize = 1 + 4 + 4 + 2*8
)

type entryKind uint8

const (
	kindEvents entryKind = iota + 1
	kindRejects
	kindMark
	kindLost // offsets that were given up; in no file
)

type entryHeader struct {
	Kind entryKind
	Rows uint32
	Size uint32
	Span calendar.Span // of the events' times
}

// entry locates a block in a segment.
type entry struct {
	entryHeader
	first int64 // offset
	at    int64 // of the payload in the file
	last  bool  // of a request or, once recovered, of a frame
}

func (e entry) next() int64 { return e.first + int64(e.Rows) }

type segment struct {
	file   *os.File // nil for one that is all lost
	stream eventlog.Stream
	life   uuid.UUID
	first  int64

	next    int64
	size    int64
	entries []entry
	marks   []mark
}

func castagnoli() *crc32.Table { return crc32.MakeTable(crc32.Castagnoli) }

func createSegment(dir string, stream eventlog.Stream, life uuid.UUID, first int64) (*segment, error) {
	name := filepath.Join(dir, fmt.Sprintf("%010d-%020d%s", stream.Epoch, first, segmentExt))
	// A file of this name is what a failed first write left.
	file, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o640)
	if err != nil {
		return nil, err
	}
	if err := syncDir(dir); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &segment{file: file, stream: stream, life: life, first: first, next: first}, nil
}

func (s *segment) close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}

func (s *segment) remove() error {
	if s.file == nil {
		return nil
	}
	return errors.Join(s.file.Close(), os.Remove(s.file.Name()))
}

func (s *segment) header(chunks [][]byte) (encoded []byte, size int64) {
	header := frameHeader{Magic: [len(magic)]byte([]byte(magic)), Format: format, Life: s.life, Epoch: s.stream.Epoch, First: s.next}
	var sum uint32
	for _, chunk := range chunks {
		header.Size += int64(len(chunk))
		sum = crc32.Update(sum, castagnoli(), chunk)
	}
	encoded, _ = binary.Append(nil, binary.LittleEndian, header) // it has a fixed size
	encoded = encoded[:frameHeaderSize-4]
	return binary.LittleEndian.AppendUint32(encoded, crc32.Update(sum, castagnoli(), encoded)), header.Size
}

// confirm puts an empty frame after the last one, which has been synced, so that
// damage to that cannot pass for a torn write. The next frame overwrites it.
func (s *segment) confirm() {
	empty, _ := s.header(nil)
	_, _ = s.file.WriteAt(empty, s.size) // the events are durable without it
}

// writeFrame durably writes whole entries as one frame at the end of the file.
func (s *segment) writeFrame(chunks [][]byte) error {
	encoded, size := s.header(chunks)
	w := bufio.NewWriterSize(s.file, min(frameHeaderSize+int(size), 64<<10))
	for _, chunk := range append([][]byte{encoded}, chunks...) {
		_, _ = w.Write(chunk) // Flush reports the error
	}
	if err := w.Flush(); err != nil {
		return err
	}
	return s.file.Sync()
}

// index records the entries of a frame that starts at the segment's end.
func (s *segment) index(chunks [][]byte) error {
	s.size += int64(frameHeaderSize)
	for _, data := range chunks {
		for len(data) > 0 {
			var h entryHeader
			n, err := binary.Decode(data, binary.LittleEndian, &h)
			if err != nil || len(data)-n < int(h.Size) {
				return errors.New("an entry runs past its frame")
			}
			payload := data[n : n+int(h.Size)]
			if h.Kind == kindMark {
				var m mark
				if _, err := binary.Decode(payload, binary.LittleEndian, &m); err != nil {
					return err
				}
				m.Stream, m.Next = s.stream, s.next
				s.marks = append(s.marks, m)
			} else {
				s.entries = append(s.entries, entry{entryHeader: h, first: s.next, at: s.size + int64(n)})
				s.next += int64(h.Rows)
			}
			s.size += int64(n + len(payload))
			data = data[n+len(payload):]
		}
		if n := len(s.entries); n > 0 {
			s.entries[n-1].last = true
		}
	}
	return nil
}
