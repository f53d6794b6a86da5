package columnfile

import (
	"errors"
	"math"
	"unsafe"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/rle"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/parquetcheck"
)

// decodeInto has decode put the count values that src is known to hold into the spare capacity of dst.
func decodeInto[T any, D int32 | int64](dst []T, count int, src []byte, decode func([]D, []byte) ([]D, error)) ([]T, error) {
	_, err := decode(unsafecast.Slice[D](dst[len(dst):len(dst)+count]), src)
	return dst[:len(dst)+count], err
}

func decodeDeltas[T any, D int32 | int64](dst []T, count int, src []byte, decode func([]D, []byte) ([]D, error)) ([]T, error) {
	if _, err := parquetcheck.SkipDeltas(src, 8*int(unsafe.Sizeof(D(0))), count); err != nil {
		return dst, err
	}
	clear(dst[len(dst) : len(dst)+count]) // parquet-go skips what it takes to be zero
	return decodeInto(dst, count, src, decode)
}

func decodeIndexes(v *column.Vector, src []byte, count int) (err error) {
	width, first := flagWidth, len(v.Codes)
	if v.Type == column.Bool() {
		src, _, err = parquetcheck.CutSized(src)
	} else if len(src) > 0 {
		width, src = int(src[0]), src[1:]
	}
	if err := errors.Join(err, parquetcheck.Runs(src, width, count)); err != nil {
		return err
	}
	if v.Codes, err = decodeInto(v.Codes, count, src, (&rle.Encoding{BitWidth: width}).DecodeInt32); err != nil {
		return err
	}
	if !allBelow(v.Codes[first:], v.Dict.Len()) {
		return errors.New("an index lies outside the dictionary")
	}
	return nil
}

// allBelow compares two codes at a time, without a branch: adding what limit lacks
// to 2^31 sets the top bit of a code that is not below it, unless that was set before.
func allBelow(codes []uint32, limit int) bool {
	const both = 1<<32 | 1
	lack := uint64(1<<31-min(limit, math.MaxInt32)) * both
	var seen uint64
	for ; len(codes) >= 8; codes = codes[8:] {
		a, b := uint64(codes[0])|uint64(codes[1])<<32, uint64(codes[2])|uint64(codes[3])<<32
		c, d := uint64(codes[4])|uint64(codes[5])<<32, uint64(codes[6])|uint64(codes[7])<<32
		seen |= (a | b | c | d) | ((a + lack) | (b + lack) | (c + lack) | (d + lack))
	}
	for _, code := range codes {
		seen |= uint64(code) | (uint64(code) + lack)
	}
	return seen&(both<<31) == 0
}

// decodeStrings reads DELTA_LENGTH_BYTE_ARRAY: all the lengths, then all the bytes.
func decodeStrings(v *column.Vector, src []byte, count int) (err error) {
	first := len(v.Offsets)
	if v.Offsets, err = decodeDeltas(v.Offsets, count, src, new(delta.BinaryPackedEncoding).DecodeInt32); err != nil {
		return err
	}
	end, ends := int64(len(v.Data)), v.Offsets[first:]
	for i, length := range ends {
		end += int64(length)
		ends[i] = uint32(end)
	}
	size := end - int64(len(v.Data))
	if size > int64(len(src)) {
		return errors.New("a page ends within its strings")
	}
	v.Data = append(v.Data, src[len(src)-int(size):]...)
	return nil
}
