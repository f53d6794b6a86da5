// Package event decodes JSON events straight into column blocks.
//
// An event passes three steps. The scanner validates its JSON and notes where
// the declared keys are; each field converts its value; and only then is the
// row stored, so that a rejected event leaves no trace. A good event costs no
// allocation. docs/events.md gives the rules.
package event

import (
	"bytes"
	"fmt"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/schema"
)

// Decoder appends events to a block. One goroutine may use it at a time.
type Decoder struct {
	scanner   scanner
	fields    []field // the time first
	extra     builder
	remainder []byte
	block     column.Block
	lent      column.Block // a copy, to which the caller may add columns
	rows      int
	rowBytes  int
	textBytes int
}

// NewDecoder returns a decoder with an empty block.
func NewDecoder(s schema.Schema) (*Decoder, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	zone, err := s.Time.Location()
	if err != nil {
		return nil, err
	}
	d := &Decoder{extra: newBuilder(column.String()), block: *column.NewBlock(s.Columns())}
	when := d.scanner.newField(schema.Field{Name: s.Time.Path, Type: column.Timestamp(), Path: s.Time.Path, Required: true}, zone)
	when.clock = newClock(s.Time, zone)
	d.fields = append(d.fields, when)
	for _, f := range s.Fields {
		d.fields = append(d.fields, d.scanner.newField(f, zone))
	}
	for _, v := range d.block.Columns {
		if d.rowBytes += 4; v.Type.Kind != column.KindString {
			d.rowBytes += 4
		}
	}
	return d, nil
}

// Rows returns the number of events in the block.
func (d *Decoder) Rows() int { return d.rows }

// Size returns about how many bytes the block's values take. It costs next to nothing.
func (d *Decoder) Size() int { return d.rows*d.rowBytes + d.textBytes }

// Block returns the events decoded since the last Reset, in the columns of the
// schema. It is valid until the decoder next decodes or is reset.
func (d *Decoder) Block() *column.Block {
	for i := range d.fields {
		d.block.Columns[i] = d.fields[i].vector(d.rows)
	}
	d.block.Columns[len(d.fields)] = d.extra.vector(d.rows)
	d.block.Rows = d.rows
	d.lent = d.block
	return &d.lent
}

// Reset empties the block and keeps its memory. It lets go of all input.
func (d *Decoder) Reset() {
	for i := range d.fields {
		d.fields[i].reset()
		d.fields[i].text = nil
	}
	d.extra.reset()
	d.scanner.data, d.rows, d.textBytes = nil, 0, 0
}

// Decode appends one JSON object as a row, or appends nothing and says why.
func (d *Decoder) Decode(event []byte) *Reject {
	start := skipSpace(event, byteOrderMarkSize(event))
	text := event[start:]
	var bad *Reject
	switch end := d.scan(text); {
	case end == failed:
		if bad = foreignBody(event); bad == nil {
			bad = d.malformed(text)
		}
	case skipSpace(text, end) < len(text):
		bad = trailing(text[end:])
	default:
		bad = d.accept()
	}
	if bad != nil {
		bad.Line, bad.Raw = 1+bytes.Count(event[:start], []byte{'\n'}), event
	}
	return bad
}

// scan reads the object that text starts with, looking no further than an event may reach.
func (d *Decoder) scan(text []byte) int {
	end := d.scanner.scan(text[:min(len(text), MaxBytes)])
	const longestToken = 64 // an escape or a number that the limit cuts fails at its start
	if f := &d.scanner.fault; end == failed && len(text) > MaxBytes && f.at > MaxBytes-longestToken {
		*f = fault{kind: faultSize}
	}
	return end
}

// accept stores the event just scanned, if every field can take its value.
func (d *Decoder) accept() *Reject {
	s := &d.scanner
	fields, row := d.fields, d.rows
	for i := range fields {
		f := &fields[i]
		if n := f.usual; n.seen == s.scans && !s.anyRepeat {
			// Most values are where they are looked for first, and need no converting.
			switch {
			case f.plain == plainString && n.kind == tokenString:
				f.present, f.text = true, s.data[n.start+1:n.end-1]
				continue
			case f.plain == plainInt && n.kind == tokenNumber && n.number.exponent == 0 && n.number.digits < fullDigits && !n.number.negative:
				f.present, f.integer = true, int64(n.number.digits)
				continue
			}
		}
		if f.Retired {
			f.takeIfFits(s)
		} else if reason := f.take(s); reason != "" {
			return &Reject{Field: f.Name, Reason: reason}
		}
	}
	for i := range fields {
		if f := &fields[i]; f.present && f.dict != nil {
			d.textBytes += f.addString(row, f.text)
		} else if f.present {
			d.textBytes += f.store(row)
		}
	}
	if len(s.members) > 0 {
		var left bool
		if d.remainder, left = s.appendRemainder(d.remainder[:0], s.members); left {
			d.textBytes += d.extra.addString(row, d.remainder)
		}
	}
	d.rows++
	return nil
}

// take consumes the field's value in the last scan, or gives a reason to reject the event.
func (f *field) take(s *scanner) (reason string) {
	if s.anyRepeat {
		if n := f.repeatedKey(s); n != nil {
			return fmt.Sprintf("the key %q appears more than once; send it once", n.key)
		}
	}
	n := f.locate(s)
	if n != nil {
		n.consumed = s.scans
	}
	if f.present = n != nil && n.kind != tokenNull; !f.present {
		if f.Required {
			return f.absence(s, n)
		}
		return ""
	}
	if problem := f.convert(s, &n.token); problem != "" {
		return excerpt(s.data[n.start:n.end]) + " " + problem
	}
	return ""
}

// takeIfFits is take for events that cannot be rejected: what would be is null, and nothing is consumed.
func (f *field) takeIfFits(s *scanner) {
	n := f.locate(s)
	f.present = n != nil && n.kind != tokenNull && (!s.anyRepeat || f.repeatedKey(s) == nil) && f.convert(s, &n.token) == ""
}
