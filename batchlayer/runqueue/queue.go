// Package runqueue does a dataset's runs one at a time, and keeps their history in the store. What a run does is the caller's.
package runqueue

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/millrace/millrace/shared/broadcast"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/runs"
	"github.com/millrace/millrace/shared/store"
)

const (
	mostQueued    = 16
	endedInMemory = 32 // so that a run can be asked about even if the store refused its record
)

// Options configures a Queue.
type Options struct {
	Store   store.Store
	Dataset string
	Owner   string // names the process in the records of its runs
	// Do does a run, and returns the number of its snapshot.
	Do      func(ctx context.Context, run runs.Run, update Update) (int64, error)
	Changed func() // is told whenever a run has moved on
	Logger  *slog.Logger
	Metrics *Metrics
}

// Update changes the figures of a run that is under way.
type Update func(change func(*runs.Run))

// Queue is the runs of one dataset. It is safe for concurrent use.
type Queue struct {
	options Options
	records records
	stopped chan struct{}

	mu      sync.Mutex
	known   []*runs.Run        // oldest first: some that ended, the one running, those queued
	cancel  context.CancelFunc // of the one running
	changed broadcast.Signal
}

// New returns a queue whose runs start once Work is called.
func New(o Options) *Queue {
	return &Queue{options: o, records: records{o.Store, o.Dataset, o.Owner}, stopped: make(chan struct{})}
}

// Known returns the runs that this process has lately done or queued, oldest first.
func (q *Queue) Known() []runs.Run {
	q.mu.Lock()
	defer q.mu.Unlock()
	known := make([]runs.Run, len(q.known))
	for i, run := range q.known {
		known[i] = *run
	}
	return known
}

// Add queues a run, or returns a queued one that will do the same.
func (q *Queue) Add(wanted runs.Run) (runs.Run, error) {
	defer q.changed.Notify()
	q.mu.Lock()
	defer q.mu.Unlock()
	queued := 0
	for _, run := range q.known {
		if run.State != runs.Queued {
			continue
		}
		if queued++; run.Trigger == wanted.Trigger && run.Force == wanted.Force {
			return *run, nil
		}
	}
	if queued >= mostQueued {
		return runs.Run{}, problem.Unavailable("%d runs of %s are queued already: wait for them, or cancel some", queued, q.options.Dataset)
	}
	id, err := uuid.NewV7() // ids sort by time
	if err != nil {
		return runs.Run{}, err
	}
	run := &wanted
	run.ID, run.Dataset, run.State, run.Queued, run.Attempt = id.String(), q.options.Dataset, runs.Queued, time.Now().UTC(), max(run.Attempt, 1)
	q.known = append(q.known, run)
	for len(q.known) > endedInMemory+mostQueued && q.known[0].State.Ended() {
		q.known = q.known[1:]
	}
	return *run, nil
}

// update changes a run, and returns it as it then is.
func (q *Queue) update(run *runs.Run, change func()) runs.Run {
	defer q.options.Changed()
	defer q.changed.Notify()
	q.mu.Lock()
	defer q.mu.Unlock()
	change()
	return *run
}

func (q *Queue) peek(run *runs.Run) runs.Run {
	q.mu.Lock()
	defer q.mu.Unlock()
	now := *run
	if now.State == runs.Running {
		now.DurationMS = time.Since(now.Started).Milliseconds()
	}
	return now
}

func (q *Queue) find(id string) *runs.Run {
	q.mu.Lock()
	defer q.mu.Unlock()
	if at := slices.IndexFunc(q.known, func(run *runs.Run) bool { return run.ID == id }); at >= 0 {
		return q.known[at]
	}
	return nil
}

// Get returns a run as it is now or, with wait, once it has ended.
func (q *Queue) Get(ctx context.Context, id string, wait bool) (runs.Run, error) {
	run := q.find(id)
	if run == nil {
		return q.records.await(ctx, id, wait)
	}
	for {
		changed := q.changed.Next()
		now := q.peek(run)
		if !wait || now.State.Ended() {
			return now, nil
		}
		select {
		case <-changed:
		case <-q.stopped:
			if now = q.peek(run); now.State.Ended() {
				return now, nil
			}
			return now, problem.Unavailable("the batch layer stopped before the run %s began: try again", id)
		case <-ctx.Done():
			return now, ctx.Err()
		}
	}
}

// Cancel stops a run unless it has ended, and returns it once it has.
func (q *Queue) Cancel(ctx context.Context, id string) (runs.Run, error) {
	if run := q.find(id); run != nil {
		now := q.update(run, func() {
			switch run.State {
			case runs.Queued:
				run.State, run.Finished = runs.Canceled, time.Now().UTC()
			case runs.Running:
				q.cancel()
			default:
			}
		})
		if now.State == runs.Canceled {
			q.record(ctx, now)
		}
	} else if run, err := q.records.load(ctx, id); err == nil && !run.State.Ended() {
		return run, problem.New(http.StatusConflict, "another process, such as `millrace job`, is doing the run %s: interrupt that one", id)
	}
	return q.Get(ctx, id, true)
}
