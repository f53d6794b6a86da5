package batchlayer

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/millrace/millrace/batchlayer/clock"
	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/master"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/retry"
	"github.com/millrace/millrace/shared/runs"
	"github.com/millrace/millrace/shared/snapshot"
)

// handoffPatience is how long housekeeping waits to hear that queries use the newest snapshot.
const handoffPatience = 5 * time.Second

// keeper is the state of a dataset's housekeeping.
type keeper struct {
	config.Housekeeping
	busy   *semaphore.Weighted // held by a round, and by an erasure; it guards uses
	resume chan struct{}
	uses   uses
}

func newKeeper(settings config.Housekeeping) *keeper {
	return &keeper{Housekeeping: settings, busy: semaphore.NewWeighted(1), resume: make(chan struct{}, 1), uses: uses{last: map[string]int64{}}}
}

// resumeSoon has work finished that a request left undone.
func (k *keeper) resumeSoon() {
	select {
	case k.resume <- struct{}{}:
	default:
	}
}

func (k *keeper) alone(ctx context.Context, work func() error) error {
	if err := k.busy.Acquire(ctx, 1); err != nil {
		return err
	}
	defer k.busy.Release(1)
	return work()
}

// keepHouse finishes interrupted work at once, and tidies the store now and then.
func (r *runner) keepHouse(ctx context.Context) {
	ticker := time.NewTicker(cmp.Or(r.keeper.Every, math.MaxInt64))
	defer ticker.Stop()
	_, _ = r.clock.Read(ctx) // so that a jump before the first round is seen; each round tries again, and reports a failure
	for tidy := false; ; {
		_ = retry.Until(ctx, r.logger, "finish interrupted work", func() error { return r.unlessDraining(ctx, r.finishInterrupted) }) // it fails only when ctx ends
		if tidy {
			err := r.unlessDraining(ctx, func(ctx context.Context) error {
				_, err := r.tidy(ctx)
				return err
			})
			if err != nil && ctx.Err() == nil {
				r.logger.Warn("cannot finish housekeeping, so the next round goes on with it", "error", err)
			}
		}
		select {
		case <-ticker.C:
			tidy = true
		case <-r.keeper.resume:
			tidy = false
		case <-ctx.Done():
			return
		}
	}
}

func (r *runner) unlessDraining(ctx context.Context, work func(context.Context) error) error {
	if r.activity.draining() {
		return nil
	}
	defer r.activity.begin()()
	return problem.Guard(func() error { return work(ctx) })()
}

// finishInterrupted does what a crash or a client's leaving cut short.
func (r *runner) finishInterrupted(ctx context.Context) error {
	err := r.keeper.alone(ctx, func() error {
		_, err := r.finishErasures(ctx, nil)
		return err
	})
	if err != nil {
		return err
	}
	outdated, err := r.outdated(ctx)
	if outdated {
		r.unasked(runs.Run{Trigger: runs.Change})
	}
	return err
}

// tidy is one round of housekeeping.
func (r *runner) tidy(ctx context.Context) (report runs.Tidied, err error) {
	err = r.keeper.alone(ctx, func() error {
		if _, err := r.clock.Read(ctx); err != nil {
			return err
		}
		settled, err := r.settled(ctx)
		if err != nil {
			return err
		}
		// A file that cannot be compacted must not keep the rest from being deleted.
		return errors.Join(r.expire(ctx, settled, &report), r.compact(ctx, settled, &report), r.inTurn(ctx, func() error {
			return r.sweep(ctx, min(settled.Number, r.oldestToKeep(ctx)), r.keeper.Grace, &report)
		}), r.Log.Tidy(ctx, max(r.keeper.Grace, leftoverAge)))
	})
	if report != (runs.Tidied{}) {
		r.logger.Info("tidied", "compacted", report.FilesCompacted, "expired", report.FilesExpired, "deleted", report.FilesDeleted, "freed", report.BytesFreed)
	}
	return report, err
}

// settled returns a snapshot whose events no speed layer reads any more.
func (r *runner) settled(ctx context.Context) (*snapshot.Manifest, error) {
	latest, err := r.Snapshots.Refresh(ctx)
	if err != nil {
		return nil, err
	}
	waiting, cancel := context.WithTimeout(ctx, handoffPatience)
	defer cancel()
	if r.speed != nil && r.speed.AwaitHandoff(waiting, r.Name, latest.Number) == nil {
		return latest, nil
	}
	return r.Snapshots.Find(ctx, snapshot.Ref{Time: r.clock.Latest().Ago(max(r.keeper.Grace, leftoverAge))})
}

// oldestToKeep returns the oldest snapshot that was the newest at some time within keep_snapshots, or 0.
func (r *runner) oldestToKeep(ctx context.Context) (oldest int64) {
	kept, _ := r.Snapshots.Kept(ctx) // without the list, all are kept
	now := r.clock.Latest()
	for _, entry := range kept {
		if entry.Written.Before(now.Ago(max(r.keeper.KeepSnapshots, r.keeper.Grace))) {
			oldest = entry.Number
		} else if entry.Written.Before(now.Time.Add(clock.LongestStep)) { // those after it are younger, whatever their clock said
			break
		}
	}
	return oldest
}

// expire takes the files that retention no longer keeps out of master data and the rejects.
func (r *runner) expire(ctx context.Context, settled *snapshot.Manifest, report *runs.Tidied) error {
	remove := func(t *master.Table, expired func(f delta.File, day int64) bool) error {
		version, err := t.Latest(ctx)
		if err != nil {
			return err
		}
		files := slices.DeleteFunc(slices.Clone(version.Files), func(f delta.File) bool {
			day, err := calendar.ParseDay(f.Day)
			return err != nil || !expired(f, day)
		})
		if len(files) == 0 {
			return nil
		}
		report.FilesExpired += int64(len(files))
		return r.inTurn(ctx, func() error { return t.Remove(ctx, files) })
	}
	return errors.Join(
		remove(r.Master, func(f delta.File, start int64) bool {
			return spent(settled, start) && master.Covered(f, settled.Cut, settled.Loads)
		}),
		remove(r.Rejects, func(_ delta.File, start int64) bool { return start < r.clock.Latest().FirstDayKept(r.Retention.Events) }),
	)
}

// spent reports whether a snapshot has no more use for the raw events of a day.
func spent(m *snapshot.Manifest, start int64) bool {
	day, _ := m.Day(start)
	return day.Sealed || m.Horizon != 0 && start < m.Horizon
}
