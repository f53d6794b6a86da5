package eventfile

import (
	"encoding/json"

	"github.com/go-faster/jx"

	"github.com/millrace/millrace/shared/csvfile"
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
}

func (s *sheet) decode(w *worker, text stretch) error {
	d := rowDecoder{sheet: s, worker: w, values: make([][]byte, len(s.fields))}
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
				bad.Line, bad.Raw = rows.Line(0), d.asJSON(row)
			} else if s.request {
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
	for i := range d.declared {
		c := &d.declared[i]
		text := row[c.position]
		if !c.cells.Plain(text) {
			respelled, problem := c.cells.Respell(text, &d.respelled)
			if problem == "" {
				text = respelled
			} else if !c.input.Retired {
				return &event.Reject{Field: c.input.Name, Reason: csvfile.Quote(string(text)) + " " + problem}
			}
		}
		for _, field := range c.takers {
			d.values[field] = text
		}
	}
	d.object.Reset()
	if writeCells(&d.object, d.undeclared, row); len(d.object.Buf) > 0 {
		enclose(&d.object)
	}
	if len(d.object.Buf) > event.MaxBytes {
		return &event.Reject{Reason: "the undeclared cells, with their names, are larger than 1 MiB; remove some of the columns"}
	}
	return d.worker.decoder.DecodeCells(d.values, d.object.Buf)
}

// asJSON spells a row for the file's schema. A cell that could be misread is put in an
// object, which no field takes, lest it be misread when the reject is replayed.
func (d *rowDecoder) asJSON(row [][]byte) []byte {
	w := &d.object
	w.Reset()
	for i := range d.declared {
		c := &d.declared[i]
		text, problem := c.cells.Respell(row[c.position], &d.respelled)
		if c.input.Retired || text == nil && problem == "" {
			continue
		}
		switch w.Buf = append(append(w.Buf, ','), c.key...); {
		case problem != "":
			w.RawStr(`{"unread":`)
			w.ByteStr(row[c.position])
			w.ObjEnd()
		case c.holdsList() && text[0] == '[' && json.Valid(text):
			w.Raw(text)
		default:
			w.ByteStr(text)
		}
	}
	writeCells(w, d.undeclared, row)
	return enclose(w)
}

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
