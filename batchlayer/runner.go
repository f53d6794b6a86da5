package batchlayer

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/semaphore"

	"github.com/millrace/millrace/shared/broadcast"
	"github.com/millrace/millrace/shared/dataset"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/retry"
	"github.com/millrace/millrace/shared/rules"
	"github.com/millrace/millrace/shared/runs"
)

const (
	mostQueued     = 16
	endedInMemory  = 32 // so that a run can be asked about even if the store refused its record
	recordPatience = 5 * time.Second

	mostAttempts = 8
	firstBackoff = 2 * time.Second // doubled for each further attempt
)

// runner does one dataset's runs, one at a time.
type runner struct {
	*dataset.Handle
	archiver   *archiver
	records    records
	executor   executor
	taskMemory int
	logger     *slog.Logger
	metrics    *metrics
	book       rules.Book
	twins      []string // the other datasets that read its topic
	speed      Speed
	activity   *activity
	keeper     *keeper
	clock      *clock
	uploads    *semaphore.Weighted
	claimed    sync.Map // the ids of loads that a request is working on

	// turn is held by a run, and by whatever must not change rules or files under one.
	turn     *semaphore.Weighted
	next     atomic.Pointer[dataset.Handle] // the definition that is being switched to
	erasing  atomic.Pointer[rules.Rule]     // of the erasure under way
	erasures atomic.Int64                   // the least that the next snapshot must count

	mu      sync.Mutex
	known   []*runs.Run        // oldest first: some that ended, the one running, those queued
	cancel  context.CancelFunc // of the one running
	changed broadcast.Signal
}

// enqueue adds a run, or returns a queued one that will do the same.
func (r *runner) enqueue(wanted runs.Run) (runs.Run, error) {
	defer r.changed.Notify()
	r.mu.Lock()
	defer r.mu.Unlock()
	queued := 0
	for _, run := range r.known {
		if run.State != runs.Queued {
			continue
		}
		if queued++; run.Trigger == wanted.Trigger && run.Force == wanted.Force {
			return *run, nil
		}
	}
	if queued >= mostQueued {
		return runs.Run{}, problem.Unavailable("%d runs of %s are queued already: wait for them, or cancel some", queued, r.Name)
	}
	id, err := uuid.NewV7() // ids sort by time
	if err != nil {
		return runs.Run{}, err
	}
	run := &wanted
	run.ID, run.Dataset, run.State, run.Queued, run.Attempt = id.String(), r.Name, runs.Queued, time.Now().UTC(), max(run.Attempt, 1)
	r.known = append(r.known, run)
	for len(r.known) > endedInMemory+mostQueued && r.known[0].State.Ended() {
		r.known = r.known[1:]
	}
	return *run, nil
}

// update changes a run, and returns it as it then is.
func (r *runner) update(run *runs.Run, change func()) runs.Run {
	defer r.activity.changed.Notify()
	defer r.changed.Notify()
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	return *run
}

func (r *runner) peek(run *runs.Run) runs.Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := *run
	if now.State == runs.Running {
		now.DurationMS = time.Since(now.Started).Milliseconds()
	}
	return now
}

// inTurn does work while no run is under way.
func (r *runner) inTurn(ctx context.Context, work func() error) error {
	if err := r.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer r.turn.Release(1)
	return work()
}

func (r *runner) work(ctx context.Context) {
	for {
		changed := r.changed.Next()
		running, cancel := context.WithCancel(ctx)
		run := r.begin(cancel)
		if run != nil {
			r.retryLater(ctx, r.execute(running, run))
		}
		if cancel(); run != nil {
			continue
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

func (r *runner) begin(cancel context.CancelFunc) *runs.Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	at := slices.IndexFunc(r.known, func(run *runs.Run) bool { return run.State == runs.Queued })
	if at < 0 {
		return nil
	}
	run := r.known[at]
	run.State, run.Started, r.cancel = runs.Running, time.Now().UTC(), cancel
	return run
}

func (r *runner) execute(ctx context.Context, run *runs.Run) runs.Run {
	began := time.Now()
	r.record(ctx, r.update(run, func() {}))
	var beating sync.WaitGroup
	running, end := context.WithCancel(ctx)
	beating.Go(func() {
		for retry.Sleep(running, heartbeat) {
			r.record(running, r.peek(run))
		}
	})
	var snapshot int64
	err := r.inTurn(ctx, func() (err error) {
		snapshot, err = r.recompute(ctx, run)
		return err
	})
	end()
	beating.Wait()
	ended := r.update(run, func() {})
	took := time.Since(began)
	ended.Finished, ended.DurationMS = time.Now().UTC(), took.Milliseconds()
	switch {
	case err == nil:
		ended.State, ended.Snapshot = runs.Succeeded, &snapshot
		r.metrics.lastSuccess.WithLabelValues(r.Name).SetToCurrentTime()
		r.logger.Info("run succeeded", "run", run.ID, "snapshot", snapshot, "days", ended.DaysComputed, "events", ended.EventsRead, "took", took)
	case ctx.Err() != nil:
		ended.State = runs.Canceled
	default:
		ended.State, ended.Error = runs.Failed, err.Error()
		r.logger.Error("run failed", "run", run.ID, "error", err)
	}
	r.metrics.runs.WithLabelValues(r.Name, string(ended.State)).Inc()
	r.metrics.runSeconds.WithLabelValues(r.Name).Observe(took.Seconds())
	r.record(ctx, ended)
	return r.update(run, func() { *run = ended })
}

// record keeps a run in the history. No answer depends on that, so it cannot fail the run.
func (r *runner) record(ctx context.Context, run runs.Run) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordPatience)
	defer cancel()
	if err := r.records.save(ctx, run); err != nil {
		r.logger.Warn("cannot record a run", "run", run.ID, "error", err)
	}
}

func (r *runner) find(id string) *runs.Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	if at := slices.IndexFunc(r.known, func(run *runs.Run) bool { return run.ID == id }); at >= 0 {
		return r.known[at]
	}
	return nil
}

// get returns a run as it is now or, with wait, once it has ended.
func (r *runner) get(ctx context.Context, id string, wait bool) (runs.Run, error) {
	run := r.find(id)
	if run == nil {
		return r.records.await(ctx, id, wait)
	}
	for {
		changed := r.changed.Next()
		now := r.peek(run)
		if !wait || now.State.Ended() {
			return now, nil
		}
		select {
		case <-changed:
		case <-r.activity.stopped:
			if now = r.peek(run); now.State.Ended() {
				return now, nil
			}
			return now, problem.Unavailable("the batch layer stopped before the run %s began: try again", id)
		case <-ctx.Done():
			return now, ctx.Err()
		}
	}
}

// stop cancels a run unless it has ended, and returns it once it has.
func (r *runner) stop(ctx context.Context, id string) (runs.Run, error) {
	if run := r.find(id); run != nil {
		now := r.update(run, func() {
			switch run.State {
			case runs.Queued:
				run.State, run.Finished = runs.Canceled, time.Now().UTC()
			case runs.Running:
				r.cancel()
			default:
			}
		})
		if now.State == runs.Canceled {
			r.record(ctx, now)
		}
	} else if run, err := r.records.load(ctx, id); err == nil && !run.State.Ended() {
		return run, problem.New(http.StatusConflict, "another process, such as `millrace job`, is doing the run %s: interrupt that one", id)
	}
	return r.get(ctx, id, true)
}
