package column_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/column/columntest"
)

// forEveryType runs check many times for each type, with a generator of its own.
func forEveryType(t *testing.T, check func(t *testing.T, g columntest.Generator, typ column.Type)) {
	for seed, typ := range columntest.Types() {
		t.Run(typ.String(), func(t *testing.T) {
			g := columntest.NewGenerator(uint64(seed))
			for range 100 {
				check(t, g, typ)
			}
		})
	}
}

func anyVector(g columntest.Generator, typ column.Type) *column.Vector {
	return g.Vector(typ, g.IntN(1<<g.IntN(8)))
}

func requireValues(t *testing.T, what string, got *column.Vector, want []any) {
	t.Helper()
	if len(got.Nulls) != 0 && len(got.Nulls) != got.Len() {
		t.Fatalf("%s: %d null marks for %d rows", what, len(got.Nulls), got.Len())
	}
	columntest.RequireValues(t, what, columntest.Values(got), want)
}

// order is the oracle for Compare.
func order(a, b any) int {
	switch {
	case a == nil && b == nil:
		return 0
	case a == nil:
		return 1
	case b == nil:
		return -1
	}
	switch x := a.(type) {
	case int64:
		return cmp.Compare(x, b.(int64))
	case float64:
		return cmp.Compare(x, b.(float64))
	case string:
		return cmp.Compare(x, b.(string))
	case column.Int128:
		return x.Big().Cmp(b.(column.Int128).Big())
	}
	return slices.CompareFunc(a.([]any), b.([]any), order)
}

// throughMethods reads a row as columntest.Value does, but with the accessors.
func throughMethods(v *column.Vector, i int) any {
	if v.Null(i) {
		return nil
	}
	switch v.Type.Layout() {
	case column.InInts:
		return v.Int(i)
	case column.InFloats:
		return v.Float(i)
	case column.InWides:
		return v.Wide(i)
	case column.InData:
		return string(v.Bytes(i))
	default:
		list := []any{}
		for items, item, end := v.List(i); item < end; item++ {
			list = append(list, throughMethods(items, item))
		}
		return list
	}
}

func TestAccessorsAndCompare(t *testing.T) {
	forEveryType(t, func(t *testing.T, g columntest.Generator, typ column.Type) {
		a, b := anyVector(g, typ), g.Vector(typ, 5)
		for i, want := range columntest.Values(a) {
			if got := throughMethods(a, i); !columntest.Same(got, want) || want == nil && !a.MayHaveNulls() {
				t.Fatalf("row %d is %v, want %v; MayHaveNulls is %v", i, got, want, a.MayHaveNulls())
			}
			for _, other := range []*column.Vector{a, b} {
				j := g.IntN(other.Len())
				if got := column.Compare(a, i, other, j); got != order(want, columntest.Value(other, j)) {
					t.Fatalf("comparing %v with %v gives %d", want, columntest.Value(other, j), got)
				}
			}
		}
	})
}

func TestBuildingAVectorInAnyOrderOfSteps(t *testing.T) {
	forEveryType(t, func(t *testing.T, g columntest.Generator, typ column.Type) {
		v := column.New(typ)
		var want []any
		for range 12 {
			src, step := g.Vector(typ, g.IntN(6)), g.IntN(8)
			switch step {
			case 0:
				v.Reset()
				want = nil
			case 1:
				rows := g.IntN(len(want) + 2)
				v.Truncate(rows)
				want = want[:min(rows, len(want))]
			case 2:
				v.AppendNull()
				want = append(want, nil)
			case 3, 4:
				for i := range src.Len() {
					v.AppendRow(src, i)
				}
				want = append(want, columntest.Values(src)...)
			default:
				v.Append(src)
				want = append(want, columntest.Values(src)...)
			}
			requireValues(t, fmt.Sprint("step ", step), v, want)
		}
	})
}

