package batchlayer

import (
	"context"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/millrace/millrace/shared/broadcast"
	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/dataset"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/runs"
)

// activity tells when a layer can be replaced without losing work.
type activity struct {
	busy    atomic.Int64 // operations under way
	waiting atomic.Int64 // callers of Idle
	changed broadcast.Signal
}

// begin counts an operation until its result is called.
func (a *activity) begin() (end func()) {
	a.busy.Add(1)
	return func() {
		a.busy.Add(-1)
		a.changed.Notify()
	}
}

// draining reports whether work that nobody asked for must be left to the next layer.
func (a *activity) draining() bool { return a.waiting.Load() > 0 }

// Idle returns once no run or operation is queued or under way. Meanwhile only requests start new ones.
func (l *Layer) Idle(ctx context.Context) error {
	l.activity.waiting.Add(1)
	defer l.activity.waiting.Add(-1)
	for {
		changed, idle := l.activity.changed.Next(), l.activity.busy.Load() == 0
		for _, r := range l.runners {
			idle = idle && !slices.ContainsFunc(r.queue.Known(), func(run runs.Run) bool { return !run.State.Ended() })
		}
		if idle {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Prebuild computes the views of a dataset's next definition beside today's, so that a
// switch finds them ready. Runs keep both up to date until the layer is replaced.
func (l *Layer) Prebuild(ctx context.Context, next *dataset.Handle) error {
	r, err := l.runner(next.Name)
	if err != nil {
		return err
	}
	r.next.Store(next)
	if _, err = r.runAndWait(ctx, runs.Definitions); err == nil {
		err = r.checkBuilt(next)
	}
	if err != nil {
		r.next.CompareAndSwap(next, nil)
	}
	return err
}

// checkBuilt refuses a new view that would fail queries.
func (r *runner) checkBuilt(next *dataset.Handle) error {
	latest, _ := r.Snapshots.Latest()
	for _, v := range next.AllViews() {
		if hasView(r.AllViews(), v.ID) {
			continue
		}
		for _, day := range latest.Days {
			if failure := day.Views[v.ID].Failure; failure != "" && !day.Sealed {
				return problem.New(http.StatusUnprocessableEntity, "the view %s fails on an event of %s (%s): correct it, as with try_cast, or exclude the event",
					v.Name, calendar.DayName(day.Start), failure)
			}
		}
	}
	return nil
}
