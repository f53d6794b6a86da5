package expr

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/sql"
)

// describe spells a value for an error.
func describe(t valueType, c cell) string {
	const longest = 80
	text := string(appendText(nil, t, c))
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "…"
	}
	if t.isText() && !c.null() {
		return sql.QuoteString(text)
	}
	return text
}

// appendText spells a value as a cast to varchar does.
func appendText(dst []byte, t valueType, c cell) []byte {
	switch {
	case c.null():
		return append(dst, "NULL"...)
	case t.List:
		return appendList(dst, t.item(), c.list())
	case t == intervalType:
		return unpackInterval(c.v.Wide(c.row)).appendText(dst)
	case t.isFloat():
		return appendFloat(dst, c.v.Float(c.row), t)
	case t.isTime():
		return appendTime(dst, toTime(c.v.Int(c.row)), t)
	}
	start := len(dst)
	dst = column.AppendText(dst, c.v, c.row)
	if t.isDecimal() && t.wholeDigits() == 0 {
		zero := start + bytes.IndexByte(dst[start:], '0')
		return slices.Delete(dst, zero, zero+1)
	}
	return dst
}

func appendFloat(dst []byte, x float64, t valueType) []byte {
	bits, smallest := 64, 1e-4
	if t == realType {
		bits, smallest = 32, float64(float32(smallest))
	}
	if size := math.Abs(x); size != 0 && (size < smallest || size >= 1e16) {
		return strconv.AppendFloat(dst, x, 'e', -1, bits)
	}
	if dst = strconv.AppendFloat(dst, x, 'f', -1, bits); x == math.Trunc(x) {
		dst = append(dst, ".0"...)
	}
	return dst
}

func appendTime(dst []byte, moment time.Time, t valueType) []byte {
	year, era := moment.Year(), ""
	if year < 1 {
		year, era = 1-year, " (BC)"
	}
	dst = fmt.Appendf(dst, "%04d-%02d-%02d%s", year, moment.Month(), moment.Day(), era)
	if t != dateType {
		dst = moment.AppendFormat(dst, " 15:04:05.999999")
	}
	if t == zonedType {
		dst = append(dst, "+00"...)
	}
	return dst
}

func appendList(dst []byte, item valueType, l list) []byte {
	dst = append(dst, '[')
	for row := l.from; row < l.to; row++ {
		if row > l.from {
			dst = append(dst, ", "...)
		}
		c := cell{l.items, row}
		text := string(appendText(nil, item, c))
		ambiguous := text == "" || strings.EqualFold(text, "null") || strings.ContainsAny(text, `"'(),:=[]{}`) || strings.Trim(text, blanks) != text
		if ambiguous && !c.null() && item != jsonType {
			text = "'" + strings.ReplaceAll(strings.ReplaceAll(text, `\`, `\\`), "'", `\'`) + "'"
		}
		dst = append(dst, text...)
	}
	return append(dst, ']')
}
