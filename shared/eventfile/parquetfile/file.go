// Package parquetfile reads the Parquet files of other programs, a batch of rows at a time.
//
// Pages are taken apart here, with parquet-go's format and encoding packages,
// because its readers allocate whatever a damaged file claims. Every size is
// checked against a limit first.
package parquetfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/shared/parquetcheck"
)

// The limits of a file.
const (
	MaxColumns     = 10_000
	MaxDepth       = 64
	MaxFooterBytes = 64 << 20
	MaxPageBytes   = 256 << 20 // decompressed
	MaxPageValues  = 1 << 24
)

// File is an open file. Several goroutines may read its groups at once.
type File struct {
	Root   *Node
	Leaves []*Node

	r      *io.SectionReader
	groups []format.RowGroup
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("the Parquet file is cut short or damaged (%s); copy or write it again", fmt.Sprintf(format, args...))
}

// Open reads the footer.
func Open(r *io.SectionReader) (*File, error) {
	var tail [8]byte
	if _, err := r.ReadAt(tail[:], r.Size()-8); err != nil {
		return nil, damaged("it has no footer")
	}
	size := int64(binary.LittleEndian.Uint32(tail[:]))
	switch magic := string(tail[4:]); {
	case magic == "PARE":
		return nil, errors.New("the Parquet file is encrypted; write it without encryption")
	case magic != "PAR1" || size > r.Size()-8:
		return nil, damaged("it has no footer")
	case size > MaxFooterBytes:
		return nil, fmt.Errorf("the Parquet file's footer is larger than %d MiB; write larger row groups, or several files", MaxFooterBytes>>20)
	}
	footer := make([]byte, size)
	if _, err := r.ReadAt(footer, r.Size()-8-size); err != nil {
		return nil, damaged("%v", err)
	}
	var metadata format.FileMetaData
	if _, err := parquetcheck.DecodeThrift(footer, &metadata); err != nil {
		return nil, damaged("footer: %v", err)
	}
	f := &File{r: r, groups: metadata.RowGroups}
	if err := f.readSchema(metadata.Schema); err != nil {
		return nil, err
	}
	var rows int64
	for _, g := range f.groups {
		if rows += g.NumRows; g.NumRows < 0 || len(g.Columns) != len(f.Leaves) {
			return nil, damaged("a row group does not match the schema")
		}
	}
	if rows != metadata.NumRows {
		return nil, damaged("it claims %d rows, and its row groups have %d", metadata.NumRows, rows)
	}
	return f, nil
}

// Groups returns the number of rows in each row group.
func (f *File) Groups() []int64 {
	rows := make([]int64, len(f.groups))
	for i, g := range f.groups {
		rows[i] = g.NumRows
	}
	return rows
}
