package parquetfile

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/parquetcheck"
)

// decodeRuns reads count numbers of the given bits in the hybrid of runs and bit-packing.
func decodeRuns(src []byte, width, count int) ([]uint32, error) {
	if width > 32 {
		return nil, parquetcheck.ErrMiscounted
	}
	out := make([]uint32, 0, count+7)
	for len(out) < count {
		header, size := binary.Uvarint(src)
		if size <= 0 {
			return nil, parquetcheck.ErrMiscounted
		}
		src = src[size:]
		n, left := int(min(header>>1, MaxPageValues)), count-len(out)
		if header&1 == 0 {
			var value [4]byte
			if size = bitpack.ByteCount(uint(width)); copy(value[:size], src) < size {
				return nil, parquetcheck.ErrMiscounted
			}
			run, repeated := out[len(out):][:min(n, left)], binary.LittleEndian.Uint32(value[:])
			for i := range run {
				run[i] = repeated
			}
			out, src = out[:len(out)+len(run)], src[size:]
			continue
		}
		if n = min(8*n, left); len(src) < bitpack.ByteCount(uint(n*width)) {
			return nil, parquetcheck.ErrMiscounted
		}
		size = (n + 7) / 8 * width
		if len(src) < size+bitpack.PaddingInt32 { // Unpack reads past the end
			padded := append(slices.Clone(src), make([]byte, width+bitpack.PaddingInt32)...)
			unpack(out[len(out):][:n], padded, width)
		} else {
			unpack(out[len(out):][:n], src, width)
		}
		out, src = out[:len(out)+n], src[min(size, len(src)):]
	}
	return out, nil
}

func unpack(zeros []uint32, src []byte, width int) {
	if width > 0 {
		bitpack.Unpack(unsafecast.Slice[int32](zeros), src, uint(width))
	}
}

// decodeValues returns the count values of src as a flat vector with memory of its own.
func (n *Node) decodeValues(src []byte, e format.Encoding, count int) (v *column.Vector, err error) {
	defer func() { // the library's decoders index past the end of some damaged input
		if recover() != nil {
			err = parquetcheck.ErrMiscounted
		}
	}()
	if count == 0 {
		return column.New(n.Type), nil
	}
	codec := parquet.LookupEncoding(e)
	if e == format.DeltaBinaryPacked || e == format.DeltaLengthByteArray || e == format.DeltaByteArray {
		if err := checkDeltas(src, e, count); err != nil {
			return nil, err
		}
	}
	switch n.physical {
	case format.Boolean:
		v, err = decodeBools(src, e, count)
	case format.Int32:
		var stored []int32
		stored, err = codec.DecodeInt32(nil, src)
		ints := make([]int64, len(stored))
		for i, x := range stored {
			if ints[i] = int64(x); n.unsigned {
				ints[i] = int64(uint32(x))
			}
		}
		v = n.fromInts(ints)
	case format.Int64:
		var stored []int64
		stored, err = codec.DecodeInt64(nil, src)
		v = n.fromInts(stored)
	case format.Float:
		var stored []float32
		stored, err = codec.DecodeFloat(nil, src)
		v = column.New(n.Type)
		for _, x := range stored {
			v.AppendFloat(widen(x))
		}
	case format.Double:
		v = column.New(n.Type)
		v.Floats, err = codec.DecodeDouble(nil, src)
	default:
		v, err = n.decodeBytes(src, codec, count)
	}
	if err != nil {
		return nil, err
	}
	if v.Len() < count {
		return nil, parquetcheck.ErrMiscounted
	}
	v.Truncate(count)
	return v, nil
}

func (n *Node) decodeBytes(src []byte, codec encoding.Encoding, count int) (_ *column.Vector, err error) {
	stored := column.New(column.String())
	if n.physical == format.ByteArray {
		stored.Data, stored.Offsets, err = codec.DecodeByteArray(make([]byte, 0, len(src)), src, make([]uint32, 0, count+2))
	} else {
		stored.Data, err = codec.DecodeFixedLenByteArray(nil, src, n.width)
		for end := 0; end <= len(stored.Data); end += n.width {
			stored.Offsets = append(stored.Offsets, uint32(end))
		}
	}
	if err != nil {
		return nil, err
	}
	if !slices.IsSorted(stored.Offsets) || len(stored.Offsets) > 0 && int(stored.Offsets[len(stored.Offsets)-1]) > len(stored.Data) {
		return nil, parquetcheck.ErrMiscounted
	}
	return n.fromBytes(stored)
}

func decodeBools(src []byte, e format.Encoding, count int) (*column.Vector, error) {
	switch e {
	case format.Plain: // one bit-packed run, without its header
		src = append(binary.AppendUvarint(nil, uint64(count+7)/8<<1|1), src...)
	case format.RLE:
		var err error
		if src, _, err = parquetcheck.CutSized(src); err != nil {
			return nil, err
		}
	default:
		return nil, fmt.Errorf("truth values have the encoding %s", e)
	}
	bits, err := decodeRuns(src, 1, count)
	v := &column.Vector{Type: column.Bool(), Ints: make([]int64, len(bits))}
	for i, bit := range bits {
		v.Ints[i] = int64(bit & 1)
	}
	return v, err
}

// checkDeltas refuses what would decode to more than a page may hold.
func checkDeltas(src []byte, e format.Encoding, count int) error {
	rest, err := parquetcheck.SkipDeltas(src, 64, count)
	if err != nil || e != format.DeltaByteArray {
		return err
	}
	if _, err := parquetcheck.SkipDeltas(rest, 64, count); err != nil {
		return err
	}
	prefixes, err := parquet.DeltaBinaryPacked.DecodeInt32(nil, src[:len(src)-len(rest)])
	var size int64
	for _, length := range prefixes {
		if size += int64(uint32(length)); size > MaxPageBytes {
			return parquetcheck.ErrMiscounted
		}
	}
	return err
}

// isOneRun reports whether src starts with a run of at least count times the given level.
func isOneRun(src []byte, level byte, count int) bool {
	header, size := binary.Uvarint(src)
	return size > 0 && size < len(src) && header&1 == 0 && header>>1 >= uint64(count) && src[size] == level
}
