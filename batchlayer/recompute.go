package batchlayer

import (
	"context"
	"encoding/hex"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/master"
	"github.com/millrace/millrace/shared/problem"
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
	reusable := base
	if run.Trigger == runs.Definitions || run.Trigger == runs.Overdue {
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
	days, tasks, err := plan(reusable, version, r.Dataset, run.Force)
	if err != nil {
		return 0, err
	}
	if len(tasks) == 0 && version.Version == base.MasterVersion && (base.Number == 0 || sameDefinitions(base, r.Dataset)) {
		return base.Number, nil
	}
	r.update(run, func() { run.DaysPlanned, run.DaysComputed = len(tasks), 0 })
	if err := r.computeAll(ctx, run, tasks); err != nil {
		return 0, err
	}
	next := snapshot.Manifest{
		Created: time.Now().UTC(), Run: run.ID, MasterVersion: version.Version, Progress: version.Progress, Schema: r.Schema,
		DedupeBy: r.DedupeBy, Days: days,
	}
	for _, v := range r.Views {
		next.Views = append(next.Views, snapshot.View{Name: v.Name, ID: v.ID, Spec: v.Spec})
	}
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
		slices.EqualFunc(m.Views, d.Views, func(had snapshot.View, v *view.View) bool { return had.Name == v.Name && had.ID == v.ID })
}

// plan returns the next snapshot's days, and the tasks that fill in what base has not computed.
func plan(base *snapshot.Manifest, version *master.Version, d *view.Dataset, force calendar.Span) ([]snapshot.Day, []*task, error) {
	filesByDay, err := version.Days()
	if err != nil {
		return nil, nil, err
	}
	days := make([]snapshot.Day, len(filesByDay))
	var tasks []*task
	views := d.Distinct()
	for i, start := range slices.Sorted(maps.Keys(filesByDay)) {
		t := &task{day: &days[i], files: filesByDay[start]}
		*t.day = describe(start, t.files)
		old, _ := base.Day(start)
		reusable := old.Inputs == t.day.Inputs && !force.Overlaps(calendar.DayOf(start)) && slices.Equal(base.DedupeBy, d.DedupeBy)
		if reusable {
			t.day.Keys, t.day.Duplicates = old.Keys, old.Duplicates
		}
		for _, v := range views {
			if output, ok := old.Views[v.ID]; ok && reusable {
				t.day.Views[v.ID] = output
			} else {
				t.views = append(t.views, v)
			}
		}
		if len(t.views) > 0 || len(d.DedupeBy) > 0 && !reusable {
			tasks = append(tasks, t)
		}
	}
	return days, tasks, nil
}

func describe(start int64, files []delta.File) snapshot.Day {
	day, hash := snapshot.Day{Start: start, Views: map[string]snapshot.Output{}}, xxh3.New()
	for _, f := range files {
		day.Events += f.Rows
		day.Extent = day.Extent.Hull(master.Extent(f).Intersect(calendar.DayOf(start)))
		_, _ = hash.WriteString(f.Path + "\n")
	}
	sum := hash.Sum128().Bytes()
	day.Inputs = hex.EncodeToString(sum[:])
	return day
}

func (r *runner) computeAll(ctx context.Context, run *runs.Run, tasks []*task) error {
	workers, working := errgroup.WithContext(ctx)
	for _, t := range tasks {
		if r.tasks.Acquire(working, 1) != nil {
			break
		}
		workers.Go(problem.Guard(func() error {
			defer r.tasks.Release(1)
			err := t.compute(working, r.Handle, r.taskMemory, func(events int) {
				r.update(run, func() { run.EventsRead += int64(events) })
			})
			if err != nil {
				return err
			}
			for _, v := range t.views {
				if failure := t.day.Views[v.ID].Failure; failure != "" {
					r.logger.Warn("cannot compute a day, so queries will scan it", "view", v.Name, "day", calendar.DayName(t.day.Start), "error", failure)
				}
			}
			r.update(run, func() { run.DaysComputed++ })
			return nil
		}))
	}
	if err := workers.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
