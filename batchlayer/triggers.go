package batchlayer

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/shared/master"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/retry"
	"github.com/millrace/millrace/shared/runs"
	"github.com/millrace/millrace/shared/snapshot"
)

const (
	mostAttempts = 8
	firstBackoff = 2 * time.Second // doubled for each further attempt
)

// unasked queues a run that no request waits for.
func (r *runner) unasked(run runs.Run) {
	if r.activity.draining() {
		return
	}
	if _, err := r.queue.Add(run); err != nil {
		r.logger.Warn("cannot start a run", "trigger", run.Trigger, "error", err)
	}
}

// followSchedule queues runs until ctx ends. It looks at the clock every second, where one
// long timer would sit out the year by which a clock is set back.
func (r *runner) followSchedule(ctx context.Context) {
	now := r.clock.Wall()
	for due := r.Schedule.Next(now); !due.IsZero() && retry.Sleep(ctx, min(due.Sub(now), time.Second)); due = r.Schedule.Next(now) {
		if now = r.clock.Wall(); !now.Before(due) {
			r.unasked(runs.Run{Trigger: runs.OnSchedule})
		}
	}
}

// onStart queues a run if one fell due while no batch layer was up, or if views have changed or lost files.
func (r *runner) onStart(ctx context.Context) error {
	since, err := r.queue.UpToDateSince(ctx)
	if err != nil {
		return err
	}
	latest, _ := r.Snapshots.Latest()
	_, anySpoiled, err := r.withoutSpoiled(ctx, latest)
	switch now := r.clock.Wall(); {
	case err != nil:
	case !r.Schedule.Manual() && (r.Schedule.Next(since).Before(now) || since.Sub(now) > time.Minute): // one from the future says nothing
		_, err = r.queue.Add(runs.Run{Trigger: runs.Overdue})
	case anySpoiled || latest.Number > 0 && !sameDefinitions(latest, r.Dataset):
		_, err = r.queue.Add(runs.Run{Trigger: runs.Definitions})
	}
	return err
}

// retryLater tries a failed run again, unless another succeeds first. Whoever requested a run decides that for it.
func (r *runner) retryLater(ctx context.Context, failed runs.Run) {
	if failed.State != runs.Failed || failed.Trigger == runs.OnRequest || failed.Attempt >= mostAttempts {
		return
	}
	again := runs.Run{Trigger: failed.Trigger, Attempt: failed.Attempt + 1}
	if failed.Trigger == runs.OnSchedule || failed.Trigger == runs.Overdue {
		again.Trigger = runs.Retry
	}
	time.AfterFunc(firstBackoff<<(failed.Attempt-1), func() {
		overtaken := slices.ContainsFunc(r.queue.Known(), func(run runs.Run) bool {
			return run.Started.After(failed.Started) && run.Trigger != runs.Definitions // if that failed too, it has a retry of its own
		})
		if !overtaken && ctx.Err() == nil {
			r.unasked(again)
		}
	})
}

// runAndWait returns the snapshot of a run that begins after the call.
func (r *runner) runAndWait(ctx context.Context, trigger runs.Trigger) (int64, error) {
	run, err := r.queue.Add(runs.Run{Trigger: trigger})
	if err == nil {
		run, err = r.queue.Get(ctx, run.ID, true)
	}
	switch {
	case err != nil:
		return 0, err
	case run.State != runs.Succeeded:
		return 0, problem.Unavailable("the run %s has %s", run.ID, strings.TrimSuffix(string(run.State)+": "+run.Error, ": "))
	}
	return *run.Snapshot, nil
}

// apply returns once queries use a snapshot that has all that the store and the log hold now.
func (r *runner) apply(ctx context.Context) (*snapshot.Manifest, error) {
	number, err := r.runAndWait(ctx, runs.Change)
	if err == nil && r.speed != nil {
		err = r.speed.AwaitHandoff(ctx, r.Name, number)
	}
	if err != nil {
		return nil, problem.Unavailable("the change is recorded, and will show after the next run and its handoff (repeat the call to wait for that): %v", err)
	}
	m, err := r.Snapshots.Get(ctx, number)
	if errors.Is(err, snapshot.ErrExpired) {
		m, _ = r.Snapshots.Latest()
		return m, nil
	}
	return m, err
}

// outdated reports whether the newest snapshot lacks a rule or a backfill.
func (r *runner) outdated(ctx context.Context) (bool, error) {
	latest, err := r.Snapshots.Refresh(ctx)
	if err != nil {
		return false, err
	}
	g, err := r.openLedger(ctx)
	if err != nil {
		return false, err
	}
	backfills, err := g.version.LoadedSince(latest.Loads, master.FromBackfill)
	return len(backfills) > 0 || g.rules.Meaning() != latest.Rules.Meaning(), err
}
