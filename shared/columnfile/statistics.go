package columnfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/shared/column"
)

// maxBoundBytes keeps long strings and sketches out of the footer.
const maxBoundBytes = 256

// checkValues refuses the values of a flat vector that Parquet would store as different ones.
func checkValues(v *column.Vector) error {
	switch v.Type.Kind {
	case column.KindBool:
		if i := slices.IndexFunc(v.Ints, func(x int64) bool { return x>>1 != 0 }); i >= 0 {
			return fmt.Errorf("%d is not a truth value", v.Ints[i])
		}
	case column.KindDate:
		if i := slices.IndexFunc(v.Ints, func(x int64) bool { return x%microsPerDay != 0 }); i >= 0 {
			return fmt.Errorf("the date at %d microseconds is not a UTC midnight", v.Ints[i])
		}
	}
	return nil
}

// appendExtremes adds the least and the greatest row of v, which is flat and has no null, to dst.
func appendExtremes(dst, v *column.Vector) {
	if v.Len() == 0 {
		return
	}
	switch v.Type.Layout() {
	case column.InInts:
		least, most := extremes(v.Ints)
		dst.Ints = append(dst.Ints, least, most)
	case column.InFloats:
		least, most := extremes(v.Floats)
		// The standard has a bound of zero take in both zeros.
		if least == 0 {
			least = math.Copysign(0, -1)
		}
		if most == 0 {
			most = math.Abs(most)
		}
		dst.Floats = append(dst.Floats, least, most)
	case column.InWides:
		dst.Wides = append(dst.Wides, slices.MinFunc(v.Wides, column.Int128.Compare), slices.MaxFunc(v.Wides, column.Int128.Compare))
	default:
		least, most := textExtremes(v)
		dst.AppendBytes(least)
		dst.AppendBytes(most)
	}
}

// textExtremes compares whole values only where their first eight bytes do not put them between the two so far.
func textExtremes(v *column.Vector) (least, most []byte) {
	least, most = v.Bytes(0), v.Bytes(0)
	low, high := head(least), head(most)
	for i, end := range v.Offsets[1:] {
		b := v.Data[v.Offsets[i]:end]
		if h := head(b); h <= low && bytes.Compare(b, least) < 0 {
			least, low = b, h
		} else if h >= high && bytes.Compare(b, most) > 0 {
			most, high = b, h
		}
	}
	return least, most
}

// head returns the first eight bytes of b, padded with zeros, as a number that sorts as they do.
func head(b []byte) uint64 {
	if cap(b) < 8 {
		b = append(make([]byte, 0, 8), b...)
	}
	return binary.BigEndian.Uint64(b[:8]) &^ (math.MaxUint64 >> (8 * uint(len(b))))
}

func extremes[T int64 | float64](values []T) (least, most T) {
	least, most = values[0], values[0]
	for _, x := range values {
		if x < least {
			least = x
		}
		if x > most {
			most = x
		}
	}
	return least, most
}

// setBounds records the least and the greatest of candidates, a flat vector without nulls.
func setBounds(stats *format.Statistics, candidates *column.Vector) {
	both := column.New(candidates.Type)
	appendExtremes(both, candidates)
	if both.Len() == 0 || len(both.Data) > 2*maxBoundBytes {
		return
	}
	stats.MinValue, stats.MaxValue = appendPlain(nil, both.Slice(0, 1)), appendPlain(nil, both.Slice(1, 2))
	if both.Type.Layout() == column.InData { // statistics have no length prefix
		stats.MinValue, stats.MaxValue = stats.MinValue[4:], stats.MaxValue[4:]
	}
}

// intBounds reads what setBounds recorded for a type laid out in Ints.
func intBounds(stats *format.Statistics, t column.Type) (least, most int64, ok bool) {
	both := column.New(t)
	decodePlain(both, stats.MinValue)
	decodePlain(both, stats.MaxValue)
	if len(both.Ints) != 2 {
		return 0, 0, false
	}
	return both.Ints[0], both.Ints[1], true
}
