package column

import (
	"cmp"
	"encoding/binary"
	"math/big"
)

// Int128 is a two's complement integer: Hi × 2^64 + Lo.
type Int128 struct {
	Hi int64
	Lo uint64
}

// Widen returns x as an Int128.
func Widen(x int64) Int128 { return Int128{Hi: x >> 63, Lo: uint64(x)} }

// Narrow returns x as an int64, and whether it fits.
func (x Int128) Narrow() (int64, bool) { return int64(x.Lo), x.Hi == int64(x.Lo)>>63 }

// Compare orders two integers as cmp.Compare does.
func (x Int128) Compare(y Int128) int {
	return cmp.Or(cmp.Compare(x.Hi, y.Hi), cmp.Compare(x.Lo, y.Lo))
}

// Big returns x as a big.Int.
func (x Int128) Big() *big.Int {
	z := big.NewInt(x.Hi)
	return z.Add(z.Lsh(z, 64), new(big.Int).SetUint64(x.Lo))
}

// Float returns the float nearest to x.
func (x Int128) Float() float64 {
	if narrow, ok := x.Narrow(); ok {
		return float64(narrow)
	}
	f, _ := x.Big().Float64()
	return f
}

// FromBig returns z as an Int128, and whether its magnitude fits 127 bits.
func FromBig(z *big.Int) (Int128, bool) {
	if z.BitLen() > 127 {
		return Int128{}, false
	}
	var magnitude [16]byte
	z.FillBytes(magnitude[:])
	hi, lo := binary.BigEndian.Uint64(magnitude[:]), binary.BigEndian.Uint64(magnitude[8:])
	if z.Sign() < 0 {
		hi, lo = ^hi, -lo
		if lo == 0 {
			hi++
		}
	}
	return Int128{Hi: int64(hi), Lo: lo}, true
}
