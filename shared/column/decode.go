package column

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
)

// ErrCorrupt marks stored bytes that are not what was written.
var ErrCorrupt = errors.New("damaged column data")

// DecodeBlock reads what AppendBlock wrote: all columns or, if any are named,
// only those. The block shares no memory with data.
func DecodeBlock(data []byte, only ...string) (*Block, error) {
	return DecodeBlockIn(nil, data, only...)
}

// DecodeBlockIn is DecodeBlock in memory that an arena lends.
func DecodeBlockIn(arena *Arena, data []byte, only ...string) (*Block, error) {
	body := len(data) - 4
	if body < 1 || checksum(data[:body]) != binary.LittleEndian.Uint32(data[body:]) {
		return nil, fmt.Errorf("%w: the checksum of %d bytes does not match", ErrCorrupt, len(data))
	}
	if data[0] != formatVersion {
		return nil, fmt.Errorf("cannot read a column block of format %d: this version reads format %d", data[0], formatVersion)
	}
	r := reader{data: data[1:body], arena: cmp.Or(arena, new(Arena))}
	b := &Block{Rows: r.count()}
	r.free = mostFree(b.Rows)
	columns := min(r.count(), body)
	b.Names, b.Columns = make([]string, 0, columns), make([]*Vector, 0, columns)
	for ; columns > 0 && r.err == nil; columns-- {
		name := string(r.bytes(r.count()))
		r.skipping = len(only) > 0 && !slices.Contains(only, name)
		if v := r.vector(b.Rows, 0); !r.skipping {
			b.Names, b.Columns = append(b.Names, name), append(b.Columns, v)
		}
	}
	if r.require(len(r.data) == 0); r.err != nil {
		return nil, r.err
	}
	return b, nil
}

// reader yields zeros after its first error, so that callers check once.
type reader struct {
	data     []byte
	err      error
	arena    *Arena
	free     int
	skipping bool // pass over values without keeping them
}

func (r *reader) require(ok bool) bool {
	if !ok {
		r.data, r.err = nil, ErrCorrupt
	}
	return r.err == nil
}

func (r *reader) bytes(n int) []byte {
	if !r.require(n <= len(r.data)) {
		return nil
	}
	b := r.data[:n]
	r.data = r.data[n:]
	return b
}

func (r *reader) byte() byte {
	if b := r.bytes(1); b != nil {
		return b[0]
	}
	return 0
}

func (r *reader) uint64() uint64 {
	if b := r.bytes(8); b != nil {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

func (r *reader) uvarint() uint64 {
	x, n := binary.Uvarint(r.data)
	if !r.require(n > 0) {
		return 0
	}
	r.data = r.data[n:]
	return x
}

func (r *reader) varint() int64 {
	x := r.uvarint()
	return int64(x>>1) ^ -int64(x&1)
}

func (r *reader) count() int {
	n := r.uvarint()
	if !r.require(n <= math.MaxInt32) {
		return 0
	}
	return int(n)
}

// values returns the next n bytes, or nil if they are not wanted.
func (r *reader) values(n int) []byte {
	if b := r.bytes(n); !r.skipping {
		return b
	}
	return nil
}

func (r *reader) vector(rows, depth int) *Vector {
	const deepest = 3 // a coded list of coded items
	v := &Vector{Type: Type{Kind: Kind(r.byte()), Precision: r.byte(), Scale: r.byte()}}
	flags := r.byte()
	v.Type.List = flags&flagList != 0
	if !r.require(v.Type.valid() && depth <= deepest) {
		return v
	}
	if flags&flagCoded != 0 {
		entries := r.count()
		v.Dict = r.vector(entries, depth+1)
		r.require(v.Dict.Type == v.Type && v.Dict.Dict == nil)
		width := r.width(rows)
		if r.err == nil && entries == 1 && width == 0 {
			return Repeat(v.Dict, rows)
		}
		if packed := r.bytes(width * rows); r.err == nil && !r.skipping && rows > 0 {
			v.Codes = unpack(r.arena.codes.take(rows)[:rows], packed, width, 0)
			r.require(int(slices.Max(v.Codes)) < entries)
		}
		return v
	}
	if flags&flagNulls != 0 {
		marks := r.values(rows)
		v.Nulls = make([]bool, len(marks))
		for i, mark := range marks {
			v.Nulls[i] = mark != 0
		}
	}
	r.flatValues(v, rows, depth)
	return v
}

func (r *reader) flatValues(v *Vector, rows, depth int) {
	switch v.Type.Layout() {
	case InInts:
		base, width := r.varint(), r.width(rows)
		if packed := r.bytes(width * rows); r.err == nil && !r.skipping {
			v.Ints = unpack(r.arena.ints.take(rows)[:rows], packed, width, base)
		}
	case InFloats:
		raw := r.values(8 * rows)
		v.Floats = r.arena.floats.take(len(raw) / 8)[:len(raw)/8]
		for i := range v.Floats {
			v.Floats[i] = math.Float64frombits(binary.LittleEndian.Uint64(raw[8*i:]))
		}
	case InWides:
		for raw := range slices.Chunk(r.values(16*rows), 16) {
			v.Wides = append(v.Wides, Int128{Hi: int64(binary.LittleEndian.Uint64(raw)), Lo: binary.LittleEndian.Uint64(raw[8:])})
		}
	default:
		width := r.width(rows)
		packed := r.bytes(width * rows)
		if r.err != nil {
			return
		}
		total := unpack(make([]uint32, 1), packed[max(len(packed)-width, 0):], width*min(rows, 1), 0)[0]
		if !r.skipping {
			v.Offsets = append(r.arena.codes.take(rows+1), 0)[:rows+1]
			r.require(slices.IsSorted(unpack(v.Offsets[1:], packed, width, 0)))
		}
		if v.Type.List {
			v.Items = r.vector(int(total), depth+1)
			r.require(v.Items.Type == v.Type.Item())
		} else {
			text := r.values(int(total))
			v.Data = append(r.arena.bytes.take(len(text)), text...)
		}
	}
}

func (r *reader) width(count int) int {
	width := int(r.byte())
	if !r.require(width <= 8 && width&(width-1) == 0 && (width > 0 || count <= r.free)) {
		return 0
	}
	return width
}

func unpack[T int64 | uint32](out []T, packed []byte, width int, base T) []T {
	switch width {
	case 0:
		for i := range out {
			out[i] = base
		}
	case 1:
		for i, b := range packed[:len(out)] {
			out[i] = base + T(b)
		}
	case 2:
		for i := range out {
			out[i] = base + T(binary.LittleEndian.Uint16(packed[2*i:]))
		}
	case 4:
		for i := range out {
			out[i] = base + T(binary.LittleEndian.Uint32(packed[4*i:]))
		}
	case 8:
		for i := range out {
			out[i] = base + T(binary.LittleEndian.Uint64(packed[8*i:]))
		}
	}
	return out
}
