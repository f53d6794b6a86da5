package columnfile

import "github.com/millrace/millrace/shared/column"

// insertNulls gives v, which has no null yet, one wherever defined has a 0.
func insertNulls(v *column.Vector, defined []byte) {
	if v.Dict != nil {
		v.Codes = spread(v.Codes, defined, uint32(v.Dict.Len()))
		v.Dict.AppendNull()
		return
	}
	switch v.Type.Layout() {
	case column.InInts:
		v.Ints = spread(v.Ints, defined, 0)
	case column.InFloats:
		v.Floats = spread(v.Floats, defined, 0)
	case column.InWides:
		v.Wides = spread(v.Wides, defined, column.Int128{})
	default:
		next := len(v.Offsets) - 1
		v.Offsets = column.Extend(v.Offsets, len(defined)+1)
		for row := len(defined) - 1; row >= 0; row-- {
			v.Offsets[row+1] = v.Offsets[next]
			next -= int(defined[row])
		}
	}
	v.Nulls = make([]bool, len(defined))
	for row, level := range defined {
		v.Nulls[row] = level == 0
	}
}

// spread moves values, in place, to the rows where defined has a 1, and puts null in the others.
func spread[T any](values []T, defined []byte, null T) []T {
	next := len(values)
	values = column.Extend(values, len(defined))
	either := [2]T{null}
	for row := len(defined) - 1; row >= next; row-- {
		// A choice between two in memory, as a branch on the nulls would be mispredicted.
		present := int(defined[row] & 1)
		next -= present
		either[1] = values[next]
		values[row] = either[present]
	}
	return values
}
