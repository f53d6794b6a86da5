package expr

import (
	"math"
	"strings"

	"github.com/millrace/millrace/shared/column"
)

// valueType is a type of DuckDB's. Those that no column has are held in the
// nearest column type and told apart by a flavor, as they decide overflow and
// the width of decimals.
type valueType struct {
	column.Type
	flavor flavor
}

type flavor uint8

const (
	flavorPlain flavor = iota
	flavorTiny
	flavorSmall
	flavorInteger
	flavorReal
	flavorJSON
	flavorZoned
	flavorInterval
	flavorNull
)

var (
	nullType      = valueType{column.Int(), flavorNull}
	boolType      = valueType{Type: column.Bool()}
	tinyintType   = valueType{column.Int(), flavorTiny}
	smallintType  = valueType{column.Int(), flavorSmall}
	integerType   = valueType{column.Int(), flavorInteger}
	bigintType    = valueType{Type: column.Int()}
	hugeintType   = valueType{Type: column.HugeInt()}
	realType      = valueType{column.Float(), flavorReal}
	doubleType    = valueType{Type: column.Float()}
	dateType      = valueType{Type: column.Date()}
	timestampType = valueType{Type: column.Timestamp()}
	zonedType     = valueType{column.Timestamp(), flavorZoned}
	intervalType  = valueType{column.HugeInt(), flavorInterval}
	stringType    = valueType{Type: column.String()}
	jsonType      = valueType{column.String(), flavorJSON}
)

func decimalType(digits, scale int) valueType {
	return valueType{Type: column.Decimal(uint8(min(digits, column.MaxDigits)), uint8(scale))}
}

func (t valueType) item() valueType { return valueType{t.Item(), t.flavor} }
func (t valueType) list() valueType { return valueType{column.ListOf(t.Type), t.flavor} }

func (t valueType) is(kind column.Kind) bool {
	return t.Kind == kind && !t.List && t.flavor != flavorInterval && t.flavor != flavorNull
}

func (t valueType) isInt() bool     { return t.is(column.KindInt) }
func (t valueType) isDecimal() bool { return t.is(column.KindDecimal) }
func (t valueType) isFloat() bool   { return t.is(column.KindFloat) }
func (t valueType) isText() bool    { return t.is(column.KindString) }
func (t valueType) isExact() bool   { return t.isInt() || t.isDecimal() }
func (t valueType) isNumber() bool  { return t.isExact() || t.isFloat() }
func (t valueType) isTime() bool    { return t.is(column.KindDate) || t.is(column.KindTimestamp) }

// digits returns the precision of the decimal that an exact type counts as.
func (t valueType) digits() int {
	switch t {
	case boolType:
		return 1
	case tinyintType:
		return 3
	case smallintType:
		return 5
	case integerType:
		return 10
	case bigintType:
		return 19
	}
	return int(t.Precision)
}

func (t valueType) scale() int       { return int(t.Scale) }
func (t valueType) wholeDigits() int { return t.digits() - t.scale() }

// narrowBounds returns the range of a type laid out in Ints.
func (t valueType) narrowBounds() (least, most int64) {
	switch {
	case t == tinyintType:
		return math.MinInt8, math.MaxInt8
	case t == smallintType:
		return math.MinInt16, math.MaxInt16
	case t == integerType:
		return math.MinInt32, math.MaxInt32
	case t.isDecimal():
		most = int64(powersOfTen[t.Precision].Lo) - 1
		return -most, most
	}
	return math.MinInt64, math.MaxInt64
}

// holds reports whether x is in the range of an exact type.
func (t valueType) holds(x wide) bool {
	if t.Layout() == column.InInts {
		least, most := t.narrowBounds()
		narrow, ok := x.Narrow()
		return ok && narrow >= least && narrow <= most
	}
	limit := powersOfTen[t.Precision]
	return !t.isDecimal() || x.Compare(limit) < 0 && x.Compare(negated(limit)) > 0
}

// String spells the type as CAST reads it.
func (t valueType) String() string {
	switch {
	case t.List:
		return t.item().String() + "[]"
	case t.flavor != flavorPlain:
		return [...]string{"", "tinyint", "smallint", "integer", "real", "json", "timestamptz", "interval", "null"}[t.flavor]
	case t == bigintType:
		return "bigint"
	case t == doubleType:
		return "double"
	}
	return t.Type.String()
}

func typeNames() []string {
	return strings.Fields("boolean tinyint smallint integer bigint hugeint real double decimal date timestamp timestamptz interval varchar json")
}

// namedType reads the type of a CAST.
func namedType(name string) (valueType, bool) {
	if item, isList := strings.CutSuffix(name, "[]"); isList {
		t, ok := namedType(item)
		return t.list(), ok
	}
	base, size, sized := strings.Cut(name, "(")
	switch base {
	case "varchar", "text", "string", "char":
		return stringType, true
	case "decimal", "numeric":
		if !sized {
			return decimalType(18, 3), true
		}
		if !strings.Contains(size, ",") {
			size = strings.Replace(size, ")", ",0)", 1)
		}
		t, err := column.ParseType("decimal(" + size)
		return valueType{Type: t}, err == nil
	}
	switch name {
	case "boolean", "bool":
		return boolType, true
	case "tinyint", "int1":
		return tinyintType, true
	case "smallint", "int2", "int16":
		return smallintType, true
	case "integer", "int", "int4", "int32":
		return integerType, true
	case "bigint", "int8", "int64", "long":
		return bigintType, true
	case "hugeint", "int128":
		return hugeintType, true
	case "real", "float", "float4":
		return realType, true
	case "double", "float8":
		return doubleType, true
	case "date":
		return dateType, true
	case "timestamp", "datetime":
		return timestampType, true
	case "timestamptz":
		return zonedType, true
	case "interval":
		return intervalType, true
	case "json":
		return jsonType, true
	}
	return valueType{}, false
}
