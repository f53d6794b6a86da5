// Package node wires the layers of one process together, behind one HTTP handler.
package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/gofrs/flock"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/millrace/millrace/batchlayer"
	"github.com/millrace/millrace/ingest"
	"github.com/millrace/millrace/querylayer"
	"github.com/millrace/millrace/querylayer/engine"
	"github.com/millrace/millrace/servinglayer"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/dataset"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/eventlog/embedded"
	"github.com/millrace/millrace/shared/retry"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/view"
	"github.com/millrace/millrace/speedlayer"
)

// snapshotPoll is how often a process looks for snapshots that another one published.
const snapshotPoll = 500 * time.Millisecond

// Options configures a Node.
type Options struct {
	Config  *config.Config
	DataDir string
	Store   store.Store // nil for the one that Config names
	Logger  *slog.Logger
}

// Node is a running Millrace process, less its listener.
type Node struct {
	http.Handler
	options  Options
	catalog  *view.Catalog
	metrics  *prometheus.Registry
	datasets []*dataset.Handle
	checks   []func(context.Context) error // all pass when the node is ready

	stop    context.CancelFunc
	loops   sync.WaitGroup
	closers []func() error
}

// Start locks the data folder, opens the store and the logs, and starts the layers.
func Start(ctx context.Context, o Options) (*Node, error) {
	catalog, err := view.Compile(o.Config)
	if err != nil {
		return nil, err
	}
	n := &Node{options: o, catalog: catalog, metrics: prometheus.NewRegistry()}
	n.metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	n.stop = stop
	if err := n.open(ctx); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	router := n.newRouter()
	n.startLayers(running, router)
	n.Handler = router
	return n, nil
}

// Close stops the layers and frees the data folder. Requests should have ended.
func (n *Node) Close() (err error) {
	n.stop()
	n.loops.Wait()
	for _, closer := range slices.Backward(n.closers) {
		err = errors.Join(err, closer())
	}
	n.closers = nil
	return err
}

func (n *Node) folder(name ...string) string {
	return filepath.Join(append([]string{n.options.DataDir}, name...)...)
}

func (n *Node) lock() error {
	if err := os.MkdirAll(n.folder(), 0o750); err != nil {
		return fmt.Errorf("cannot create the data folder: %w", err)
	}
	lock := flock.New(n.folder("lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return fmt.Errorf("cannot lock the data folder: %w", err)
	}
	if !locked {
		return fmt.Errorf("the data folder %s is locked by another millrace process: stop that one, or choose another --data-dir", n.folder())
	}
	n.closers = append(n.closers, lock.Unlock)
	return nil
}

func (n *Node) open(ctx context.Context) (err error) {
	if err := n.lock(); err != nil {
		return err
	}
	s := n.options.Store
	if s == nil {
		if s, err = store.NewFolder(n.folder("store")); err != nil {
			return err
		}
	}
	for _, d := range n.catalog.Datasets {
		h, err := dataset.Open(ctx, s, d)
		if err != nil {
			return err
		}
		archived, err := h.Master.Latest(ctx)
		if err != nil {
			return err
		}
		log, err := embedded.Open(ctx, n.folder("log", d.Name), eventlog.Epochs{Store: s, Dataset: d.Name}, archived.Cut)
		if err != nil {
			return err
		}
		h.Log, n.closers, n.datasets = log, append(n.closers, log.Close), append(n.datasets, h)
	}
	return nil
}

func (n *Node) startLayers(ctx context.Context, router gin.IRoutes) {
	cfg, logger := n.options.Config, n.options.Logger
	logs := map[string]eventlog.Log{}
	serving := servinglayer.New(servinglayer.Options{Datasets: n.datasets, Memory: cfg.Memory.Serving, Logger: logger, Metrics: n.metrics})
	speed := speedlayer.New(speedlayer.Options{
		Dir: n.folder("speed"), Datasets: n.datasets, Memory: cfg.Memory.Speed, MaxLag: cfg.Query.MaxLag, Prepare: serving.Prepare, Logger: logger,
	})
	batch := batchlayer.New(batchlayer.Options{Datasets: n.datasets, Archive: cfg.Archive, Memory: cfg.Memory.Recompute, Logger: logger, Metrics: n.metrics})
	n.metrics.MustRegister(speed)
	for _, run := range []func(context.Context){serving.Run, speed.Run, batch.Run} {
		n.loops.Go(func() { run(ctx) })
	}
	for _, d := range n.datasets {
		logs[d.Name] = d.Log
		n.loops.Go(func() { n.watchSnapshots(ctx, d) })
		n.checks = append(n.checks, func(ctx context.Context) error {
			_, err := speed.Status(ctx, d.Name, false)
			return err
		})
	}
	ingest.New(n.catalog, logs, n.metrics).Routes(router)
	api := querylayer.API{Batch: batch, Engine: &engine.Engine{
		Catalog: n.catalog, Speed: speed, Serving: serving, Limits: cfg.Query, Memory: cfg.Memory.Query,
	}}
	api.Routes(router)
}

func (n *Node) watchSnapshots(ctx context.Context, d *dataset.Handle) {
	for retry.Sleep(ctx, snapshotPoll) {
		_ = retry.Until(ctx, n.options.Logger.With("dataset", d.Name), "look for a new snapshot", func() error { // it fails only when ctx ends
			_, err := d.Snapshots.Refresh(ctx)
			return err
		})
	}
}
