package column_test

import (
	"slices"
	"testing"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/column/columntest"
)

func TestFirstRowsAreThoseOfAStableSort(t *testing.T) {
	forEveryType(t, func(t *testing.T, g columntest.Generator, typ column.Type) {
		b := g.Block([]column.Field{{Name: "a", Type: column.Bool()}, {Name: "b", Type: typ}, {Name: "c", Type: typ}}, 1+g.IntN(200))
		values, want := columntest.Columns(b), make([]uint32, b.Rows)
		var by []column.Order
		for _, name := range b.Names[g.IntN(3):] {
			by = append(by, column.Order{Name: name, Descending: g.IntN(2) == 0, NullsFirst: g.IntN(2) == 0})
		}
		for i := range want {
			want[i] = uint32(i)
		}
		slices.SortStableFunc(want, func(x, y uint32) int {
			for _, o := range by {
				first, second := values[o.Name][x], values[o.Name][y]
				if null := first == nil || second == nil; null && o.NullsFirst || !null && o.Descending {
					first, second = second, first
				}
				if result := order(first, second); result != 0 {
					return result
				}
			}
			return 0
		})
		n := min(1<<g.IntN(9), b.Rows)
		if got := b.First(by, n); !slices.Equal(got, want[:n]) {
			t.Fatalf("the first %d by %v of %v are %v, want %v", n, by, values, got, want[:n])
		}
	})
}

func TestTextsWithOneBeginningAreSortedByTheRest(t *testing.T) {
	b := &column.Block{Rows: 5}
	b.Add("id", columntest.Vector(column.String(), "customer-00000000019", "customer-00000000012", nil, "customer-0", "customer-0\x00"))
	if got := b.First([]column.Order{{Name: "id"}}, 5); !slices.Equal(got, []uint32{3, 4, 1, 0, 2}) {
		t.Errorf("the order is %v", got)
	}
}
