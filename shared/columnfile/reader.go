package columnfile

import (
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/shared/column"
)

// maxGap is how many unwanted bytes between two chunks are read to save a call.
const maxGap = 64 << 10

// Reader reads a file that a Writer wrote. It is safe for concurrent use.
type Reader struct {
	file   io.ReaderAt
	fields []column.Field
	groups []format.RowGroup
}

// scratch is memory that one Read needs and its result does not keep.
type scratch struct {
	stored, body []byte
}

// scratchPool outlives readers, since most read just once.
var scratchPool = sync.Pool{New: func() any { return new(scratch) }}

// Open reads the footer of a file of size bytes. Here and in Read, the error
// for a damaged file wraps column.ErrCorrupt.
func Open(r io.ReaderAt, size int64) (*Reader, error) {
	reader := &Reader{file: r}
	footer, err := readFooter(r, size)
	if err == nil {
		reader.fields, reader.groups, err = decodeFooter(footer, size)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open a Parquet file: %w", err)
	}
	return reader, nil
}

// Over returns a reader of another copy of the same file, which spares reading its footer again.
func (r *Reader) Over(file io.ReaderAt) *Reader {
	return &Reader{file: file, fields: r.fields, groups: r.groups}
}

// Fields returns the file's columns.
func (r *Reader) Fields() []column.Field { return slices.Clone(r.fields) }

// Groups returns the number of row groups.
func (r *Reader) Groups() int { return len(r.groups) }

// Rows returns the number of rows in a row group.
func (r *Reader) Rows(group int) int { return int(r.groups[group].NumRows) }

func (r *Reader) index(name string) int {
	return slices.IndexFunc(r.fields, func(f column.Field) bool { return f.Name == name })
}

// Bounds returns the least and the greatest value of a column in a row group.
// It reports false unless the column is laid out in Ints and has a value there.
func (r *Reader) Bounds(group int, name string) (least, most int64, ok bool) {
	i := r.index(name)
	if i < 0 || r.fields[i].Type.Layout() != column.InInts {
		return 0, 0, false
	}
	return intBounds(&r.groups[group].Columns[i].MetaData.Statistics, r.fields[i].Type)
}

// Nulls returns how many rows are null in each column, by name. It leaves out
// lists, whose statistics count empty lists and null items too.
func (r *Reader) Nulls() map[string]int64 {
	nulls := map[string]int64{}
	for _, group := range r.groups {
		for i, f := range r.fields {
			if !f.Type.List {
				nulls[f.Name] += group.Columns[i].MetaData.Statistics.NullCount
			}
		}
	}
	return nulls
}

// Read returns a whole row group: those of the named columns that the file has,
// in the order named, or all if none is named. The block owns its memory.
//
// A column of one value is a constant, one whose values repeat is coded, and any
// other is flat. So are a list's items; the list itself is flat or constant.
func (r *Reader) Read(group int, names ...string) (*column.Block, error) {
	return r.ReadIn(nil, group, names...)
}

// ReadIn is Read in memory that an arena lends.
func (r *Reader) ReadIn(arena *column.Arena, group int, names ...string) (*column.Block, error) {
	if group < 0 || group >= len(r.groups) {
		return nil, fmt.Errorf("cannot read row group %d: the file has %d", group, len(r.groups))
	}
	var wanted []int
	for i, f := range r.fields {
		if len(names) == 0 || slices.Contains(names, f.Name) {
			wanted = append(wanted, i)
		}
	}
	block, err := r.readColumns(&r.groups[group], wanted, arena)
	if err != nil {
		return nil, fmt.Errorf("cannot read row group %d: %w", group, err)
	}
	if len(names) > 0 {
		block = block.Only(names)
	}
	return block, nil
}

func (r *Reader) readColumns(group *format.RowGroup, wanted []int, arena *column.Arena) (*column.Block, error) {
	memory, _ := scratchPool.Get().(*scratch)
	defer scratchPool.Put(memory)
	block := &column.Block{Rows: int(group.NumRows)}
	var start, end int64 // of the bytes in memory.stored
	for n, i := range wanted {
		f, chunk := r.fields[i], &group.Columns[i].MetaData
		from, to := extent(chunk)
		if from < start || to > end {
			start, end = from, stretch(group, wanted[n+1:], to)
			memory.stored = column.Resize(memory.stored, int(end-start))
			if err := readAt(r.file, memory.stored, start); err != nil {
				return nil, err
			}
		}
		v, err := readChunk(memory.stored[from-start:to-start], chunk, f.Type, block.Rows, &memory.body, arena)
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", f.Name, err)
		}
		block.Names, block.Columns = append(block.Names, f.Name), append(block.Columns, v)
	}
	return block, nil
}

// stretch extends a read that ends at end over the next wanted chunks that lie close by.
func stretch(group *format.RowGroup, next []int, end int64) int64 {
	for _, i := range next {
		from, to := extent(&group.Columns[i].MetaData)
		if from > end+maxGap {
			break
		}
		end = max(end, to)
	}
	return end
}
