package embedded_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/shared/eventlog"
)

// emptyFrame is the size of the frame that follows the last acknowledged one.
const emptyFrame = 50

func flip(t *testing.T, name string, at int) {
	t.Helper()
	file, err := os.OpenFile(name, os.O_RDWR, 0)
	must(t, err)
	var b [1]byte
	_, readErr := file.ReadAt(b[:], int64(at))
	b[0] ^= 1 << (at % 8)
	_, err = file.WriteAt(b[:], int64(at))
	must(t, errors.Join(readErr, err, file.Close()))
}

func sizeOf(t *testing.T, name string) int {
	info, err := os.Stat(name)
	must(t, err)
	return int(info.Size())
}

func mustName(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("got %v, want an error with %q", err, word)
		}
	}
}

// kill goes on with a copy of the files as they are now.
func (f *fixture) kill() {
	left := filepath.Join(f.t.TempDir(), "log")
	must(f.t, os.CopyFS(left, os.DirFS(f.dir)))
	f.close()
	f.dir = left
}

func (f *fixture) keyFiles() []string {
	names, err := filepath.Glob(filepath.Join(f.dir, "keys", "*"))
	must(f.t, err)
	return names
}

func TestAFlipInTheLastFrameBeforeAKillIsNoTornWrite(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	must(t, errors.Join(f.send("", 1), f.send("k", 2, 3)))
	f.kill()
	name := f.files()[0]
	for at := range sizeOf(t, name) - emptyFrame {
		flip(t, name, at)
		mustName(t, f.open(), name, "salvage")
		flip(t, name, at)
	}
	must(t, f.open())
	f.expect(1, 2, 3)
}

func TestAFileCutShortAfterItWasRecoveredIsNamed(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	must(t, errors.Join(f.send("", 1), f.send("", 2)))
	f.kill()
	must(t, f.open())
	f.kill()
	must(t, os.Truncate(f.files()[0], int64(sizeOf(t, f.files()[0])-emptyFrame-1)))
	mustName(t, f.open(), "1 acknowledged events", "salvage")
}

func TestSalvageGivesUpOnlyTheDamagedRequest(t *testing.T) {
	t.Parallel()
	for damaged := range 3 {
		f := newFixture(t)
		var ends []int
		for i := range int64(3) {
			must(t, f.send(fmt.Sprint(i), 2*i, 2*i+1))
			ends = append(ends, sizeOf(t, f.files()[0])-emptyFrame)
		}
		flip(t, f.files()[0], ends[damaged]-100) // in its block
		everything := func(each func(*eventlog.Batch) error) error {
			return f.Read(t.Context(), nil, f.end(), eventlog.Selection{}, each)
		}
		mustName(t, everything(func(*eventlog.Batch) error { return nil }), f.files()[0], "salvage")
		f.close()
		mustName(t, f.open(), "2 acknowledged events")
		consent := filepath.Join(f.dir, "salvage")
		must(t, os.WriteFile(consent, nil, 0o600))
		must(t, f.open())
		f.close()
		must(t, f.open())
		reached := eventlog.Progress{}.Clone()
		must(t, everything(func(b *eventlog.Batch) error { reached.Advance(b); return nil }))
		if total := reached.Total(); total.Events != 4 || total.Lost != 2 {
			t.Fatalf("the log counts %+v", total)
		}
		for i := range int64(3) {
			must(t, f.send(fmt.Sprint(i), 2*i, 2*i+1))
		}
		f.expect(append(slices.Delete([]int64{0, 1, 2, 3, 4, 5}, 2*damaged, 2*damaged+2), int64(2*damaged), int64(2*damaged+1))...)
		f.archive()
		if _, err := os.Stat(consent); err == nil {
			t.Fatal("the consent outlasts the loss")
		}
	}
}

func TestDamageToArchivedEventsStopsNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	must(t, errors.Join(f.send("", 1), f.send("", 2)))
	f.archived = f.end()
	at := sizeOf(t, f.files()[0]) - emptyFrame - 5
	must(t, errors.Join(f.send("", 3), f.Archived(t.Context(), eventlog.Archive{Cut: f.archived})))
	flip(t, f.files()[0], at)
	for range 2 {
		if err := f.Read(t.Context(), nil, f.end(), eventlog.Selection{}, func(*eventlog.Batch) error { return nil }); !errors.Is(err, eventlog.ErrTrimmed) {
			t.Fatalf("reading gave %v", err)
		}
		f.expect(3)
		f.close()
		must(t, f.open())
	}
}

func TestADamagedKeyIsNeverTakenForANewOne(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	must(t, errors.Join(f.send("a", 1), f.send("b", 2)))
	f.archive()
	name := f.keyFiles()[0]
	const header = 37
	for at := header; at < sizeOf(t, name); at++ {
		flip(t, name, at)
		mustName(t, errors.Join(f.send("a", 1), f.send("b", 2)), name)
		flip(t, name, at)
	}
	f.expect()
	f.close()
	for at := 0; at < sizeOf(t, f.keyFiles()[0]); at += 17 {
		flip(t, f.keyFiles()[0], at)
		must(t, f.open())
		must(t, errors.Join(f.send("a", 1), f.send("b", 2)))
		f.expect()
		f.close()
	}
}

func TestKeysStayInFewFilesUntilTheyExpire(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		const keys = 12
		for i := range int64(keys) {
			must(t, f.send(fmt.Sprint(i), i))
			f.archive()
		}
		f.close()
		must(t, f.open())
		time.Sleep(eventlog.KeyLifetime)
		for i := range int64(keys) {
			must(t, f.send(fmt.Sprint(i), i))
		}
		f.expect()
		if names := f.keyFiles(); len(names) > 3 {
			t.Fatalf("the files are %v", names)
		}
		time.Sleep(time.Minute)
		f.archive()
		if names := f.keyFiles(); len(names) > 0 {
			t.Fatalf("%v are left", names)
		}
		must(t, f.send("0", 0))
		f.expect(0)
	})
}

func TestKeysOutliveAClockThatJumpsAtARestart(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		must(t, errors.Join(f.send("retried", 1), f.send("reused", 2)))
		f.archive()
		f.close()
		time.Sleep(365 * 24 * time.Hour)
		must(t, errors.Join(f.open(), f.send("new", 3)))
		f.archive()
		must(t, errors.Join(f.send("retried", 1), f.send("reused", 4)))
		f.expect(4)
	})
}
