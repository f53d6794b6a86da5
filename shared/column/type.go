// Package column holds events and partial results as typed columns.
//
// A Vector is either flat or dictionary-coded, and a Block is a set of named
// vectors of one length. Vectors share memory freely, so whoever did not build
// one treats it as read-only.
package column

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Kind is what a value means. The numbers are stored.
type Kind uint8

// The kinds of value.
const (
	KindBool      Kind = iota + 1 // 0 or 1
	KindInt                       // a whole number
	KindFloat                     // always finite
	KindDecimal                   // a whole number of 10^-Scale
	KindTimestamp                 // microseconds since 1970, UTC
	KindDate                      // the timestamp of a UTC midnight
	KindString                    // UTF-8
	KindBytes                     // anything
)

// MaxNarrowDigits is the most decimal digits that always fit 64 bits, and
// MaxDigits the most that always fit 128.
const (
	MaxNarrowDigits = 18
	MaxDigits       = 38
)

// Type is a column's type. It is comparable with ==.
type Type struct {
	Kind      Kind
	Precision uint8 // digits of a decimal; MaxDigits marks a 128-bit int
	Scale     uint8
	List      bool // each value is a list of the above
}

// Bool is the type of truth values.
func Bool() Type { return Type{Kind: KindBool} }

// Int is the type of 64-bit integers.
func Int() Type { return Type{Kind: KindInt} }

// HugeInt is the type of 128-bit integers, such as sums of Int.
func HugeInt() Type { return Type{Kind: KindInt, Precision: MaxDigits} }

// Float is the type of finite 64-bit floats.
func Float() Type { return Type{Kind: KindFloat} }

// Decimal is the type of exact numbers with the given digits, scale of them after the point.
func Decimal(precision, scale uint8) Type {
	return Type{Kind: KindDecimal, Precision: precision, Scale: scale}
}

// Timestamp is the type of instants.
func Timestamp() Type { return Type{Kind: KindTimestamp} }

// Date is the type of calendar days.
func Date() Type { return Type{Kind: KindDate} }

// String is the type of text.
func String() Type { return Type{Kind: KindString} }

// Bytes is the type of opaque values, such as sketches.
func Bytes() Type { return Type{Kind: KindBytes} }

// ListOf is the type of lists of item, which is not itself a list.
func ListOf(item Type) Type {
	item.List = true
	return item
}

// Item is the type of a list's items.
func (t Type) Item() Type {
	t.List = false
	return t
}

// Numeric reports whether values are single numbers.
func (t Type) Numeric() bool {
	return !t.List && (t.Kind == KindInt || t.Kind == KindFloat || t.Kind == KindDecimal)
}

// Layout says which fields of a flat Vector hold the values.
type Layout uint8

// The layouts of a flat vector.
const (
	InInts   Layout = iota // Ints
	InFloats               // Floats
	InWides                // Wides
	InData                 // Offsets into Data
	InItems                // Offsets into Items
)

// Layout returns where a flat vector of this type keeps its values.
func (t Type) Layout() Layout {
	switch {
	case t.List:
		return InItems
	case t.Kind >= KindString:
		return InData
	case t.Kind == KindFloat:
		return InFloats
	case t.Precision > MaxNarrowDigits:
		return InWides
	}
	return InInts
}

func (t Type) valid() bool {
	return t.Kind >= KindBool && t.Kind <= KindBytes && t.Precision <= MaxDigits && t.Scale <= t.Precision
}

// String spells the type as ParseType reads it.
func (t Type) String() string {
	switch {
	case !t.valid():
		return "invalid"
	case t.List:
		return t.Item().String() + "[]"
	case t == HugeInt():
		return "hugeint"
	case t.Kind == KindDecimal:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	}
	return [...]string{"", "bool", "int", "float", "", "timestamp", "date", "string", "bytes"}[t.Kind]
}

var decimalSpelling = regexp.MustCompile(`^decimal\s*\(\s*(\d{1,2})\s*,\s*(\d{1,2})\s*\)$`)

// ParseType reads a type's name, in any letter case.
func ParseType(name string) (Type, error) {
	base, list := strings.CutSuffix(strings.ToLower(strings.TrimSpace(name)), "[]")
	known := []Type{Bool(), Int(), HugeInt(), Float(), Timestamp(), Date(), String(), Bytes()}
	if m := decimalSpelling.FindStringSubmatch(base); m != nil {
		precision, _ := strconv.ParseUint(m[1], 10, 8)
		scale, _ := strconv.ParseUint(m[2], 10, 8)
		if t := Decimal(uint8(precision), uint8(scale)); precision > 0 && t.valid() {
			t.List = list
			return t, nil
		}
	}
	for _, t := range known {
		if t.String() == base {
			t.List = list
			return t, nil
		}
	}
	return Type{}, fmt.Errorf("unknown type %q", name)
}

// MarshalText spells the type.
func (t Type) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (t *Type) UnmarshalText(text []byte) (err error) {
	*t, err = ParseType(string(text))
	return err
}

// Field is a named, typed column.
type Field struct {
	Name string `json:"name"`
	Type Type   `json:"type"`
}
