package column

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math"
	"math/bits"
	"math/rand/v2"
)

// Interner numbers the distinct values of one type, null included, from 0 in
// the order it meets them. Its hashes are seeded, so input cannot be made to collide.
type Interner struct {
	// Values holds the value of each code. It is flat and only grows, until Reset.
	Values *Vector

	slots  []slot // open addressing, at most half full
	shift  uint8  // from a hash to a slot
	filled int
	null   uint32 // null's code plus one
	salt   uint64
	seed   maphash.Seed

	composite *Interner // numbers the keys of lists and wide numbers
	dictCodes []uint32
	key       []byte
}

// A slot's word is the value itself for a number, and also for a string of up
// to 8 bytes, so that neither needs a look at Values. For a longer string it is a hash.
type slot struct {
	word   uint64
	length uint32
	code   uint32 // plus one; 0 marks a free slot
}

const firstSlots = 16

// NewInterner returns an interner that has met no value.
func NewInterner(t Type) *Interner {
	in := &Interner{Values: New(t), salt: rand.Uint64(), seed: maphash.MakeSeed()}
	in.resize(firstSlots)
	return in
}

// Len returns the number of codes given out.
func (in *Interner) Len() int { return in.Values.Len() }

// Size returns the bytes of memory held.
func (in *Interner) Size() int {
	size := in.Values.Size() + 16*len(in.slots)
	if in.composite != nil {
		size += in.composite.Size()
	}
	return size
}

// Reset forgets all values and overwrites Values from now on.
func (in *Interner) Reset() {
	in.Values.Reset()
	// Clearing a table that one large input grew would slow every small one after it.
	if len(in.slots) > 64*max(in.filled, firstSlots) {
		in.slots = nil
		in.resize(firstSlots)
	}
	clear(in.slots)
	in.filled, in.null, in.composite = 0, 0, nil
}

func (in *Interner) home(word uint64) int {
	hi, lo := bits.Mul64(word^in.salt, 0x9e3779b97f4a7c15)
	return int((hi ^ lo) * 0xd6e8feb86659fd93 >> (in.shift & 63))
}

func (in *Interner) resize(size int) {
	old := in.slots
	in.slots, in.shift = make([]slot, size), uint8(64-bits.TrailingZeros(uint(size)))
	for _, s := range old {
		if s.code != 0 {
			at := in.home(s.word)
			for in.slots[at].code != 0 {
				at = (at + 1) & (size - 1)
			}
			in.slots[at] = s
		}
	}
}

// claim gives a free slot to the value just appended to Values.
func (in *Interner) claim(at int, word uint64, length int) uint32 {
	code := uint32(in.Values.Len())
	in.slots[at] = slot{word: word, length: uint32(length), code: code}
	if in.filled++; 2*in.filled > len(in.slots) {
		in.resize(2 * len(in.slots))
	}
	return code - 1
}

// Null returns the code of null.
func (in *Interner) Null() uint32 {
	if in.null == 0 {
		if layout := in.Values.Type.Layout(); layout == InWides || layout == InItems {
			in.keys().Null() // the keys' codes keep step with these
		}
		in.Values.AppendNull()
		in.null = uint32(in.Values.Len())
	}
	return in.null - 1
}

// Int returns the code of x, for a type laid out in Ints.
func (in *Interner) Int(x int64) uint32 { return in.number(uint64(x)) }

// Float returns the code of x. Both zeros have one code.
func (in *Interner) Float(x float64) uint32 {
	if x == 0 {
		return in.number(0)
	}
	return in.number(math.Float64bits(x))
}

func (in *Interner) number(word uint64) uint32 {
	for at := in.home(word); ; at = (at + 1) & (len(in.slots) - 1) {
		s := &in.slots[at]
		if s.code == 0 {
			if in.Values.Type.Kind == KindFloat {
				in.Values.AppendFloat(math.Float64frombits(word))
			} else {
				in.Values.AppendInt(int64(word))
			}
			return in.claim(at, word, 0)
		}
		if s.word == word {
			return s.code - 1
		}
	}
}

// Bytes returns the code of b, for a type laid out in Data. It does not keep b.
func (in *Interner) Bytes(b []byte) uint32 {
	var word uint64
	switch n := len(b); {
	case n > 8:
		word = maphash.Bytes(in.seed, b)
	case cap(b) >= 8:
		word = binary.LittleEndian.Uint64(b[:8]) & (1<<(8*uint(n)) - 1)
	default:
		for i, c := range b {
			word |= uint64(c) << (8 * uint(i))
		}
	}
	for at := in.home(word); ; at = (at + 1) & (len(in.slots) - 1) {
		s := &in.slots[at]
		if s.code == 0 {
			in.Values.AppendBytes(b)
			return in.claim(at, word, len(b))
		}
		if s.word == word && int(s.length) == len(b) && (len(b) <= 8 || bytes.Equal(b, in.Values.Bytes(int(s.code-1)))) {
			return s.code - 1
		}
	}
}

func (in *Interner) keys() *Interner {
	if in.composite == nil {
		in.composite = NewInterner(Bytes())
	}
	return in.composite
}

// Row returns the code of row i of v.
func (in *Interner) Row(v *Vector, i int) uint32 {
	v, i = v.At(i)
	layout := v.Type.Layout()
	switch {
	case v.Null(i):
		return in.Null()
	case layout == InWides || layout == InItems:
		in.key = AppendKey(in.key[:0], v, i)
		code := in.keys().Bytes(in.key)
		if int(code) == in.Len() {
			in.Values.AppendRow(v, i)
		}
		return code
	case layout == InInts:
		return in.Int(v.Ints[i])
	case layout == InFloats:
		return in.Float(v.Floats[i])
	}
	return in.Bytes(v.Bytes(i))
}

// Intern appends the code of each row of v to dst. It looks up each entry of
// a dictionary at most once, and none that no row uses.
func (in *Interner) Intern(dst []uint32, v *Vector) []uint32 {
	start, rows := len(dst), v.Len()
	dst = Extend(dst, start+rows)
	out := dst[start:]
	switch {
	case v.Dict != nil && v.Dict.Len() <= 8*rows:
		known := Extend(in.dictCodes[:0], v.Dict.Len()) // the code plus one
		in.dictCodes = known
		for i, entry := range v.Codes {
			if known[entry] == 0 {
				known[entry] = in.Row(v.Dict, int(entry)) + 1
			}
			out[i] = known[entry] - 1
		}
	case len(v.Ints) > 0 && len(v.Nulls) == 0:
		last, code := v.Ints[0], in.Int(v.Ints[0])
		for i, x := range v.Ints {
			if x != last {
				last, code = x, in.Int(x)
			}
			out[i] = code
		}
	default:
		for i := range out {
			out[i] = in.Row(v, i)
		}
	}
	return dst
}
