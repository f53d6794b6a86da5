package column

import (
	"encoding/base64"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/go-faster/jx"
)

// AppendText appends row i of v as the API spells it, without quotes. A null
// is empty, and a list is JSON.
func AppendText(dst []byte, v *Vector, i int) []byte {
	v, i = v.At(i)
	switch {
	case v.Null(i):
		return dst
	case v.Type.List:
		return AppendJSON(dst, v, i)
	}
	switch v.Type.Kind {
	case KindBool:
		return strconv.AppendBool(dst, v.Ints[i] != 0)
	case KindFloat:
		format := byte('f')
		if size := math.Abs(v.Floats[i]); size != 0 && (size < 1e-6 || size >= 1e21) {
			format = 'e'
		}
		return strconv.AppendFloat(dst, v.Floats[i], format, -1, 64)
	case KindTimestamp:
		return time.UnixMicro(v.Ints[i]).UTC().AppendFormat(dst, time.RFC3339Nano)
	case KindDate:
		return time.UnixMicro(v.Ints[i]).UTC().AppendFormat(dst, time.DateOnly)
	case KindString:
		return append(dst, v.Bytes(i)...)
	case KindBytes:
		return base64.StdEncoding.AppendEncode(dst, v.Bytes(i))
	default:
		return appendScaled(dst, v.Wide(i), int(v.Type.Scale))
	}
}

// appendScaled spells x × 10^-scale digit for digit.
func appendScaled(dst []byte, x Int128, scale int) []byte {
	first := len(dst)
	if x.Hi < 0 {
		first++
	}
	if narrow, ok := x.Narrow(); ok {
		dst = strconv.AppendInt(dst, narrow, 10)
	} else {
		dst = x.Big().Append(dst, 10)
	}
	if scale == 0 {
		return dst
	}
	for len(dst)-first <= scale {
		dst = slices.Insert(dst, first, '0')
	}
	return slices.Insert(dst, len(dst)-scale, '.')
}

// AppendJSON appends row i of v as a JSON value. Numbers keep every digit.
func AppendJSON(dst []byte, v *Vector, i int) []byte {
	switch {
	case v.Null(i):
		return append(dst, "null"...)
	case v.Type.List:
		items, from, to := v.List(i)
		dst = append(dst, '[')
		for item := from; item < to; item++ {
			if item > from {
				dst = append(dst, ',')
			}
			dst = AppendJSON(dst, items, item)
		}
		return append(dst, ']')
	case v.Type.Kind == KindString:
		w := jx.Writer{Buf: dst}
		w.ByteStr(v.Bytes(i))
		return w.Buf
	case v.Type.Numeric() || v.Type.Kind == KindBool:
		return AppendText(dst, v, i)
	}
	return append(AppendText(append(dst, '"'), v, i), '"')
}
