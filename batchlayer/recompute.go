package batchlayer

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/millrace/millrace/batchlayer/clock"
	"github.com/millrace/millrace/batchlayer/runqueue"
	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/master"
	"github.com/millrace/millrace/shared/runs"
	"github.com/millrace/millrace/shared/snapshot"
	"github.com/millrace/millrace/shared/view"
)

// recompute is a run. It returns the number of a snapshot that covers all that is in the log now.
func (r *runner) recompute(ctx context.Context, run runs.Run, update runqueue.Update) (number int64, err error) {
	err = r.inTurn(ctx, func() error {
		end, err := r.Log.End(ctx)
		if err != nil {
			return err
		}
		for {
			if number, err = r.publishNext(ctx, run, end, update); !errors.Is(err, snapshot.ErrConflict) {
				return err
			}
		}
	})
	return number, err
}

// publishNext computes and publishes the snapshot after the newest, unless that would be the same.
func (r *runner) publishNext(ctx context.Context, run runs.Run, end eventlog.Cut, update runqueue.Update) (int64, error) {
	base, err := r.Snapshots.Refresh(ctx) // first, so that the plan's master version is not older than its own
	if err != nil {
		return 0, err
	}
	p, err := r.planNext(ctx, run, base, end)
	if err != nil {
		return 0, err
	}
	if len(p.tasks) == 0 && p.sameAs(base) && (base.Number == 0 || sameDefinitions(base, r.Dataset)) {
		return base.Number, nil
	}
	if err := r.computeAll(ctx, run.ID, p.tasks, update); err != nil {
		return 0, err
	}
	p.next.Created, p.next.Run = time.Now().UTC(), run.ID
	// A cancel must not leave it unknown whether the run had its effect.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	published, err := r.Snapshots.Publish(ctx, base, p.next)
	if err != nil {
		return 0, err
	}
	return published.Number, nil
}

// planNext archives the log to end, and gathers all else that the snapshot after base depends on.
func (r *runner) planNext(ctx context.Context, run runs.Run, base *snapshot.Manifest, end eventlog.Cut) (_ *plan, err error) {
	if run.Trigger == runs.Definitions || run.Trigger == runs.Overdue || run.Trigger == runs.Retry {
		if base, _, err = r.withoutSpoiled(ctx, base); err != nil {
			return nil, err
		}
	}
	var version *master.Version
	erasures := base.Erasures
	if run.Trigger == runs.Definitions {
		version, err = r.Master.At(ctx, base.MasterVersion) // only the schedule and requests move the cut
	} else {
		erasures = max(erasures, r.erasures.Load()) // before the version, which then lacks what they erased
		version, err = r.archiver.UpTo(ctx, end)
	}
	if err != nil {
		return nil, err
	}
	all, rulesVersion, err := r.book.ReadSince(ctx, base.RulesVersion)
	if err != nil {
		return nil, err
	}
	var now clock.Reading
	if r.Retention.Events > 0 || r.Retention.Views > 0 {
		if now, err = r.clock.Read(ctx); err != nil {
			return nil, err
		}
	}
	p := r.newPlan(base, version, inForce(all, version), run.Force, now)
	p.next.Erasures, p.next.RulesVersion = erasures, rulesVersion
	return p, p.fill()
}

func sameDefinitions(m *snapshot.Manifest, d *view.Dataset) bool {
	return slices.Equal(m.DedupeBy, d.DedupeBy) &&
		slices.EqualFunc(m.Views, d.AllViews(), func(had snapshot.View, v *view.View) bool { return had.Name == v.Name && had.ID == v.ID })
}

func (r *runner) computeAll(ctx context.Context, id string, tasks []*task, update runqueue.Update) error {
	update(func(run *runs.Run) { run.DaysPlanned, run.DaysComputed = len(tasks), 0 })
	if len(tasks) == 0 {
		return ctx.Err()
	}
	err := r.executor.compute(ctx, tasks, progress{
		run:  id,
		read: func(events int) { update(func(run *runs.Run) { run.EventsRead += int64(events) }) },
		done: func(t *task) {
			for _, v := range t.views {
				if failure := t.day.Views[v.ID].Failure; failure != "" {
					r.logger.Warn("cannot compute a day, so queries will scan it, and retention keeps its events", "view", v.Name, "day", calendar.DayName(t.day.Start), "error", failure)
				}
			}
			update(func(run *runs.Run) {
				run.DaysComputed++
				run.BytesRead, run.BytesWritten = run.BytesRead+sizeOf(t.files), run.BytesWritten+t.written.Load()
			})
		},
	})
	if err != nil {
		return err
	}
	return ctx.Err()
}

func sizeOf(files []delta.File) (size int64) {
	for _, f := range files {
		size += f.Size
	}
	return size
}
