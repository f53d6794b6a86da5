package column

// Reset empties a flat vector and keeps its memory.
func (v *Vector) Reset() { v.Truncate(0) }

// Truncate drops all but the first rows of a vector that the caller built.
func (v *Vector) Truncate(rows int) {
	if rows >= v.Len() {
		return
	}
	v.Codes, v.Nulls = head(v.Codes, rows), head(v.Nulls, rows)
	v.Ints, v.Floats, v.Wides = head(v.Ints, rows), head(v.Floats, rows), head(v.Wides, rows)
	if len(v.Offsets) > 0 {
		v.Offsets = v.Offsets[:rows+1]
		v.Data = head(v.Data, int(v.Offsets[rows]))
		if v.Items != nil {
			v.Items.Truncate(int(v.Offsets[rows]))
		}
	}
}

func head[T any](s []T, n int) []T { return s[:min(n, len(s))] }

// Resize returns s with length n, reusing its memory if it can. The contents are unspecified.
func Resize[T any](s []T, n int) []T { return Reserve(s[:0], n)[:n] }

// Reserve returns s with room for n more elements. Capacity doubles, as
// append's smaller steps would copy a large column many times.
func Reserve[T any](s []T, n int) []T {
	if len(s)+n <= cap(s) {
		return s
	}
	grown := make([]T, len(s), max(len(s)+n, 2*cap(s)))
	copy(grown, s)
	return grown
}

// Extend returns s with length at least n; new elements are zero.
func Extend[T any](s []T, n int) []T {
	old := len(s)
	switch {
	case n <= old:
		return s
	case n > cap(s):
		return Reserve(s, n-old)[:n]
	}
	s = s[:n]
	clear(s[old:])
	return s
}

func (v *Vector) appendedValue() {
	if len(v.Nulls) > 0 {
		v.Nulls = append(v.Nulls, false)
	}
}

// AppendInt adds a row to a flat vector laid out in Ints.
func (v *Vector) AppendInt(x int64) {
	v.Ints = append(v.Ints, x)
	v.appendedValue()
}

// AppendFloat adds a row to a flat vector laid out in Floats.
func (v *Vector) AppendFloat(x float64) {
	v.Floats = append(v.Floats, x)
	v.appendedValue()
}

// AppendWide adds a row to a flat vector laid out in Wides.
func (v *Vector) AppendWide(x Int128) {
	v.Wides = append(v.Wides, x)
	v.appendedValue()
}

// AppendBytes adds a copy of b as a row to a flat vector laid out in Data.
func (v *Vector) AppendBytes(b []byte) {
	if len(v.Offsets) == 0 || len(v.Offsets) == cap(v.Offsets) || len(b) > cap(v.Data)-len(v.Data) {
		v.Offsets, v.Data = Reserve(Extend(v.Offsets, 1), 1), Reserve(v.Data, len(b))
	}
	v.Data = append(v.Data, b...)
	v.Offsets = append(v.Offsets, uint32(len(v.Data)))
	v.appendedValue()
}

// AppendString adds a row to a flat vector laid out in Data.
func (v *Vector) AppendString(s string) {
	v.Data = append(Reserve(v.Data, len(s)), s...)
	v.EndRow()
}

// EndRow makes a row of what was appended to Data or Items since the last one.
func (v *Vector) EndRow() {
	if len(v.Offsets) == 0 {
		v.Offsets = append(v.Offsets, 0)
	}
	end := len(v.Data)
	if v.Items != nil {
		end = v.Items.Len()
	}
	v.Offsets = append(v.Offsets, uint32(end))
	v.appendedValue()
}

// AppendNull adds a null to a flat vector.
func (v *Vector) AppendNull() {
	switch v.Type.Layout() {
	case InInts:
		v.AppendInt(0)
	case InFloats:
		v.AppendFloat(0)
	case InWides:
		v.AppendWide(Int128{})
	default:
		v.EndRow()
	}
	v.Nulls = Extend(v.Nulls, v.Len())
	v.Nulls[len(v.Nulls)-1] = true
}

// AppendRow adds a copy of row i of src to a flat vector of the same layout.
func (v *Vector) AppendRow(src *Vector, i int) {
	src, i = src.At(i)
	if src.Null(i) {
		v.AppendNull()
		return
	}
	switch v.Type.Layout() {
	case InInts:
		v.AppendInt(src.Ints[i])
	case InFloats:
		v.AppendFloat(src.Floats[i])
	case InWides:
		v.AppendWide(src.Wides[i])
	case InData:
		v.AppendBytes(src.Bytes(i))
	case InItems:
		items, from, to := src.List(i)
		v.Items.Append(items.Slice(from, to))
		v.EndRow()
	}
}

// Append adds a copy of every row of src to a flat vector of the same layout.
func (v *Vector) Append(src *Vector) {
	before, rows := v.Len(), src.Len()
	values := src
	if src.Dict != nil {
		values = src.Dict
	}
	switch v.Type.Layout() {
	case InInts:
		v.Ints = appendRows(v.Ints, values.Ints, src)
	case InFloats:
		v.Floats = appendRows(v.Floats, values.Floats, src)
	case InWides:
		v.Wides = appendRows(v.Wides, values.Wides, src)
	case InData:
		v.appendData(src)
	case InItems:
		for i := range rows {
			v.AppendRow(src, i)
		}
		return
	}
	if src.MayHaveNulls() {
		v.Nulls = appendRows(Extend(v.Nulls, before), values.Nulls, src)
	} else if len(v.Nulls) > 0 {
		v.Nulls = Extend(v.Nulls, before+rows)
	}
}

func (v *Vector) appendData(src *Vector) {
	rows, size := src.Len(), 0
	if src.Dict == nil && rows > 0 {
		shift, before := uint32(len(v.Data))-src.Offsets[0], max(len(v.Offsets), 1)
		v.Data = append(v.Data, src.Data[src.Offsets[0]:src.Offsets[rows]]...)
		v.Offsets = append(Extend(v.Offsets, 1), src.Offsets[1:]...)
		for i := before; i < len(v.Offsets); i++ {
			v.Offsets[i] += shift
		}
		return
	}
	for i := range rows {
		size += len(src.Bytes(i))
	}
	data, offsets := Reserve(v.Data, size), Reserve(Extend(v.Offsets, 1), rows)
	for i := range rows {
		data = append(data, src.Bytes(i)...)
		offsets = append(offsets, uint32(len(data)))
	}
	v.Data, v.Offsets = data, offsets
}

// appendRows adds the rows of src, whose values or dictionary entries are given.
func appendRows[T any](dst, values []T, src *Vector) []T {
	if src.Dict == nil {
		return append(Reserve(dst, len(values)), values...)
	}
	return Gather(dst, values, src.Codes)
}

// Gather appends values[i] to dst for each i in rows.
func Gather[T any](dst, values []T, rows []uint32) []T {
	start := len(dst)
	dst = Reserve(dst, len(rows))[:start+len(rows)]
	out := dst[start:][:len(rows)]
	for i, row := range rows {
		out[i] = values[row]
	}
	return dst
}
