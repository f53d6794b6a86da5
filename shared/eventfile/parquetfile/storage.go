package parquetfile

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/shared/column"
)

const (
	nanosPerDay     = int64(24 * time.Hour)
	julianDayOf1970 = 2440588
)

// storage is how the values of a scalar are stored.
type storage struct {
	physical format.Type
	width    int   // of fixed-length bytes
	nanos    int64 // in the unit of a date or time; 0 for anything else
	unsigned bool
	isText   bool
	isUUID   bool
}

// describe sets the type of a scalar.
func (n *Node) describe(e *format.SchemaElement) error {
	n.physical, n.width = e.Type.V, int(e.TypeLength.V)
	integer := n.physical == format.Int32 || n.physical == format.Int64
	switch n.physical {
	case format.Boolean:
		n.Type = column.Bool()
	case format.Int32, format.Int64:
		n.Type = column.Int()
	case format.Float, format.Double:
		n.Type = column.Float()
	case format.Int96:
		n.Type, n.width = column.Timestamp(), 12
		return nil
	case format.ByteArray, format.FixedLenByteArray:
		if n.Type = column.String(); n.physical == format.FixedLenByteArray && (n.width <= 0 || n.width > MaxPageBytes) {
			return damaged("column %q has no width", n.path)
		}
	default:
		return damaged("column %q has an unknown type", n.path)
	}
	switch t := logicalType(e).(type) {
	case *format.StringType, *format.JsonType, *format.EnumType:
		n.isText = true
	case *format.UUIDType:
		n.isUUID = n.physical == format.FixedLenByteArray && n.width == 16
	case *format.Float16Type:
		return fmt.Errorf("column %q has 16-bit floats; cast it to float or double", n.path)
	case *format.DecimalType:
		if !integer && n.Type != column.String() || t.Scale < 0 || t.Scale > t.Precision || t.Precision < 1 || t.Precision > column.MaxDigits {
			return fmt.Errorf("column %q has type %s; cast it to a decimal of at most %d digits", n.path, t, column.MaxDigits)
		}
		if n.Type = column.Decimal(uint8(t.Precision), uint8(t.Scale)); integer {
			n.Type.Precision = min(n.Type.Precision, column.MaxNarrowDigits)
		}
	case *format.IntType:
		if n.unsigned = !t.IsSigned; n.unsigned && n.physical == format.Int64 {
			n.Type = column.HugeInt()
		}
	case *format.DateType:
		n.Type, n.nanos = column.Date(), nanosPerDay
	case *format.TimestampType:
		n.Type, n.nanos, n.Local = column.Timestamp(), nanosIn(t.Unit), !t.IsAdjustedToUTC
	case *format.TimeType:
		n.Type, n.nanos = column.String(), nanosIn(t.Unit)
	}
	if n.nanos != 0 && !integer {
		return damaged("column %q has times that are not integers", n.path)
	}
	return nil
}

func nanosIn(unit format.TimeUnit) int64 {
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		return 1e6
	case *format.MicroSeconds:
		return 1e3
	}
	return 1
}

// logicalType also reads the annotations that came before logical types.
func logicalType(e *format.SchemaElement) format.LogicalTypeValue {
	if e.LogicalType.Value != nil || !e.ConvertedType.Valid {
		return e.LogicalType.Value
	}
	millis, micros := format.TimeUnit{Value: new(format.MilliSeconds)}, format.TimeUnit{Value: new(format.MicroSeconds)}
	switch e.ConvertedType.V {
	case deprecated.UTF8, deprecated.Json, deprecated.Enum:
		return new(format.StringType)
	case deprecated.Decimal:
		return &format.DecimalType{Precision: e.Precision.V, Scale: e.Scale.V}
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		return &format.IntType{IsSigned: false}
	case deprecated.Date:
		return new(format.DateType)
	case deprecated.TimestampMillis:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: millis}
	case deprecated.TimestampMicros:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: micros}
	case deprecated.TimeMillis:
		return &format.TimeType{Unit: millis}
	case deprecated.TimeMicros:
		return &format.TimeType{Unit: micros}
	}
	return nil
}

