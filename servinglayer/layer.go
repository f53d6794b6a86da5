// Package servinglayer answers for the events that a snapshot covers: from its
// view files, held in memory as columns, and from its master data where they
// do not suffice. Files never change, so any snapshot can be asked for, and a
// new one costs only the files that it does not share with the last.
package servinglayer

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/shared/blockcache"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/columnfile"
	"github.com/millrace/millrace/shared/dataset"
	"github.com/millrace/millrace/shared/partial"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/snapshot"
	"github.com/millrace/millrace/shared/store"
)

// Options configures a Layer.
type Options struct {
	Datasets []*dataset.Handle
	Memory   int64 // bytes of view rows to hold
	Logger   *slog.Logger
	Metrics  prometheus.Registerer
}

// Layer is the serving layer of every dataset.
type Layer struct {
	options Options
	cache   *blockcache.Cache
	loads   prometheus.Counter
}

// New returns a layer that can answer at once; Run makes its first answers fast.
func New(o Options) *Layer {
	with := promauto.With(o.Metrics)
	l := &Layer{options: o, cache: blockcache.New(o.Memory), loads: with.NewCounter(prometheus.CounterOpts{
		Name: "millrace_serving_files_loaded_total", Help: "View files read from the store.",
	})}
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "millrace_serving_memory_bytes", Help: "View rows held in memory."},
		func() float64 { return float64(l.cache.Size()) })
	return l
}

// Run loads each new snapshot's files, and frees those it replaced, until ctx ends.
func (l *Layer) Run(ctx context.Context) {
	var followers sync.WaitGroup
	for _, d := range l.options.Datasets {
		followers.Go(func() { l.follow(ctx, d) })
	}
	followers.Wait()
}

func (l *Layer) follow(ctx context.Context, d *dataset.Handle) {
	// Queries use the previous snapshot until the handoff, so its files stay one snapshot longer.
	var older, previous []string
	for {
		latest, newer := d.Snapshots.Latest()
		current := fileKeys(d, latest)
		for _, key := range without(older, slices.Concat(previous, current)) {
			l.cache.Drop(key)
		}
		if err := l.load(ctx, d, without(current, previous)); err != nil && ctx.Err() == nil {
			l.options.Logger.Warn("cannot load a snapshot ahead of queries", "dataset", d.Name, "snapshot", latest.Number, "error", err)
		}
		older, previous = previous, current
		select {
		case <-newer:
		case <-ctx.Done():
			return
		}
	}
}

// Prepare returns once the files that a snapshot changed are loaded, as far as memory allows.
func (l *Layer) Prepare(ctx context.Context, name string, number int64) error {
	d, m, err := l.snapshot(ctx, name, number)
	if err != nil || m.Number == 0 {
		return err
	}
	before, err := d.Snapshots.Get(ctx, m.Number-1)
	if err != nil {
		return err
	}
	return l.load(ctx, d, without(fileKeys(d, m), fileKeys(d, before)))
}

func (l *Layer) snapshot(ctx context.Context, name string, number int64) (*dataset.Handle, *snapshot.Manifest, error) {
	at := slices.IndexFunc(l.options.Datasets, func(d *dataset.Handle) bool { return d.Name == name })
	if at < 0 {
		return nil, nil, problem.Unavailable("the serving layer has no dataset %s: restart all roles with one configuration", name)
	}
	d := l.options.Datasets[at]
	if number == partial.Newest {
		m, err := d.Snapshots.Refresh(ctx)
		return d, m, err
	}
	m, err := d.Snapshots.Get(ctx, number)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil, problem.Unavailable("the serving layer finds no snapshot %d of %s in its store: do all roles use the same one?", number, name)
	}
	return d, m, err
}

// fileKeys returns a snapshot's files of the configured views, newest day first.
func fileKeys(d *dataset.Handle, m *snapshot.Manifest) (keys []string) {
	views := d.Distinct()
	for _, day := range slices.Backward(m.Days) {
		for _, v := range views {
			for _, f := range day.Views[v.ID].Files {
				keys = append(keys, f.Key)
			}
		}
	}
	return keys
}

func without(keys, unwanted []string) []string {
	drop := make(map[string]bool, len(unwanted))
	for _, key := range unwanted {
		drop[key] = true
	}
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return drop[key] })
}

// load reads files in order, until they would fill the memory.
func (l *Layer) load(ctx context.Context, d *dataset.Handle, keys []string) error {
	var size atomic.Int64
	loaders, ctx := errgroup.WithContext(ctx)
	loaders.SetLimit(runtime.GOMAXPROCS(0))
	for _, key := range keys {
		if size.Load() > l.options.Memory*3/4 || ctx.Err() != nil {
			break
		}
		loaders.Go(func() error {
			blocks, err := l.viewFile(ctx, d.Store, key)
			for _, b := range blocks {
				size.Add(int64(b.Size()))
			}
			return err
		})
	}
	return loaders.Wait()
}

// viewFile returns a file's row groups, each sorted by time.
func (l *Layer) viewFile(ctx context.Context, s store.Store, key string) ([]*column.Block, error) {
	blocks, err := l.cache.Get(ctx, key, func(ctx context.Context) ([]*column.Block, error) {
		l.loads.Inc()
		object, err := s.Open(ctx, key)
		if err != nil {
			return nil, err
		}
		defer object.Close()
		r, err := columnfile.Open(object, object.Size())
		if err != nil {
			return nil, err
		}
		blocks := make([]*column.Block, r.Groups())
		for group := range blocks {
			if blocks[group], err = r.Read(group); err != nil {
				return nil, err
			}
		}
		return blocks, nil
	})
	if errors.Is(err, column.ErrCorrupt) || errors.Is(err, store.ErrNotFound) {
		return nil, fmt.Errorf("cannot load the view file %s, which a full recompute will replace: %w", key, err)
	} else if err != nil {
		return nil, fmt.Errorf("cannot load the view file %s: %w", key, err)
	}
	return blocks, nil
}
