package event

import (
	"fmt"
	"math"
	"time"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/schema"
)

// field turns the values at one path into a column. A value is first converted,
// which may fail, and only stored once the whole event is known to be good.
type field struct {
	schema.Field
	places []*node
	usual  *node // the first of places
	plain  plainKind
	clock  *clock // only for the event's time
	iso    isoReader

	// The converted value.
	present   bool
	integer   int64
	float     float64
	text      []byte
	items     *column.Vector
	unescaped []byte

	builder
}

// plainKind marks the fields that can take a common kind of value as it stands.
type plainKind uint8

const (
	plainString plainKind = iota + 1
	plainInt
	plainFloat
	plainTime
)

func (s *scanner) newField(declared schema.Field, zone *time.Location) field {
	f := field{Field: declared, places: s.root.add(declared.Path), iso: isoReader{zone: zone}, builder: newBuilder(declared.Type)}
	switch f.Type {
	case column.String():
		f.plain = plainString
	case column.Int():
		f.plain = plainInt
	case column.Timestamp():
		f.plain = plainTime
	case column.Float():
		f.plain = plainFloat
	case column.ListOf(column.String()):
		f.items = column.New(column.String())
	}
	for _, n := range f.places {
		if n.field == "" {
			n.field = f.Name
		}
	}
	// No field takes an object, so if this one accepts the event, no other path goes on from here.
	f.usual = f.places[0]
	f.usual.owned = f.usual.owned || !f.Retired
	return f
}

// locate returns the node that holds the field's value in the last scan, or nil.
func (f *field) locate(s *scanner) *node {
	for _, n := range f.places {
		if n.seen == s.scans {
			return n
		}
	}
	return nil
}

// repeatedKey returns a key on the way to the field that the last scan met twice, or nil.
func (f *field) repeatedKey(s *scanner) *node {
	for _, n := range f.places {
		for ; n != nil; n = n.parent {
			if n.repeated == s.scans {
				return n
			}
		}
	}
	return nil
}

const loneSurrogate = `has half of a surrogate pair (\ud800 to \udfff), which is no character; do not cut text in the middle of one`

// scalarText returns a string's value, or the spelling of a number or truth value.
func (f *field) scalarText(data []byte, t *token) (text []byte, problem string) {
	switch t.kind {
	case tokenString:
		return data[t.start+1 : t.end-1], ""
	case tokenEscaped:
		start := len(f.unescaped) // what is before that may be staged
		var ok bool
		if f.unescaped, ok = appendUnescaped(f.unescaped, data[t.start+1:t.end-1]); !ok {
			return nil, loneSurrogate
		}
		return f.unescaped[start:], ""
	case tokenObject:
		return nil, fmt.Sprintf("is an object, which type %s cannot hold; declare the values in it, with a dotted `path`", f.Type)
	case tokenArray:
		return nil, fmt.Sprintf("is an array, which type %s cannot hold; only a flat array fits, and only in a string[] field", f.Type)
	default:
		return data[t.start:t.end], ""
	}
}

// readNumber reports whether t, whose text is given, is a number or a string that spells one.
func (t *token) readNumber(text []byte) bool {
	return t.kind == tokenNumber || t.number.read(text, 0) == len(text)
}

// convert keeps the value of t, which is not null, or else says what is wrong with it.
func (f *field) convert(s *scanner, t *token) (problem string) {
	if f.Type.List {
		return f.convertList(s, t)
	}
	text, problem := f.scalarText(s.data, t)
	if problem != "" {
		return problem
	}
	return f.convertScalar(t, text)
}

func (f *field) convertScalar(t *token, text []byte) (problem string) {
	switch f.Type.Kind {
	case column.KindString:
		f.text = text
		return ""
	case column.KindTimestamp:
		return f.convertTime(t, text)
	case column.KindBool:
		return f.convertBool(text)
	}
	if !t.readNumber(text) {
		return fmt.Sprintf("is not a number, which type %s needs; send a number or null, or declare a string field", f.Type)
	}
	if f.Type.Kind != column.KindFloat {
		return f.convertExact(&t.number)
	}
	var finite bool
	if f.float, finite = t.number.float(text); !finite {
		return "is too large for a float; send a smaller number, or declare a string field"
	}
	return ""
}

