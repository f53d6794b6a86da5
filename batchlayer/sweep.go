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

// leftoverAge is the age from which a file that is in no commit and no load is known to be of no use.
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

// sweep deletes the snapshots before oldest, and the files that nothing has reached for grace.
// A grace of 0, an erasure's, does without comparing clocks. The caller has the turn.
func (r *runner) sweep(ctx context.Context, oldest int64, grace time.Duration, report *runs.Tidied) error {
	if err := r.book.Forget(ctx, grace); err != nil {
		return err
	}
	expired, err := r.Snapshots.Expire(ctx, oldest)
	if report.SnapshotsDeleted += expired; err != nil {
		return err
	}
	kept, err := r.Snapshots.Kept(ctx)
	if err == nil {
		err = r.learnUses(ctx, kept, oldest)
	}
	if err != nil {
		return err
	}
	var unused []store.Info
	for _, t := range []*master.Table{r.Master, r.Rejects} {
		some, err := r.unusedData(ctx, t, grace)
		if err != nil {
			return err
		}
		unused = append(unused, some...)
	}
	if len(kept) > 0 {
		some, err := r.unusedViews(ctx, kept[len(kept)-1].Written, grace)
		if err != nil {
			return err
		}
		unused = append(unused, some...)
	}
	if err := r.deleteAll(ctx, unused, report); err != nil || len(kept) == 0 {
		return err
	}
	return r.pruneCheckpoints(ctx, kept[0].Number)
}

// unusedViews lists files of views and keys. One that is older than the newest snapshot and
// in none is of a run that has ended, or that will lose its race and write its files anew.
func (r *runner) unusedViews(ctx context.Context, newest time.Time, grace time.Duration) (unused []store.Info, err error) {
	for _, folder := range []string{"views/", "keys/"} {
		infos, err := r.Store.List(ctx, folder+r.Name+"/", "")
		if err != nil {
			return nil, err
		}
		for _, info := range infos {
			old := info.Modified.Before(newest) && time.Since(info.Modified) > grace || grace == 0 && !info.Modified.After(newest)
			if old && r.keeper.uses.last[info.Key] == 0 {
				unused = append(unused, info)
			}
		}
	}
	return unused, nil
}

// unusedData lists the files of a table that left it over grace ago, and the leftovers of failed writes.
func (r *runner) unusedData(ctx context.Context, t *master.Table, grace time.Duration) (unused []store.Info, err error) {
	infos, err := t.List(ctx)
	if err != nil {
		return nil, err
	}
	removed, leftovers, err := r.outside(ctx, t, infos, grace)
	if err != nil || len(leftovers) == 0 {
		return removed, err
	}
	loads, err := r.listLoads(ctx, "")
	if err != nil {
		return nil, err
	}
	staged := map[string]bool{}
	for _, l := range loads {
		if l.Staged != nil {
			for _, f := range slices.Concat(l.Staged.Files, l.Staged.Rejects) {
				staged[f.Path] = true
			}
		}
	}
	// A load may have moved its files from its record to the table meanwhile, so that is read again.
	removed, leftovers, err = r.outside(ctx, t, slices.DeleteFunc(infos, func(info store.Info) bool { return staged[info.Key] }), grace)
	return append(removed, leftovers...), err
}

// outside picks the listed files that neither the table nor a snapshot has, and gives them their whole keys.
func (r *runner) outside(ctx context.Context, t *master.Table, infos []store.Info, grace time.Duration) (removed, leftovers []store.Info, err error) {
	version, err := t.Latest(ctx)
	if err != nil {
		return nil, nil, err
	}
	live := make(map[string]bool, len(version.Files))
	for _, f := range version.Files {
		live[f.Path] = true
	}
	for _, info := range infos {
		path := info.Key
		info.Key = t.Key(delta.File{Path: path})
		switch at, left := version.RemovedAt(path); {
		case live[path] || r.keeper.uses.last[info.Key] > 0:
		case left && (grace == 0 || time.Since(at) > grace):
			removed = append(removed, info)
		case !left && time.Since(info.Modified) > max(grace, leftoverAge):
			leftovers = append(leftovers, info)
		}
	}
	return removed, leftovers, nil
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
	return errors.Join(r.Master.PruneCheckpoints(ctx, m.MasterVersion), r.Rejects.PruneCheckpoints(ctx, math.MaxInt64))
}
