package column

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
)

// Interner numbers the distinct values of one type, null included, from 0 in
// the order it meets them. Its hashes are seeded, so input cannot be made to collide.
type Interner struct {
	// Values holds the value of each code. It is flat and only grows, until Reset.
	Values *Vector

	slots        []slot // open addressing, at most half full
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
	if in.filled++; 2*in.filled > len(in.slots) || len(in.slots) < sparseSlots && 8*in.filled > len(in.slots) {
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
	var word uint64
	switch n := len(b); {
	case n > 8:
		return in.long(b)
	case cap(b) >= 8:
		word = binary.LittleEndian.Uint64(b[:8]) & (1<<(8*uint(n)) - 1)
	default:
		for i, c := range b {
			word |= uint64(c) << (8 * uint(i))
		}
	}
	tag := in.tag(word, 0) | uint32(len(b))
	for at := in.home(tag); ; at = (at + 1) & (len(in.slots) - 1) {
		s := &in.slots[at]
		if s.code == 0 {
			in.Values.AppendBytes(b)
			return in.claim(at, word, tag)
		}
		if s.word == word && s.tag == tag {
			return s.code - 1
		}
	}
}

// long is Bytes for more than 8 bytes. Up to 16 are hashed and compared as two words, which may overlap.
func (in *Interner) long(b []byte) uint32 {
	n := len(b)
	head, tail := binary.LittleEndian.Uint64(b), binary.LittleEndian.Uint64(b[n-8:])
	hashed := head
	if n > 16 {
		hashed = maphash.Bytes(in.seed, b)
	}
	tag := in.tag(hashed, tail) | lengthMask
	for at := in.home(tag); ; at = (at + 1) & (len(in.slots) - 1) {
		s := &in.slots[at]
		if s.code == 0 {
			start := len(in.Values.Data)
			in.Values.AppendBytes(b)
			return in.claim(at, uint64(start)<<32|uint64(n), tag)
		}
		if s.tag != tag || int(uint32(s.word)) != n {
			continue
		}
		held := in.Values.Data[s.word>>32:][:n]
		if binary.LittleEndian.Uint64(held) == head && binary.LittleEndian.Uint64(held[n-8:]) == tail && (n <= 16 || bytes.Equal(held, b)) {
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

// Intern appends the code of each row of v to dst. It looks up each entry of
// a dictionary at most once, and none that no row uses.
func (in *Interner) Intern(dst []uint32, v *Vector) []uint32 {
	start, rows := len(dst), v.Len()
	dst = Reserve(dst, rows)[:start+rows]
	out := dst[start:]
	if v.Dict != nil && v.Type.Layout() == InInts && 2*v.Dict.Len() > rows {
		v = v.Flat() // a selection, whose rows hardly share entries
	}
	switch {
	case v.Dict != nil && v.Dict.Len() <= 8*rows:
		in.expect(min(rows, v.Dict.Len()))
		known := Extend(in.dictCodes[:0], v.Dict.Len()) // the code plus one
		in.dictCodes = known
		for i := translate(out, v.Codes, known); i < rows; i += translate(out[i:], v.Codes[i:], known) {
			known[v.Codes[i]] = in.Row(v.Dict, int(v.Codes[i])) + 1
		}
	case v.Dict == nil && len(v.Nulls) == 0 && v.Type.Layout() == InData:
		in.expect(min(rows, 1<<13))
		var texts [128][]byte
		for first := 0; first < rows; first += len(texts) {
			some := texts[:min(len(texts), rows-first)]
			for i := range some {
				if some[i] = v.Data[v.Offsets[first+i]:v.Offsets[first+i+1]]; some[i] == nil {
					some[i] = []byte{} // every string is empty
				}
			}
			in.InternTexts(out[first:first], some)
		}
	case len(v.Ints) > 0 && in.internClose(out, v):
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

// internClose does flat ints that lie close together, and looks up each value once. It reports whether they do.
func (in *Interner) internClose(out []uint32, v *Vector) bool {
	limit := uint64(2 * len(out))
	least, most := v.Ints[0], v.Ints[0]
	for chunk := range slices.Chunk(v.Ints, 256) {
		if least, most = min(least, slices.Min(chunk)), max(most, slices.Max(chunk)); uint64(most-least) >= limit {
			return false
		}
	}
	if spread := most - least; in.filled == 0 && in.near == nil { // later rows are likely to lie about where the first do
		in.near, in.nearStart = make([]uint32, spread+spread/4+1), least-spread/8
	}
	if reach := uint64(len(in.near)); len(v.Nulls) == 0 && uint64(least-in.nearStart) < reach && uint64(most-in.nearStart) < reach {
		in.internNear(out, v.Ints)
		return true
	}
	null := uint32(most-least) + 1
	for i, x := range v.Ints {
		out[i] = uint32(x - least)
	}
	for i, isNull := range v.Nulls {
		out[i] += (null - out[i]) * uint32(1-oneUnless(isNull))
	}
	in.dictCodes = Extend(in.dictCodes[:0], int(null)+1)
	for i := translate(out, out, in.dictCodes); i < len(out); i += translate(out[i:], out[i:], in.dictCodes) {
		in.dictCodes[out[i]] = in.Row(v, i) + 1
	}
	return true
}

// internNear does ints that all lie within near. It has no branch, as which are new cannot be predicted.
func (in *Interner) internNear(out []uint32, ints []int64) {
	count, near, start := uint32(in.Len()), in.near, in.nearStart
	values := Reserve(in.Values.Ints, min(len(ints), len(near))+1)
	values = values[:cap(values)]
	for i, x := range ints {
		code := near[x-start]
		isNew := uint32((uint64(code) - 1) >> 63)
		values[count], count = x, count+isNew
		code |= count & -isNew
		near[x-start], out[i] = code, code-1
	}
	if in.Values.Ints = values[:count]; len(in.Values.Nulls) > 0 {
		in.Values.Nulls = Extend(in.Values.Nulls, int(count))
	}
}

// expect spares a new interner its first few resizes, when up to n values are about to come.
func (in *Interner) expect(n int) {
	if in.filled == 0 && n > len(in.slots) {
		in.resize(max(min(2<<bits.Len(uint(n-1)), 1<<16), len(in.slots)))
	}
}

// translate stops at the first entry whose code is not known. With no call in it, the loop stays in registers.
//
//go:noinline
func translate(out, entries, known []uint32) int {
	out = out[:len(entries)]
	for i, entry := range entries {
		code := known[entry]
		if code == 0 {
			return i
		}
		out[i] = code - 1
	}
	return len(entries)
}
func (in *Interner) keys() *Interner {
	if in.composite == nil {
		in.composite = NewInterner(Bytes())
	}
	return in.composite
}

// InternTexts appends the code of each text to dst. A nil one is null.
func (in *Interner) InternTexts(dst []uint32, texts [][]byte) []uint32 {
	start := len(dst)
	dst = Reserve(dst, len(texts))[:start+len(texts)]
	for i, out := 0, dst[start:]; i < len(texts); i++ {
		if i += in.findShort(out[i:], texts[i:]); i == len(texts) {
			break
		}
		if texts[i] == nil {
			out[i] = in.Null()
		} else {
			out[i] = in.Bytes(texts[i])
		}
	}
	return dst
}

// findShort is the hot loop of Bytes, with no call in it. It stops at the first
// text that is not of up to 16 bytes and in its home slot.
//
//go:noinline
func (in *Interner) findShort(out []uint32, texts [][]byte) int {
	slots, data := in.slots, in.Values.Data
	out = out[:len(texts)]
	for i, b := range texts {
		n := len(b)
		if n > 16 || cap(b) < 8 {
			return i
		}
		head := binary.LittleEndian.Uint64(b[:8])
		if n <= 8 {
			head &= 1<<(8*uint(n)) - 1
			tag := in.tag(head, 0) | uint32(n)
			s := &slots[in.home(tag)]
			if s.word != head || s.tag != tag || s.code == 0 {
				return i
			}
			out[i] = s.code - 1
			continue
		}
		tail := binary.LittleEndian.Uint64(b[n-8:])
		tag := in.tag(head, tail) | lengthMask
		s := &slots[in.home(tag)]
		if s.tag != tag || int(uint32(s.word)) != n {
			return i
		}
		if held := data[s.word>>32:][:n]; binary.LittleEndian.Uint64(held) != head || binary.LittleEndian.Uint64(held[n-8:]) != tail {
			return i
		}
		out[i] = s.code - 1
	}
	return len(texts)
}
