// Package node wires the roles of one process together, behind one HTTP handler.
package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/gofrs/flock"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"golang.org/x/sync/semaphore"

	"github.com/millrace/millrace/cmd/millrace/guard"
	"github.com/millrace/millrace/cmd/millrace/reload"
	"github.com/millrace/millrace/ingest"
	"github.com/millrace/millrace/querylayer/access"
	"github.com/millrace/millrace/querylayer/remote"
	"github.com/millrace/millrace/shared/admission"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/retry"
	"github.com/millrace/millrace/shared/shard"
	"github.com/millrace/millrace/shared/store"
)

// Options configures a Node.
type Options struct {
	Config *config.Config
	// ConfigFile is what a reload reads. Without one, the node cannot reload.
	ConfigFile string
	DataDir    string
	Roles      []Role      // none for all
	Shard      shard.Shard // of its speed and serving roles
	Store      store.Store // nil for the one that Config names
	Logger     *slog.Logger
	// FreeSpace measures the free bytes of a folder's disk. If it is nil, the system is asked.
	FreeSpace func(dir string) (int64, error)
	// Profiling serves Go's profiles under /debug/pprof/.
	Profiling bool
	// Now is the wall clock of the batch layer, or nil for the machine's.
	Now func() time.Time
}

// Node is a running Millrace process, less its listener.
type Node struct {
	options  Options // its Config is the first one: what is read from it never changes in a reload
	metrics  *prometheus.Registry
	desk     *admission.Desk
	caughtUp sync.Map // the datasets whose log the speed layer has reached the end of
	guard    *guard.Guard
	counted  tally // by editions that have ended
	observer gin.HandlerFunc
	waiting  atomic.Pointer[gin.Engine] // answers until there is an edition
	failed   chan error                 // a start that had to wait for the store has failed for good

	editions
	logs       logs
	cache      *cacheKeeper // nil if there is no disk cache
	peers      map[Role]*remote.Fleet
	storeCheck *remote.StoreCheck // nil unless the process only ingests

	bodies ingest.Budget

	reloading  *semaphore.Weighted // held by the reload that this process leads
	changing   *semaphore.Weighted // held while editions are made or replaced
	operations *semaphore.Weighted // one for each request that gives the batch layer work

	life    context.Context
	stop    context.CancelFunc
	loops   sync.WaitGroup
	closers []func() error
}

// Start locks the data folder, opens the store and the logs, and starts the
// roles. While the store is unavailable it goes on trying in the background,
// and requests get a 503 that says why.
func Start(ctx context.Context, o Options) (*Node, error) {
	definition, err := reload.Compile(o.Config)
	if err != nil {
		return nil, err
	}
	n := &Node{
		options: o, guard: guard.New(o.Config, o.Logger), metrics: prometheus.NewRegistry(), counted: tally{}, failed: make(chan error, 1), logs: logs{open: map[string]*sharedLog{}},
		reloading: semaphore.NewWeighted(1), changing: semaphore.NewWeighted(1), operations: semaphore.NewWeighted(allOperations),
	}
	if err := n.checkRoles(); err != nil {
		return nil, err
	}
	n.metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), buildInfo())
	n.observer, n.desk = n.observe(), admission.NewDesk(n.metrics)
	n.life, n.stop = context.WithCancel(context.WithoutCancel(ctx))
	n.measureDisks()
	n.findPeers()
	n.watchStore()
	if err = n.lock(); err == nil {
		err = n.begin(ctx, definition)
	}
	switch {
	case err == nil:
	case errors.Is(err, store.ErrUnavailable):
		n.waitFor(definition, err)
		n.loops.Go(func() { n.startLater(n.life, definition) })
	default:
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

// begin starts the first edition. After an error it may be called again.
func (n *Node) begin(ctx context.Context, d *reload.Definition) error {
	if err := errors.Join(n.gatherSpeedFolders(), n.openStore(ctx)); err != nil {
		return err
	}
	e, err := n.newEdition(ctx, d)
	if err == nil {
		n.makeCurrent(e)
	}
	return err
}

func (n *Node) startLater(ctx context.Context, d *reload.Definition) {
	var err error
	if retry.Until(ctx, n.options.Logger, "start", func() error {
		if err = n.begin(ctx, d); !errors.Is(err, store.ErrUnavailable) {
			return nil
		}
		n.waitFor(d, err)
		return err
	}) == nil && ctx.Err() == nil && err != nil {
		n.waitFor(d, err)
		n.failed <- err
	}
}

// waitFor answers every request but the probe of life and the metrics with the cause of the wait.
func (n *Node) waitFor(d *reload.Definition, cause error) {
	waiting := problem.Unavailable("this process has not started: %v", cause)
	router := n.newRouter(d, func(context.Context) error { return waiting })
	router.NoRoute(func(c *gin.Context) { problem.Write(c.Writer, access.CallerOf(c.Request.Context()).Screen(waiting)) })
	n.waiting.Store(router)
}

// Close stops the roles and frees the data folder. Requests should have ended.
func (n *Node) Close() (err error) {
	n.stop()
	_ = n.changing.Acquire(context.Background(), 1) // a step of a reload ends with the node's life, and no other begins
	n.changing.Release(1)
	n.loops.Wait()
	for _, e := range n.aliveEditions() {
		e.loops.Wait()
		err = errors.Join(err, n.releaseLogs(e), n.bury(e))
	}
	for _, closer := range slices.Backward(n.closers) {
		err = errors.Join(err, closer())
	}
	n.closers = nil
	return err
}

// Audit writes a line of the audit trail.
func (n *Node) Audit(attrs ...any) { n.guard.Audit(attrs...) }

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
