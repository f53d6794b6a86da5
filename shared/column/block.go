package column

import "slices"

// Block is a set of named columns of one length.
type Block struct {
	Rows    int
	Names   []string
	Columns []*Vector
}

// NewBlock returns a block of empty flat columns.
func NewBlock(fields []Field) *Block {
	b := &Block{}
	for _, f := range fields {
		b.Add(f.Name, New(f.Type))
	}
	return b
}

// Add appends a column. It never writes to memory that a copy of b shares.
func (b *Block) Add(name string, v *Vector) {
	b.Names = append(slices.Clip(b.Names), name)
	b.Columns = append(slices.Clip(b.Columns), v)
}

// Column returns the named column, or nil.
func (b *Block) Column(name string) *Vector {
	if i := slices.Index(b.Names, name); i >= 0 {
		return b.Columns[i]
	}
	return nil
}

// Fields returns the columns' names and types.
func (b *Block) Fields() []Field {
	fields := make([]Field, len(b.Names))
	for i, name := range b.Names {
		fields[i] = Field{Name: name, Type: b.Columns[i].Type}
	}
	return fields
}

// Only returns the block of those of the named columns that b has.
func (b *Block) Only(names []string) *Block {
	out := &Block{Rows: b.Rows, Names: make([]string, 0, len(names)), Columns: make([]*Vector, 0, len(names))}
	for _, name := range names {
		if v := b.Column(name); v != nil {
			out.Names, out.Columns = append(out.Names, name), append(out.Columns, v)
		}
	}
	return out
}

// Slice returns rows [from, to) without copying.
func (b *Block) Slice(from, to int) *Block {
	if from == 0 && to == b.Rows {
		return b
	}
	return b.mapColumns(to-from, func(v *Vector) *Vector { return v.Slice(from, to) })
}

// Take returns the given rows without copying values. The result may keep rows.
func (b *Block) Take(rows []uint32) *Block {
	return b.mapColumns(len(rows), func(v *Vector) *Vector { return v.Take(rows) })
}

// Compact returns a copy that shares no values with b.
func (b *Block) Compact() *Block { return b.mapColumns(b.Rows, (*Vector).Compact) }

// Append adds a copy of the rows of src, which has the same columns, to a block of flat columns.
func (b *Block) Append(src *Block) {
	for i, v := range b.Columns {
		v.Append(src.Columns[i])
	}
	b.Rows += src.Rows
}

// Size returns the bytes of memory that b's values take.
func (b *Block) Size() int {
	size := 0
	for _, v := range b.Columns {
		size += v.Size()
	}
	return size
}

// FlatSize returns about how many bytes appending b to another block would take.
func (b *Block) FlatSize() (size int) {
	for _, v := range b.Columns {
		size += v.FlatSize()
	}
	return size
}

func (b *Block) mapColumns(rows int, f func(*Vector) *Vector) *Block {
	out := &Block{Rows: rows, Names: b.Names, Columns: make([]*Vector, len(b.Columns))}
	for i, v := range b.Columns {
		out.Columns[i] = f(v)
	}
	return out
}
