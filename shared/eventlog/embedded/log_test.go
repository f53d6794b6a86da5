package embedded_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/eventlog/embedded"
	"github.com/millrace/millrace/shared/store/storetest"
)

type fixture struct {
	*embedded.Log
	t        *testing.T
	dir      string
	epochs   eventlog.Epochs
	archived eventlog.Cut
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, dir: filepath.Join(t.TempDir(), "log"), epochs: eventlog.Epochs{Store: storetest.NewMemory(), Dataset: "e"}}
	must(t, f.open())
	t.Cleanup(f.close)
	return f
}

func (f *fixture) open() (err error) {
	f.Log, err = embedded.Open(f.t.Context(), f.dir, f.epochs, f.archived)
	return err
}

func (f *fixture) close() {
	if f.Log != nil {
		must(f.t, f.Close())
		f.Log = nil
	}
}

func (f *fixture) send(key string, times ...int64) error {
	r := f.Begin(key, uint64(times[0]))
	r.Block(&column.Block{Rows: len(times), Names: []string{"t"}, Columns: []*column.Vector{{Type: column.Timestamp(), Ints: times}}})
	_, err := r.Commit(context.Background())
	return err
}

func (f *fixture) end() eventlog.Cut {
	end, err := f.End(f.t.Context())
	must(f.t, err)
	return end
}

func (f *fixture) archive() {
	_, err := f.Prepare(f.t.Context(), eventlog.Archive{Cut: f.archived}, f.end())
	must(f.t, err)
	f.archived = f.end()
	must(f.t, f.Archived(f.t.Context(), eventlog.Archive{Cut: f.archived}))
}

func (f *fixture) unarchived() (times []int64) {
	must(f.t, f.Read(f.t.Context(), f.archived, f.end(), eventlog.Selection{}, func(b *eventlog.Batch) error {
		if b.Events != nil {
			times = append(times, b.Events.Column("t").Flat().Ints...)
		}
		return nil
	}))
	return times
}

func (f *fixture) expect(want ...int64) {
	f.t.Helper()
	if got := f.unarchived(); !slices.Equal(got, want) {
		f.t.Fatalf("the log holds %v, want %v", got, want)
	}
}

func (f *fixture) files() []string {
	names, err := filepath.Glob(filepath.Join(f.dir, "*.log"))
	must(f.t, err)
	return names
}

func TestRacingRepeatsCountOnce(t *testing.T) {
	f := newFixture(t)
	var senders sync.WaitGroup
	for range 8 {
		senders.Go(func() {
			for i := range int64(50) {
				if err := f.send(fmt.Sprint("key", i), i); err != nil {
					t.Error(err)
				}
			}
		})
	}
	senders.Wait()
	got := f.unarchived()
	if distinct := slices.Compact(slices.Sorted(slices.Values(got))); len(got) != 50 || len(distinct) != 50 {
		t.Fatalf("the log holds %v", got)
	}
}

func TestKeysOutliveTrimsAndRestarts(t *testing.T) {
	f := newFixture(t)
	must(t, f.send("a", 1))
	f.archive()
	if left := f.files(); len(left) > 0 {
		t.Fatalf("archiving left %v", left)
	}
	must(t, f.send("b", 2))
	f.close()
	must(t, f.open())
	must(t, errors.Join(f.send("a", 1), f.send("b", 2), f.send("c", 3)))
	if err := f.send("a", 9); !errors.Is(err, eventlog.ErrKeyReused) {
		t.Fatalf("a key with another body gave %v", err)
	}
	f.expect(2, 3)
	err := f.Read(t.Context(), nil, f.end(), eventlog.Selection{}, func(*eventlog.Batch) error { return nil })
	if !errors.Is(err, eventlog.ErrTrimmed) {
		t.Fatalf("reading what was trimmed gave %v", err)
	}
}

func TestATornWriteLosesOnlyItsOwnWholeRequest(t *testing.T) {
	f := newFixture(t)
	must(t, f.send("", 1))
	name := f.files()[0]
	first, err := os.ReadFile(name)
	must(t, err)
	must(t, f.send("k", 2, 3))
	both, err := os.ReadFile(name)
	must(t, err)
	for size := len(first) - emptyFrame; size < len(both)-emptyFrame; size += 13 {
		f.close()
		f.dir = t.TempDir() // of which nothing is witnessed
		must(t, os.WriteFile(filepath.Join(f.dir, filepath.Base(name)), both[:size], 0o600))
		must(t, f.open())
		f.expect(1)
		must(t, f.send("k", 2, 3))
		f.expect(1, 2, 3)
	}
}

func TestDamageToAnAcknowledgedFrameIsNamed(t *testing.T) {
	f := newFixture(t)
	must(t, f.send("", 1, 2, 3))
	name := f.files()[0]
	acknowledged, err := os.Stat(name)
	must(t, err)
	f.close()
	whole, err := os.ReadFile(name)
	must(t, err)
	for at := range acknowledged.Size() - emptyFrame {
		damaged := slices.Clone(whole)
		damaged[at] ^= 0x10
		must(t, os.WriteFile(name, damaged, 0o600))
		if err := f.open(); err == nil || !strings.Contains(err.Error(), filepath.Base(name)) {
			t.Fatalf("a flip at byte %d gave %v", at, err)
		}
	}
}

func TestARestoredFolderNeverReusesAPosition(t *testing.T) {
	f := newFixture(t)
	must(t, f.send("", 1))
	backup := filepath.Join(t.TempDir(), "backup")
	must(t, os.CopyFS(backup, os.DirFS(f.dir)))
	must(t, f.send("", 2))
	f.archive()
	f.close()
	f.dir = backup
	must(t, f.open())
	must(t, f.send("", 3))
	f.expect(3)
}

func TestALogIsRefusedByAStoreThatLacksItsStart(t *testing.T) {
	f := newFixture(t)
	must(t, f.send("", 1))
	f.archive()
	must(t, f.send("", 2))
	f.close()
	f.archived, f.epochs.Store = nil, storetest.NewMemory()
	if err := f.open(); err == nil || !strings.Contains(err.Error(), "does not continue the master data") {
		t.Fatalf("opening gave %v", err)
	}
}
