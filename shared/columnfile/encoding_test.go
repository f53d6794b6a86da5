package columnfile_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/column/columntest"
)

// blocksOf returns a block for each vector, with that as its column x.
func blocksOf(parts ...*column.Vector) []*column.Block {
	var blocks []*column.Block
	for _, v := range parts {
		blocks = append(blocks, &column.Block{Rows: v.Len(), Names: []string{"x"}, Columns: []*column.Vector{v}})
	}
	return blocks
}

func generated(t column.Type, rows int, value func(row int) any) *column.Vector {
	values := make([]any, rows)
	for row := range values {
		values[row] = value(row)
	}
	return columntest.Vector(t, values...)
}

func formOf(v *column.Vector) string {
	switch {
	case v.Constant():
		return "constant"
	case v.Dict != nil:
		return fmt.Sprint("coded with ", v.Dict.Len())
	}
	return "flat"
}

func TestChoiceOfEncoding(t *testing.T) {
	g := columntest.NewGenerator(1)
	texts := func(rows int, text func(row int) string) *column.Vector {
		return generated(column.String(), rows, func(row int) any { return text(row) })
	}
	noise := func(size int) string {
		b := make([]byte, size)
		for i := range b {
			b[i] = byte(g.Uint32())
		}
		return string(b)
	}
	wide := texts(80_000, func(int) string { return noise(9) })
	everyEntry := wide.Take(nil)
	for code := range uint32(wide.Len()) {
		everyEntry.Codes = append(everyEntry.Codes, code, code, code, code)
	}
	for _, c := range []struct {
		name       string
		v          *column.Vector
		form       string
		compressed bool
	}{
		{"one value", texts(100, func(int) string { return "a" }), "constant", false},
		{"one truth value", generated(column.Bool(), 100, func(int) any { return 1 }), "constant", false},
		{"one list", generated(column.ListOf(column.Int()), 100, func(int) any { return []any{1, nil, 2} }), "constant", false},
		{"only nulls", generated(column.Float(), 100, func(int) any { return nil }), "constant", false},
		{"one entry in use", wide.Take([]uint32{7, 7, 7}), "constant", false},
		{"a value and null", columntest.Vector(column.Int(), 0, nil, 0, nil), "coded with 2", false},
		{"both zeros", columntest.Vector(column.Float(), 0.0, math.Copysign(0, -1), 0.0, 0.0), "coded with 2", false},
		{"few ints", generated(column.Int(), 9000, func(row int) any { return row % 7 }), "coded with 7", false},
		{"repeats after an hour", generated(column.Int(), 24*9000, func(row int) any { return row % 9000 }), "coded with 9000", false},
		{"a large dictionary, well used", everyEntry, "coded with 80000", false},
		{"a large dictionary, hardly used", wide.Take([]uint32{5, 9, 5, 9, 5}), "coded with 2", false},
		{"a dictionary of documents", texts(400, func(row int) string { return strings.Repeat("ab", row%99) }), "coded with 99", true},
		{"unique ints", generated(column.Int(), 9000, func(int) any { return g.Int64() }), "flat", false},
		{"unique strings", wide, "flat", false},
		{"documents", texts(9000, func(row int) string { return fmt.Sprintf(`{"referrer":"search","id":%d}`, row) }), "flat", true},
		{"sketches", generated(column.Bytes(), 60, func(int) any { return noise(40_000) }), "flat", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			blocks := blocksOf(c.v)
			file := write(t, blocks[0].Fields(), blocks)
			got := read(t, open(t, file), 0)
			columntest.RequireBlock(t, got, blocks...)
			codec := openWithLibrary(t, file).Metadata().RowGroups[0].Columns[0].MetaData.Codec
			if form := formOf(got.Columns[0]); form != c.form {
				t.Errorf("got %s, want %s", form, c.form)
			}
			if len(file) > 1000 && (codec == format.Snappy) != c.compressed {
				t.Errorf("the codec is %s", codec)
			}
		})
	}
}

func TestConstantsTakeNoSpacePerRow(t *testing.T) {
	const rows = 2 << 20
	g := columntest.NewGenerator(1)
	for _, typ := range columntest.Types() {
		for _, value := range []any{nil, g.Value(typ)} {
			if typ.List && value != nil {
				continue // Parquet needs levels for each row
			}
			blocks := blocksOf(column.Repeat(columntest.Vector(typ, value), rows), column.Repeat(columntest.Vector(typ, value), rows))
			file := write(t, blocks[0].Fields(), blocks)
			v := read(t, open(t, file), 0).Columns[0]
			if len(file) > 1000 || !v.Constant() || v.Len() != 2*rows || !columntest.Same(columntest.Value(v, 0), value) {
				t.Errorf("%s %v: %d bytes give %d rows, %s", typ, value, len(file), v.Len(), formOf(v))
			}
		}
	}
}

func TestManyBlocksOfOneRow(t *testing.T) {
	fields := []column.Field{{Name: "a", Type: column.String()}, {Name: "b", Type: column.Float()}, {Name: "c", Type: column.ListOf(column.Int())}}
	whole := columntest.NewGenerator(1).Block(fields, 50_000)
	var blocks []*column.Block
	for row := range whole.Rows {
		one := whole.Take([]uint32{uint32(row)})
		blocks = append(blocks, []*column.Block{one, one.Compact()}[row%2])
	}
	columntest.RequireBlock(t, read(t, open(t, write(t, fields, blocks)), 0), whole)
}