func TestSelectingRows(t *testing.T) {
	forEveryType(t, func(t *testing.T, g columntest.Generator, typ column.Type) {
		v := anyVector(g, typ)
		want := columntest.Values(v)
		from := g.IntN(len(want) + 1)
		to := from + g.IntN(len(want)-from+1)
		requireValues(t, "Slice", v.Slice(from, to), want[from:to])
		window := g.Vector(typ, 3)
		v.SliceInto(window, from, to)
		requireValues(t, "SliceInto", window, want[from:to])

		var rows []uint32
		var taken []any
		for range g.IntN(2*len(want) + 1) {
			row := g.IntN(len(want))
			rows, taken = append(rows, uint32(row)), append(taken, want[row])
		}
		requireValues(t, "Take", v.Take(rows), taken)

		for _, flat := range []*column.Vector{v.Flat(), v.FlatIn(columntest.Vector(typ, nil, g.Value(typ)))} {
			if requireValues(t, "Flat", flat, want); flat.Dict != nil {
				t.Fatal("a flat vector has a dictionary")
			}
		}
		requireValues(t, "the source", v, want)
	})
}

// scribble overwrites all the memory that holds v's values.
func scribble(v *column.Vector) {
	if v == nil {
		return
	}
	clear(v.Ints)
	clear(v.Floats)
	clear(v.Wides)
	clear(v.Offsets)
	clear(v.Data)
	clear(v.Nulls)
	if !v.Constant() {
		clear(v.Codes)
	}
	scribble(v.Items)
	scribble(v.Dict)
}

func TestCompactSharesNothingAndKeepsNoUnusedEntry(t *testing.T) {
	forEveryType(t, func(t *testing.T, g columntest.Generator, typ column.Type) {
		v := anyVector(g, typ)
		want, compact := columntest.Values(v), v.Compact()
		scribble(v)
		requireValues(t, "Compact", compact, want)
		if used := slices.Compact(slices.Sorted(slices.Values(compact.Codes))); compact.Dict != nil && len(used) != compact.Dict.Len() {
			t.Fatalf("%d of %d entries are used", len(used), compact.Dict.Len())
		}
	})
}

func TestUnnest(t *testing.T) {
	forEveryType(t, func(t *testing.T, g columntest.Generator, typ column.Type) {
		v := anyVector(g, column.ListOf(typ))
		var want []any
		var wantOwners []uint32
		for row, value := range columntest.Values(v) {
			list, _ := value.([]any)
			want, wantOwners = append(want, list...), append(wantOwners, slices.Repeat([]uint32{uint32(row)}, len(list))...)
		}
		items, owners := v.Unnest()
		if requireValues(t, "Unnest", items, want); !slices.Equal(owners, wantOwners) {
			t.Fatalf("the owners are %v, want %v", owners, wantOwners)
		}
	})
}

func TestConstantsTakeNoMemoryPerRow(t *testing.T) {
	for _, rows := range []int{0, 1, 4 << 20, 9 << 20} {
		seven, null := column.RepeatInt(column.Int(), 7, rows), column.AllNull(column.String(), rows)
		if seven.Len() != rows || !seven.Constant() || seven.Size() > 1000 || null.Len() != rows || !null.Constant() {
			t.Errorf("%d rows: got %d and %d rows, the former in %d bytes", rows, seven.Len(), null.Len(), seven.Size())
		}
		if rows > 0 && (seven.Int(rows-1) != 7 || seven.Wide(0) != column.Widen(7) || !null.Null(rows-1)) {
			t.Errorf("%d rows: wrong values", rows)
		}
	}
}

func TestExtendZeroesReusedMemory(t *testing.T) {
	if got := column.Extend([]int{1, 2, 3}[:1], 3); !slices.Equal(got, []int{1, 0, 0}) {
		t.Errorf("got %v", got)
	}
	if got := column.Extend([]int{1, 2}, 1); !slices.Equal(got, []int{1, 2}) {
		t.Errorf("got %v", got)
	}
}
