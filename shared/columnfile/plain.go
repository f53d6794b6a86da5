package columnfile

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/shared/column"
)

const (
	wideBytes    = 16
	microsPerDay = 24 * 60 * 60 * 1_000_000
)

// appendPlain appends the rows of a flat vector in Parquet's PLAIN encoding,
// which dictionaries and statistics use too. Truth values take a byte each, as in statistics.
func appendPlain(dst []byte, v *column.Vector) []byte {
	dst = slices.Grow(dst, 8*v.Len()+len(v.Data))
	switch physicalType(v.Type) {
	case format.Boolean:
		for _, x := range v.Ints {
			dst = append(dst, byte(x))
		}
	case format.Int32:
		for _, x := range v.Ints {
			dst = binary.LittleEndian.AppendUint32(dst, uint32(x/microsPerDay))
		}
	case format.Int64:
		for _, x := range v.Ints {
			dst = binary.LittleEndian.AppendUint64(dst, uint64(x))
		}
	case format.Double:
		for _, x := range v.Floats {
			dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(x))
		}
	case format.FixedLenByteArray:
		for _, x := range v.Wides {
			dst = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, uint64(x.Hi)), x.Lo)
		}
	default:
		for i := range v.Len() {
			b := v.Bytes(i)
			dst = append(binary.LittleEndian.AppendUint32(dst, uint32(len(b))), b...)
		}
	}
	return dst
}

// decodePlain adds what appendPlain wrote to a flat vector without nulls, as
// far as src holds whole values.
func decodePlain(v *column.Vector, src []byte) {
	switch physicalType(v.Type) {
	case format.Boolean:
		for _, b := range src {
			v.AppendInt(int64(b))
		}
	case format.Int32:
		for ; len(src) >= 4; src = src[4:] {
			v.AppendInt(int64(int32(binary.LittleEndian.Uint32(src))) * microsPerDay)
		}
	case format.Int64:
		for ; len(src) >= 8; src = src[8:] {
			v.AppendInt(int64(binary.LittleEndian.Uint64(src)))
		}
	case format.Double:
		floats := v.Floats
		for ; len(src) >= 8; src = src[8:] {
			floats = append(floats, math.Float64frombits(binary.LittleEndian.Uint64(src)))
		}
		v.Floats = floats
	case format.FixedLenByteArray:
		for ; len(src) >= wideBytes; src = src[wideBytes:] {
			v.AppendWide(column.Int128{Hi: int64(binary.BigEndian.Uint64(src)), Lo: binary.BigEndian.Uint64(src[8:])})
		}
	default:
		for len(src) >= 4 {
			end := 4 + int64(binary.LittleEndian.Uint32(src))
			if end > int64(len(src)) {
				return
			}
			v.AppendBytes(src[4:end])
			src = src[end:]
		}
	}
}
