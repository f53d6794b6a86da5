package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/millrace/millrace/batchlayer"
	"github.com/millrace/millrace/cmd/millrace/reload"
	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/dataset"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/eventlog/kafka"
	"github.com/millrace/millrace/shared/runs"
	"github.com/millrace/millrace/shared/snapshot"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/view"
)

// Job is batch runs with no server. It needs no folder of its own, and may run beside a server that has the same store.
type Job struct {
	Config     *config.Config
	DataDir    string        // that holds the store, if the configuration names none
	Force      calendar.Span // days to compute even if they did not change
	MasterOnly bool          // leaves Kafka alone
	Logger     *slog.Logger
	Progress   func(runs.Run)
}

// JobRun is the outcome of a job for one dataset.
type JobRun struct {
	runs.Run
	ReadKafka bool `json:"read_kafka"` // otherwise it covers only what was archived
}

// Run does a run of each dataset in turn, until one is canceled. It also returns the runs that ended before an error.
func (j Job) Run(ctx context.Context, names []string) (done []JobRun, err error) {
	catalog, err := reload.CompileCatalog(j.Config)
	if err != nil {
		return nil, err
	}
	datasets := make([]*view.Dataset, len(names))
	for i, name := range names {
		if datasets[i], err = catalog.Dataset(name); err != nil {
			return nil, err
		}
	}
	if _, err := os.Stat(filepath.Join(j.DataDir, "store")); err != nil && j.Config.Store.URL == "" {
		return nil, fmt.Errorf("cannot find the store: %w; add `store` to the configuration, or name the server's data folder with --data-dir", err)
	}
	s, err := OpenStore(ctx, j.Config.Store, j.DataDir)
	if err != nil {
		return nil, err
	}
	for _, d := range datasets {
		run, err := j.recompute(ctx, s, d)
		if err != nil {
			return done, err
		}
		if done = append(done, run); run.State == runs.Canceled {
			break
		}
	}
	return done, nil
}

func (j Job) recompute(ctx context.Context, s store.Store, d *view.Dataset) (run JobRun, err error) {
	logger := j.Logger.With("dataset", d.Name)
	if run.ReadKafka, err = j.canReadKafka(ctx, s, d, logger); err != nil {
		return run, err
	}
	h, err := dataset.Open(ctx, s, d)
	if err == nil {
		err = checkDroppedViews(h, logger)
	}
	if err != nil {
		return run, err
	}
	if h.Log = (archivedLog{h}); run.ReadKafka {
		topic, err := kafka.Open(kafka.Options{Kafka: *j.Config.Kafka, Dataset: d.Dataset, Store: s, Archive: h.Archive, Logger: logger})
		if err != nil {
			return run, err
		}
		defer topic.Close()
		h.Log = topic
	}
	layer := batchlayer.New(batchOptions(j.Config, []*dataset.Handle{h}, j.Logger, prometheus.NewRegistry()))
	run.Run, err = layer.Recompute(ctx, d.Name, j.Force, j.Progress)
	return run, err
}

func (j Job) canReadKafka(ctx context.Context, s store.Store, d *view.Dataset, logger *slog.Logger) (bool, error) {
	if j.Config.Kafka == nil || j.MasterOnly {
		return false, nil
	}
	// Reaching Kafka with another schema would stop the servers' readers.
	if err := kafka.CheckUnchanged(ctx, s, d.Dataset); err != nil {
		return false, fmt.Errorf("cannot run the job: %w; give it their configuration, or reload them with this one first", err)
	}
	if _, err := kafka.Measure(ctx, *j.Config.Kafka, d.Topic); err != nil {
		logger.Warn("cannot reach Kafka, so the run covers only what is archived", "error", err)
		return false, ctx.Err()
	}
	return true, nil
}

// checkDroppedViews looks out for a configuration that is not the servers'.
func checkDroppedViews(h *dataset.Handle, logger *slog.Logger) error {
	latest, _ := h.Snapshots.Latest()
	for _, had := range latest.Views {
		if slices.ContainsFunc(h.Views, func(v *view.View) bool { return v.ID == had.ID }) {
			continue
		}
		if slices.ContainsFunc(latest.Days, func(day snapshot.Day) bool { return day.Sealed && len(day.Views[had.ID].Files) > 0 }) {
			return fmt.Errorf("cannot run the job: the configuration lacks the view %s as the newest snapshot of %s has it, and its rows are all that is left "+
				"of days whose raw events have expired; give the job the servers' configuration, or reload them with this one first", had.Name, h.Name)
		}
		logger.Warn("the run drops a view that the configuration lacks or defines otherwise; a server that has it scans until its own next run", "view", had.Name)
	}
	return nil
}

// archivedLog stands in for a log that is out of reach. It ends where master data does.
type archivedLog struct{ handle *dataset.Handle }

var errNoLog = errors.New("a job has no log")

func (archivedLog) Begin(string, uint64) eventlog.Request { return nil }

func (l archivedLog) End(ctx context.Context) (eventlog.Cut, error) {
	archive, err := l.handle.Archive(ctx)
	return archive.Cut, err
}

func (archivedLog) Read(_ context.Context, from, to eventlog.Cut, _ eventlog.Selection, _ func(*eventlog.Batch) error) error {
	if to != nil && from.Covers(to) {
		return nil
	}
	return eventlog.ErrTrimmed
}

func (archivedLog) Prepare(context.Context, eventlog.Archive, eventlog.Cut) (int64, error) {
	return 0, errNoLog
}

func (archivedLog) Archived(context.Context, eventlog.Archive) error { return nil }

func (archivedLog) Release() (string, error) { return "", errNoLog }

func (archivedLog) Tidy(context.Context, time.Duration) error { return nil }
