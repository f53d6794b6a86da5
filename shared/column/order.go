package column

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"
)

// Order is a column to sort by. Nulls come last in either direction, unless NullsFirst.
type Order struct {
	Name       string `json:"name"`
	Descending bool   `json:"descending,omitempty"`
	NullsFirst bool   `json:"nulls_first,omitempty"`
}

// First returns the first n rows of b in the given order; ties keep theirs.
// For a small n it takes about one comparison a row.
func (b *Block) First(order []Order, n int) []uint32 {
	if n = min(n, b.Rows); n == 0 {
		return nil
	}
	sorters := make([]sorter, len(order))
	for i, o := range order {
		sorters[i] = sorter{Order: o, values: b.Column(o.Name)}
		if i == 0 || i < 4 && 16*n > b.Rows { // later columns decide few of the comparisons that pick a few rows
			sorters[i].rank()
		}
	}
	compare := func(x, y uint32) int {
		for i := range sorters {
			s := &sorters[i]
			if s.ranks != nil && s.ranks[x] != s.ranks[y] {
				return cmp.Compare(s.ranks[x], s.ranks[y])
			}
			if !s.exact {
				if result := s.compare(int(x), int(y)); result != 0 {
					return result
				}
			}
		}
		return cmp.Compare(x, y)
	}
	var leading []uint64
	if len(sorters) > 0 {
		leading = sorters[0].ranks
	}
	rows, trimmed := make([]uint32, 0, min(2*n+64, b.Rows)), false
	for row := range uint32(b.Rows) {
		if len(rows) == cap(rows) {
			slices.SortFunc(rows, compare)
			rows, trimmed = rows[:n], true
		}
		if !trimmed || (leading == nil || leading[row] <= leading[rows[n-1]]) && compare(row, rows[n-1]) < 0 {
			rows = append(rows, row)
		}
	}
	slices.SortFunc(rows, compare)
	return rows[:n]
}

// sorter orders rows by one column.
type sorter struct {
	Order
	values *Vector
	ranks  []uint64 // or nil; a row with a lesser one comes first
	exact  bool     // rows of equal rank tie
}

func (s *sorter) compare(x, y int) int {
	result, reversed := Compare(s.values, x, s.values, y), s.Descending
	if s.values.Null(x) || s.values.Null(y) {
		reversed = s.NullsFirst
	}
	if reversed {
		return -result
	}
	return result
}

func (s *sorter) rank() {
	v := s.values
	if v.Dict != nil && v.Dict.Len() > v.Len() {
		if v.FlatSize() > 64*v.Len() { // many rows may share a long text
			return
		}
		v = v.Flat()
	}
	flat := cmp.Or(v.Dict, v)
	if s.ranks, s.exact = ranksOf(flat); s.ranks == nil {
		return
	}
	for i := 0; s.Descending && i < len(s.ranks); i++ {
		s.ranks[i] = ^s.ranks[i]
	}
	for i, null := range flat.Nulls {
		if null {
			s.ranks[i], s.exact = math.MaxUint64*uint64(oneUnless(s.NullsFirst)), false // a value may have that rank too
		}
	}
	if v.Dict != nil {
		s.ranks = Gather(nil, s.ranks, v.Codes)
	}
}

// ranksOf returns numbers that never fall as the values of a flat vector rise, and whether only equal values share one.
func ranksOf(v *Vector) (ranks []uint64, exact bool) {
	const sign = 1 << 63
	if v.Type.List {
		return nil, false
	}
	ranks, exact = make([]uint64, v.Len()), v.Type.Layout() != InData
	for i, x := range v.Ints {
		ranks[i] = uint64(x) ^ sign
	}
	for i, x := range v.Floats {
		if x == 0 {
			x = 0 // and not -0
		}
		word := math.Float64bits(x)
		ranks[i] = word ^ (uint64(int64(word)>>63) | sign)
	}
	for i, x := range v.Wides {
		narrow, fits := x.Narrow()
		if !fits {
			narrow, exact = math.MaxInt64^x.Hi>>63, false
		}
		ranks[i] = uint64(narrow) ^ sign
	}
	if v.Type.Layout() == InData {
		shared := commonPrefix(v)
		for i := range ranks {
			var head [8]byte
			text := v.Bytes(i)
			copy(head[:], text[min(shared, len(text)):])
			ranks[i] = binary.BigEndian.Uint64(head[:])
		}
	}
	return ranks, exact
}

// commonPrefix returns how many bytes all values start with.
func commonPrefix(v *Vector) int {
	var prefix []byte
	for i, first := 0, true; i < v.Len() && (first || len(prefix) > 0); i++ {
		text := v.Bytes(i)
		switch {
		case v.Null(i):
		case first:
			prefix, first = text[:min(len(text), 64)], false
		case !bytes.HasPrefix(text, prefix):
			same := 0
			for same < len(text) && text[same] == prefix[same] {
				same++
			}
			prefix = prefix[:same]
		}
	}
	return len(prefix)
}
