package dedupe_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/dedupe"
	"github.com/millrace/millrace/shared/eventlog"
)

func rule() dedupe.Rule { return dedupe.Rule{Time: "t", By: []string{"a", "b"}} }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type key struct {
	day  int64
	a, b string
}

// source makes events on three partitions, whose offsets overlap, and knows which count.
type source struct {
	*rand.Rand
	seen    map[key]bool
	serial  int64
	offsets [3]int64
}

func newSource() *source { return &source{Rand: rand.New(rand.NewPCG(1, 2)), seen: map[key]bool{}} }

// block returns events of the days around 1970-01-01, and the serial numbers of those that count.
// A key is a word cut in two, so that many keys differ only in where the cut is.
func (s *source) block(rows, letters int, days ...int64) (b *column.Block, firsts []int64) {
	b = column.NewBlock(append([]column.Field{
		{Name: "t", Type: column.Timestamp()}, {Name: "a", Type: column.String()}, {Name: "b", Type: column.String()}, {Name: "serial", Type: column.Int()},
	}, eventlog.PositionFields()...))
	word := make([]byte, letters)
	for ; b.Rows < rows; b.Rows++ {
		for i := range word {
			word[i] = "x\x00"[s.IntN(2)]
		}
		cut, partition, null := s.IntN(letters+1), s.IntN(len(s.offsets)), s.IntN(20) == 0
		k := key{days[s.IntN(len(days))], string(word[:cut]), string(word[cut:])}
		b.Columns[0].AppendInt(k.day*calendar.Day + []int64{0, calendar.Hour, calendar.Day - 1}[s.IntN(3)])
		b.Columns[1].AppendString(k.a)
		if null {
			b.Columns[2].AppendNull()
		} else {
			b.Columns[2].AppendString(k.b)
		}
		s.serial++
		s.offsets[partition]++
		for i, x := range []int64{s.serial, 1, int64(partition), s.offsets[partition]} {
			b.Columns[3+i].AppendInt(x)
		}
		if null || !s.seen[k] {
			firsts = append(firsts, s.serial)
		}
		s.seen[k] = s.seen[k] || !null
	}
	return b, firsts
}

func expectKept(t *testing.T, what string, kept *column.Block, want []int64) {
	t.Helper()
	if got := kept.Column("serial").Flat().Ints; !slices.Equal(got, want) {
		t.Fatalf("%s kept %d events, and not the %d that count", what, len(got), len(want))
	}
}

func filesOfDay(t *testing.T, events *column.Block, memory int) (files [][]byte) {
	t.Helper()
	read := func(each func(*column.Block) error) error {
		for start := 0; start < events.Rows; start += 1000 {
			must(t, each(events.Slice(start, min(start+1000, events.Rows))))
		}
		return nil
	}
	must(t, rule().Day(int64(events.Rows), memory, read, func(data []byte, _ *column.Block) error {
		files = append(files, data)
		return nil
	}))
	return files
}

func importDay(ix *dedupe.Index, day int64, files ...[]byte) error {
	var writers []func(io.Writer) error
	for _, data := range files {
		writers = append(writers, func(w io.Writer) error {
			_, err := w.Write(data)
			return err
		})
	}
	return ix.Import(day*calendar.Day, writers)
}

func TestADayHasTheSameRepeatsInAnyMemory(t *testing.T) {
	events, firsts := newSource().block(20_000, 10, -1)
	for memory, several := range map[int]bool{1: true, 300_000: true, 1 << 30: false} {
		files := filesOfDay(t, events, memory)
		if len(files) > 1 != several {
			t.Errorf("%d bytes gave %d files", memory, len(files))
		}
		var blocks []*column.Block
		for _, data := range files {
			b, err := dedupe.ReadRepeats(bytes.NewReader(data), int64(len(data)))
			must(t, err)
			blocks = append(blocks, b)
		}
		expectKept(t, "the day", dedupe.NewRepeats(blocks...).Drop(events), firsts)
	}
}

