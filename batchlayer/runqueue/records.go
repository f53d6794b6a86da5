package runqueue

import (
	"context"
	"errors"
	"path"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/retry"
	"github.com/millrace/millrace/shared/runs"
	"github.com/millrace/millrace/shared/store"
)

const (
	recordFormat = 1
	runsKept     = 1000

	// A run's record is written again this often, and one of another process that is six times as old is of a run that has died.
	heartbeat = 5 * time.Second
)

// records keeps a dataset's runs, and its place in the schedule, in the store.
type records struct {
	store   store.Store
	dataset string
	owner   string
}

// record is a run, and the process that does it.
type record struct {
	runs.Run
	Owner string    `json:"owner"`
	Seen  time.Time `json:"seen_at"`
}

func (r records) runKey(id string) string { return "runs/" + r.dataset + "/" + id + ".json" }

func (r records) scheduleKey() string { return "schedules/" + r.dataset + ".json" }

func (r records) save(ctx context.Context, run runs.Run) error {
	if err := store.PutJSON(ctx, r.store, r.runKey(run.ID), recordFormat, record{run, r.owner, time.Now().UTC()}); err != nil || !run.State.Ended() {
		return err
	}
	if run.State == runs.Succeeded && run.Trigger != runs.Definitions {
		if err := store.PutJSON(ctx, r.store, r.scheduleKey(), recordFormat, run.Started); err != nil {
			return err
		}
	}
	ids, err := r.ids(ctx)
	for ; err == nil && len(ids) > runsKept; ids = ids[1:] {
		err = r.store.Delete(ctx, r.runKey(ids[0]))
	}
	return err
}

// ids returns the recorded runs, oldest first.
func (r records) ids(ctx context.Context) ([]string, error) {
	infos, err := r.store.List(ctx, path.Dir(r.runKey(""))+"/", "")
	ids := make([]string, len(infos))
	for i, info := range infos {
		ids[i] = strings.TrimSuffix(path.Base(info.Key), ".json")
	}
	return ids, err
}

// load returns a run that this process is not doing.
func (r records) load(ctx context.Context, id string) (runs.Run, error) {
	missing := problem.NotFound("the dataset %s has no run %q: GET /v1/datasets/%s/runs lists them", r.dataset, id, r.dataset)
	if uuid.Validate(id) != nil {
		return runs.Run{}, missing
	}
	run, err := store.GetJSON[record](ctx, r.store, r.runKey(id), recordFormat)
	if errors.Is(err, store.ErrNotFound) {
		return run.Run, missing
	}
	if err == nil && !run.State.Ended() && (run.Owner == r.owner || time.Since(run.Seen) > 6*heartbeat) {
		run.State, run.Error = runs.Failed, "the process that was doing the run stopped: start a new run"
	}
	return run.Run, err
}

// await returns another process's run, with wait once it has ended.
func (r records) await(ctx context.Context, id string, wait bool) (runs.Run, error) {
	for {
		run, err := r.load(ctx, id)
		if err != nil || !wait || run.State.Ended() {
			return run, err
		}
		if !retry.Sleep(ctx, heartbeat/25) {
			return run, ctx.Err()
		}
	}
}

func (r records) forgetError(ctx context.Context, id string) error {
	run, err := store.GetJSON[record](ctx, r.store, r.runKey(id), recordFormat)
	switch {
	case errors.Is(err, store.ErrNotFound), errors.Is(err, store.ErrDamaged):
		return r.store.Delete(ctx, r.runKey(id))
	case err != nil || run.Error == "" || run.Error == withheld:
		return err
	}
	run.Error = withheld
	return store.PutJSON(ctx, r.store, r.runKey(id), recordFormat, run)
}
