package eventfile

import (
	"bytes"
	"cmp"
	"errors"

	"github.com/go-faster/jx"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/event"
	"github.com/millrace/millrace/shared/schema"
)

// originOf returns what a file's rows say of themselves.
func (p *plan) originOf(format string) event.Origin {
	o := event.Origin{Format: format}
	if p.file.Time.Timezone != p.dataset.Time.Timezone {
		o.Timezone = cmp.Or(p.file.Time.Timezone, "UTC")
	}
	return o
}

// stamp adds the plan's origin to the rejects of a piece, and to the events that have undeclared
// values. If it has a time zone, all events get it: their strings may yet be read as times.
func (p *plan) stamp(piece *Piece) {
	for i := range piece.Rejects {
		if bad := &piece.Rejects[i]; bytes.HasPrefix(bad.Raw, []byte("{")) && jx.Valid(bad.Raw) {
			bad.Raw = p.appendStamped(nil, bytes.TrimSpace(bad.Raw))
		}
	}
	extra, zoned := piece.Events.Column(schema.Extra), p.originOf("").Timezone != ""
	stamped, empty, stamps := column.New(column.String()), []byte("{}"), 0
	for row := range extra.Len() {
		object := empty
		if !extra.Null(row) {
			object = extra.Bytes(row)
		}
		if zoned || !onlyNulls(object) {
			stamped.Data = p.appendStamped(column.Reserve(stamped.Data, len(object)+len(p.origin)+1), object)
			stamped.EndRow()
			stamps++
		} else {
			stamped.AppendNull()
		}
	}
	if stamps == 0 {
		stamped = column.AllNull(column.String(), extra.Len())
	}
	piece.Events.Columns[len(piece.Events.Columns)-1] = stamped
}

// appendStamped leaves an object that has an origin, as an export does, as it is.
func (p *plan) appendStamped(dst, object []byte) []byte {
	if bytes.Contains(object, []byte(`"`+event.OriginKey+`":{`)) {
		return append(dst, object...)
	}
	members := bytes.TrimSpace(object[:len(object)-1])
	if dst = append(dst, members...); len(members) > len("{") {
		dst = append(dst, ',')
	}
	return append(append(dst, p.origin...), '}')
}

var errValue = errors.New("there is a value")

func onlyNulls(object []byte) bool {
	if !bytes.HasSuffix(object, []byte("null}")) {
		return len(object) == len("{}")
	}
	return jx.DecodeBytes(object).ObjBytes(func(d *jx.Decoder, _ []byte) error {
		if d.Next() != jx.Null {
			return errValue
		}
		return d.Null()
	}) == nil
}