func TestRepeatsAreDroppedInAnyOrder(t *testing.T) {
	s := newSource()
	events, firsts := s.block(2000, 7, 0)
	data := filesOfDay(t, events, 1<<30)[0]
	repeats, err := dedupe.ReadRepeats(bytes.NewReader(data), int64(len(data)))
	must(t, err)
	var (
		order []uint32
		want  []int64
	)
	for _, row := range s.Perm(events.Rows) {
		if order = append(order, uint32(row)); slices.Contains(firsts, int64(row+1)) {
			want = append(want, int64(row+1))
		}
	}
	expectKept(t, "a shuffle", dedupe.NewRepeats(repeats).Drop(events.Take(order)), want)
}

func TestAnIndexRemembersThroughSealsMergesAndRestarts(t *testing.T) {
	s, dir := newSource(), t.TempDir()
	history, _ := s.block(5000, 12, -1)
	files := filesOfDay(t, history, 1)
	open := func(sealed []string) *dedupe.Index {
		ix, err := dedupe.OpenIndex(rule(), dir, sealed)
		must(t, err)
		must(t, importDay(ix, -1, files...))
		return ix
	}
	ix, all := open(nil), column.NewBlock(history.Fields())
	var (
		counted []int64
		sealed  []string
	)
	for step := range 40 {
		rows, letters := 1+s.IntN(2000), 12
		if step == 30 {
			rows, letters = 170_000, 15 // more than it holds in memory
		} else if step > 30 {
			letters = 15
		}
		events, firsts := s.block(rows, letters, -1, 0)
		kept, err := ix.Filter(events)
		must(t, err)
		expectKept(t, "the index", kept, firsts)
		all.Append(events)
		counted = append(counted, firsts...)
		if step%2 == 1 {
			sealed, err = ix.Seal()
			must(t, err)
		}
		must(t, ix.Tidy(sealed))
		if step%6 == 5 {
			must(t, ix.Close())
			ix = open(sealed)
		}
	}
	expectKept(t, "a scan", dedupe.NewRepeats(ix.Repeats()...).Drop(all), counted)
	sealed, err := ix.Seal()
	must(t, err)
	must(t, ix.Tidy(sealed))
	must(t, ix.Close())
	if left, err := os.ReadDir(dir); err != nil || len(left) != len(sealed) || len(left) > 8 {
		t.Errorf("%d files are left (%v), want only the %d in use, and few", len(left), err, len(sealed))
	}
}

func TestAnyDamageToAFileIsNoticed(t *testing.T) {
	events, _ := newSource().block(12, 1, 0)
	data := filesOfDay(t, events, 1<<20)[0]
	ix, err := dedupe.OpenIndex(rule(), t.TempDir(), nil)
	must(t, err)
	for at := range data {
		flipped := slices.Clone(data)
		flipped[at] ^= 0x10
		if importDay(ix, 0, flipped) == nil || importDay(ix, 0, data[:at]) == nil || ix.Knows(0) {
			t.Fatalf("a file that was changed or cut at byte %d of %d was taken", at, len(data))
		}
	}
	must(t, importDay(ix, 0, data))
	must(t, ix.Close())
}

func TestAKeyThatIsDamagedInUseIsNotForgotten(t *testing.T) {
	events, _ := newSource().block(12, 1, 0)
	dir := t.TempDir()
	ix, err := dedupe.OpenIndex(rule(), dir, nil)
	must(t, err)
	_, err = ix.Filter(events)
	must(t, err)
	sealed, err := ix.Seal()
	must(t, err)
	name := filepath.Join(dir, sealed[0])
	data, err := os.ReadFile(name)
	must(t, err)
	for bit := range 128 { // of the last key, which a checksum follows
		flipped := slices.Clone(data)
		flipped[len(data)-20+bit/8] ^= 1 << (bit % 8)
		must(t, os.WriteFile(name, flipped, 0o600))
		if _, err := ix.Filter(events); !errors.Is(err, dedupe.ErrDamaged) {
			t.Fatalf("with bit %d flipped, filtering gave %v", bit, err)
		}
	}
	must(t, ix.Close())
}
