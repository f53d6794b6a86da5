package runqueue

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/shared/runs"
	"github.com/millrace/millrace/shared/store"
)

// withheld replaces the error of a run, which may quote an event, after an erasure.
const withheld = "the cause is withheld since an erasure"

// List returns a page of the runs of all processes, newest first.
func (q *Queue) List(ctx context.Context, page runs.Page) ([]runs.Run, error) {
	ids, err := q.records.ids(ctx)
	if err != nil {
		return nil, err
	}
	for _, run := range q.Known() {
		ids = append(ids, run.ID)
	}
	slices.Sort(ids)
	var list []runs.Run
	for _, id := range slices.Backward(slices.Compact(ids)) {
		if len(list) == page.Limit || page.Before != "" && id >= page.Before {
			continue
		}
		run, err := q.Get(ctx, id, false)
		if err != nil {
			return nil, err
		}
		list = append(list, run)
	}
	return list, nil
}

// Last returns the newest run that has ended, or nil.
func (q *Queue) Last(ctx context.Context) (*runs.Run, error) {
	known := q.Known()
	for _, run := range slices.Backward(known) {
		if run.State.Ended() {
			return &run, nil
		}
	}
	list, err := q.List(ctx, runs.Page{Limit: len(known) + 1})
	if at := slices.IndexFunc(list, func(run runs.Run) bool { return run.State.Ended() }); at >= 0 {
		return &list[at], nil
	}
	return nil, err
}

// ForgetKnownErrors withholds the errors of the runs that this process has in memory.
func (q *Queue) ForgetKnownErrors() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, run := range q.known {
		if run.Error != "" {
			run.Error = withheld
		}
	}
}

// ForgetErrors withholds the errors of all runs so far, in the store too.
func (q *Queue) ForgetErrors(ctx context.Context) error {
	q.ForgetKnownErrors()
	ids, err := q.records.ids(ctx)
	if err != nil {
		return err
	}
	writers, ctx := errgroup.WithContext(ctx)
	writers.SetLimit(16)
	for _, id := range ids {
		writers.Go(func() error { return q.records.forgetError(ctx, id) })
	}
	return writers.Wait()
}

// UpToDateSince returns when the last successful run began or, before one, when the dataset was new.
func (q *Queue) UpToDateSince(ctx context.Context) (time.Time, error) {
	since, err := store.GetJSON[time.Time](ctx, q.options.Store, q.records.scheduleKey(), recordFormat)
	if errors.Is(err, store.ErrNotFound) {
		since = time.Now().UTC()
		err = store.PutJSON(ctx, q.options.Store, q.records.scheduleKey(), recordFormat, since)
	}
	return since, err
}
