package batchlayer

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/millrace/millrace/shared/master"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/runs"
	"github.com/millrace/millrace/shared/snapshot"
)

// show returns once queries count every load and heed every rule.
func (r *runner) show(ctx context.Context) error {
	outdated, err := r.outdated(ctx)
	switch latest, _ := r.Snapshots.Latest(); {
	case err != nil:
	case outdated:
		_, err = r.runAndHandOff(ctx)
	case r.speed != nil:
		if err = cmp.Or(r.speed.AwaitHandoff(ctx, r.Name, latest.Number), r.speed.AwaitLoads(ctx, r.Name)); err != nil {
			err = problem.Unavailable("the load is stored, but the speed layer has not confirmed it (repeat the call to wait for that): %v", err)
		}
	}
	return err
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
	// A backup's snapshot may be older than a compaction that its master data has. Only a run can tell those loads apart.
	backfills, joinedBackfills := g.version.LoadedSince(latest.Loads, master.FromBackfill)
	_, joinedLoads := g.version.LoadedSince(latest.Loads, master.FromLoad)
	compacted := errors.Is(errors.Join(joinedBackfills, joinedLoads), master.ErrLoadsCompacted)
	return len(backfills) > 0 || compacted || g.rules.Meaning() != latest.Rules.Meaning(), nil
}

// runAndHandOff returns once queries use a snapshot that has all that the store and the log hold now.
func (r *runner) runAndHandOff(ctx context.Context) (*snapshot.Manifest, error) {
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
