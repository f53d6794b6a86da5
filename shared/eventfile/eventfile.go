// Package eventfile reads files of events into column blocks, in bounded memory.
//
// A file is NDJSON, JSON, CSV, TSV or Parquet, and may be compressed. It is cut
// into stretches of whole rows, which workers decode side by side and which are
// delivered in order. Package event converts the values of every format.
// docs/files.md gives the rules.
package eventfile

import (
	"bytes"
	"context"
	"io"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/event"
	"github.com/millrace/millrace/shared/schema"
)

// The formats of files.
const (
	NDJSON  = "ndjson" // also any other JSON objects, one after another
	JSON    = "json"   // an array
	CSV     = "csv"
	TSV     = "tsv"
	Parquet = "parquet"
)

// Options say how to read a file. The zero value finds all that it can from the content.
type Options struct {
	Name        string            // for messages; its extension is a hint
	Format      string            // one of the formats
	Map         map[string]string // the column or path that holds a field, or the time
	TimeFormat  string            // in place of the dataset's
	Timezone    string            // of times without an offset, in place of the dataset's
	Delimiter   string            // one character, or "tab"
	Decimal     string            // "point" or "comma"
	Encoding    string            // of text without a byte order mark; UTF-8 by default
	Missing     []string          // fields that the file may lack
	Part        *Part             // if the file is read as it grows
	WithoutJSON bool              // spares ReadBody the pieces' JSON
}

// Part places some rows, which in CSV follow the file's header, in the file that they come from.
type Part struct {
	SkippedLines int // of the file, before the rows
	// DecimalsSeen has a digit for each column of a CSV file: the cells.Notation that its earlier rows have shown.
	DecimalsSeen string
}

// Piece is a stretch of a file's rows. The receiver owns it.
type Piece struct {
	Events *column.Block // in the columns of the schema; it may have no rows
	// Rejects have their row as JSON for the dataset's schema, unless it could not
	// be split at all. In Parquet, their Line is the number of the row.
	Rejects []event.Reject
	After   []int    // for each reject, how many of Events come before it
	JSON    [][]byte // only from ReadBody: each of Events as JSON that decodes to the same values
}

// Summary is what was learned of a whole file.
type Summary struct {
	Format string
	Notes  []string
}

// Read passes the pieces of a file to each, in order and one at a time. The same file and
// options always give the same pieces. A fault of the file or the options is a *problem.Problem,
// which may come after any piece, even the last. An error of r or of each is returned as it is.
func Read(ctx context.Context, r io.Reader, s schema.Schema, o Options, each func(Piece) error) (Summary, error) {
	return read(ctx, r, s, settings{Options: o}, each)
}

// ReadBody is Read for the decompressed body of a request, whose format is CSV or TSV.
// Pieces have JSON, and messages name URL parameters in place of command-line options.
func ReadBody(ctx context.Context, body []byte, s schema.Schema, o Options, each func(Piece) error) (Summary, error) {
	return read(ctx, bytes.NewReader(body), s, settings{Options: o, request: true}, each)
}

func read(ctx context.Context, r io.Reader, s schema.Schema, o settings, each func(Piece) error) (Summary, error) {
	if err := o.parse(); err != nil {
		return Summary{}, err
	}
	p, err := newPlan(s, &o)
	if err != nil {
		return Summary{}, err
	}
	f, err := open(ctx, r, &o)
	if err != nil {
		return Summary{}, err
	}
	defer f.close()
	switch {
	case f.format == Parquet:
		err = p.readParquet(ctx, f, each)
	case f.empty():
		p.note("the file is empty")
	case f.format == CSV || f.format == TSV:
		err = p.readCSV(ctx, f, each)
	default:
		err = p.readJSON(ctx, f, each)
	}
	return Summary{Format: f.format, Notes: p.notes}, err
}
