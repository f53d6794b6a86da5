package delta

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/millrace/millrace/shared/store"
)

// Deleting a commit frees its version, which a paused process could take for the log's end. So a version is
// freed only when the log is commitsKept past it, and a listing that shows less proves that it was not.
// A writer lists after each commit. A reader does so every relistEvery, in which no commit reaches commitLife.
const (
	commitsKept = 500
	commitLife  = 7 * 24 * time.Hour
	relistEvery = time.Hour
)

var errOutrun = errors.New("the log is so far ahead that the version may have been used before and cleaned up")

// checkNotFreed fails with errOutrun if the commit of a version may have been deleted.
func (t *Table) checkNotFreed(ctx context.Context, version int64) error {
	began := time.Now()
	entries, err := t.listLog(ctx, version+commitsKept)
	if err != nil {
		return err
	}
	if len(entries) == 0 {
		t.noteListing(began)
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.latest = nil
	return errOutrun
}

func (t *Table) noteListing(began time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.listed = began.Round(0) // the wall clock runs while a machine sleeps
}

func (t *Table) listedLately() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return time.Since(t.listed).Abs() < relistEvery
}

// CleanLog deletes the checkpoints that no version from oldest on starts from, and the old commits before them.
func (t *Table) CleanLog(ctx context.Context, oldest int64) error {
	entries, err := t.listLog(ctx, 0)
	if err != nil {
		return err
	}
	unneeded := slices.DeleteFunc(slices.Clone(entries), func(e logEntry) bool { return !e.checkpoint || e.version > oldest })
	unneeded = unneeded[:max(len(unneeded)-2, 0)] // one to start from, and one more in case of damage
	var (
		start logEntry // of what stays
		spent []logEntry
	)
	for i, e := range unneeded {
		// The log must begin with a checkpoint, so one in every commitsKept versions waits for its turn.
		if i > 0 && e.version/commitsKept == unneeded[i-1].version/commitsKept {
			spent = append(spent, e)
		} else if e.version+commitsKept <= entries[len(entries)-1].version && time.Since(e.Modified) > commitLife {
			start = e
		}
	}
	if before := slices.IndexFunc(entries, func(e logEntry) bool { return e.version >= start.version }); before > 0 {
		if _, err := store.ReadChecked(ctx, t.store, start.Key); err == nil {
			spent = append(spent, entries[:before]...)
		} else if !errors.Is(err, store.ErrDamaged) {
			return err
		}
	}
	for _, e := range spent {
		if err := t.store.Delete(ctx, e.Key); err != nil {
			return err
		}
	}
	return nil
}
