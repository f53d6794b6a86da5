package eventfile

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/csvfile/cells"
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
	foreignAt  int // the first line that is not UTF-8
}

var errEnough = errors.New("the sample is complete")

// Sample returns up to so many of a file's first events, and no more once they have 64 MiB.
// Malformed rows are passed over, unless there are no others or they show that the file is not in UTF-8.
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
	s, list := sampler{file: f, rows: rows}, wrappedList(f.text.data)
	switch {
	case rows <= 0 || f.empty():
	case f.format == Parquet:
		err = s.sampleParquet()
	case f.format == CSV || f.format == TSV:
		err = s.sampleCSV()
	default:
		err = s.sampleJSON()
	}
	if errors.Is(err, errEnough) {
		err = nil
	}
	switch {
	case err == nil && s.foreignAt > 0 && !slices.ContainsFunc(s.Events, beyondASCII):
		err = f.refuse("line %d is not UTF-8; name the file's encoding, such as %swindows-1252, or save it as UTF-8", s.foreignAt, f.option("encoding"))
	case err == nil && len(s.Events) == 0 && s.firstFault != nil && list != "":
		err = f.refuse("%v; %s", s.firstFault, Unwrapping(list))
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

// beyondASCII tells a UTF-8 file with some damaged rows from a file in another encoding.
func beyondASCII(text []byte) bool { return utf8.RuneCount(text) < len(text) }

func (s *sampler) passOver(fault error, line int, raw []byte) {
	if s.foreignAt == 0 && !utf8.Valid(raw) && len(raw) <= event.MaxBytes { // a longer one may be cut within a character
		s.foreignAt = line
	}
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
				s.passOver(bad, bad.Line, raw)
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
	taken := map[string]bool{event.OriginKey: true}
	var columns []keyedColumn
	var numbers []cells.Rules
	for position, name := range header.Names {
		columns, numbers = append(columns, keyed(position, freeKey(taken, name, position))), append(numbers, header.Cells(column.Float()))
	}
	var object jx.Writer
	err = s.cutCSV(header, func(text stretch) error {
		defer s.text.release(text)
		for rows := header.Rows(text.text, text.line); ; {
			row, bad, err := s.nextRow(rows)
			if bad != nil {
				s.passOver(bad, bad.Line, rows.Raw())
				continue
			}
			if row == nil {
				return err
			}
			for i, cell := range row {
				numbers[i].Observe(cell)
			}
			object.Reset()
			writeCells(&object, columns, row, false)
			if err := s.add(enclose(&object)); err != nil {
				return err
			}
		}
	})
	for _, c := range numbers {
		s.DecimalComma = s.DecimalComma || c.Notation() == cells.DecimalComma
	}
	return err
}
