package column

import (
	"bytes"
	"cmp"
)

// Vector is a column of values of one type.
//
// A flat vector keeps its values where Type.Layout says, with zero or an empty
// range for a null. A coded vector has only Codes and Dict: row i is row
// Codes[i] of the flat vector Dict. A dictionary may hold nulls, repeats and
// entries that no row uses, so a coded vector also serves as a selection of
// rows and, with one entry, as a constant.
type Vector struct {
	Type Type

	Ints    []int64
	Floats  []float64
	Wides   []Int128
	Offsets []uint32 // row i is [Offsets[i], Offsets[i+1]); the first need not be 0
	Data    []byte
	Items   *Vector // flat or coded
	Nulls   []bool  // empty when no row is null

	Codes []uint32
	Dict  *Vector
}

// New returns an empty flat vector to append to.
func New(t Type) *Vector {
	v := &Vector{Type: t}
	if t.List {
		v.Items = New(t.Item())
	}
	return v
}

// Coded returns the vector whose row i is row codes[i] of the flat vector dict.
func Coded(dict *Vector, codes []uint32) *Vector {
	return &Vector{Type: dict.Type, Codes: codes, Dict: dict}
}

// zeroCodes is never written: constants share it, and so take no memory per row.
var zeroCodes [1 << 23]uint32

// Repeat returns the single row of the flat vector one, rows times.
func Repeat(one *Vector, rows int) *Vector {
	if rows <= len(zeroCodes) {
		return Coded(one, zeroCodes[:rows:rows])
	}
	return Coded(one, make([]uint32, rows))
}

// RepeatInt returns x, of a type laid out in Ints, rows times.
func RepeatInt(t Type, x int64, rows int) *Vector {
	return Repeat(&Vector{Type: t, Ints: []int64{x}}, rows)
}

// AllNull returns rows nulls.
func AllNull(t Type, rows int) *Vector {
	one := New(t)
	one.AppendNull()
	return Repeat(one, rows)
}

// Len returns the number of rows.
func (v *Vector) Len() int {
	if v.Dict != nil {
		return len(v.Codes)
	}
	return len(v.Ints) + len(v.Floats) + len(v.Wides) + max(len(v.Offsets)-1, 0)
}

// Constant reports whether v is coded with a single dictionary entry.
func (v *Vector) Constant() bool { return v.Dict != nil && v.Dict.Len() == 1 }

// At returns the flat vector and the index in it that hold row i.
func (v *Vector) At(i int) (*Vector, int) {
	if v.Dict != nil {
		return v.Dict, int(v.Codes[i])
	}
	return v, i
}

// MayHaveNulls reports false only if no row is null.
func (v *Vector) MayHaveNulls() bool {
	return len(v.Nulls) > 0 || v.Dict != nil && len(v.Dict.Nulls) > 0
}

// Null reports whether row i is null.
func (v *Vector) Null(i int) bool {
	v, i = v.At(i)
	return len(v.Nulls) > 0 && v.Nulls[i]
}

// Int returns row i of a vector laid out in Ints.
func (v *Vector) Int(i int) int64 {
	v, i = v.At(i)
	return v.Ints[i]
}

// Float returns row i of a vector laid out in Floats.
func (v *Vector) Float(i int) float64 {
	v, i = v.At(i)
	return v.Floats[i]
}

// Wide returns row i of a vector laid out in Wides or Ints.
func (v *Vector) Wide(i int) Int128 {
	v, i = v.At(i)
	if len(v.Wides) == 0 {
		return Widen(v.Ints[i])
	}
	return v.Wides[i]
}

// Bytes returns row i of a vector laid out in Data, without copying.
func (v *Vector) Bytes(i int) []byte {
	v, i = v.At(i)
	return v.Data[v.Offsets[i]:v.Offsets[i+1]]
}

// List returns the vector and its range of rows that hold the items of row i.
func (v *Vector) List(i int) (items *Vector, from, to int) {
	v, i = v.At(i)
	return v.Items, int(v.Offsets[i]), int(v.Offsets[i+1])
}

// Size returns the bytes of memory that v's values take.
func (v *Vector) Size() int {
	const header = 200
	size := header + 8*(len(v.Ints)+len(v.Floats)) + 16*len(v.Wides) + 4*len(v.Offsets) + len(v.Data) + len(v.Nulls)
	if v.Items != nil {
		size += v.Items.Size()
	}
	if v.Dict != nil {
		size += v.Dict.Size()
	}
	if !v.Constant() {
		size += 4 * len(v.Codes)
	}
	return size
}

// Compare orders row i of a and row j of b, which have one type. Nulls come last.
func Compare(a *Vector, i int, b *Vector, j int) int {
	a, i = a.At(i)
	b, j = b.At(j)
	switch aNull, bNull := a.Null(i), b.Null(j); {
	case aNull && bNull:
		return 0
	case aNull:
		return 1
	case bNull:
		return -1
	}
	switch a.Type.Layout() {
	case InInts:
		return cmp.Compare(a.Ints[i], b.Ints[j])
	case InFloats:
		return cmp.Compare(a.Floats[i], b.Floats[j])
	case InWides:
		return a.Wides[i].Compare(b.Wides[j])
	case InData:
		return bytes.Compare(a.Bytes(i), b.Bytes(j))
	default:
		aItems, x, aEnd := a.List(i)
		bItems, y, bEnd := b.List(j)
		for ; x < aEnd && y < bEnd; x, y = x+1, y+1 {
			if order := Compare(aItems, x, bItems, y); order != 0 {
				return order
			}
		}
		return cmp.Compare(aEnd-x, bEnd-y)
	}
}
