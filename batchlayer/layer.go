// Package batchlayer archives the log into master data, and recomputes the
// views from master data into snapshots, on a schedule and on request. It also
// does all else that changes history: loads, rules, erasures and housekeeping.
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

	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/dataset"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/retry"
	"github.com/millrace/millrace/shared/rules"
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

type metrics struct {
	archived    *prometheus.CounterVec
	runs        *prometheus.CounterVec
	runSeconds  *prometheus.HistogramVec
	lastSuccess *prometheus.GaugeVec
	clockOffset *prometheus.GaugeVec
}

func newMetrics(registry prometheus.Registerer) *metrics {
	with, labels := promauto.With(registry), []string{"dataset"}
	return &metrics{
		archived: with.NewCounterVec(prometheus.CounterOpts{Name: "millrace_archived_events_total", Help: "Events written to master data."}, labels),
		runs:     with.NewCounterVec(prometheus.CounterOpts{Name: "millrace_runs_total", Help: "Batch runs that ended."}, []string{"dataset", "state"}),
		runSeconds: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "millrace_run_duration_seconds", Help: "Time that batch runs took.", Buckets: prometheus.ExponentialBuckets(0.05, 4, 9),
		}, labels),
		lastSuccess: with.NewGaugeVec(prometheus.GaugeOpts{Name: "millrace_run_last_success_timestamp_seconds", Help: "When a batch run last succeeded."}, labels),
		clockOffset: with.NewGaugeVec(prometheus.GaugeOpts{Name: "millrace_clock_offset_seconds", Help: "How far the clock has jumped from the time that retention goes by."}, labels),
	}
}

// New returns a layer whose runs start once Run is called.
func New(o Options) *Layer {
	l, m := &Layer{runners: map[string]*runner{}, activity: newActivity()}, newMetrics(o.Metrics)
	if o.Now == nil {
		o.Now = time.Now
	}
	workers := int64(runtime.GOMAXPROCS(0))
	local, uploads := localExecutor{semaphore.NewWeighted(workers), int(o.Memory / workers)}, semaphore.NewWeighted(mostUploads)
	for _, d := range o.Datasets {
		logger := o.Logger.With("dataset", d.Name)
		var tasks executor = local
		if o.Spark != nil {
			tasks = sparkExecutor{o.Spark, int(o.Memory), logger}
		}
		l.runners[d.Name] = &runner{
			Handle: d, logger: logger, metrics: m, executor: tasks, taskMemory: local.memory,
			archiver: newArchiver(d, o.Archive, logger, m), records: records{store: d.Store, dataset: d.Name, owner: cmp.Or(o.Owner, uuid.NewString())},
			book: rules.Book{Store: d.Store, Dataset: d.Name}, speed: o.Speed, activity: l.activity, uploads: uploads,
			turn: semaphore.NewWeighted(1), keeper: newKeeper(o.Housekeeping),
			clock: &clock{
				store: d.Store, key: "clocks/" + d.Name + ".json", wall: o.Now, logger: logger, offBy: m.clockOffset.WithLabelValues(d.Name),
				longest: max(d.Retention.Events, d.Retention.Views, o.Housekeeping.KeepSnapshots, o.Housekeeping.Grace),
			},
		}
		for _, other := range o.Datasets {
			if d.OnKafka && other != d && other.Topic == d.Topic {
				l.runners[d.Name].twins = append(l.runners[d.Name].twins, other.Name)
			}
		}
	}
	return l
}

// Run archives and recomputes until ctx ends.
func (l *Layer) Run(ctx context.Context) {
	var loops sync.WaitGroup
	for _, r := range l.runners {
		if !r.Schedule.Manual() {
			loops.Go(func() { r.followSchedule(ctx) })
		}
		loops.Go(func() { r.archiver.run(ctx) })
		loops.Go(func() { r.work(ctx) })
		loops.Go(func() { r.keepHouse(ctx) })
		loops.Go(func() { _ = retry.Until(ctx, r.logger, "check for a due run", func() error { return r.onStart(ctx) }) })
	}
	loops.Wait()
	close(l.activity.stopped)
}

func (l *Layer) runner(name string) (*runner, error) {
	if r, ok := l.runners[name]; ok {
		return r, nil
	}
	return nil, problem.Unavailable("the batch layer has no dataset %s: give all roles the same configuration, and run `millrace reload`", name)
}