// inMicros rounds towards the past. What is beyond every calendar stays so.
func inMicros(x, nanos int64) int64 {
	if nanos == 1 {
		return x/1000 + x%1000>>63
	}
	factor := nanos / 1000
	return min(max(x, math.MinInt64/factor), math.MaxInt64/factor) * factor
}

// fromInts returns the values that stored integers mean.
func (n *Node) fromInts(ints []int64) *column.Vector {
	v := column.New(n.Type)
	if n.nanos != 0 && n.nanos != 1000 {
		for i, x := range ints {
			ints[i] = inMicros(x, n.nanos)
		}
	}
	switch n.Type {
	case column.HugeInt():
		for _, x := range ints {
			v.AppendWide(column.Int128{Lo: uint64(x)})
		}
	case column.String():
		for _, x := range ints {
			v.Data = time.UnixMicro(x).UTC().AppendFormat(v.Data, "15:04:05.999999")
			v.EndRow()
		}
	default:
		v.Ints = ints
	}
	return v
}

// widen returns the double that is spelled as a float is, so that 0.1 stays 0.1.
func widen(x float32) float64 {
	var text [32]byte
	wide, _ := strconv.ParseFloat(string(strconv.AppendFloat(text[:0], float64(x), 'e', -1, 32)), 64) // it reads all that is written
	return wide
}

// fromBytes returns the values that stored strings of bytes mean.
func (n *Node) fromBytes(stored *column.Vector) (*column.Vector, error) {
	if n.Type == column.String() && !n.isUUID && (n.isText || n.physical == format.ByteArray && allText(stored)) {
		return stored, nil
	}
	v := column.New(n.Type)
	for i := range stored.Len() {
		switch b := stored.Bytes(i); {
		case n.physical == format.Int96:
			day := int64(int32(binary.LittleEndian.Uint32(b[8:]))) - julianDayOf1970
			v.AppendInt(inMicros(min(max(day, -1e8), 1e8), nanosPerDay) + inMicros(int64(binary.LittleEndian.Uint64(b)), 1))
		case n.Type.Kind == column.KindDecimal:
			wide, fits := bigEndian(b)
			narrow, isNarrow := wide.Narrow()
			switch {
			case fits && n.Type.Layout() == column.InWides:
				v.AppendWide(wide)
			case fits && isNarrow:
				v.AppendInt(narrow)
			default:
				return nil, fmt.Errorf("a value does not fit %s", n.Type)
			}
		case n.isUUID:
			v.AppendString(uuid.UUID(b).String())
		case n.physical == format.ByteArray && utf8.Valid(b): // older writers do not mark their text
			v.AppendBytes(b)
		default:
			v.Data = base64.StdEncoding.AppendEncode(v.Data, b)
			v.EndRow()
		}
	}
	return v, nil
}

// bigEndian reads a number in two's complement.
func bigEndian(b []byte) (x column.Int128, fits bool) {
	if len(b) > 0 {
		x = column.Widen(int64(int8(b[0])) >> 7)
	}
	for _, next := range b {
		if x.Hi<<8>>8 != x.Hi {
			return x, false
		}
		x = column.Int128{Hi: x.Hi<<8 | int64(x.Lo>>56), Lo: x.Lo<<8 | uint64(next)}
	}
	return x, true
}

func allText(v *column.Vector) bool {
	splitsCharacter := func(at uint32) bool { return int(at) < len(v.Data) && !utf8.RuneStart(v.Data[at]) }
	return utf8.Valid(v.Data) && !slices.ContainsFunc(v.Offsets, splitsCharacter)
}

// improper reports whether a flat vector has values that no event may have.
func improper(v *column.Vector) bool {
	return !allText(v) || slices.ContainsFunc(v.Floats, notFinite)
}

func notFinite(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }
