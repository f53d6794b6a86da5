package node

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/millrace/millrace/batchlayer"
	"github.com/millrace/millrace/cmd/millrace/reload"
	"github.com/millrace/millrace/querylayer/alerts"
	"github.com/millrace/millrace/shared/dataset"
	"github.com/millrace/millrace/speedlayer"
)

// edition is the layers of one definition. A request is served wholly by one
// edition, so no answer mixes two definitions. Editions share only the store and the logs.
type edition struct {
	*reload.Definition
	datasets []*dataset.Handle
	router   http.Handler
	metrics  *prometheus.Registry
	speed    *speedlayer.Layer // nil without that role
	speedDir string
	batch    *batchlayer.Layer // nil without that role; it runs only while the edition is current
	alerts   *alerts.Service   // likewise

	life          context.Context // of its speed and serving layers
	stop          context.CancelFunc
	stopFollowing context.CancelFunc // the snapshots of others
	stopBatch     func()
	streams       context.Context // of its live queries, which must not keep it from retiring
	endStreams    context.CancelFunc
	loops         sync.WaitGroup
	// Requests that hold it. Those that ingest need only its logs.
	reading, ingesting sync.WaitGroup
}

// editions is those that a node has.
type editions struct {
	mu      sync.RWMutex
	current *edition   // takes requests; nil until the node has started
	next    *edition   // is prepared to replace it
	former  *edition   // still answers the query roles of other processes
	alive   []*edition // those three, and the ones whose last requests are under way
	made    int
}

func (e *edition) dataset(name string) *dataset.Handle {
	if at := slices.IndexFunc(e.datasets, func(h *dataset.Handle) bool { return h.Name == name }); at >= 0 {
		return e.datasets[at]
	}
	return nil
}

// newEdition opens a definition's datasets, and starts all its layers but batch.
func (n *Node) newEdition(ctx context.Context, d *reload.Definition) (*edition, error) {
	e := &edition{Definition: d, metrics: prometheus.NewRegistry(), speedDir: n.folder("speed"), stopBatch: func() {}}
	if err := n.openDatasets(ctx, e); err != nil {
		return nil, errors.Join(err, n.releaseLogs(e))
	}
	e.life, e.stop = context.WithCancel(n.life)
	e.streams, e.endStreams = context.WithCancel(e.life)
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.made > 0 {
		e.speedDir = n.folder("speed", "."+strconv.Itoa(n.made))
	}
	n.startRoles(e)
	n.made, n.alive = n.made+1, append(n.alive, e)
	return e, nil
}

// makeCurrent sends new requests to e, and runs its batch layer. That of the edition before must have stopped.
func (n *Node) makeCurrent(e *edition) {
	n.mu.Lock()
	if n.current != nil {
		n.current.endStreams()
	}
	n.current, n.next = e, nil
	n.mu.Unlock()
	if e.batch == nil {
		return
	}
	ctx, cancel := context.WithCancel(e.life)
	stopped := make(chan struct{})
	e.stopBatch = func() {
		cancel()
		<-stopped
	}
	n.loops.Go(func() {
		defer close(stopped)
		var both sync.WaitGroup
		both.Go(func() { e.batch.Run(ctx) })
		both.Go(func() { e.alerts.Run(ctx) })
		both.Wait()
	})
}

func (n *Node) currentEdition() *edition {
	n.mu.RLock()
	defer n.mu.RUnlock()
	return n.current
}

func (n *Node) aliveEditions() []*edition {
	n.mu.RLock()
	defer n.mu.RUnlock()
	return slices.Clone(n.alive)
}

// retire ends an edition that takes no more requests, once those that it has are answered.
func (n *Node) retire(e *edition) {
	if e == nil {
		return
	}
	e.stopFollowing() // the next snapshot lacks its views
	n.loops.Go(func() {
		e.reading.Wait()
		e.stop()
		e.loops.Wait()
		var err error
		for _, d := range e.datasets {
			err = errors.Join(err, os.RemoveAll(filepath.Join(e.speedDir, d.Name)))
		}
		if e.speedDir != n.folder("speed") {
			err = errors.Join(err, os.RemoveAll(e.speedDir))
		}
		e.ingesting.Wait()
		if err = errors.Join(err, n.releaseLogs(e), n.bury(e)); err != nil {
			n.options.Logger.Warn("cannot tidy up after a reload", "error", err)
		}
	})
}

// dropFormer retires e if it is the former edition.
func (n *Node) dropFormer(e *edition) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.former == e {
		n.former = nil
		n.retire(e)
	}
}

// gatherSpeedFolders moves the indexes that reloads built to where a starting process looks.
// The speed layer checks what it finds there, so any of several will do.
func (n *Node) gatherSpeedFolders() error {
	folders, _ := os.ReadDir(n.folder("speed")) // there may be none
	for _, folder := range folders {
		if folder.Name()[0] != '.' {
			continue
		}
		dir := n.folder("speed", folder.Name())
		indexes, _ := os.ReadDir(dir)
		for _, index := range indexes {
			_ = os.Rename(filepath.Join(dir, index.Name()), n.folder("speed", index.Name())) // it fails if the place is taken
		}
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
	}
	return nil
}

// whileBoth returns a context that ends with either.
func whileBoth(ctx, other context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	release := context.AfterFunc(other, cancel)
	return ctx, func() {
		release()
		cancel()
	}
}
