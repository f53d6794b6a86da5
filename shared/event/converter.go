package event

import (
	"fmt"
	"slices"
	"time"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/schema"
)

// Converter reads values that come as bare text, such as the cells of a CSV file,
// by the rules for an event's values in quotes. One goroutine may use it at a time.
type Converter struct {
	field field
}

// NewConverter returns a converter to t, a type of fields that is not a list.
// Times without an offset are in zone.
func NewConverter(t column.Type, zone *time.Location) (*Converter, error) {
	if t.List || t.Layout() == column.InWides || t == column.Date() || t == column.Bytes() {
		return nil, fmt.Errorf("cannot convert text to type %s; declare a string", t)
	}
	c := &Converter{field: field{iso: isoReader{zone: zone}}}
	c.field.Type = t
	return c, nil
}

// NewTimeConverter returns a converter to the time of events.
func NewTimeConverter(t schema.Time) (*Converter, error) {
	zone, err := t.Location()
	if err != nil {
		return nil, err
	}
	return &Converter{field: field{Field: schema.Field{Type: column.Timestamp()}, clock: newClock(t, zone)}}, nil
}

// Append adds the value that text spells to v, a flat vector of the converter's type.
// If it does not fit, nothing is added, and problem continues a sentence that starts with the value.
func (c *Converter) Append(v *column.Vector, text []byte) (problem string) {
	f := &c.field
	if problem := f.convertScalar(&token{kind: tokenString}, text); problem != "" {
		return problem
	}
	switch f.Type.Kind {
	case column.KindString:
		v.AppendBytes(text)
	case column.KindFloat:
		v.AppendFloat(f.float)
	default:
		v.AppendInt(f.integer)
	}
	return ""
}

// Holds reports whether the converter's type holds the values of a flat vector as they are laid out.
func (c *Converter) Holds(v *column.Vector) bool {
	f := &c.field
	var from, to int64
	switch {
	case v.Type.Kind != f.Type.Kind || v.Type.Scale != f.Type.Scale || v.Type.Layout() != f.Type.Layout():
		return false
	case f.clock != nil:
		from, to = year1900, year2200
	case f.Type.Kind == column.KindTimestamp:
		from, to = year1, year10000
	case f.Type.Kind == column.KindDecimal:
		to = int64(powersOfTen[f.Type.Precision])
		from = 1 - to
	default:
		return true
	}
	return !slices.ContainsFunc(v.Ints, func(x int64) bool { return x < from || x >= to })
}
