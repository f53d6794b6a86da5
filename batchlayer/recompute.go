package batchlayer

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/master"
	"github.com/millrace/millrace/shared/runs"
	"github.com/millrace/millrace/shared/snapshot"
	"github.com/millrace/millrace/shared/view"
)

// recompute returns the number of a snapshot that covers all that is in the log now.
func (r *runner) recompute(ctx context.Context, run *runs.Run) (int64, error) {
	end, err := r.Log.End(ctx)
	if err != nil {
		return 0, err
	}
	for {
		number, err := r.attempt(ctx, run, end)
		if !errors.Is(err, snapshot.ErrConflict) {
			return number, err
		}
	}
}

func (r *runner) attempt(ctx context.Context, run *runs.Run, end eventlog.Cut) (int64, error) {
	// The snapshot is read first, so that the master version is not older than its own.
	base, err := r.Snapshots.Refresh(ctx)
	if err != nil {
		return 0, err
	}
	var version *master.Version
	erasures := r.erasures.Load() // before the version, which then lacks what they erased
	reusable := base
	if run.Trigger == runs.Definitions || run.Trigger == runs.Overdue || run.Trigger == runs.Retry {
		if reusable, _, err = r.withoutMissing(ctx, base); err != nil {
			return 0, err
		}
	}
	if run.Trigger == runs.Definitions {
		version, err = r.Master.At(ctx, base.MasterVersion) // only the schedule and requests move the cut
	} else {
		version, err = r.archiver.archiveTo(ctx, end)
	}
	if err != nil {
		return 0, err
	}
	all, rulesVersion, err := r.book.ReadSince(ctx, base.RulesVersion)
	if err != nil {
		return 0, err
	}
	var now reading
	if r.Retention.Events > 0 || r.Retention.Views > 0 {
		if now, err = r.clock.read(ctx); err != nil {
			return 0, err
		}
	}
	p := r.newPlan(reusable, version, inForce(all, version), run.Force, now)
	if run.Trigger != runs.Definitions { // whose version of master data may be from before the erasure
		p.next.Erasures = max(base.Erasures, erasures)
	}
	if err := p.fill(); err != nil {
		return 0, err
	}
	if len(p.tasks) == 0 && p.sameAs(base) && (base.Number == 0 || sameDefinitions(base, r.Dataset)) {
		return base.Number, nil
	}
	r.update(run, func() { run.DaysPlanned, run.DaysComputed = len(p.tasks), 0 })
	if err := r.computeAll(ctx, run, p.tasks); err != nil {
		return 0, err
	}
	next := p.next
	next.Created, next.Run, next.RulesVersion = time.Now().UTC(), run.ID, rulesVersion
	// A cancel must not leave it unknown whether the run had its effect.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	published, err := r.Snapshots.Publish(ctx, base, next)
	if err != nil {
		return 0, err
	}
	return published.Number, nil
}

func sameDefinitions(m *snapshot.Manifest, d *view.Dataset) bool {
	return slices.Equal(m.DedupeBy, d.DedupeBy) &&
		slices.EqualFunc(m.Views, d.AllViews(), func(had snapshot.View, v *view.View) bool { return had.Name == v.Name && had.ID == v.ID })
}

func (r *runner) computeAll(ctx context.Context, run *runs.Run, tasks []*task) error {
	if len(tasks) == 0 {
		return ctx.Err()
	}
	err := r.executor.compute(ctx, tasks, progress{
		run:  run.ID,
		read: func(events int) { r.update(run, func() { run.EventsRead += int64(events) }) },
		done: func(t *task) {
			for _, v := range t.views {
				if failure := t.day.Views[v.ID].Failure; failure != "" {
					r.logger.Warn("cannot compute a day, so queries will scan it, and retention keeps its events", "view", v.Name, "day", calendar.DayName(t.day.Start), "error", failure)
				}
			}
			r.update(run, func() {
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
