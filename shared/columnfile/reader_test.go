package columnfile_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/column/columntest"
	"github.com/millrace/millrace/shared/columnfile"
)

// medium counts its reads, and fails them once it has an error.
type medium struct {
	file  []byte
	reads int
	err   error
}

func (m *medium) ReadAt(p []byte, offset int64) (int, error) {
	if m.reads++; m.err != nil {
		return 0, m.err
	}
	return bytes.NewReader(m.file).ReadAt(p, offset)
}

func (m *medium) Write(p []byte) (int, error) { return 0, m.err }

func TestReadingNamedColumnsInFewCalls(t *testing.T) {
	want := columntest.NewGenerator(1).Block(columntest.Fields(), 300)
	m := &medium{file: write(t, want.Fields(), []*column.Block{want})}
	r, err := columnfile.Open(m, int64(len(m.file)))
	if err != nil {
		t.Fatal(err)
	}
	names := []string{"c10", "absent", "c1", "c13"}
	columntest.RequireBlock(t, read(t, r, 0, names...), want.Only(names))
	columntest.RequireBlock(t, read(t, r, 0, "absent"), want.Only(nil))
	columntest.RequireBlock(t, read(t, r, 0), want)
	if m.reads != 3 {
		t.Errorf("opening and two reads took %d calls", m.reads)
	}
	if _, _, ok := r.Bounds(0, "absent"); ok {
		t.Error("an absent column has bounds")
	}
	if _, err := r.Read(1); err == nil {
		t.Error("an absent group was read")
	}
	m.err = errors.New("connection lost")
	if _, err := r.Read(0); !errors.Is(err, m.err) || errors.Is(err, column.ErrCorrupt) {
		t.Errorf("a failing medium gave %v", err)
	}
}

func TestConcurrentReadsOwnTheirMemory(t *testing.T) {
	g := columntest.NewGenerator(2)
	groups := make([][]*column.Block, 60) // enough for a footer that takes a second call
	for i := range groups {
		groups[i] = []*column.Block{g.Block(columntest.Fields(), 50)}
	}
	file := write(t, columntest.Fields(), groups...)
	r, got := open(t, file), make([]*column.Block, len(groups))
	var readers errgroup.Group
	for i := range groups {
		readers.Go(func() (err error) {
			got[i], err = r.Read(i)
			return err
		})
	}
	if err := readers.Wait(); err != nil {
		t.Fatal(err)
	}
	clear(file)
	for i, blocks := range groups {
		columntest.RequireBlock(t, got[i], blocks...)
	}
}

func readFirstGroup(file []byte, size int) error {
	r, err := columnfile.Open(bytes.NewReader(file), int64(size))
	if err == nil {
		_, err = r.Read(0)
	}
	return err
}

func TestDamageAtAnyByteIsReported(t *testing.T) {
	b := columntest.NewGenerator(3).Block(columntest.Fields()[8:16], 12)
	b.Add("compressed", generated(column.String(), 12, func(row int) any { return strings.Repeat("ab", 10+row) }))
	b.Add("null", column.AllNull(column.Int(), 12))
	b.Add("millrace.footer_crc", column.RepeatInt(column.Int(), 5, 12))
	file := write(t, b.Fields(), []*column.Block{b})
	columntest.RequireBlock(t, read(t, open(t, file), 0), b)
	for i := range file {
		errs := []error{readFirstGroup(file[:i], i), readFirstGroup(file[:i], len(file))}
		if i >= len("PAR1") { // which is never read
			for _, flip := range []byte{1, 0x10, 0x80, 0xff} {
				file[i] ^= flip
				errs = append(errs, readFirstGroup(file, len(file)))
				file[i] ^= flip
			}
		}
		for _, err := range errs {
			if !errors.Is(err, column.ErrCorrupt) {
				t.Fatalf("damage at byte %d of %d gave %v", i, len(file), errs)
			}
		}
	}
}

func TestUnknownVersionIsRefused(t *testing.T) {
	file := write(t, columntest.Fields())
	footer := file[len(file)-8-int(binary.LittleEndian.Uint32(file[len(file)-8:])) : len(file)-8]
	valueOf := func(key string) int { return bytes.Index(footer, []byte(key)) + len(key) + 2 }
	footer[valueOf("millrace.version")] = '9'
	sum := valueOf("millrace.footer_crc")
	copy(footer[sum:], fmt.Sprintf("%08x", crc32.ChecksumIEEE(slices.Concat(footer[:sum], footer[sum+8:]))))
	if err := readFirstGroup(file, len(file)); errors.Is(err, column.ErrCorrupt) || !strings.Contains(fmt.Sprint(err), `format "9"`) {
		t.Errorf("got %v", err)
	}
}

func TestNoRowsMakeNoGroup(t *testing.T) {
	fields := columntest.Fields()
	r := open(t, write(t, fields, nil, []*column.Block{column.NewBlock(fields)}))
	if r.Groups() != 0 || !slices.Equal(r.Fields(), fields) {
		t.Errorf("got %d groups of %v", r.Groups(), r.Fields())
	}
}

func TestWriterRefusesWhatItCannotKeep(t *testing.T) {
	x := func(t column.Type) []column.Field { return []column.Field{{Name: "x", Type: t}} }
	one := blocksOf(columntest.Vector(column.Int(), 1))
	for _, c := range []struct {
		want   string
		out    io.Writer
		fields []column.Field
		blocks []*column.Block
	}{
		{"used twice", io.Discard, append(x(column.Int()), x(column.Int())...), one},
		{"no valid type", io.Discard, x(column.Type{}), one},
		{"lacks it", io.Discard, []column.Field{{Name: "y", Type: column.Int()}}, one},
		{"not 1 of float", io.Discard, x(column.Float()), one},
		{"not 2 of int", io.Discard, x(column.Int()), []*column.Block{{Rows: 2, Names: one[0].Names, Columns: one[0].Columns}}},
		{"not a UTC midnight", io.Discard, x(column.Date()), blocksOf(columntest.Vector(column.Date(), 0, 1))},
		{"not a truth value", io.Discard, x(column.Bool()), blocksOf(columntest.Vector(column.Bool(), 2))},
		{"is the most", io.Discard, x(column.Int()), slices.Repeat(blocksOf(column.AllNull(column.Int(), 1<<20)), 65)},
		{"disk full", &medium{err: errors.New("disk full")}, x(column.Int()), one},
	} {
		w := columnfile.NewWriter(c.out, c.fields)
		for _, err := range []error{w.WriteGroup(c.blocks...), w.Close()} {
			if !strings.Contains(fmt.Sprint(err), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		}
	}
}
