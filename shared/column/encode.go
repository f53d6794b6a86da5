package column

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"
)

// The binary form of a block is specified in docs/formats.md.
const (
	formatVersion = 1

	flagList  = 1
	flagCoded = 2
	flagNulls = 4
)

func checksum(b []byte) uint32 { return crc32.Checksum(b, crc32.MakeTable(crc32.Castagnoli)) }

// AppendBlock appends the binary form of b, which the log, the speed layer
// and calls between roles all use.
func AppendBlock(dst []byte, b *Block) []byte {
	start := len(dst)
	dst = append(dst, formatVersion)
	dst = binary.AppendUvarint(dst, uint64(b.Rows))
	dst = binary.AppendUvarint(dst, uint64(len(b.Columns)))
	for i, v := range b.Columns {
		dst = binary.AppendUvarint(dst, uint64(len(b.Names[i])))
		dst = appendVector(append(dst, b.Names[i]...), v, mostFree(b.Rows))
	}
	return binary.LittleEndian.AppendUint32(dst, checksum(dst[start:]))
}

// mostFree is how many numbers of a vector may take no bytes. So the memory of a block
// is bounded by its rows and its size, whatever its dictionaries and lists claim.
func mostFree(rows int) int { return max(rows, 1) }

func appendVector(dst []byte, v *Vector, free int) []byte {
	var flags byte
	if v.Type.List {
		flags |= flagList
	}
	if v.Dict != nil {
		flags |= flagCoded
	}
	if len(v.Nulls) > 0 {
		flags |= flagNulls
	}
	dst = append(dst, byte(v.Type.Kind), v.Type.Precision, v.Type.Scale, flags)
	if v.Dict != nil {
		entries := v.Dict.Len()
		dst = appendVector(binary.AppendUvarint(dst, uint64(entries)), v.Dict, free)
		return appendPacked(dst, v.Codes, 0, uint64(max(entries-1, 0)), free)
	}
	for _, null := range v.Nulls {
		var b byte
		if null {
			b = 1
		}
		dst = append(dst, b)
	}
	rows := v.Len()
	switch v.Type.Layout() {
	case InInts:
		var least, most int64
		if rows > 0 {
			least, most = slices.Min(v.Ints), slices.Max(v.Ints)
		}
		return appendPacked(binary.AppendVarint(dst, least), v.Ints, least, uint64(most-least), free)
	case InFloats:
		dst = Reserve(dst, 8*rows)
		for _, x := range v.Floats {
			dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(x))
		}
		return dst
	case InWides:
		for _, x := range v.Wides {
			dst = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, uint64(x.Hi)), x.Lo)
		}
		return dst
	default:
		offsets := Extend(v.Offsets, 1)
		first, last := offsets[0], offsets[rows]
		dst = appendPacked(dst, offsets[1:], first, uint64(last-first), free)
		if v.Type.List {
			return appendVector(dst, v.Items.Slice(int(first), int(last)), free)
		}
		return append(Reserve(dst, int(last-first)+4), v.Data[first:last]...)
	}
}

// appendPacked writes each value less base in the fewest whole bytes that hold span.
func appendPacked[T int64 | uint32](dst []byte, values []T, base T, span uint64, free int) []byte {
	width := 0
	if len(values) > free {
		width = 1
	}
	for width < 8 && span>>(8*width) != 0 {
		width = max(1, 2*width)
	}
	dst = append(dst, byte(width))
	start := len(dst)
	dst = Reserve(dst, width*len(values))[:start+width*len(values)]
	out := dst[start:]
	switch width {
	case 1:
		for i, x := range values {
			out[i] = byte(x - base)
		}
	case 2:
		for i, x := range values {
			binary.LittleEndian.PutUint16(out[2*i:], uint16(x-base))
		}
	case 4:
		for i, x := range values {
			binary.LittleEndian.PutUint32(out[4*i:], uint32(x-base))
		}
	case 8:
		for i, x := range values {
			binary.LittleEndian.PutUint64(out[8*i:], uint64(x-base))
		}
	}
	return dst
}
