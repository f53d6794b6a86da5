package parquetfile

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/parquetcheck"
)

// Group reads the rows of one row group. One goroutine may use it at a time.
type Group struct {
	file      *File
	chunks    []chunk
	left      int64 // rows
	batchRows int64
}

// Group returns a reader of the row group with the given index, whose batches have at most so many rows.
func (f *File) Group(index, rows int) (*Group, error) {
	const batchBytes, batchSlots = 16 << 20, 1 << 21
	stored, shared := &f.groups[index], new(scratch)
	g := &Group{file: f, left: stored.NumRows}
	var size, values float64
	for i, leaf := range f.Leaves {
		m := &stored.Columns[i].MetaData
		start := m.DataPageOffset
		if m.DictionaryPageOffset > 0 && (m.DictionaryPageOffset < start || start == 0) {
			start = m.DictionaryPageOffset
		}
		switch {
		case !readable(m.Codec):
			return nil, fmt.Errorf("column %q is compressed with %s; write it with snappy, zstd, gzip, brotli or lz4_raw", leaf.path, m.Codec)
		case stored.Columns[i].FilePath != "" || len(stored.Columns[i].EncryptedColumnMetadata) > 0:
			return nil, fmt.Errorf("column %q is encrypted or in another file; write one plain file", leaf.path)
		case start < 0 || start > f.r.Size() || m.TotalCompressedSize < 0 || m.NumValues < g.left || m.Type != leaf.physical:
			return nil, damaged("the footer is wrong about column %q", leaf.path)
		}
		r := io.NewSectionReader(f.r, start, min(m.TotalCompressedSize, f.r.Size()-start))
		g.chunks = append(g.chunks, chunk{Node: leaf, scratch: shared, r: r, codec: m.Codec, unread: m.NumValues, page: slots{values: column.New(leaf.Type)}})
		size, values = size+float64(m.TotalUncompressedSize), values+float64(m.NumValues)
	}
	batches := max(size/batchBytes, values/batchSlots, 1)
	g.batchRows = min(int64(float64(g.left)/batches)+1, int64(rows))
	return g, nil
}

// Next returns the next rows, or io.EOF.
func (g *Group) Next() (*Batch, error) {
	b := &Batch{Rows: int(min(g.left, g.batchRows)), root: g.file.Root}
	if b.Rows == 0 {
		return nil, io.EOF
	}
	g.left -= int64(b.Rows)
	for i := range g.chunks {
		c := &g.chunks[i]
		taken, err := c.take(b.Rows)
		if err == nil && g.left == 0 && (c.unread > 0 || c.page.values.Len() > 0) {
			err = parquetcheck.ErrMiscounted
		}
		if errors.Is(err, errOverLimit) {
			return nil, fmt.Errorf("in column %q, %w", c.path, err)
		} else if err != nil {
			return nil, damaged("column %q: %v", c.path, err)
		}
		b.leaves = append(b.leaves, taken)
	}
	return b, nil
}

// take returns the slots of the next rows. A row may go on in the next page.
func (c *chunk) take(rows int) (leaf, error) {
	taken := leaf{Node: c.Node}
	var parts []slots
	begun, count := 0, 0
	for begun < rows || c.repeated > 0 {
		size := c.page.values.Len()
		if size == 0 {
			if c.unread == 0 {
				break
			}
			if err := c.nextPage(); err != nil {
				return taken, err
			}
			continue
		}
		n := min(size, rows-begun)
		if c.repeated == 0 {
			begun += n
		} else {
			for n = 0; n < size && (begun < rows || c.page.repetition[n] != 0); n++ {
				if c.page.repetition[n] == 0 {
					taken.starts, begun = append(taken.starts, count+n), begun+1
				}
			}
		}
		if n > 0 {
			parts, c.page = append(parts, c.page.slice(0, n)), c.page.slice(n, size)
		}
		if count += n; count > MaxPageValues {
			return taken, errOverLimit
		}
		if n < size {
			break
		}
	}
	if begun < rows || c.repeated > 0 && taken.starts[0] != 0 {
		return taken, parquetcheck.ErrMiscounted
	}
	if c.repeated > 0 {
		taken.starts = append(taken.starts, count)
	}
	var err error
	taken.slots, err = c.join(parts)
	return taken, err
}

func (c *chunk) join(parts []slots) (slots, error) {
	if len(parts) == 1 {
		return parts[0], nil
	}
	all, dictionary := slots{values: column.New(c.Type)}, parts[0].values.Dict
	if dictionary != nil && !slices.ContainsFunc(parts, func(p slots) bool { return p.values.Dict != dictionary }) {
		all.values.Dict = dictionary
	}
	anyAbsent := slices.ContainsFunc(parts, func(p slots) bool { return p.definition != nil })
	for _, p := range parts {
		switch {
		case all.values.Dict != nil:
			all.values.Codes = append(all.values.Codes, p.values.Codes...)
		case len(all.values.Data)+p.values.FlatSize() > MaxPageBytes:
			return all, errOverLimit
		default:
			all.values.Append(p.values)
		}
		if anyAbsent && p.definition == nil {
			p.definition = slices.Repeat([]uint32{uint32(c.defined)}, p.values.Len())
		}
		all.repetition, all.definition = append(all.repetition, p.repetition...), append(all.definition, p.definition...)
		all.improper = all.improper || p.improper
	}
	return all, nil
}
