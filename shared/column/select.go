package column

import "slices"

// Slice returns rows [from, to) without copying.
func (v *Vector) Slice(from, to int) *Vector {
	out := v.window(from, to)
	return &out
}

// SliceInto is Slice for hot loops: it fills out instead of allocating.
func (v *Vector) SliceInto(out *Vector, from, to int) { *out = v.window(from, to) }

func (v *Vector) window(from, to int) Vector {
	out := *v
	out.Codes, out.Nulls = part(v.Codes, from, to), part(v.Nulls, from, to)
	out.Ints, out.Floats, out.Wides = part(v.Ints, from, to), part(v.Floats, from, to), part(v.Wides, from, to)
	out.Offsets = part(v.Offsets, from, to+1)
	return out
}

func part[T any](s []T, from, to int) []T {
	if len(s) == 0 {
		return nil
	}
	return s[from:to:to]
}

// Take returns the given rows without copying values. The result may keep rows.
func (v *Vector) Take(rows []uint32) *Vector {
	switch {
	case v.Dict == nil:
		return Coded(v, rows)
	case v.Constant():
		return Repeat(v.Dict, len(rows))
	}
	return Coded(v.Dict, Gather(nil, v.Codes, rows))
}

// Flat returns v itself if it is flat, and otherwise a flat copy.
func (v *Vector) Flat() *Vector {
	if v.Dict == nil {
		return v
	}
	return v.FlatIn(New(v.Type))
}

// FlatIn is Flat for hot loops: a copy overwrites scratch, a flat vector of v's type.
func (v *Vector) FlatIn(scratch *Vector) *Vector {
	if v.Dict == nil {
		return v
	}
	scratch.Reset()
	scratch.Append(v)
	return scratch
}

// Compact returns a copy that shares no memory with v and holds only the
// values that its rows use. It stays coded where rows share dictionary entries.
func (v *Vector) Compact() *Vector {
	out := New(v.Type)
	rows := v.Len()
	if v.Items != nil && v.Items.Dict != nil && rows > 0 {
		out.Items, out.Nulls = v.Items.Slice(int(v.Offsets[0]), int(v.Offsets[rows])).Compact(), slices.Clone(v.Nulls)
		for _, offset := range v.Offsets {
			out.Offsets = append(out.Offsets, offset-v.Offsets[0])
		}
		return out
	}
	if v.Dict == nil || rows == 0 || v.Dict.Len() > 8*rows {
		out.Append(v)
		return out
	}
	if v.Constant() {
		out.Append(v.Dict)
		return Repeat(out, rows)
	}
	var used []uint32
	renumbered := make([]uint32, v.Dict.Len()) // the new code plus one
	codes := make([]uint32, rows)
	for i, code := range v.Codes {
		if renumbered[code] == 0 {
			used = append(used, code)
			renumbered[code] = uint32(len(used))
		}
		codes[i] = renumbered[code] - 1
	}
	out.Append(Coded(v.Dict, used))
	switch len(used) {
	case 1:
		return Repeat(out, rows)
	case rows:
		return out
	}
	return Coded(out, codes)
}

// Unnest returns the items of a vector of lists, and the row that each is from.
func (v *Vector) Unnest() (*Vector, []uint32) {
	if v.Dict == nil && v.Len() > 0 {
		// Each row marks where its items start, and the marks add up to the owners.
		first, last := v.Offsets[0], v.Offsets[v.Len()]
		owners := make([]uint32, last-first+1)
		for _, start := range v.Offsets[1:] {
			owners[start-first]++
		}
		for i := 1; i < len(owners); i++ {
			owners[i] += owners[i-1]
		}
		return v.Items.Slice(int(first), int(last)), owners[:last-first]
	}
	total := 0
	for row := range v.Len() {
		_, from, to := v.List(row)
		total += to - from
	}
	rows, owners := make([]uint32, 0, total), make([]uint32, 0, total)
	for row := range v.Len() {
		for _, from, to := v.List(row); from < to; from++ {
			rows, owners = append(rows, uint32(from)), append(owners, uint32(row))
		}
	}
	if v.Dict != nil {
		v = v.Dict
	}
	return v.Items.Take(rows), owners
}

// NonNull returns the rows that are not null, of a vector that MayHaveNulls.
// Each row is stored and only some are kept, as a branch would be mispredicted.
func (v *Vector) NonNull() []uint32 {
	rows, kept := make([]uint32, v.Len()), 0
	if v.Dict == nil {
		for row, null := range v.Nulls {
			rows[kept] = uint32(row)
			kept += oneUnless(null)
		}
		return rows[:kept]
	}
	nulls := v.Dict.Nulls
	for row, code := range v.Codes {
		rows[kept] = uint32(row)
		kept += oneUnless(nulls[code])
	}
	return rows[:kept]
}

func oneUnless(b bool) int {
	if b {
		return 0
	}
	return 1
}

// FlatSize returns about how many bytes a flat copy of v would take, without making one.
func (v *Vector) FlatSize() (size int) {
	switch {
	case v.Dict == nil:
		return v.Size()
	case v.Type.Layout() == InItems:
		for row := range v.Codes {
			size += v.RowSize(row)
		}
	case v.Type.Layout() == InData:
		for _, code := range v.Codes {
			size += 4 + int(v.Dict.Offsets[code+1]-v.Dict.Offsets[code])
		}
	default:
		size = 8 * len(v.Codes)
	}
	return size
}

// RowSize returns about how many bytes a copy of one row would take.
func (v *Vector) RowSize(row int) int {
	size := 8
	switch v.Type.Layout() {
	case InData:
		size += len(v.Bytes(row))
	case InItems:
		for items, from, to := v.List(row); from < to; from++ {
			size += items.RowSize(from)
		}
	}
	return size
}
