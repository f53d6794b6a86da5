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

	slots        []slot // open addressing
	shift        uint8  // from a hash to a slot
	filled       int
	null         uint32 // null's code plus one
	salt, pepper uint64
	seed         maphash.Seed

	// Ints from nearStart on, as far as near reaches, are found there and have no slot.
	near      []uint32 // the code plus one
	nearStart int64

	composite *Interner // numbers the keys of lists and wide numbers
	dictCodes []uint32
	unmet     []uint32
	touched   uint32 // keeps the compiler from dropping reads that only fill the cache
	key       []byte
}

// A slot's word is the value itself for a number, and also for a string of up
// to 8 bytes, so that neither needs a look at Values. For a longer string it is
// where that lies in Values.
type slot struct {
	word uint64
	tag  uint32 // the top of the hash, above the length of a string up to lengthMask
	code uint32 // plus one; 0 marks a free slot
}

const lengthMask = 0xf

const (
	firstSlots  = 16
	sparseSlots = 1 << 12
	denseSlots  = 1 << 19
)

// NewInterner returns an interner that has met no value.
func NewInterner(t Type) *Interner {
	in := &Interner{Values: New(t), salt: rand.Uint64(), pepper: rand.Uint64(), seed: maphash.MakeSeed()}
	in.resize(firstSlots)
	return in
}

// Len returns the number of codes given out.
func (in *Interner) Len() int { return in.Values.Len() }

// Size returns the bytes of memory held.
func (in *Interner) Size() int {
	size := in.Values.Size() + 16*len(in.slots) + 4*len(in.near)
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
	in.filled, in.null, in.composite, in.near = 0, 0, nil, nil
}

func fold(x, y uint64) uint64 {
	hi, lo := bits.Mul64(x, y)
	return hi ^ lo
}

func (in *Interner) tag(x, y uint64) uint32 {
	return uint32(fold(x^in.salt, y^in.pepper)*0xd6e8feb86659fd93>>32) &^ lengthMask
}

func (in *Interner) home(tag uint32) int { return int(tag >> (in.shift & 31)) }

func (in *Interner) resize(size int) {
	old := in.slots
	in.slots, in.shift = make([]slot, size), uint8(32-bits.TrailingZeros(uint(size)))
	for _, s := range old {
		if s.code != 0 {
			at := in.home(s.tag)
			for in.slots[at].code != 0 {
				at = (at + 1) & (size - 1)
			}
			in.slots[at] = s
		}
	}
}

// claim gives a free slot to the value just appended to Values.
func (in *Interner) claim(at int, word uint64, tag uint32) uint32 {
	code := uint32(in.Values.Len())
	in.slots[at] = slot{word: word, tag: tag, code: code}
	// A small table stays emptier: it fits the cache anyway, and a second probe is a mispredicted branch.
	// A huge one gets fuller, as its cost is in the memory that it touches.
	if in.filled++; 4*in.filled > 3*len(in.slots) || len(in.slots) < denseSlots && 2*in.filled > len(in.slots) || len(in.slots) < sparseSlots && 8*in.filled > len(in.slots) {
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
func (in *Interner) Int(x int64) uint32 {
	at := uint64(x - in.nearStart)
	if at >= uint64(len(in.near)) {
		return in.number(uint64(x))
	}
	if in.near[at] == 0 {
		in.Values.Ints = Reserve(in.Values.Ints, 1)
		in.Values.AppendInt(x)
		in.near[at] = uint32(len(in.Values.Ints))
	}
	return in.near[at] - 1
}

// Float returns the code of x. Both zeros have one code.
func (in *Interner) Float(x float64) uint32 {
	if x == 0 {
		return in.number(0)
	}
	return in.number(math.Float64bits(x))
}

func (in *Interner) number(word uint64) uint32 {
	tag := in.tag(word, 0)
	for at := in.home(tag); ; at = (at + 1) & (len(in.slots) - 1) {
		s := &in.slots[at]
		if s.code == 0 {
			if in.Values.Type.Kind == KindFloat {
				in.Values.AppendFloat(math.Float64frombits(word))
			} else {
				in.Values.Ints = Reserve(in.Values.Ints, 1)
				in.Values.AppendInt(int64(word))
			}
			return in.claim(at, word, tag)
		}
		if s.word == word {
			return s.code - 1
		}
	}
}

// Bytes returns the code of b, for a type laid out in Data. It does not keep b.
func (in *Interner) Bytes(b []byte) uint32 {
	word, tag := in.hash(b)
	return in.text(b, word, tag)
}

// hash returns up to the first 8 bytes of b, and its tag. Up to 16 bytes are hashed as two words, which may overlap.
func (in *Interner) hash(b []byte) (head uint64, tag uint32) {
	switch n := len(b); {
	case n > 16:
		return binary.LittleEndian.Uint64(b), in.tag(maphash.Bytes(in.seed, b), 0) | lengthMask
	case n > 8:
		head = binary.LittleEndian.Uint64(b)
		return head, in.tag(head, binary.LittleEndian.Uint64(b[n-8:])) | lengthMask
	case cap(b) >= 8:
		head = binary.LittleEndian.Uint64(b[:8]) & (1<<(8*uint(n)) - 1)
	default:
		for i, c := range b {
			head |= uint64(c) << (8 * uint(i))
		}
	}
	return head, in.tag(head, 0) | uint32(len(b))
}

// text is Bytes, given what hash returned.
func (in *Interner) text(b []byte, head uint64, tag uint32) uint32 {
	n := len(b)
	for at := in.home(tag); ; at = (at + 1) & (len(in.slots) - 1) {
		switch s := &in.slots[at]; {
		case s.code == 0:
			if n > 8 {
				head = uint64(len(in.Values.Data))<<32 | uint64(n)
			}
			in.Values.AppendBytes(b)
			return in.claim(at, head, tag)
		case s.tag != tag:
		case n <= 8:
			if s.word == head {
				return s.code - 1
			}
		case int(uint32(s.word)) == n && bytes.Equal(in.Values.Data[s.word>>32:][:n], b):
			return s.code - 1
		}
	}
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

func (in *Interner) keys() *Interner {
	if in.composite == nil {
		in.composite = NewInterner(Bytes())
	}
	return in.composite
}
