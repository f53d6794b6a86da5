package embedded_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/shared/eventlog"
)

// salvage demands that the log names a loss, and opens with consent to count it.
func (f *fixture) salvage(lost int64) {
	f.t.Helper()
	mustName(f.t, f.open(), fmt.Sprint(lost, " acknowledged events"), "salvage")
	must(f.t, os.WriteFile(filepath.Join(f.dir, "salvage"), nil, 0o600))
	for range 2 {
		f.close()
		must(f.t, f.open())
	}
	reached := eventlog.Progress{}.Clone()
	must(f.t, f.Read(f.t.Context(), f.archived, f.end(), eventlog.Selection{}, func(b *eventlog.Batch) error { reached.Advance(b); return nil }))
	if got := reached.Total().Lost; got != lost {
		f.t.Fatalf("%d events count as lost, want %d", got, lost)
	}
}

func TestAWipedFolderReportsItsEventsAndKeepsItsKeys(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	must(t, f.send("archived", 1))
	f.archive()
	must(t, f.send("lost", 2, 3))
	_, err := f.Prepare(t.Context(), eventlog.Archive{Cut: f.archived}, f.end()) // for a commit that fails
	f.close()
	must(t, errors.Join(err, os.RemoveAll(f.dir)))
	f.salvage(2)
	f.archive()
	f.close()
	must(t, os.RemoveAll(f.dir))
	must(t, f.open())
	must(t, errors.Join(f.send("archived", 1), f.send("lost", 2, 3)))
	f.expect(2, 3)
}

func TestAFileCutShortIsNoTornWrite(t *testing.T) {
	t.Parallel()
	for _, end := range []func(*fixture){(*fixture).close, (*fixture).kill} {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t)
			must(t, errors.Join(f.send("", 1), f.send("", 2, 3)))
			time.Sleep(6 * time.Second)
			end(f)
			must(t, os.Truncate(f.files()[0], int64(sizeOf(t, f.files()[0])-emptyFrame-1)))
			f.salvage(2)
			f.expect(1)
		})
	}
}

func TestTheStoreLearnsOfEventsWhileTheLogRuns(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		running := newFixture(t)
		must(t, running.send("", 1))
		time.Sleep(6 * time.Second)
		elsewhere := &fixture{t: t, dir: t.TempDir(), epochs: running.epochs}
		must(t, elsewhere.open())
		elsewhere.close()
		must(t, os.RemoveAll(running.dir))
		again := &fixture{t: t, dir: running.dir, epochs: running.epochs}
		mustName(t, again.open(), "1 acknowledged events")
	})
}

func TestKeysOutliveAClockThatJumpsWhileTheLogRuns(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		f, ahead := newFixture(t), time.Duration(0)
		f.SetWallClock(func() time.Time { return time.Now().Add(ahead) })
		time.Sleep(2 * time.Hour)
		must(t, f.send("k", 1))
		ahead = 365 * 24 * time.Hour
		for _, pause := range []time.Duration{0, eventlog.KeyLifetime - time.Second, time.Minute} {
			must(t, f.send("k", 1))
			if pause > 0 {
				f.expect()
			}
			time.Sleep(pause)
			f.archive()
			must(t, f.Tidy(t.Context(), 0))
		}
		shelved, err := f.epochs.Store.List(t.Context(), "logs/e/keys/", "")
		if len(shelved)+len(f.keyFiles()) > 0 || err != nil {
			t.Fatalf("%v and %v are left: %v", shelved, f.keyFiles(), err)
		}
	})
}

func TestDeletedKeysAreFetchedFromTheStore(t *testing.T) {
	f := newFixture(t)
	must(t, f.send("a", 1))
	f.archive()
	f.close()
	must(t, os.RemoveAll(filepath.Join(f.dir, "keys")))
	must(t, f.open())
	must(t, f.send("a", 1))
	f.expect()
}
