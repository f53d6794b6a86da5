package runqueue

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/millrace/millrace/shared/retry"
	"github.com/millrace/millrace/shared/runs"
)

const recordPatience = 5 * time.Second

// Metrics is shared by the queues of all datasets.
type Metrics struct {
	runs        *prometheus.CounterVec
	runSeconds  *prometheus.HistogramVec
	lastSuccess *prometheus.GaugeVec
}

// NewMetrics registers the metrics of runs.
func NewMetrics(registry prometheus.Registerer) *Metrics {
	with, labels := promauto.With(registry), []string{"dataset"}
	return &Metrics{
		runs: with.NewCounterVec(prometheus.CounterOpts{Name: "millrace_runs_total", Help: "Batch runs that ended."}, []string{"dataset", "state"}),
		runSeconds: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "millrace_run_duration_seconds", Help: "Time that batch runs took.", Buckets: prometheus.ExponentialBuckets(0.05, 4, 9),
		}, labels),
		lastSuccess: with.NewGaugeVec(prometheus.GaugeOpts{Name: "millrace_run_last_success_timestamp_seconds", Help: "When a batch run last succeeded."}, labels),
	}
}

// Once does one run in a queue that is not at work, and reports its progress.
func (q *Queue) Once(ctx context.Context, wanted runs.Run, progress func(runs.Run)) (runs.Run, error) {
	if _, err := q.Add(wanted); err != nil {
		return runs.Run{}, err
	}
	run := q.begin(func() {})
	go q.execute(ctx, run)
	for {
		changed := q.changed.Next()
		now := q.peek(run)
		if now.State.Ended() {
			return now, nil
		}
		if progress != nil {
			progress(now)
		}
		<-changed
	}
}

// Work does the runs, and passes each to ended, until ctx ends.
func (q *Queue) Work(ctx context.Context, ended func(runs.Run)) {
	defer close(q.stopped)
	for {
		changed := q.changed.Next()
		running, cancel := context.WithCancel(ctx)
		run := q.begin(cancel)
		if run != nil {
			ended(q.execute(running, run))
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

func (q *Queue) begin(cancel context.CancelFunc) *runs.Run {
	q.mu.Lock()
	defer q.mu.Unlock()
	at := slices.IndexFunc(q.known, func(run *runs.Run) bool { return run.State == runs.Queued })
	if at < 0 {
		return nil
	}
	run := q.known[at]
	run.State, run.Started, q.cancel = runs.Running, time.Now().UTC(), cancel
	return run
}

func (q *Queue) execute(ctx context.Context, run *runs.Run) runs.Run {
	began := time.Now()
	q.record(ctx, q.update(run, func() {}))
	var beating sync.WaitGroup
	running, end := context.WithCancel(ctx)
	beating.Go(func() {
		for retry.Sleep(running, heartbeat) {
			q.record(running, q.peek(run))
		}
	})
	snapshot, err := q.options.Do(ctx, q.peek(run), func(change func(*runs.Run)) { q.update(run, func() { change(run) }) })
	end()
	beating.Wait()
	ended := q.peek(run)
	took := time.Since(began)
	ended.Finished, ended.DurationMS = time.Now().UTC(), took.Milliseconds()
	switch {
	case err == nil:
		ended.State, ended.Snapshot = runs.Succeeded, &snapshot
		q.options.Metrics.lastSuccess.WithLabelValues(q.options.Dataset).SetToCurrentTime()
		q.options.Logger.Info("run succeeded", "run", run.ID, "snapshot", snapshot, "days", ended.DaysComputed, "events", ended.EventsRead, "took", took)
	case ctx.Err() != nil:
		ended.State = runs.Canceled
	default:
		ended.State, ended.Error = runs.Failed, err.Error()
		q.options.Logger.Error("run failed", "run", run.ID, "error", err)
	}
	q.options.Metrics.runs.WithLabelValues(q.options.Dataset, string(ended.State)).Inc()
	q.options.Metrics.runSeconds.WithLabelValues(q.options.Dataset).Observe(took.Seconds())
	q.record(ctx, ended)
	return q.update(run, func() { *run = ended })
}

// record keeps a run in the history. No answer depends on that, so it cannot fail the run.
func (q *Queue) record(ctx context.Context, run runs.Run) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordPatience)
	defer cancel()
	if err := q.records.save(ctx, run); err != nil {
		q.options.Logger.Warn("cannot record a run", "run", run.ID, "error", err)
	}
}
