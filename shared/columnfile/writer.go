package columnfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/shared/column"
)

// Writer writes one Parquet file. After an error, every call returns that error.
type Writer struct {
	fields []column.Field
	chunks *chunkWriter // nil once the file is closed
	groups []format.RowGroup
	err    error
}

// chunkWriters outlives writers, since most files have few row groups.
var chunkWriters = sync.Pool{New: func() any { return &chunkWriter{pageWriter: pageWriter{out: bufio.NewWriterSize(nil, 32<<10)}} }}

// NewWriter starts a file with the given columns.
func NewWriter(w io.Writer, fields []column.Field) *Writer {
	writer := &Writer{fields: fields, chunks: chunkWriters.Get().(*chunkWriter)}
	writer.chunks.out.Reset(w)
	writer.chunks.offset = 0
	writer.fail(errors.Join(checkFields(fields), writer.chunks.write([]byte(magic))))
	return writer
}

func checkFields(fields []column.Field) error {
	seen := make(map[string]bool, len(fields))
	for _, f := range fields {
		if seen[f.Name] || !utf8.ValidString(f.Name) {
			return fmt.Errorf("the column name %q is used twice or is not UTF-8", f.Name)
		}
		seen[f.Name] = true
		if t, err := column.ParseType(f.Type.String()); err != nil || t != f.Type {
			return fmt.Errorf("column %q has no valid type", f.Name)
		}
	}
	return nil
}

func (w *Writer) fail(err error) {
	if err != nil {
		w.err = fmt.Errorf("cannot write a Parquet file: %w", err)
	}
}

// WriteGroup writes the rows of blocks, in order, as one row group; no rows make
// no group. Each block must have every column of the file, and may have more.
// A group holds at most 2^26 rows, and in each column as many list items and 1 GiB of text.
func (w *Writer) WriteGroup(blocks ...*column.Block) error {
	if w.err == nil {
		w.fail(w.writeGroup(blocks))
	}
	return w.err
}

func (w *Writer) writeGroup(blocks []*column.Block) error {
	group := format.RowGroup{Columns: []format.ColumnChunk{}, FileOffset: w.chunks.offset, Ordinal: int16(len(w.groups))}
	for _, b := range blocks {
		group.NumRows += int64(b.Rows)
	}
	if group.NumRows == 0 {
		return nil
	}
	if group.NumRows > maxValues {
		return fmt.Errorf("a row group has %d rows, and %d is the most", group.NumRows, maxValues)
	}
	if len(w.groups) == math.MaxInt16 {
		return fmt.Errorf("it has %d row groups, the most that Parquet numbers: write larger ones", len(w.groups))
	}
	for i, f := range w.fields {
		var previous *format.ColumnMetaData
		if len(w.groups) > 0 {
			previous = &w.groups[len(w.groups)-1].Columns[i].MetaData
		}
		w.chunks.beginChunk(f, previous)
		parts, err := partsOf(f, blocks)
		if err == nil {
			err = w.chunks.writeRows(f.Type, parts, int(group.NumRows))
		}
		if err != nil {
			return fmt.Errorf("column %q: %w", f.Name, err)
		}
		chunk := w.chunks.endChunk()
		group.Columns = append(group.Columns, format.ColumnChunk{MetaData: chunk})
		group.TotalByteSize += chunk.TotalUncompressedSize
		group.TotalCompressedSize += chunk.TotalCompressedSize
	}
	w.groups = append(w.groups, group)
	return w.chunks.out.Flush()
}

// partsOf returns f's vector in each block that has rows.
func partsOf(f column.Field, blocks []*column.Block) ([]*column.Vector, error) {
	parts := make([]*column.Vector, 0, len(blocks))
	for _, b := range blocks {
		switch v := b.Column(f.Name); {
		case b.Rows == 0:
		case v == nil:
			return nil, errors.New("a block lacks it")
		case v.Type != f.Type || v.Len() != b.Rows:
			return nil, fmt.Errorf("a block has %d rows of %s, not %d of %s", v.Len(), v.Type, b.Rows, f.Type)
		default:
			parts = append(parts, v)
		}
	}
	return parts, nil
}

// Close ends the file. It does not close the underlying writer.
func (w *Writer) Close() error {
	if w.err == nil {
		w.fail(w.writeFooter())
	}
	err := w.err
	if err == nil {
		w.fail(errors.New("it is closed"))
		w.chunks.out.Reset(nil)
		chunkWriters.Put(w.chunks)
		w.chunks = nil
	}
	return err
}

func (w *Writer) writeFooter() error {
	footer, err := encodeFooter(w.fields, w.groups)
	if err != nil {
		return err
	}
	if err := w.chunks.write(footer); err != nil {
		return err
	}
	return w.chunks.out.Flush()
}
