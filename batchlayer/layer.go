// Package batchlayer archives the log into master data, and recomputes the
// views from master data into snapshots, on a schedule and on request. It also
// does all else that changes history: loads, rules, erasures and housekeeping.
//
// An event goes one way. The archiver commits it to master data. A run (recompute.go) plans the days that
// changed (plan.go), has a task write each day's view files (task.go), and publishes them as a snapshot.
//
// It needs no lock against another batch process: every commit is a
// put-if-absent on top of the version it was built from, and the loser starts over.
package batchlayer

import (
	"cmp"
	"context"
	"log/slog"
	"runtime"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/semaphore"

	"github.com/millrace/millrace/batchlayer/archiver"
	"github.com/millrace/millrace/batchlayer/clock"
	"github.com/millrace/millrace/batchlayer/runqueue"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/dataset"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/retry"
	"github.com/millrace/millrace/shared/rules"
	"github.com/millrace/millrace/shared/runs"
)

// Options configures a Layer.
type Options struct {
	Datasets     []*dataset.Handle
	Archive      config.Archive
	Housekeeping config.Housekeeping
	// Owner is the same after a restart, so that the runs which that ended are known for dead. Without one, they are after half a minute.
	Owner   string
	Speed   Speed  // nil if there is none to wait for
	Memory  int64  // bytes of groups, for all running tasks; on Spark, for each
	Spark   *Spark // nil to compute in this process
	Logger  *slog.Logger
	Metrics prometheus.Registerer
	Now     func() time.Time // the wall clock; nil for the machine's
	// Forget, unless nil, rids the alerts of what they hold of a dataset's events. An erasure calls it once queries are without the person.
	Forget func(ctx context.Context, dataset string) error
}

// Speed is the speed layer, or a client of it.
type Speed interface {
	// AwaitHandoff returns once queries use this snapshot or a later one.
	AwaitHandoff(ctx context.Context, dataset string, snapshot int64) error
	// AwaitLoads returns once queries count the loads that need no run.
	AwaitLoads(ctx context.Context, dataset string) error
}

// Layer is the batch layer of every dataset.
type Layer struct {
	runners  map[string]*runner
	activity *activity
}

// New returns a layer whose runs start once Run is called.
func New(o Options) *Layer {
	if o.Now == nil {
		o.Now = time.Now
	}
	var (
		l            = &Layer{runners: map[string]*runner{}, activity: new(activity)}
		with, labels = promauto.With(o.Metrics), []string{"dataset"}
		archived     = with.NewCounterVec(prometheus.CounterOpts{Name: "millrace_archived_events_total", Help: "Events written to master data."}, labels)
		clockOffset  = with.NewGaugeVec(prometheus.GaugeOpts{Name: "millrace_clock_offset_seconds", Help: "How far the clock has jumped from the time that retention goes by."}, labels)
		runMetrics   = runqueue.NewMetrics(o.Metrics)
		workers      = int64(runtime.GOMAXPROCS(0))
		local        = localExecutor{semaphore.NewWeighted(workers), int(o.Memory / workers)}
		uploads      = semaphore.NewWeighted(mostUploads)
	)
	for _, d := range o.Datasets {
		logger := o.Logger.With("dataset", d.Name)
		r := &runner{
			Handle: d, logger: logger, executor: local, taskMemory: local.memory, twins: twinsOf(d, o.Datasets),
			archiver: archiver.New(d, o.Archive, logger, archived.WithLabelValues(d.Name)),
			book:     rules.Book{Store: d.Store, Dataset: d.Name}, speed: o.Speed, forget: o.Forget, activity: l.activity, uploads: uploads,
			turn: semaphore.NewWeighted(1), keeper: newKeeper(o.Housekeeping),
			clock: &clock.Clock{
				Store: d.Store, Dataset: d.Name, Wall: o.Now, Logger: logger, Offset: clockOffset.WithLabelValues(d.Name),
				Longest: max(d.Retention.Events, d.Retention.Views, o.Housekeeping.KeepSnapshots, o.Housekeeping.Grace),
			},
		}
		if o.Spark != nil {
			r.executor = sparkExecutor{o.Spark, int(o.Memory), logger}
		}
		r.queue = runqueue.New(runqueue.Options{
			Store: d.Store, Dataset: d.Name, Owner: cmp.Or(o.Owner, uuid.NewString()),
			Do: r.recompute, Changed: l.activity.changed.Notify, Logger: logger, Metrics: runMetrics,
		})
		l.runners[d.Name] = r
	}
	return l
}

func twinsOf(d *dataset.Handle, all []*dataset.Handle) (names []string) {
	for _, other := range all {
		if d.OnKafka && other != d && other.Topic == d.Topic {
			names = append(names, other.Name)
		}
	}
	return names
}

// Run archives and recomputes until ctx ends.
func (l *Layer) Run(ctx context.Context) {
	var loops sync.WaitGroup
	for _, r := range l.runners {
		if !r.Schedule.Manual() {
			loops.Go(func() { r.followSchedule(ctx) })
		}
		loops.Go(func() { r.archiver.Run(ctx) })
		loops.Go(func() { r.queue.Work(ctx, func(run runs.Run) { r.retryLater(ctx, run) }) })
		loops.Go(func() { r.mendReported(ctx) })
		loops.Go(func() { r.followErasures(ctx) })
		loops.Go(func() { r.keepHouse(ctx) })
		loops.Go(func() { _ = retry.Until(ctx, r.logger, "check for a due run", func() error { return r.onStart(ctx) }) })
	}
	loops.Wait()
}

func (l *Layer) runner(name string) (*runner, error) {
	if r, ok := l.runners[name]; ok {
		return r, nil
	}
	return nil, problem.Unavailable("the batch layer has no dataset %s: give all roles the same configuration, and run `millrace reload`", name)
}
