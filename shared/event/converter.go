package event

import (
	"fmt"
	"time"

	"github.com/millrace/millrace/shared/column"
)

// Converter reads values that come as bare text, such as the cells of a CSV file,
// by the rules for an event's values in quotes. One goroutine may use it at a time.
type Converter struct {
	field   field
	scanner scanner // lends the text to field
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

// Append adds the value that text spells to v, a flat vector of the converter's type.
// If it does not fit, nothing is added, and problem continues a sentence that starts with the value.
func (c *Converter) Append(v *column.Vector, text []byte) (problem string) {
	f := &c.field
	// The token is a string that needs no unescaping, whose quotes would lie just outside text.
	c.scanner.data = text
	if problem := f.convert(&c.scanner, &token{kind: tokenString, start: -1, end: len(text) + 1}); problem != "" {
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
