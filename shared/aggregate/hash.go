package aggregate

import (
	"github.com/zeebo/xxh3"

	"github.com/millrace/millrace/shared/column"
)

// hasher gives the hashes of values that stored states rest on, so they must not change.
type hasher struct{ key []byte }

func (h *hasher) hash(v *column.Vector, layout column.Layout, row int) uint64 {
	switch layout {
	case column.InData:
		return xxh3.Hash(v.Bytes(row))
	case column.InInts:
		return mix(uint64(v.Int(row)))
	default:
		h.key = column.AppendKey(h.key[:0], v, row)
		return xxh3.Hash(h.key)
	}
}

// mix is the SplitMix64 step, a bijection.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
