package aggregate

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/millrace/millrace/shared/column"
)

// A value's key is the value rounded to 7 significant bits, so it is off by at
// most 2^-7 (0.78%) and whole numbers up to 128 are exact. Keys are stored,
// and are in the order of their values.
const (
	octaveBits  = 6
	octave      = 1 << octaveBits // keys from one power of two to the next
	droppedBits = 52 - octaveBits
	zeroKey     = 1 << 18
	keyLimit    = 2 * zeroKey
	tinyOctaves = 64 // subnormal values are scaled up by this power of two
	countBits   = 45
)

func keyOf(x float64) uint32 {
	size, lift := math.Abs(x), uint32(tinyOctaves*octave)
	if size < 0x1p-1022 {
		if size == 0 {
			return zeroKey
		}
		size, lift = size*(1<<tinyOctaves), 0
	}
	distance := uint32((math.Float64bits(size)+1<<(droppedBits-1))>>droppedBits) + lift
	if x < 0 {
		return zeroKey - distance
	}
	return zeroKey + distance
}

// bin is a key above a count, so that bins sort by key.
type bin uint64

func newBin(key uint32, count uint64) bin { return bin(uint64(key)<<countBits | count) }
func (b bin) key() uint32                 { return uint32(b >> countBits) }
func (b bin) count() uint64               { return uint64(b) & (1<<countBits - 1) }

func (b bin) value() float64 {
	signed := int(b.key()) - zeroKey
	if signed == 0 {
		return 0
	}
	distance := max(signed, -signed)
	size := math.Ldexp(1+float64(distance%octave)/octave, distance/octave-tinyOctaves-1023)
	return math.Copysign(size, float64(signed))
}

// histogram counts values by key. A small group is a sorted list of bins. A
// large one is an array of counts, with a page for each octave that occurs.
type histogram struct {
	sparse bags[bin]
	dense  promoted[[]uint64]
	pages  *[keyLimit / octave]uint16 // by octave: its page plus one, or 0
	octave []uint32                   // by page
	cells  int                        // in all dense groups
	flattener
}

func (s *histogram) Grow(groups int) {
	s.sparse.groups = groups
	s.dense.grow(groups)
}

func (s *histogram) Update(groups []uint32, args []*column.Vector) {
	v := s.flat(args[0])
	s.sparse.reserve(len(groups))
	for i, g := range groups {
		var x float64
		switch {
		case len(v.Ints) > 0:
			x = float64(v.Ints[i])
		case len(v.Floats) > 0:
			x = v.Floats[i]
		default:
			x = v.Wides[i].Float()
		}
		if counts := s.dense.form(g); counts != nil {
			*s.cell(counts, keyOf(x))++
		} else {
			s.sparse.add(g, newBin(keyOf(x), 1))
		}
	}
	if s.sparse.due() {
		s.sparse.settle(s.reduce)
	}
}

func (s *histogram) Merge(groups []uint32, stored []*column.Vector) error {
	for i, g := range groups {
		data, counts := stored[0].Bytes(i), s.dense.form(g)
		if counts == nil {
			s.sparse.reserve(len(data) / 2)
		}
		for key := uint64(0); len(data) > 0; {
			var step, count uint64
			if len(data) >= 2 && data[0]|data[1] < 0x80 {
				step, count, data = uint64(data[0]), uint64(data[1]), data[2:]
			} else {
				step, count, data = readPair(data)
			}
			if key += step; key >= keyLimit || count == 0 {
				return fmt.Errorf("%w: a histogram has key %d and count %d", column.ErrCorrupt, key, count)
			}
			if counts != nil {
				*s.cell(counts, uint32(key)) += count
			} else {
				s.sparse.add(g, newBin(uint32(key), count))
			}
		}
		// While groups are few, a large one is promoted at once, before more of it is added the slow way.
		if counts == nil && (s.sparse.due() || s.sparse.groups <= 1024 && len(s.sparse.values) <= 4*len(s.sparse.loose) && len(stored[0].Bytes(i)) >= 4*octave) {
			s.sparse.settle(s.reduce)
		}
	}
	return nil
}

