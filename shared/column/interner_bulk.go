package column

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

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
		in.internCoded(out, v)
	case v.Type.Layout() == InData:
		in.internData(out, v)
	case len(v.Ints) > 0 && in.internClose(out, v):
	case len(v.Ints) > 0 && len(v.Nulls) == 0:
		in.InternInts(out[:0], v.Ints)
	default:
		for i := range out {
			out[i] = in.Row(v, i)
		}
	}
	return dst
}

// step is how many values are hashed, and have their slots fetched, before any is looked up.
const step = 128

// uncachedSlots is the size from which a table is likely to miss the processor's nearer caches.
const uncachedSlots = 1 << 14

// internCoded looks up the entries that rows use, in the order of their first rows.
func (in *Interner) internCoded(out []uint32, v *Vector) {
	known := Extend(in.dictCodes[:0], v.Dict.Len()) // the code plus one
	in.dictCodes = known
	if in.expect(min(len(out), len(known))); v.Type.Layout() != InData || len(known) < max(step, len(out)/16) {
		for i := translate(out, v.Codes, known); i < len(out); i += translate(out[i:], v.Codes[i:], known) {
			known[v.Codes[i]] = in.Row(v.Dict, int(v.Codes[i])) + 1
		}
		return
	}
	in.unmet = Resize(in.unmet, len(known)+1)
	used, count := in.unmet, uint32(0)
	for _, entry := range v.Codes { // no branch: which are new cannot be predicted
		used[count] = entry
		count, known[entry] = count+1-known[entry], 1
	}
	in.internData(out[:count], Coded(v.Dict, used[:count]))
	for i, entry := range used[:count] {
		known[entry] = out[i]
	}
	Gather(out[:0], known, v.Codes)
}

func (in *Interner) internData(out []uint32, v *Vector) {
	in.expect(min(len(out), 1<<13))
	var texts [step][]byte
	for first := 0; first < len(out); first += step {
		some := texts[:min(step, len(out)-first)]
		for i := range some {
			flat, row := v.At(first + i)
			if some[i] = flat.Data[flat.Offsets[row]:flat.Offsets[row+1]]; len(flat.Nulls) > 0 && flat.Nulls[row] {
				some[i] = nil
			} else if some[i] == nil {
				some[i] = []byte{} // every string is empty
			}
		}
		in.InternTexts(out[first:first], some)
	}
}

// InternInts appends the code of each of some values, of a type laid out in Ints, to dst.
func (in *Interner) InternInts(dst []uint32, ints []int64) []uint32 {
	start := len(dst)
	dst = Reserve(dst, len(ints))[:start+len(ints)]
	for first := 0; first < len(ints); first += step {
		some, out := ints[first:min(first+step, len(ints))], dst[start+first:]
		if len(in.slots) >= uncachedSlots {
			touched := in.touched
			for _, x := range some {
				touched += in.slots[in.home(in.tag(uint64(x), 0))].code
			}
			in.touched = touched
		}
		last, code := some[0], in.Int(some[0])
		for i, x := range some {
			if x != last {
				last, code = x, in.Int(x)
			}
			out[i] = code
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

// InternTexts appends the code of each text to dst. A nil one is null.
func (in *Interner) InternTexts(dst []uint32, texts [][]byte) []uint32 {
	start := len(dst)
	dst = Reserve(dst, len(texts))[:start+len(texts)]
	for i, out := 0, dst[start:]; i < len(texts); i++ {
		if len(in.slots) >= uncachedSlots {
			some := texts[i:min(i+step, len(texts))]
			in.findFar(out[i:], some)
			i += len(some) - 1
		} else if i += in.findShort(out[i:], texts[i:]); i < len(texts) && texts[i] == nil {
			out[i] = in.Null()
		} else if i < len(texts) {
			out[i] = in.Bytes(texts[i])
		}
	}
	return dst
}

// findFar looks up a step of texts in a large table. It first reads what each will need,
// in loops that wait for nothing, so that their misses of the cache overlap.
func (in *Interner) findFar(out []uint32, texts [][]byte) {
	var heads [step]uint64
	tags := out[:len(texts)]
	for i, b := range texts {
		heads[i], tags[i] = in.hash(b)
	}
	touched, slots, data := in.touched, in.slots, in.Values.Data
	for _, tag := range tags {
		touched += slots[in.home(tag)].code
	}
	var places [step]uint32
	long := 0
	for _, tag := range tags {
		for at := in.home(tag); tag&lengthMask == lengthMask && slots[at].code != 0; at = (at + 1) & (len(slots) - 1) {
			if slots[at].tag == tag {
				places[long], long = uint32(slots[at].word>>32), long+1
				break
			}
		}
	}
	for _, place := range places[:long] {
		touched += uint32(data[place]) + uint32(data[place+8])
	}
	in.touched = touched
	for i, b := range texts {
		if b == nil {
			out[i] = in.Null()
		} else {
			out[i] = in.text(b, heads[i], tags[i])
		}
	}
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
