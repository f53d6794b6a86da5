package batchlayer

import (
	"context"
	"slices"
	"time"

	"github.com/millrace/millrace/shared/retry"
	"github.com/millrace/millrace/shared/runs"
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
