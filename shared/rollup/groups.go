package rollup

import (
	"encoding/binary"
	"math/bits"

	"github.com/millrace/millrace/shared/column"
)

// groups numbers the distinct combinations of keys. Each key's values get
// codes first; the codes of a row are then packed into one word, which is
// looked up in an array while words are short, and in a hash table after that.
type groups struct {
	values []*column.Interner // by key
	codes  [][]uint32         // by key, then group; unused with one key, whose codes are the groups
	count  int

	widths []int            // by key: bits in a packed word
	direct []uint32         // by packed word: the group plus one
	hashed *column.Interner // of packed words or, past 64 bits, of the codes as bytes
}

const directBits = 18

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
			g.widths[k], outgrown = width, true
		}
	}
	if outgrown {
		g.reindex(scratch)
	}
	known := uint32(g.count)
	assigned := g.find(scratch.codes, scratch)
	for row, group := range assigned {
		if group == known {
			for k, codes := range scratch.codes {
				g.codes[k] = append(g.codes[k], codes[row])
			}
			known++
		}
	}
	return assigned
}

// reindex builds the index anew for wider codes. Groups keep their numbers.
func (g *groups) reindex(scratch *scratch) {
	total := 0
	for _, width := range g.widths {
		total += width
	}
	g.direct, g.hashed, g.count = nil, nil, 0
	switch {
	case total <= directBits:
		g.direct = make([]uint32, 1<<total)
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
		for row, word := range g.pack(codes, scratch) {
			if g.direct[word] == 0 {
				g.count++
				g.direct[word] = uint32(g.count)
			}
			out[row] = g.direct[word] - 1
		}
		return out
	case g.hashed.Values.Type == column.Int():
		for row, word := range g.pack(codes, scratch) {
			out[row] = g.hashed.Int(word)
		}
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
	scratch.words = column.Extend(scratch.words[:0], len(codes[0]))
	words := scratch.words
	for k, width := range g.widths {
		for row, code := range codes[k][:len(words)] {
			words[row] = words[row]<<(width&63) | int64(code)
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
