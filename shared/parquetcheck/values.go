package parquetcheck

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/parquet-go/bitpack"
)

// ErrMiscounted means that a page's bytes and its counts disagree.
var ErrMiscounted = errors.New("a page has not as many values as it claims")

// CutSized splits off bytes that follow their length.
func CutSized(src []byte) (b, rest []byte, err error) {
	if len(src) < 4 || int64(binary.LittleEndian.Uint32(src)) > int64(len(src)-4) {
		return nil, nil, ErrMiscounted
	}
	end := 4 + int(binary.LittleEndian.Uint32(src))
	return src[4:end], src[end:], nil
}

// Runs fails unless src is exactly count numbers of the given bits, in the hybrid of runs and bit-packing.
func Runs(src []byte, width, count int) error {
	for len(src) > 0 {
		header, size := binary.Uvarint(src)
		n := int(min(header>>1, math.MaxInt32))
		if size <= 0 || n == 0 {
			return ErrMiscounted
		}
		if header&1 == 0 {
			size += bitpack.ByteCount(uint(width))
		} else {
			n, size = 8*n, size+n*width
		}
		if count -= n; size > len(src) {
			return ErrMiscounted
		}
		src = src[size:]
	}
	if count != 0 {
		return ErrMiscounted
	}
	return nil
}

// SkipDeltas returns what follows exactly count integers of up to so many bits in DELTA_BINARY_PACKED.
func SkipDeltas(src []byte, bits, count int) ([]byte, error) {
	var broken bool
	number := func() int {
		x, size := binary.Uvarint(src)
		src, broken = src[max(size, 0):], broken || size <= 0
		return int(min(x, math.MaxInt32))
	}
	blockSize, miniblocks, total, _ := number(), number(), number(), number()
	if total != count || miniblocks == 0 || blockSize < miniblocks {
		return nil, ErrMiscounted
	}
	each := blockSize / miniblocks
	for left := count - 1; left > 0; {
		if number(); broken || len(src) < miniblocks {
			return nil, ErrMiscounted
		}
		size := miniblocks
		for i := 0; i < miniblocks && left > 0; i++ { // the widths of those that are not needed may be anything
			if int(src[i]) > bits {
				return nil, ErrMiscounted
			}
			size, left = size+each*int(src[i])/8, left-each
		}
		src = src[min(size, len(src)):]
	}
	return src, nil
}
