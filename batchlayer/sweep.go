package batchlayer

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/master"
	"github.com/millrace/millrace/shared/runs"
	"github.com/millrace/millrace/shared/snapshot"
	"github.com/millrace/millrace/shared/store"
)

// leftoverAge is the age from which a file that is in no commit and no load is given up.
const leftoverAge = 2 * master.WriteLimit

// uses remembers the newest snapshot that reaches each file, so that a round reads only the snapshots that are new.
type uses struct {
	last    map[string]int64 // by key
	through int64
}

func (r *runner) learnUses(ctx context.Context, kept []snapshot.Entry, oldest int64) error {
	u := &r.keeper.uses
	for _, entry := range kept {
		if entry.Number <= u.through || entry.Number < oldest {
			continue
		}
		m, err := r.Snapshots.Get(ctx, entry.Number)
		if err != nil {
			return err
		}
		version, err := r.Master.At(ctx, m.MasterVersion)
		if err != nil {
			return err
		}
		for _, day := range m.Days {
			for _, f := range day.Files() {
				u.last[f.Key] = m.Number
			}
		}
		for _, f := range version.Files {
			if start, err := calendar.ParseDay(f.Day); err != nil || !spent(m, start) {
				u.last[r.Master.Key(f)] = m.Number
			}
		}
		u.through = m.Number
	}
	maps.DeleteFunc(u.last, func(_ string, number int64) bool { return number < oldest })
	return nil
}

// sweep deletes the snapshots before oldest, and the files that nothing has reached for grace. The caller has the turn.
//
// Clocks decide only how soon a file goes. What makes it safe, however long this or another process is
// paused, is that the files are found before the snapshots that may reach them are listed.
func (r *runner) sweep(ctx context.Context, oldest int64, grace time.Duration, report *runs.Tidied) error {
	if err := r.book.Forget(ctx, grace); err != nil {
		return err
	}
	expired, err := r.Snapshots.Expire(ctx, oldest)
	if report.SnapshotsDeleted += expired; err != nil {
		return err
	}
	computed, err := r.computedFiles(ctx)
	if err != nil {
		return err
	}
	var unused []store.Info
	for _, t := range []*master.Table{r.Master, r.Rejects} {
		some, err := r.outside(ctx, t, grace)
		if err != nil {
			return err
		}
		unused = append(unused, some...)
	}
	kept, err := r.Snapshots.Kept(ctx)
	if err == nil {
		err = r.learnUses(ctx, kept, oldest)
	}
	if err != nil {
		return err
	}
	if len(kept) > 0 { // a run for any other number than the next has ended, or will lose its race
		next := kept[len(kept)-1].Number + 1
		unused = append(unused, slices.DeleteFunc(computed, func(info store.Info) bool { return madeFor(info.Key, next) })...)
	}
	unused = slices.DeleteFunc(unused, func(info store.Info) bool { return r.keeper.uses.last[info.Key] > 0 })
	if err := r.deleteAll(ctx, unused, report); err != nil || len(kept) == 0 {
		return err
	}
	return r.pruneCheckpoints(ctx, kept[0].Number)
}

// outside lists, by their whole keys, the files that left a table over grace ago, and the leftovers of failed writes.
func (r *runner) outside(ctx context.Context, t *master.Table, grace time.Duration) (unused []store.Info, err error) {
	infos, err := t.List(ctx)
	if err != nil {
		return nil, err
	}
	version, err := t.Latest(ctx)
	if err != nil {
		return nil, err
	}
	live := make(map[string]bool, len(version.Files))
	for _, f := range version.Files {
		live[f.Path] = true
	}
	now, leftovers := r.clock.Latest(), map[string]store.Info{}
	for _, info := range infos {
		path := info.Key
		info.Key = t.Key(delta.File{Path: path})
		switch at, left := version.RemovedAt(path); {
		case live[path]:
		case left && (grace == 0 || at.Before(now.Ago(grace))):
			unused = append(unused, info)
		case !left && info.Modified.Before(now.Ago(max(grace, leftoverAge))):
			leftovers[path] = info
		}
	}
	if len(leftovers) == 0 {
		return unused, nil
	}
	loads, err := r.listLoads(ctx, "")
	if err != nil {
		return nil, err
	}
	for _, l := range loads {
		if l.Staged != nil {
			for _, f := range slices.Concat(l.Staged.Files, l.Staged.Rejects) {
				delete(leftovers, f.Path)
			}
		}
	}
	discarded, err := t.Discard(ctx, slices.Sorted(maps.Keys(leftovers)))
	for _, path := range discarded {
		unused = append(unused, leftovers[path])
	}
	return unused, err
}

func (r *runner) deleteAll(ctx context.Context, files []store.Info, report *runs.Tidied) error {
	deleters, ctx := errgroup.WithContext(ctx)
	deleters.SetLimit(8)
	for _, info := range files {
		report.FilesDeleted, report.BytesFreed = report.FilesDeleted+1, report.BytesFreed+info.Size
		deleters.Go(func() error { return r.Store.Delete(ctx, info.Key) })
	}
	return deleters.Wait()
}

func (r *runner) pruneCheckpoints(ctx context.Context, oldest int64) error {
	m, err := r.Snapshots.Get(ctx, oldest)
	if err != nil {
		return err
	}
	return errors.Join(r.Master.CleanLog(ctx, m.MasterVersion), r.Rejects.CleanLog(ctx, math.MaxInt64))
}
