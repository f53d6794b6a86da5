package columnfile_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/column/columntest"
)

func openWithLibrary(t *testing.T, file []byte) *parquet.File {
	t.Helper()
	f, err := parquet.OpenFile(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// plainValue turns a value of parquet-go's into one of columntest's.
func plainValue(v parquet.Value) any {
	switch {
	case v.IsNull():
		return nil
	case v.Kind() == parquet.Boolean && v.Boolean():
		return int64(1)
	case v.Kind() == parquet.Boolean:
		return int64(0)
	case v.Kind() == parquet.Int32:
		return int64(v.Int32()) * 86400e6
	case v.Kind() == parquet.Int64:
		return v.Int64()
	case v.Kind() == parquet.Double:
		return v.Double()
	case v.Kind() == parquet.FixedLenByteArray:
		return column.Int128{Hi: int64(binary.BigEndian.Uint64(v.ByteArray())), Lo: binary.BigEndian.Uint64(v.ByteArray()[8:])}
	}
	return string(v.ByteArray())
}

// plainCell does the same for all the values that a row has in one column.
func plainCell(t column.Type, values []parquet.Value) any {
	if !t.List || values[0].DefinitionLevel() == 0 {
		return plainValue(values[0])
	}
	list := []any{}
	for _, v := range values {
		if v.DefinitionLevel() >= 2 {
			list = append(list, plainValue(v))
		}
	}
	return list
}

// requireLibraryReads checks a row group with parquet-go's ordinary row reader.
func requireLibraryReads(t *testing.T, group parquet.RowGroup, blocks ...*column.Block) {
	t.Helper()
	fields := blocks[0].Fields()
	got := make([][]any, len(fields))
	reader, rows := group.Rows(), make([]parquet.Row, 100)
	for done := false; !done; {
		n, err := reader.ReadRows(rows)
		if done = errors.Is(err, io.EOF); err != nil && !done {
			t.Fatal(err)
		}
		for _, row := range rows[:n] {
			for c, values := range row.Range {
				got[c] = append(got[c], plainCell(fields[c].Type, values))
			}
		}
	}
	if err := reader.Close(); err != nil {
		t.Fatal(err)
	}
	want := columntest.Columns(blocks...)
	for c, f := range fields {
		columntest.RequireValues(t, f.Type.String(), got[c], want[f.Name])
		requireStatistics(t, group.ColumnChunks()[c].(*parquet.FileColumnChunk), f.Type, want[f.Name])
	}
}

func requireStatistics(t *testing.T, chunk *parquet.FileColumnChunk, typ column.Type, cells []any) {
	t.Helper()
	var values []any
	for _, cell := range cells {
		if list, _ := cell.([]any); len(list) > 0 {
			values = append(values, list...)
		} else if list != nil {
			values = append(values, nil)
		} else {
			values = append(values, cell)
		}
	}
	slots := len(values)
	values = slices.DeleteFunc(values, func(v any) bool { return v == nil })
	least, most, ok := chunk.Bounds()
	if chunk.NullCount() != int64(slots-len(values)) || ok != (len(values) > 0) {
		t.Fatalf("%s: %d nulls and bounds %v, for %d values in %d slots", typ, chunk.NullCount(), ok, len(values), slots)
	}
	if !ok {
		return
	}
	all, bounds := columntest.Vector(typ.Item(), values...), columntest.Vector(typ.Item(), plainValue(least), plainValue(most))
	for bound, outside := range []int{-1, 1} {
		reached := false
		for i := range values {
			order := column.Compare(all, i, bounds, bound)
			if reached = reached || order == 0; order == outside {
				t.Fatalf("%s: %v is outside %v", typ, values[i], columntest.Values(bounds))
			}
		}
		if !reached {
			t.Fatalf("%s: the bounds %v are loose", typ, columntest.Values(bounds))
		}
	}
}

func TestTheLibraryReadsTheSameRowsAndStatistics(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			groups := randomGroups(seed)
			f := openWithLibrary(t, write(t, columntest.Fields(), groups...))
			for i, blocks := range groups {
				requireLibraryReads(t, f.RowGroups()[i], blocks...)
			}
		})
	}
}

func TestChunksOfManyPages(t *testing.T) {
	const rows = 70_000
	g := columntest.NewGenerator(1)
	for _, typ := range []column.Type{
		column.Bool(), column.Int(), column.Float(), column.Date(), column.HugeInt(), column.String(),
		column.ListOf(column.Int()), column.ListOf(column.String()),
	} {
		t.Run(typ.String(), func(t *testing.T) {
			unique := columntest.Vector(typ, g.Values(typ, rows, 0.02)...)
			few := make([]uint32, rows)
			for i := range few {
				few[i] = g.Uint32N(300)
			}
			nulls := column.AllNull(typ, rows)
			for _, parts := range [][]*column.Vector{{unique}, {unique.Take(few)}, {nulls, unique}, {unique.Take(few), nulls}} {
				blocks := blocksOf(parts...)
				file := write(t, blocks[0].Fields(), blocks)
				columntest.RequireBlock(t, read(t, open(t, file), 0), blocks...)
				requireLibraryReads(t, openWithLibrary(t, file).RowGroups()[0], blocks...)
			}
		})
	}
}

func TestSchemaIsStandard(t *testing.T) {
	fields := []column.Field{
		{Name: "a", Type: column.Bool()}, {Name: "b", Type: column.Float()},
		{Name: "c", Type: column.Timestamp()}, {Name: "d", Type: column.Date()},
		{Name: "e", Type: column.Decimal(18, 2)}, {Name: "f", Type: column.HugeInt()},
		{Name: "g", Type: column.Bytes()}, {Name: "h", Type: column.ListOf(column.String())},
	}
	want := `message schema {
	optional boolean a;
	optional double b;
	optional int64 c (TIMESTAMP(isAdjustedToUTC=true,unit=MICROS));
	optional int32 d (DATE);
	optional int64 e (DECIMAL(18,2));
	optional fixed_len_byte_array(16) f (DECIMAL(38,0));
	optional binary g;
	optional group h (LIST) {
		repeated group list {
			optional binary element (STRING);
		}
	}
}`
	if got := openWithLibrary(t, write(t, fields)).Schema().String(); got != want {
		t.Errorf("got %s", got)
	}
}
