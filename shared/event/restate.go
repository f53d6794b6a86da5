package event

import (
	"slices"
	"strconv"
	"time"

	"github.com/go-faster/jx"
	"github.com/itchyny/timefmt-go"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/schema"
)

// Restater rewrites events for a schema that has the same fields at other paths, or
// another format of time. One goroutine may use it at a time.
type Restater struct {
	from, to *Decoder
	same     bool
	retimed  bool
}

// NewRestater returns a restater from one schema to the other.
func NewRestater(from, to schema.Schema) (*Restater, error) {
	r := &Restater{same: from.Time == to.Time && slices.Equal(from.Fields, to.Fields), retimed: from.Time.Format != to.Time.Format}
	if r.same {
		return r, nil
	}
	var err error
	if r.from, err = NewDecoder(from); err == nil {
		r.to, err = NewDecoder(to)
	}
	return r, err
}

// Append appends the event as the second schema reads it. What is not one JSON object stays as
// it is. So does a time that is bad or that the format cannot hold, and then exact is false.
func (r *Restater) Append(dst, event []byte) (_ []byte, exact bool) {
	if r.same {
		return append(dst, event...), true
	}
	s := &r.from.scanner
	if len(event) > MaxBytes || s.scan(event) != len(event) || s.anyRepeat {
		return append(dst, event...), false
	}
	w, exact := jx.Writer{Buf: append(dst, '{')}, true
	var written []string
	for i := range r.from.fields {
		f, path := &r.from.fields[i], r.to.fields[i].Path
		n := f.locate(s)
		if f.Retired || slices.Contains(written, path) || n == nil && path == f.Path {
			continue
		}
		written = append(written, path)
		w.FieldStart(path)
		if n == nil {
			w.Null() // lest a value that lies at the new path be taken
		} else {
			value := event[n.start:n.end]
			if n.consumed = s.scans; i == 0 && r.retimed {
				value, exact = r.retime(n, value)
			}
			w.Raw(value)
		}
		w.Comma()
	}
	dst = r.appendUndeclared(w.Buf, written)
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, '}'), exact
}

// appendUndeclared appends the remainder's members, each with a comma, and renames those whose key is taken.
func (r *Restater) appendUndeclared(dst []byte, taken []string) []byte {
	s := &r.from.scanner
	for i := 0; i < len(s.members); i += 1 + s.members[i].inside {
		m, start := &s.members[i], len(dst)
		var left bool
		if dst, left = s.appendRemainder(dst, s.members[i:][:1+m.inside]); !left {
			continue
		}
		dst = append(slices.Delete(dst[:len(dst)-1], start, start+1), ',')
		if slices.Contains(taken, borrow(s.data[m.keyStart+1:m.keyEnd-1])) {
			dst = slices.Insert(dst, start+m.keyEnd-m.keyStart-1, []byte("_2")...)
		}
	}
	return dst
}

func (r *Restater) retime(n *node, value []byte) (_ []byte, exact bool) {
	when, target := &r.from.fields[0], r.to.fields[0].clock
	when.unescaped = when.unescaped[:0]
	if when.convert(&r.from.scanner, &n.token) != "" {
		return value, false
	}
	text := target.spell(when.integer)
	if again, problem := target.read(&token{kind: tokenString}, text); problem != "" || again != when.integer {
		return value, false
	}
	if target.epoch != nil {
		return text, true
	}
	var w jx.Writer
	w.ByteStr(text)
	return w.Buf, true
}

// spell writes a time in the clock's format, as nearly as that can.
func (c *clock) spell(micros int64) []byte {
	switch {
	case c.pattern != "":
		return timefmt.AppendFormat(nil, time.UnixMicro(micros).In(c.iso.zone), c.pattern)
	case c.epoch == nil:
		return time.UnixMicro(micros).UTC().AppendFormat(nil, time.RFC3339Nano)
	case c.epoch.scale < 0:
		return strconv.AppendInt(nil, micros*int64(powersOfTen[-c.epoch.scale]), 10)
	}
	if unit := int64(powersOfTen[c.epoch.scale]); micros%unit == 0 {
		return strconv.AppendInt(nil, micros/unit, 10)
	}
	return column.AppendText(nil, column.RepeatInt(column.Decimal(column.MaxNarrowDigits, uint8(c.epoch.scale)), micros, 1), 0)
}
