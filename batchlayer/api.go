package batchlayer

import (
	"context"
	"errors"
	"strconv"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/runs"
	"github.com/millrace/millrace/shared/snapshot"
	"github.com/millrace/millrace/shared/store"
)

// StartRun queues a run that covers all that is in the log, and also computes the days in force.
func (l *Layer) StartRun(_ context.Context, name string, force calendar.Span) (runs.Run, error) {
	r, err := l.runner(name)
	if err != nil {
		return runs.Run{}, err
	}
	return r.queue.Add(runs.Run{Trigger: runs.OnRequest, Force: force})
}

// GetRun returns a run as it is now or, with wait, once it has ended.
func (l *Layer) GetRun(ctx context.Context, name, id string, wait bool) (runs.Run, error) {
	r, err := l.runner(name)
	if err != nil {
		return runs.Run{}, err
	}
	return r.queue.Get(ctx, id, wait)
}

// CancelRun stops a run unless it has ended, and returns it once it has.
func (l *Layer) CancelRun(ctx context.Context, name, id string) (runs.Run, error) {
	r, err := l.runner(name)
	if err != nil {
		return runs.Run{}, err
	}
	return r.queue.Cancel(ctx, id)
}

// Recompute does one run in a layer that is not running, and reports its progress.
func (l *Layer) Recompute(ctx context.Context, name string, force calendar.Span, progress func(runs.Run)) (runs.Run, error) {
	r, err := l.runner(name)
	if err != nil {
		return runs.Run{}, err
	}
	return r.queue.Once(ctx, runs.Run{Trigger: runs.OnRequest, Force: force}, progress)
}

// Runs returns a page of a dataset's runs, newest first.
func (l *Layer) Runs(ctx context.Context, name string, page runs.Page) ([]runs.Run, error) {
	r, err := l.runner(name)
	if err != nil {
		return nil, err
	}
	return r.queue.List(ctx, page)
}

// Overview returns a dataset's last and next run.
func (l *Layer) Overview(ctx context.Context, name string) (overview runs.Overview, err error) {
	r, err := l.runner(name)
	if err != nil {
		return overview, err
	}
	if next := r.Schedule.Next(r.clock.Wall()); !next.IsZero() {
		overview.Next = &next
	}
	overview.Last, err = r.queue.Last(ctx)
	return overview, err
}

// Snapshots returns a page of a dataset's snapshots, newest first.
func (l *Layer) Snapshots(ctx context.Context, name string, page runs.Page) ([]runs.Snapshot, error) {
	r, err := l.runner(name)
	if err != nil {
		return nil, err
	}
	latest, err := r.Snapshots.Refresh(ctx)
	if err != nil {
		return nil, err
	}
	number, err := firstOfPage(page, latest.Number)
	var list []runs.Snapshot
	for ; err == nil && number > 0 && len(list) < page.Limit; number-- {
		var m *snapshot.Manifest
		if m, err = r.Snapshots.Get(ctx, number); err == nil {
			list = append(list, summarize(m))
		}
	}
	if errors.Is(err, snapshot.ErrExpired) || errors.Is(err, store.ErrNotFound) {
		return list, nil
	}
	return list, err
}

// firstOfPage returns the highest number on a page of items numbered up to newest.
func firstOfPage(page runs.Page, newest int64) (int64, error) {
	if page.Before == "" {
		return newest, nil
	}
	before, err := strconv.ParseInt(page.Before, 10, 64)
	if err != nil || before < 0 {
		return 0, problem.Invalid("before must be the number of an item, not %q", page.Before)
	}
	return min(before-1, newest), nil
}

func summarize(m *snapshot.Manifest) runs.Snapshot {
	s := runs.Snapshot{
		Number: m.Number, Created: m.Created, Run: m.Run, MasterVersion: m.MasterVersion, Cut: m.Cut,
		Days: len(m.Days), Views: []string{},
	}
	for _, v := range m.Views {
		s.Views = append(s.Views, v.Name)
	}
	for _, day := range m.Days {
		s.Events += day.Events - day.Excluded
		for _, output := range day.Views {
			for _, f := range output.Files {
				s.ViewBytes += f.Size
			}
		}
	}
	return s
}