func (f *field) convertExact(n *number) (problem string) {
	value, whole, fits := n.scaled(int(f.Type.Scale))
	f.integer = value
	if f.Type.Kind == column.KindInt {
		switch {
		case !fits:
			return "does not fit the 64 bits of an int; declare a float or string field"
		case !whole:
			return "is not a whole number, and an int is never rounded; declare a float or decimal field"
		}
		return ""
	}
	switch limit := int64(powersOfTen[f.Type.Precision]); {
	case !fits || value >= limit || value <= -limit:
		return fmt.Sprintf("is too large for %s; declare a decimal field with more digits, or a float field", f.Type)
	case !whole:
		return fmt.Sprintf("has more decimal places than %s, and is never rounded; round it before sending, or declare a field with more places", f.Type)
	}
	return ""
}

func (f *field) convertBool(text []byte) (problem string) {
	switch {
	case string(text) == "true" || string(text) == "1":
		f.integer = 1
	case string(text) == "false" || string(text) == "0":
		f.integer = 0
	default:
		return "is not a bool; send true, false, 1 or 0, or declare a string field"
	}
	return ""
}

func (f *field) convertTime(t *token, text []byte) (problem string) {
	if f.clock != nil {
		f.integer, problem = f.clock.read(t, text)
		return problem
	}
	var ok bool
	if f.integer, ok = f.iso.read(text); !ok || f.integer < year1 || f.integer >= year10000 {
		return notISO + "; send one, or declare an int or string field"
	}
	return ""
}

func (f *field) convertList(s *scanner, t *token) (problem string) {
	if t.kind != tokenArray {
		return `is not an array, which type string[] needs; send one such as ["a", "b"], or declare a string field`
	}
	f.items.Reset()
	var item token
	for i := skipSpace(s.data, t.start+1); i < t.end-1; i = skipSpace(s.data, i+1) {
		i = skipSpace(s.data, s.value(&item, i, 0))
		if item.kind == tokenNull {
			f.items.AppendNull()
			continue
		}
		if item.kind == tokenArray || item.kind == tokenObject {
			return "has an object or array in it, which type string[] cannot hold; leave the key undeclared to keep it as JSON"
		}
		text, problem := f.scalarText(s.data, &item)
		if problem != "" {
			return problem
		}
		f.items.AppendBytes(text)
	}
	return ""
}

// stage puts the converted value, or null, in a slot. A list waits for storeList.
func (f *field) stage(slot uint8) {
	switch {
	case f.texts != nil:
		if f.texts[slot] = nil; f.present {
			f.texts[slot] = f.text
		}
	case f.words != nil:
		f.words[slot], f.absent[slot] = 0, !f.present
		if f.present && f.Type.Kind == column.KindFloat {
			f.words[slot] = int64(math.Float64bits(f.float))
		} else if f.present {
			f.words[slot] = f.integer
		}
	}
}

// storeList adds the converted value of a list field, unless it is null, as the given row.
func (f *field) storeList(row int) {
	if f.present {
		f.padTo(row)
		f.flat.Items.Append(f.items)
		f.flat.EndRow()
		f.rows++
	}
}

// storeStaged stores n staged values, the first of which is the given row.
func (f *field) storeStaged(first, n int) {
	f.store(first, n)
	f.unescaped = f.unescaped[:0]
}

// absence explains why the last scan gave no value for a required field. found is its null, if any.
func (f *field) absence(s *scanner, found *node) string {
	if found != nil {
		return fmt.Sprintf("%q is null; %s", f.Path, f.absenceRemedy())
	}
	if path := f.lookalike(s, &s.root, s.members); path != "" {
		return fmt.Sprintf("%q is missing: the key %q differs from %[1]q only in letter case or spaces; spell both the same", f.Path, path)
	}
	return fmt.Sprintf("%q is missing; %s", f.Path, f.absenceRemedy())
}

func (f *field) absenceRemedy() string {
	if f.clock != nil {
		return "every event needs a time: send it, or correct the dataset's `time`"
	}
	return "send it, or take `required` off the field"
}
