// Package node wires the roles of one process together, behind one HTTP handler.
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
	"sync/atomic"

	"github.com/gin-gonic/gin"
	"github.com/gofrs/flock"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/dataset"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/retry"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/view"
)

// Options configures a Node.
type Options struct {
	Config  *config.Config
	DataDir string
	Roles   []Role      // none for all
	Store   store.Store // nil for the one that Config names
	Logger  *slog.Logger
	// Profiling serves Go's profiles under /debug/pprof/.
	Profiling bool
}

// Node is a running Millrace process, less its listener.
type Node struct {
	options  Options
	catalog  *view.Catalog
	metrics  *prometheus.Registry
	observer gin.HandlerFunc
	router   atomic.Pointer[gin.Engine]
	failed   chan error // a start that had to wait for the store has failed for good

	datasets []*dataset.Handle
	stop     context.CancelFunc
	loops    sync.WaitGroup
	closers  []func() error
}

// Start locks the data folder, opens the store and the logs, and starts the
// roles. While the store is unavailable it goes on trying in the background,
// and requests get a 503 that says why.
func Start(ctx context.Context, o Options) (*Node, error) {
	catalog, err := view.Compile(o.Config)
	if err != nil {
		return nil, err
	}
	n := &Node{options: o, catalog: catalog, metrics: prometheus.NewRegistry(), failed: make(chan error, 1)}
	if err := n.checkRoles(); err != nil {
		return nil, err
	}
	n.metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	n.observer = n.observe()
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	n.stop = stop
	if err = n.lock(); err == nil {
		err = n.open(ctx)
	}
	switch {
	case err == nil:
		n.startRoles(running)
	case errors.Is(err, store.ErrUnavailable):
		n.waitFor(err)
		n.loops.Go(func() { n.startLater(running) })
	default:
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

func (n *Node) startLater(ctx context.Context) {
	var err error
	if retry.Until(ctx, n.options.Logger, "start", func() error {
		if err = n.open(ctx); !errors.Is(err, store.ErrUnavailable) {
			return nil
		}
		n.waitFor(err)
		return err
	}) != nil || ctx.Err() != nil {
		return
	}
	if err != nil {
		n.waitFor(err)
		n.failed <- err
		return
	}
	n.startRoles(ctx)
}

// waitFor answers every request but the probe of life and the metrics with the cause of the wait.
func (n *Node) waitFor(cause error) {
	waiting := problem.Unavailable("this process has not started: %v", cause)
	router := n.newRouter(func(context.Context) error { return waiting })
	router.NoRoute(func(c *gin.Context) { problem.Write(c.Writer, waiting) })
	n.router.Store(router)
}

func (n *Node) ServeHTTP(w http.ResponseWriter, r *http.Request) { n.router.Load().ServeHTTP(w, r) }

// Close stops the roles and frees the data folder. Requests should have ended.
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
