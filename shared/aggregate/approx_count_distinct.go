package aggregate

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"

	"github.com/millrace/millrace/shared/column"
)

func bindApproxCountDistinct(c call) (*Function, error) {
	result := func(states []State) (*column.Vector, error) { return states[0].(*distinctSketch).result(), nil }
	return &Function{Type: column.Int(), States: []Spec{c.state(kindSketch, 1)}, Result: result}, nil
}

// These fix the stored form. 2^14 registers give a standard error of 0.81%.
const (
	registerBits = 14
	registers    = 1 << registerBits
	highestRank  = 64 - registerBits + 1
	exactHashes  = 1024
)

// distinctSketch keeps a group's distinct 64-bit hashes while there are at
// most exactHashes, and a HyperLogLog beyond. Its answer depends only on the set of values.
type distinctSketch struct {
	sparse bags[uint64]
	dense  promoted[*hyperLogLog]
	table  []uint64 // scratch for finding repeats
	hasher
}

func (s *distinctSketch) Grow(groups int) {
	s.sparse.groups = groups
	s.dense.grow(groups)
}

func (s *distinctSketch) Update(groups []uint32, args []*column.Vector) {
	v, layout := args[0], args[0].Type.Layout()
	s.sparse.reserve(len(groups))
	for i, g := range groups {
		hash := s.hash(v, layout, i)
		if dense := s.dense.form(g); dense != nil {
			(*dense).add(hash)
		} else {
			s.sparse.add(g, max(hash, 1)) // 0 marks a free slot in table
		}
	}
	if s.sparse.due() {
		s.sparse.settle(s.reduce)
	}
}

func (s *distinctSketch) Merge(groups []uint32, stored []*column.Vector) error {
	for i, g := range groups {
		data, dense := stored[0].Bytes(i), s.dense.form(g)
		switch {
		case len(data) == registers:
			if dense == nil {
				dense = s.dense.promote(g, new(hyperLogLog))
			}
			(*dense).merge((*hyperLogLog)(data))
		case len(data)%8 != 0:
			return fmt.Errorf("%w: a distinct sketch of %d bytes", column.ErrCorrupt, len(data))
		case dense != nil:
			for sketch := *dense; len(data) >= 8; data = data[8:] {
				sketch.add(binary.LittleEndian.Uint64(data))
			}
		default:
			for s.sparse.reserve(len(data) / 8); len(data) >= 8; data = data[8:] {
				s.sparse.add(g, binary.LittleEndian.Uint64(data))
			}
			if s.sparse.due() {
				s.sparse.settle(s.reduce)
			}
		}
	}
	return nil
}

func (s *distinctSketch) reduce(group int, hashes []uint64) int {
	dense := s.dense.form(uint32(group))
	if dense == nil {
		if distinct := s.dropRepeats(hashes); distinct <= exactHashes {
			return distinct
		}
		dense = s.dense.promote(uint32(group), new(hyperLogLog))
	}
	for _, hash := range hashes {
		(*dense).add(hash)
	}
	return 0
}

// dropRepeats moves the distinct hashes to the front and counts them. It gives
// up, with every distinct hash still present, once there are too many.
func (s *distinctSketch) dropRepeats(hashes []uint64) int {
	if len(hashes) == 1 {
		return 1
	}
	s.table = column.Extend(s.table[:0], 2<<bits.Len(uint(min(len(hashes), exactHashes))))
	table, mask, distinct := s.table, uint64(len(s.table)-1), 0
	for _, hash := range hashes {
		at := hash & mask
		for table[at] != 0 && table[at] != hash {
			at = (at + 1) & mask
		}
		if table[at] == 0 {
			table[at], hashes[distinct] = hash, hash
			if distinct++; distinct > exactHashes {
				break
			}
		}
	}
	return distinct
}

// finish leaves each group wholly in its bag or wholly in registers.
func (s *distinctSketch) finish() {
	s.sparse.settle(s.reduce)
	for g := range s.sparse.groups {
		if s.dense.slot[g] != 0 {
			s.reduce(g, s.sparse.of(g))
		}
	}
}

func (s *distinctSketch) Export() *column.Block {
	s.finish()
	out := column.New(column.Bytes())
	out.Data = make([]byte, 0, 8*len(s.sparse.values)+registers*len(s.dense.forms))
	out.Offsets = make([]uint32, 1, s.sparse.groups+1)
	for g := range s.sparse.groups {
		if dense := s.dense.form(uint32(g)); dense != nil {
			out.Data = append(out.Data, (*dense)[:]...)
		} else {
			for _, hash := range s.sparse.of(g) {
				out.Data = binary.LittleEndian.AppendUint64(out.Data, hash)
			}
		}
		out.EndRow()
	}
	return exported(out)
}

func (s *distinctSketch) result() *column.Vector {
	s.finish()
	counts := make([]int64, s.sparse.groups)
	for g := range counts {
		counts[g] = int64(len(s.sparse.of(g)))
		if dense := s.dense.form(uint32(g)); dense != nil {
			counts[g] = max((*dense).estimate(), exactHashes+1)
		}
	}
	return &column.Vector{Type: column.Int(), Ints: counts}
}

func (s *distinctSketch) Size() int {
	return s.sparse.size(8) + 4*cap(s.dense.slot) + registers*len(s.dense.forms)
}

type hyperLogLog [registers]byte

func (h *hyperLogLog) add(hash uint64) {
	at := hash >> (64 - registerBits)
	rank := uint32(bits.LeadingZeros64(hash<<registerBits|1<<(registerBits-1))) + 1
	h[at] = byte(max(uint32(h[at]), rank))
}

// merge takes the larger of each pair of registers, eight at a time. Ranks are
// below 128, so a byte's top bit is free to hold the outcome of a subtraction.
func (h *hyperLogLog) merge(other *hyperLogLog) {
	const tops = 0x8080808080808080
	for at := 0; at <= registers-8; at += 8 {
		ours, theirs := binary.LittleEndian.Uint64(h[at:at+8]), binary.LittleEndian.Uint64(other[at:at+8])
		keep := (((ours | tops) - theirs) & tops) >> 7 * 0xff
		binary.LittleEndian.PutUint64(h[at:at+8], ours&keep|theirs&^keep)
	}
}

// estimate is Otmar Ertl's improved estimator, which is unbiased at every size
// without tables. Its term for full registers matters only near 2^64 values.
func (h *hyperLogLog) estimate() int64 {
	var ranks [256]int32
	for _, rank := range h {
		ranks[rank]++
	}
	weight := 0.0
	for rank := highestRank; rank >= 1; rank-- {
		weight = (weight + float64(ranks[rank])) / 2
	}
	empty := float64(ranks[0]) / registers
	sigma := empty
	for power, factor := empty*empty, 1.0; power > 1e-20 && power < 1; power, factor = power*power, 2*factor {
		sigma += power * factor
	}
	return int64(math.Round(registers * registers / (2 * math.Ln2) / (weight + registers*sigma)))
}
