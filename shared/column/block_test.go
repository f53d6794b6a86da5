package column_test

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/column/columntest"
)

func TestBlockOperations(t *testing.T) {
	g, fields := columntest.NewGenerator(1), columntest.Fields()
	a, b := g.Block(fields, 20), g.Block(fields, 7)
	joined := column.NewBlock(fields)
	joined.Append(a)
	joined.Append(b)
	columntest.RequireBlock(t, joined, a, b)
	columntest.RequireBlock(t, joined.Slice(20, 27), b)
	columntest.RequireBlock(t, joined.Take([]uint32{21, 3, 3}), b.Slice(1, 2), a.Slice(3, 4), a.Slice(3, 4))
	columntest.RequireBlock(t, a.Compact(), a)

	only := a.Only([]string{"c3", "absent", "c1"})
	if !slices.Equal(only.Names, []string{"c3", "c1"}) || only.Columns[0] != a.Columns[3] || only.Rows != 20 || a.Column("absent") != nil {
		t.Errorf("Only gave %v", only.Names)
	}
}

func TestAddLeavesCopiesAlone(t *testing.T) {
	first := column.NewBlock(columntest.Fields()[:3])
	second := *first
	first.Add("x", column.New(column.Int()))
	second.Add("y", column.New(column.Float()))
	if got := first.Fields()[3]; got != (column.Field{Name: "x", Type: column.Int()}) {
		t.Errorf("got %v", got)
	}
}

func TestBinaryFormRoundTrips(t *testing.T) {
	g := columntest.NewGenerator(2)
	for range 150 {
		want := g.Block(columntest.Fields(), g.IntN(1<<g.IntN(10)))
		data := column.AppendBlock([]byte("before"), want)[len("before"):]
		names := []string{want.Names[g.IntN(12)], "absent", want.Names[12+g.IntN(12)]}
		all, allErr := column.DecodeBlock(data)
		some, someErr := column.DecodeBlock(data, names...)
		if err := errors.Join(allErr, someErr); err != nil {
			t.Fatal(err)
		}
		clear(data)
		columntest.RequireBlock(t, all, want)
		columntest.RequireBlock(t, some, want.Only(names))
	}
}

func TestDamagedBinaryFormIsRefused(t *testing.T) {
	data := column.AppendBlock(nil, columntest.NewGenerator(3).Block(columntest.Fields(), 4))
	for i := range data {
		flipped := slices.Clone(data)
		flipped[i] ^= 1 << (i % 8)
		for _, damaged := range [][]byte{flipped, data[:i]} {
			if _, err := column.DecodeBlock(damaged); !errors.Is(err, column.ErrCorrupt) {
				t.Fatalf("damage at byte %d gave %v", i, err)
			}
		}
	}
}

func sealed(body []byte) []byte {
	return binary.LittleEndian.AppendUint32(body, crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli)))
}

func TestUnknownBinaryVersionIsRefused(t *testing.T) {
	if _, err := column.DecodeBlock(sealed([]byte{2, 0, 0})); err == nil || errors.Is(err, column.ErrCorrupt) {
		t.Errorf("got %v", err)
	}
}

// A faulty peer can send nonsense under a good checksum.
func TestMalformedBinaryFormGivesAnErrorOrASoundBlock(t *testing.T) {
	g := columntest.NewGenerator(4)
	for range 20_000 {
		data := column.AppendBlock(nil, g.Block(columntest.Fields()[g.IntN(24):][:1], g.IntN(5)))
		body := data[:len(data)-4]
		body[1+g.IntN(len(body)-1)] = byte(g.IntN(10))
		if b, err := column.DecodeBlock(sealed(body)); err == nil {
			for name, values := range columntest.Columns(b) {
				if len(values) != b.Rows {
					t.Fatalf("column %s has %d of %d rows in % x", name, len(values), b.Rows, body)
				}
			}
		}
	}
}
