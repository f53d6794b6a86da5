package column

import (
	"cmp"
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
	vectors := make([]*Vector, len(order))
	for i, o := range order {
		vectors[i] = b.Column(o.Name)
	}
	compare := func(x, y uint32) int {
		for i, v := range vectors {
			result := Compare(v, int(x), v, int(y))
			if result == 0 {
				continue
			}
			reversed := order[i].Descending
			if v.Null(int(x)) || v.Null(int(y)) {
				reversed = order[i].NullsFirst
			}
			if reversed {
				return -result
			}
			return result
		}
		return cmp.Compare(x, y)
	}
	if n = min(n, b.Rows); n == 0 {
		return nil
	}
	rows, trimmed := make([]uint32, 0, min(2*n+64, b.Rows)), false
	for row := range uint32(b.Rows) {
		if len(rows) == cap(rows) {
			slices.SortFunc(rows, compare)
			rows, trimmed = rows[:n], true
		}
		if !trimmed || compare(row, rows[n-1]) < 0 {
			rows = append(rows, row)
		}
	}
	slices.SortFunc(rows, compare)
	return rows[:n]
}
