package column

import (
	"encoding/binary"
	"math"
)

// AppendKey appends bytes that identify row i of v among the values of its
// type. No key is a prefix of another, so keys can be joined. Keys are stored.
func AppendKey(dst []byte, v *Vector, i int) []byte {
	v, i = v.At(i)
	if v.Null(i) {
		return append(dst, 0)
	}
	dst = append(dst, 1)
	switch v.Type.Layout() {
	case InInts:
		return binary.AppendVarint(dst, v.Ints[i])
	case InFloats:
		if v.Floats[i] == 0 {
			return binary.LittleEndian.AppendUint64(dst, 0)
		}
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(v.Floats[i]))
	case InWides:
		return binary.AppendUvarint(binary.AppendVarint(dst, v.Wides[i].Hi), v.Wides[i].Lo)
	case InData:
		return append(binary.AppendUvarint(dst, uint64(len(v.Bytes(i)))), v.Bytes(i)...)
	default:
		items, from, to := v.List(i)
		dst = binary.AppendUvarint(dst, uint64(to-from))
		for item := from; item < to; item++ {
			dst = AppendKey(dst, items, item)
		}
		return dst
	}
}

// AppendFromKey adds the value of the key that data starts with to a flat
// vector, and returns the bytes after that key.
func (v *Vector) AppendFromKey(data []byte) ([]byte, error) {
	r := reader{data: data}
	v.readKey(&r)
	return r.data, r.err
}

func (v *Vector) readKey(r *reader) {
	if r.byte() == 0 {
		v.AppendNull()
		return
	}
	switch v.Type.Layout() {
	case InInts:
		v.AppendInt(r.varint())
	case InFloats:
		v.AppendFloat(math.Float64frombits(r.uint64()))
	case InWides:
		v.AppendWide(Int128{Hi: r.varint(), Lo: r.uvarint()})
	case InData:
		v.AppendBytes(r.bytes(r.count()))
	case InItems:
		for n := r.count(); n > 0 && r.err == nil; n-- {
			v.Items.readKey(r)
		}
		v.EndRow()
	}
}

// AppendRowKey appends the keys of one row of several columns.
func AppendRowKey(dst []byte, columns []*Vector, row int) []byte {
	for _, v := range columns {
		dst = AppendKey(dst, v, row)
	}
	return dst
}
