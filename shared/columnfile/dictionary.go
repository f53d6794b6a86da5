package columnfile

import (
	"math"
	"slices"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/millrace/millrace/shared/column"
)

// Unless its input is coded already, a dictionary is given up when nearly all
// values of a probe are new, or when it outgrows the processor's cache. The probe
// is a share of the rows, as rows sorted by time may first repeat an hour later.
const (
	probeShare = 16
	probeRows  = 4096
	probeBytes = 128 << 10
	maxEntries = 1 << 16
	maxBytes   = 4 << 20

	// The rows between two looks at the dictionary double from one to the other.
	firstStep = 8
	lastStep  = 8192
)

const noNull = math.MaxUint32

// dictionary is the distinct values of a chunk, and each row's place among them.
type dictionary struct {
	values *column.Vector // without null
	codes  []uint32       // these count null as an entry; empty if all rows are alike
	null   uint32         // the code of null, or noNull
}

// buildDictionary numbers the values of parts, reusing the memory of codes.
// If they do not repeat enough for that to pay, the result has no values.
func buildDictionary(t column.Type, parts []*column.Vector, rows int, codes []uint32) dictionary {
	in := column.NewInterner(asBits(column.New(t)).Type)
	if allAlike(in, parts) {
		return finishDictionary(t, in, codes[:0])
	}
	if t == column.Bytes() && parts[0].Dict == nil { // sketches and raw events: large, and never alike
		return dictionary{codes: codes}
	}
	in.Reset()
	codes = slices.Grow(codes[:0], rows)
	certain := t == column.Bool() || mostEntries(parts) <= rows/4
	var piece column.Vector
	for _, v := range parts {
		v = asBits(v)
		for from, end := 0, v.Len(); from < end; {
			to := end
			if !certain {
				to = min(end, from+max(len(codes), firstStep), from+lastStep)
			}
			v.SliceInto(&piece, from, to)
			codes, from = in.Intern(codes, &piece), to
			if len(in.Values.Data) > maxChunkBytes || !certain && hopeless(in.Values, len(codes), rows) {
				return dictionary{codes: codes}
			}
		}
	}
	if in.Len() == 1 {
		codes = codes[:0]
	}
	return finishDictionary(t, in, codes)
}

// allAlike reports whether parts are constants of one value, without a look at each row.
func allAlike(in *column.Interner, parts []*column.Vector) bool {
	for _, v := range parts {
		if !v.Constant() || in.Row(asBits(v.Dict), 0) != 0 {
			return false
		}
	}
	return true
}

// mostEntries returns how many distinct values parts can have at most.
func mostEntries(parts []*column.Vector) int {
	entries := 0
	for i, v := range parts {
		if v.Dict == nil {
			entries += v.Len()
		} else if i == 0 || v.Dict != parts[i-1].Dict {
			entries += v.Dict.Len()
		}
	}
	return entries
}

// hopeless reports whether the distinct values among the first seen of rows are too many.
func hopeless(distinct *column.Vector, seen, rows int) bool {
	entries, size := distinct.Len(), len(distinct.Data)
	probed := seen >= rows/probeShare && (seen >= probeRows || size >= probeBytes)
	return entries > 1 && (entries > min(rows/2, maxEntries) || size > maxBytes || probed && entries > seen*15/16)
}

// asBits shows floats as the integers with the same bits, so that the two zeros stay apart.
func asBits(v *column.Vector) *column.Vector {
	switch {
	case v.Type != column.Float():
		return v
	case v.Dict != nil:
		return column.Coded(asBits(v.Dict), v.Codes)
	}
	return &column.Vector{Type: column.Int(), Ints: unsafecast.Slice[int64](v.Floats), Nulls: v.Nulls}
}

func finishDictionary(t column.Type, in *column.Interner, codes []uint32) dictionary {
	d := dictionary{values: in.Values, codes: codes, null: noNull}
	if null := slices.Index(in.Values.Nulls, true); null >= 0 {
		d.values, d.null = column.New(in.Values.Type), uint32(null)
		d.values.Append(in.Values.Slice(0, null))
		d.values.Append(in.Values.Slice(null+1, in.Len()))
	}
	if t == column.Float() {
		d.values = &column.Vector{Type: t, Floats: unsafecast.Slice[float64](d.values.Ints)}
	}
	return d
}
