// Package event decodes JSON events straight into column blocks.
//
// An event passes three steps. The scanner validates its JSON and notes where
// the declared keys are; each field converts its value; and only then is the
// row kept, so that a rejected event leaves no trace. A good event costs no
// allocation. An event in a shape seen before skips the scanner.
// docs/events.md gives the rules.
package event

import (
	"bytes"
	"fmt"
	"math"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/schema"
)

// Decoder appends events to a block. One goroutine may use it at a time.
type Decoder struct {
	shapes              shapes
	matched             bool // the last scan found a shape, and has staged the event
	scanner             scanner
	origins             origins
	fields              []field // the time first
	extra               builder
	lists               []*field
	kept                []byte // what staged values lie in, besides the input: remainders, and copies of single events
	block               column.Block
	lent                column.Block // a copy, to which the caller may add columns
	rows                int
	rowBytes            int
	textBytes           int // of the stored rows
	staged, stagedBytes int
	sightings           []Sighting // nil unless they were asked for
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
	d.origins = newOrigins(&d.scanner, s)
	when := d.scanner.newField(schema.Field{Name: s.Time.Path, Type: column.Timestamp(), Path: s.Time.Path, Required: true}, zone)
	when.clock = newClock(s.Time, zone)
	d.fields = append(d.fields, when)
	for _, f := range s.Fields {
		d.fields = append(d.fields, d.scanner.newField(f, zone))
	}
	for i := range d.fields {
		if d.fields[i].Type.List {
			d.lists = append(d.lists, &d.fields[i])
		}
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
func (d *Decoder) Size() int { return d.rows*d.rowBytes + d.textBytes + d.stagedBytes }

// Block returns the events decoded since the last Reset, in the columns of the
// schema. It is valid until the decoder next decodes or is reset.
func (d *Decoder) Block() *column.Block {
	d.storeStaged()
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
		d.fields[i].text, d.fields[i].unescaped = nil, d.fields[i].unescaped[:0]
	}
	d.extra.reset()
	clear(d.shapes.undeclared[:cap(d.shapes.undeclared)])
	d.scanner.data, d.kept, d.rows, d.textBytes, d.staged, d.stagedBytes = nil, d.kept[:0], 0, 0, 0, 0
}

// Decode appends one JSON object as a row, or appends nothing and says why.
func (d *Decoder) Decode(event []byte) *Reject {
	start := skipSpace(event, byteOrderMarkSize(event))
	before := len(d.kept)
	d.kept = append(d.kept, event[start:]...) // the caller may reuse event before it is stored
	text := d.kept[before:len(d.kept):len(d.kept)]
	var bad *Reject
	switch end := d.scan(text); {
	case end == failed:
		if bad = foreignBody(event); bad == nil {
			bad = d.malformed(text)
		}
	case skipSpace(text, end) < len(text):
		bad = trailing(text[end:])
	default:
		bad = d.accept(len(text))
	}
	if bad != nil {
		d.kept = d.kept[:before]
		bad.Line, bad.Raw = 1+bytes.Count(event[:start], []byte{'\n'}), event
	}
	return bad
}

// scan reads the object that text starts with, looking no further than an event may reach.
func (d *Decoder) scan(text []byte) int {
	d.scanner.data = text[:min(len(text), MaxBytes)]
	end := d.shapes.match(d, d.scanner.data)
	if d.matched = end != failed; d.matched {
		return end
	}
	end = d.scanner.scan(d.scanner.data)
	const longestToken = 64 // an escape or a number that the limit cuts fails at its start
	if f := &d.scanner.fault; end == failed && len(text) > MaxBytes && f.at > MaxBytes-longestToken {
		*f = fault{kind: faultSize}
	}
	return end
}

// accept keeps the event just scanned, which has size bytes, if every field can take its value.
func (d *Decoder) accept(size int) *Reject {
	switch {
	case d.matched:
		d.shapes.matched()
	case d.origins.in(&d.scanner): // no shape is learned of it
		d.sight()
		if bad := d.stageFromFile(); bad != nil {
			return bad
		}
	default:
		d.sight()
		if bad := d.stage(); bad != nil {
			return bad
		}
		d.shapes.missed(d, size)
	}
	d.keep(size)
	return nil
}

// keep makes a row of the values just staged.
func (d *Decoder) keep(size int) {
	for _, f := range d.lists {
		f.storeList(d.rows)
	}
	const mostStagedBytes = 256 << 10
	if d.rows, d.staged, d.stagedBytes = d.rows+1, d.staged+1, d.stagedBytes+size; d.staged == stagedRows || d.stagedBytes > mostStagedBytes {
		d.storeStaged()
	}
}

// stage converts and stages the values that the scanner found.
func (d *Decoder) stage() *Reject {
	s := &d.scanner
	fields, slot := d.fields, uint8(d.staged)
	for i := range fields {
		f := &fields[i]
		// Most values are where they are looked for first, and need no converting.
		if n := f.usual; n.seen == s.scans && !s.anyRepeat {
			switch {
			case f.plain == plainString && n.kind == tokenString:
				f.texts[slot] = s.data[n.start+1 : n.end-1]
				continue
			case n.kind != tokenNumber || n.number.exponent != 0 || n.number.negative:
			case f.plain == plainInt && n.number.digits < fullDigits:
				f.words[slot], f.absent[slot] = int64(n.number.digits), false
				continue
			case f.plain == plainFloat && n.number.digits < 1<<53:
				f.words[slot], f.absent[slot] = int64(math.Float64bits(float64(int64(n.number.digits)))), false
				continue
			}
		}
		if f.Retired {
			f.takeIfFits(s)
		} else if reason := f.take(s); reason != "" {
			return &Reject{Field: f.Name, Reason: reason}
		}
		f.stage(slot)
	}
	d.stageRemainder()
	return nil
}

func (d *Decoder) stageRemainder() {
	s, slot := &d.scanner, uint8(d.staged)
	if d.extra.texts[slot] = nil; len(s.members) > 0 {
		before := len(d.kept)
		var left bool
		if d.kept, left = s.appendRemainder(d.kept, s.members); left {
			d.extra.texts[slot] = d.kept[before:]
		}
	}
}

func (d *Decoder) storeStaged() {
	first := d.rows - d.staged
	d.extra.store(first, d.staged)
	d.textBytes = d.extra.textBytes()
	for i := range d.fields {
		d.fields[i].storeStaged(first, d.staged)
		d.textBytes += d.fields[i].textBytes()
	}
	d.kept, d.staged, d.stagedBytes = d.kept[:0], 0, 0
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
func (f *field) takeIfFits(s *scanner) (misfit bool) {
	n := f.locate(s)
	given := n != nil && n.kind != tokenNull
	f.present = given && (!s.anyRepeat || f.repeatedKey(s) == nil) && f.convert(s, &n.token) == ""
	return given && !f.present
}
