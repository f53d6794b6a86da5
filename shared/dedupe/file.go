package dedupe

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
	"math/bits"

	"github.com/millrace/millrace/shared/column"
)

// A file of keys is a header, a block with the positions of repeats, the hashes
// in order, and a CRC-32C of those. See docs/formats.md.
const (
	format     = 1
	headerSize = 1 + 8 + 8
	hashSize   = 16
)

func castagnoli() *crc32.Table { return crc32.MakeTable(crc32.Castagnoli) }

// writeFile writes count hashes, which come in order.
func writeFile(w io.Writer, repeats *column.Block, count int64, hashes iter.Seq[hash]) error {
	block := column.AppendBlock(nil, repeats)
	header := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64([]byte{format}, uint64(len(block))), uint64(count))
	if _, err := w.Write(append(header, block...)); err != nil {
		return err
	}
	sum := crc32.New(castagnoli())
	out := bufio.NewWriterSize(io.MultiWriter(w, sum), 64<<10)
	for h := range hashes {
		_, _ = out.Write(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(out.AvailableBuffer(), h.hi), h.lo)) // Flush reports the error
	}
	if err := out.Flush(); err != nil {
		return err
	}
	_, err := w.Write(binary.LittleEndian.AppendUint32(nil, sum.Sum32()))
	return err
}

// file is a file of keys whose header has been checked.
type file struct {
	io.ReaderAt
	hashesAt, count int64
}

func openFile(r io.ReaderAt, size int64) (file, error) {
	var header [headerSize]byte
	if size < headerSize {
		return file{}, fmt.Errorf("%w: a file of keys has %d bytes", column.ErrCorrupt, size)
	}
	if _, err := r.ReadAt(header[:], 0); err != nil {
		return file{}, err
	}
	if header[0] != format {
		return file{}, fmt.Errorf("cannot read keys of format %d: this version reads format %d", header[0], format)
	}
	block, count := binary.LittleEndian.Uint64(header[1:]), binary.LittleEndian.Uint64(header[9:])
	if block > uint64(size) || count > uint64(size) || headerSize+block+hashSize*count+4 != uint64(size) {
		return file{}, fmt.Errorf("%w: a file of keys has %d bytes, not what its header says", column.ErrCorrupt, size)
	}
	return file{ReaderAt: r, hashesAt: headerSize + int64(block), count: int64(count)}, nil
}

// ReadRepeats returns the positions in a file of keys, for NewRepeats.
func ReadRepeats(r io.ReaderAt, size int64) (*column.Block, error) {
	f, err := openFile(r, size)
	if err != nil {
		return nil, err
	}
	return f.repeats()
}

// Check reads all of a file of keys.
func Check(r io.ReaderAt, size int64) error {
	f, err := openFile(r, size)
	if err == nil {
		_, err = f.repeats()
	}
	if err == nil {
		_, err = loadSet(f)
	}
	return err
}

func (f file) repeats() (*column.Block, error) {
	data := make([]byte, f.hashesAt-headerSize)
	if _, err := f.ReadAt(data, headerSize); err != nil {
		return nil, err
	}
	return column.DecodeBlock(data)
}

func decodeHash(b []byte) hash {
	return hash{binary.BigEndian.Uint64(b), binary.BigEndian.Uint64(b[8:])}
}

// cursor reads a file's hashes in order. Only once they have ended does err tell whether they were right.
type cursor struct {
	file
	next   int64
	buffer []byte
	unread []byte
	sum    uint32
	err    error
}

func (c *cursor) read() (hash, bool) {
	if len(c.unread) == 0 && !c.fill() {
		return hash{}, false
	}
	h := decodeHash(c.unread)
	c.unread = c.unread[hashSize:]
	return h, true
}

func (c *cursor) fill() bool {
	n := min(c.count-c.next, 1<<14)
	c.buffer = column.Resize(c.buffer, max(int(n)*hashSize, 4))
	if _, err := c.ReadAt(c.buffer, c.hashesAt+c.next*hashSize); err != nil {
		c.err = err
		return false
	}
	if n == 0 {
		if binary.LittleEndian.Uint32(c.buffer) != c.sum {
			c.err = fmt.Errorf("%w: the checksum of a file of keys does not match", column.ErrCorrupt)
		}
		return false
	}
	c.next, c.unread, c.sum = c.next+n, c.buffer, crc32.Update(c.sum, castagnoli(), c.buffer)
	return true
}

// set finds hashes in a file with under 3 bytes of memory for each. The top
// bits of a hash pick a bucket of a few; only if 16 more bits match is the file read.
type set struct {
	file
	shift  uint
	starts []uint32 // by bucket
	prints []uint16
}

func loadSet(f file) (*set, error) {
	bucketBits := max(bits.Len64(uint64(f.count))-4, 0)
	s := &set{file: f, shift: uint(64 - bucketBits), starts: make([]uint32, 1<<bucketBits+1), prints: make([]uint16, 0, f.count)}
	c := cursor{file: f}
	for h, ok := c.read(); ok; h, ok = c.read() {
		s.starts[h.hi>>s.shift+1]++
		s.prints = append(s.prints, h.print())
	}
	for bucket := 1; bucket < len(s.starts); bucket++ {
		s.starts[bucket] += s.starts[bucket-1]
	}
	return s, c.err
}

func (s *set) contains(h hash) (bool, error) {
	bucket := h.hi >> s.shift
	first, wanted := s.starts[bucket], h.print()
	for i, fingerprint := range s.prints[first:s.starts[bucket+1]] {
		if fingerprint != wanted {
			continue
		}
		stored := make([]byte, hashSize)
		if _, err := s.ReadAt(stored, s.hashesAt+(int64(first)+int64(i))*hashSize); err != nil {
			return false, fmt.Errorf("%w: %w", ErrDamaged, err)
		}
		found := decodeHash(stored)
		if found == h {
			return true, nil
		}
		if found.hi>>s.shift != bucket || found.print() != fingerprint {
			return false, ErrDamaged
		}
	}
	return false, nil
}

// print depends on every bit, so that a stored hash with a flipped one no longer has the print that is in memory.
func (h hash) print() uint16 {
	folded := h.hi ^ h.lo
	folded ^= folded >> 32
	return uint16(folded ^ folded>>16)
}