// readPair reads two varints, or returns zeros.
func readPair(data []byte) (first, second uint64, rest []byte) {
	first, n := binary.Uvarint(data)
	second, m := binary.Uvarint(data[max(n, 0):])
	if n <= 0 || m <= 0 {
		return 0, 0, nil
	}
	return first, second, data[n+m:]
}

// cell returns the count of a key in a dense group.
func (s *histogram) cell(counts *[]uint64, key uint32) *uint64 {
	if at := uint(s.pages[key/octave%(keyLimit/octave)])*octave + uint(key%octave) - octave; at < uint(len(*counts)) {
		return &(*counts)[at]
	}
	return s.newCell(counts, key)
}

func (s *histogram) newCell(counts *[]uint64, key uint32) *uint64 {
	page := s.page(key)
	s.cells += len(s.octave)*octave - len(*counts)
	*counts = column.Extend(*counts, len(s.octave)*octave)
	return &(*counts)[page*octave+int(key%octave)]
}

func (s *histogram) page(key uint32) int {
	if s.pages == nil {
		s.pages = new([keyLimit / octave]uint16)
	}
	if s.pages[key/octave] == 0 {
		s.octave = append(s.octave, key/octave)
		s.pages[key/octave] = uint16(len(s.octave))
	}
	return int(s.pages[key/octave]) - 1
}

func (s *histogram) reduce(group int, bins []bin) int {
	if len(bins) >= octave {
		for _, b := range bins {
			s.page(b.key())
		}
		// An array beats sorting, if it takes no more than eight times the memory.
		if len(s.octave)*octave <= 8*len(bins) {
			counts := s.dense.promote(uint32(group), nil)
			for _, b := range bins {
				*s.cell(counts, b.key()) += b.count()
			}
			return 0
		}
	}
	slices.Sort(bins)
	last := 0
	for _, b := range bins[1:] {
		if b.key() == bins[last].key() {
			bins[last] += bin(b.count())
		} else {
			last++
			bins[last] = b
		}
	}
	return last + 1
}

// all yields each group's bins in order of key, in memory that it reuses.
func (s *histogram) all() iter.Seq[[]bin] {
	return func(yield func([]bin) bool) {
		s.sparse.settle(s.reduce)
		var scratch []bin
		ascending := slices.Sorted(slices.Values(s.octave))
		for g := range s.sparse.groups {
			bins := s.sparse.of(g)
			if counts := s.dense.form(uint32(g)); counts != nil {
				scratch = s.appendBins(scratch[:0], *counts, ascending)
				bins = scratch
			}
			if !yield(bins) {
				return
			}
		}
	}
}

func (s *histogram) appendBins(bins []bin, counts []uint64, octaves []uint32) []bin {
	for _, o := range octaves {
		if end := int(s.pages[o]) * octave; end <= len(counts) {
			for i, count := range counts[end-octave : end] {
				if count > 0 {
					bins = append(bins, newBin(o*octave+uint32(i), count))
				}
			}
		}
	}
	return bins
}

func (s *histogram) Export() *column.Block {
	out := column.New(column.Bytes())
	out.Offsets = make([]uint32, 1, s.sparse.groups+1)
	for bins := range s.all() {
		out.Data = column.Reserve(out.Data, 4*len(bins))
		var last uint32
		for _, b := range bins {
			out.Data = binary.AppendUvarint(binary.AppendUvarint(out.Data, uint64(b.key()-last)), b.count())
			last = b.key()
		}
		out.EndRow()
	}
	return exported(out)
}

func (s *histogram) Size() int { return s.sparse.size(8) + 4*cap(s.dense.slot) + 8*s.cells }
