package eventfile

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"

	"github.com/go-faster/jx"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/csvfile"
	"github.com/millrace/millrace/shared/csvfile/cells"
	"github.com/millrace/millrace/shared/event"
)

// rowDecoder decodes the rows of one stretch.
type rowDecoder struct {
	*sheet
	worker    *worker
	values    [][]byte // for each of the plan's fields
	respelled []byte   // only ever appended to, as the decoder holds on to values
	object    jx.Writer
	records   []byte // the memory of the pieces' JSON

	zoned                   bool
	origin                  []byte // of the row: nil, unmarked or marked
	unmarked, marked, marks []byte
}

func (s *sheet) decode(w *worker, text stretch) error {
	origin := s.originOf(event.FromCSV)
	d := rowDecoder{sheet: s, worker: w, values: make([][]byte, len(s.fields)), zoned: origin.Timezone != "", unmarked: origin.Member()}
	defer w.decoder.Block() // stores the values that lie in text
	for rows := s.header.Rows(text.text, text.line); ; {
		var bad *event.Reject
		switch row, unsplit, err := s.nextRow(rows); {
		case unsplit != nil:
			bad = &event.Reject{Line: unsplit.Line, Field: unsplit.Column, Reason: unsplit.Reason, Raw: rows.Raw()}
		case row == nil:
			return err
		default:
			if bad = d.decode(row); bad != nil {
				bad.Line, bad.Raw = rows.Line(0), d.rejected(row)
			} else if s.request && !s.WithoutJSON {
				if err := d.record(row, rows.Line(0)); err != nil {
					return err
				}
			}
		}
		if err := w.decoded(bad); err != nil {
			return err
		}
	}
}

func (d *rowDecoder) decode(row [][]byte) *event.Reject {
	d.findOrigin(row)
	for i := range d.declared {
		c := &d.declared[i]
		text := row[c.position]
		if !c.cells.Plain(text) {
			respelled, problem := c.cells.Respell(text, &d.respelled)
			if problem != "" && !c.input.Retired {
				return &event.Reject{Field: c.input.Name, Reason: csvfile.Quote(string(text)) + " " + problem}
			}
			text = respelled
		}
		for _, field := range c.takers {
			d.values[field] = text
		}
	}
	d.object.Reset()
	if d.writeUndeclared(row); len(d.object.Buf) > 0 {
		enclose(&d.object)
	}
	if len(d.object.Buf) > event.MaxBytes {
		return &event.Reject{Reason: "the undeclared cells, with their names, are larger than 1 MiB; remove some of the columns"}
	}
	return d.worker.decoder.DecodeCells(d.values, d.object.Buf)
}

// findOrigin leaves the row without an origin if no field that is declared later could need one.
func (d *rowDecoder) findOrigin(row [][]byte) {
	needed := d.zoned || slices.ContainsFunc(d.undeclared, func(c keyedColumn) bool { return len(row[c.position]) > 0 })
	d.origin, d.marks = nil, d.marks[:0]
	for i := range d.texts {
		c := &d.texts[i]
		cell := row[c.position]
		if cells.Wordy(cell) {
			continue
		}
		if mark := c.numbers.Mark(cell); mark != "" {
			d.marks = append(append(append(append(d.marks, c.key...), '"'), mark...), `",`...)
		}
		needed = needed || cells.Peculiar(cell)
	}
	if len(d.marks) > 0 {
		d.marked = append(append(d.marked[:0], d.unmarked[:len(d.unmarked)-1]...), `,"decimal":{`...)
		d.marked = append(append(d.marked, d.marks[:len(d.marks)-1]...), "}}"...)
		d.origin = d.marked
	} else if needed {
		d.origin = d.unmarked
	}
}

// writeUndeclared writes empty cells too, lest a field that is declared later take another column in their place.
func (d *rowDecoder) writeUndeclared(row [][]byte) {
	if w := &d.object; d.origin != nil {
		writeCells(w, d.undeclared, row, true)
		w.Buf = append(append(w.Buf, ','), d.origin...)
	}
}

// rejected returns the JSON of a bad row, in which a cell that fits no type so far may come to be read as a number.
func (d *rowDecoder) rejected(row [][]byte) []byte {
	if d.origin == nil && slices.ContainsFunc(d.declared[1:], func(c declaredColumn) bool {
		return (c.typ == column.Bool() || c.typ == column.Timestamp() || c.typ.List) && bytes.ContainsAny(row[c.position], ".,") && cells.Peculiar(row[c.position])
	}) {
		d.origin = d.unmarked
	}
	return d.asJSON(row)
}

// asJSON spells a row for the file's schema. A cell that could be misread is put in an
// object, which no field takes, lest it be misread when the reject is replayed.
func (d *rowDecoder) asJSON(row [][]byte) []byte {
	w := &d.object
	w.Reset()
	for i := range d.declared {
		c := &d.declared[i]
		text, problem := c.cells.Respell(row[c.position], &d.respelled)
		if c.input.Retired || text == nil && problem == "" && d.origin == nil {
			continue
		}
		switch w.Buf = append(append(w.Buf, ','), c.key...); {
		case problem != "":
			w.RawStr(`{"unread":`)
			w.ByteStr(row[c.position])
			w.ObjEnd()
		case text == nil:
			w.Null()
		case c.typ.List && text[0] == '[' && json.Valid(text):
			w.Raw(text)
		case c.typ.Numeric() && d.origin != nil && fraction.Match(text): // in quotes it would be read as a cell again
			w.Raw(bytes.TrimPrefix(text, []byte("+")))
		default:
			w.ByteStr(text)
		}
	}
	for _, in := range d.absent {
		if d.origin != nil && !in.Retired {
			w.Buf = append(append(append(w.Buf, ','), keyed(0, in.Path).key...), "null"...)
		}
	}
	d.writeUndeclared(row)
	return enclose(w)
}

var fraction = regexp.MustCompile(`^[-+]?[1-9]\d*\.\d+([eE][-+]?\d+)?$`)

// record adds the JSON of a good row to the piece.
func (d *rowDecoder) record(row [][]byte, line int) error {
	const mostAtOnce = 256 << 10
	text, w := d.asJSON(row), d.worker
	if cap(d.records)-len(d.records) < 2*len(text) {
		d.records = make([]byte, 0, 2*len(text)+min(4*cap(d.records), mostAtOnce))
	}
	start := len(d.records)
	var exact bool
	d.records, exact = w.restater.Append(d.records, text)
	record := d.records[start:len(d.records):len(d.records)]
	w.piece.JSON, w.textBytes = append(w.piece.JSON, record), w.textBytes+len(record)
	switch {
	case max(len(text), len(record)) > event.MaxBytes:
		return d.refuseCSV(&csvfile.Error{Line: line, Reason: "as JSON the row is larger than 1 MiB; send less in one row"})
	case !exact:
		return d.refuseCSV(&csvfile.Error{Line: line, Reason: "the dataset's own time format, in which events are sent on, cannot hold this time exactly; " +
			"send times in that format, or use `millrace load`"})
	}
	return nil
}
