// Package eventfile reads files of events into column blocks.
package eventfile

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/csvfile"
	"github.com/millrace/millrace/shared/event"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/schema"
)

// Options say how to read a file. The zero value finds what it can from the content.
type Options struct {
	Name, Format                             string
	Map                                      map[string]string // field -> column or path
	TimeFormat, Delimiter, Decimal, Encoding string
	Missing                                  []string
}

// Piece is a stretch of a file's rows. The receiver owns it.
type Piece struct {
	Events  *column.Block
	Rejects []event.Reject
}

// Summary is what was learned of a whole file.
type Summary struct {
	Format string
	Notes  []string
}

// Sampled is the start of a file, read without a schema.
type Sampled struct {
	Format       string
	Events       [][]byte
	DecimalComma bool
}

// Sample returns up to the given number of a file's first events.
func Sample(_ context.Context, r io.Reader, _ Options, rows int) (Sampled, error) {
	data, format, err := asJSON(r)
	sample := Sampled{Format: format}
	for d := json.NewDecoder(bytes.NewReader(data)); err == nil && len(sample.Events) < rows && d.More(); {
		var raw json.RawMessage
		err = d.Decode(&raw)
		sample.Events = append(sample.Events, raw)
	}
	return sample, err
}

// Read passes the file's pieces to each, in order.
func Read(_ context.Context, r io.Reader, s schema.Schema, _ Options, each func(Piece) error) (Summary, error) {
	data, format, err := asJSON(r)
	if err != nil {
		return Summary{}, err
	}
	d, err := event.NewDecoder(s)
	if err != nil {
		return Summary{}, err
	}
	var rejects []event.Reject
	flush := func() error {
		piece := Piece{Events: d.Block().Compact(), Rejects: rejects}
		d.Reset()
		rejects = nil
		return each(piece)
	}
	err = d.DecodeBody(data, func(_ []byte, bad *event.Reject) error {
		if bad != nil {
			rejects = append(rejects, *bad)
		}
		if d.Rows()+len(rejects) == 1<<15 {
			return flush()
		}
		return nil
	})
	if err == nil {
		err = flush()
	}
	return Summary{Format: format}, err
}

func asJSON(r io.Reader) ([]byte, string, error) {
	data, err := io.ReadAll(r)
	if text := bytes.TrimSpace(data); err != nil || len(text) == 0 || strings.Contains("{[", string(text[:1])) {
		return data, "ndjson", err
	}
	rows, err := csvfile.NewReader(bytes.NewReader(data), nil)
	var out []byte
	for err == nil {
		var cells []string
		if cells, err = rows.Read(); err == nil {
			object := map[string]string{}
			for i, cell := range cells {
				if cell != "" {
					object[rows.Header()[i]] = cell
				}
			}
			line, _ := json.Marshal(object)
			out = append(append(out, line...), '\n')
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, "", problem.Invalid("cannot read CSV: %v", err)
	}
	return out, "csv", nil
}
