package eventfile

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/csvfile"
	"github.com/millrace/millrace/shared/event"
	"github.com/millrace/millrace/shared/schema"
)

const maxSampleBytes = 64 << 20

// Sampled is the start of a file, read without a schema.
type Sampled struct {
	Format string
	// Events are JSON objects. CSV cells are strings as written, and absent if empty. Parquet
	// values keep their types; timestamps are RFC 3339, without the offset if the file has none.
	Events       [][]byte
	DecimalComma bool // the cells of numbers have one
}

// sampler collects a sample.
type sampler struct {
	Sampled
	*file
	rows, size int
	firstFault error
}

var errEnough = errors.New("the sample is complete")

// Sample returns up to so many of a file's first events, and no more once they have 64 MiB.
// Malformed rows are passed over, unless there are no others.
func Sample(ctx context.Context, r io.Reader, o Options, rows int) (Sampled, error) {
	parsed := settings{Options: o}
	if err := parsed.parse(); err != nil {
		return Sampled{}, err
	}
	f, err := open(ctx, r, &parsed)
	if err != nil {
		return Sampled{}, err
	}
	defer f.close()
	s := sampler{file: f, rows: rows}
	switch {
	case rows <= 0 || f.empty():
	case f.format == Parquet:
		err = s.sampleParquet()
	case f.format == CSV || f.format == TSV:
		err = s.sampleCSV()
	default:
		err = s.sampleJSON()
	}
	switch {
	case errors.Is(err, errEnough):
		err = nil
	case err == nil && len(s.Events) == 0 && s.firstFault != nil:
		err = f.refuse("%v", s.firstFault)
	}
	s.Format = f.format
	return s.Sampled, err
}

func (s *sampler) add(object []byte) error {
	s.Events, s.size = append(s.Events, bytes.Clone(object)), s.size+len(object)
	if len(s.Events) == s.rows || s.size >= maxSampleBytes {
		return errEnough
	}
	return nil
}

func (s *sampler) passOver(fault error) {
	if s.firstFault == nil {
		s.firstFault = fault
	}
}

func (s *sampler) sampleJSON() error {
	// Whether events fit this schema is of no interest: its decoder tells them apart.
	d, err := event.NewDecoder(schema.Schema{Time: schema.Time{Column: "time", Path: "time"}})
	if err != nil {
		return err
	}
	return s.cutJSON(func(text stretch) error {
		defer s.text.release(text)
		return s.decodeJSON(d, text, func(raw []byte, bad *event.Reject) error {
			d.Reset()
			if bad != nil && (!bytes.HasPrefix(raw, []byte("{")) || len(raw) > event.MaxBytes || !json.Valid(raw) || !utf8.Valid(raw)) {
				s.passOver(bad)
				return nil
			}
			return s.add(raw)
		})
	})
}

func (s *sampler) sampleCSV() error {
	header, err := s.readHeader(nil)
	if err != nil {
		return err
	}
	s.text.drop(header.BodyOffset)
	taken := map[string]bool{}
	var columns []keyedColumn
	var numbers []csvfile.Cells
	for position, name := range header.Names {
		columns, numbers = append(columns, keyed(position, freeKey(taken, name, position))), append(numbers, header.Cells(column.Float()))
	}
	var object jx.Writer
	err = s.cutCSV(header, func(text stretch) error {
		defer s.text.release(text)
		for rows := header.Rows(text.text, text.line); ; {
			row, bad, err := s.nextRow(rows)
			if bad != nil {
				s.passOver(bad)
				continue
			}
			if row == nil {
				return err
			}
			for i, cell := range row {
				numbers[i].Observe(cell)
			}
			object.Reset()
			writeCells(&object, columns, row)
			if err := s.add(enclose(&object)); err != nil {
				return err
			}
		}
	})
	for _, c := range numbers {
		s.DecimalComma = s.DecimalComma || c.Notation() == csvfile.DecimalComma
	}
	return err
}
