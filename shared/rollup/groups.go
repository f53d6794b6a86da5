package rollup

import (
	"encoding/binary"
	"math/bits"
	"sync"

	"github.com/millrace/millrace/shared/column"
)

// groups numbers the distinct combinations of keys. Each key's values get
// codes first; the codes of a row are then packed into one word, which is
// looked up in an array while words are short, and in a hash table after that.
type groups struct {
	values []*column.Interner // by key
	codes  [][]uint32         // by key, then group; unused with one key, whose codes are the groups
	count  int
	seen   int // rows

	widths []int            // by key: bits in a packed word
	direct []uint32         // by packed word: the group plus one
	hashed *column.Interner // of packed words or, past 64 bits, of the codes as bytes
}

// An array is used while it has few enough cells for each row or group, since it must be cleared.
const (
	directBits   = 22
	cellsForEach = 32
)

func newGroups(keys []column.Field) *groups {
	g := &groups{codes: make([][]uint32, len(keys)), widths: make([]int, len(keys))}
	for _, k := range keys {
		g.values = append(g.values, column.NewInterner(k.Type))
	}
	return g
}

// assign returns the group of each row, in scratch.
func (g *groups) assign(keys []*column.Vector, rows int, scratch *scratch) []uint32 {
	switch len(keys) {
	case 0:
		g.count = 1
		return column.RepeatInt(column.Int(), 0, rows).Codes
	case 1:
		scratch.groups = g.values[0].Intern(scratch.groups[:0], keys[0])
		g.count = g.values[0].Len()
		return scratch.groups
	}
	scratch.codes = column.Resize(scratch.codes, len(keys))
	outgrown := g.direct == nil && g.hashed == nil
	for k, v := range keys {
		scratch.codes[k] = g.values[k].Intern(scratch.codes[k][:0], v)
		if width := bits.Len(uint(g.values[k].Len() - 1)); width > g.widths[k] {
			g.widths[k] = width
			outgrown = outgrown || k > 0 || g.wordBits() > 64
		}
	}
	if g.seen += rows; outgrown || (g.direct != nil) != g.fitsArray() {
		g.reindex(scratch)
	}
	known := uint32(g.count)
	assigned := g.find(scratch.codes, scratch)
	if int(known) == g.count {
		return assigned
	}
	firsts := column.Resize(scratch.firsts, g.count-int(known)+1)
	scratch.firsts = firsts
	added := uint32(0)
	for row, group := range assigned { // no branch: which rows are new cannot be predicted
		firsts[added] = uint32(row)
		if group == known+added {
			added++
		}
	}
	for k, codes := range scratch.codes {
		g.codes[k] = column.Gather(g.codes[k], codes, firsts[:added])
	}
	return assigned
}

func (g *groups) wordBits() (total int) {
	for _, width := range g.widths {
		total += width
	}
	return total
}

// cells is the size of the array. The first key has the top bits, so that its
// growth, which is endless if it is time, only lengthens the array.
func (g *groups) cells() int { return g.values[0].Len() << (g.wordBits() - g.widths[0]) }

func (g *groups) fitsArray() bool {
	return g.wordBits() <= 32 && g.cells() <= 1<<directBits && g.cells() <= cellsForEach*g.seen
}

var arrays = sync.Pool{New: func() any { return &[]uint32{} }}

// release gives up the array, which is built again if more rows come.
func (g *groups) release() {
	if spare := g.direct; cap(spare) > 1<<16 {
		arrays.Put(&spare)
	}
	g.direct = nil
}

// reindex builds the index anew. Groups keep their numbers.
func (g *groups) reindex(scratch *scratch) {
	total := g.wordBits()
	g.release()
	g.count, g.hashed = 0, nil
	switch {
	case g.fitsArray():
		if g.direct = []uint32{}; g.cells() > 1<<16 {
			g.direct = (*arrays.Get().(*[]uint32))[:0]
		}
	case total <= 64:
		g.hashed = column.NewInterner(column.Int())
	default:
		g.hashed = column.NewInterner(column.Bytes())
	}
	g.find(g.codes, scratch)
}

// find returns the group of each row of codes. New groups are numbered in order of appearance.
func (g *groups) find(codes [][]uint32, scratch *scratch) []uint32 {
	scratch.groups = column.Resize(scratch.groups, len(codes[0]))
	out := scratch.groups
	switch {
	case g.direct != nil:
		g.direct = column.Extend(g.direct, g.cells())
		direct, count := g.direct, uint32(g.count)
		for row, word := range g.pack(codes, scratch) { // no branch, as above
			group := direct[word]
			isNew := uint32((uint64(group) - 1) >> 63)
			count += isNew
			group |= count & -isNew
			direct[word], out[row] = group, group-1
		}
		g.count = int(count)
		return out
	case g.hashed.Values.Type == column.Int():
		g.hashed.InternInts(out[:0], g.pack(codes, scratch))
	default:
		joined := make([]byte, 4*len(codes))
		for row := range out {
			for k := range codes {
				binary.LittleEndian.PutUint32(joined[4*k:], codes[k][row])
			}
			out[row] = g.hashed.Bytes(joined)
		}
	}
	g.count = g.hashed.Len()
	return out
}

func (g *groups) pack(codes [][]uint32, scratch *scratch) []int64 {
	scratch.words = column.Resize(scratch.words, len(codes[0]))
	words, first, second, width := scratch.words, codes[0], codes[1][:len(codes[0])], g.widths[1]&63
	for row, code := range first[:len(words)] {
		words[row] = int64(code)<<width | int64(second[row])
	}
	for k := 2; k < len(codes); k++ {
		width := g.widths[k] & 63
		for row, code := range codes[k][:len(words)] {
			words[row] = words[row]<<width | int64(code)
		}
	}
	return words
}

// key returns one key's value for each group.
func (g *groups) key(k int) *column.Vector {
	if len(g.values) == 1 {
		return g.values[0].Values
	}
	return column.Coded(g.values[k].Values, g.codes[k])
}

func (g *groups) size() int {
	size := 4 * len(g.direct)
	if g.hashed != nil {
		size += g.hashed.Size()
	}
	for k, values := range g.values {
		size += values.Size() + 4*cap(g.codes[k])
	}
	return size
}
