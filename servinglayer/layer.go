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
	"github.com/millrace/millrace/shared/rollup"
	"github.com/millrace/millrace/shared/snapshot"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/view"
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
	options    Options
	cache      *blockcache.Cache
	results    *blockcache.Cache
	unreadable sync.Map // the keys of view files that are gone or damaged
	loads      prometheus.Counter
}

// New returns a layer that can answer at once; Run makes its first answers fast.
func New(o Options) *Layer {
	with := promauto.With(o.Metrics)
	l := &Layer{options: o, cache: blockcache.New(o.Memory - o.Memory/resultShare), results: blockcache.New(o.Memory / resultShare)}
	l.loads = with.NewCounter(prometheus.CounterOpts{
		Name: "millrace_serving_files_loaded_total", Help: "View files read from the store.",
	})
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "millrace_serving_memory_bytes", Help: "View rows held in memory."},
		func() float64 { return float64(l.cache.Size() + l.results.Size()) })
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
	var older, previous []viewFile
	for {
		latest, newer := d.Snapshots.Latest()
		current := viewFiles(d, latest)
		for _, f := range without(older, slices.Concat(previous, current)) {
			l.cache.Drop(f.key)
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
	return l.load(ctx, d, without(viewFiles(d, m), viewFiles(d, before)))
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

// viewFile is a file of one view's rows.
type viewFile struct {
	key  string
	view *view.View
}

// viewFiles returns a snapshot's files of the configured views, newest day first.
func viewFiles(d *dataset.Handle, m *snapshot.Manifest) (files []viewFile) {
	views := d.Distinct()
	for _, day := range slices.Backward(m.Days) {
		for _, v := range views {
			for _, f := range day.Views[v.ID].Files {
				files = append(files, viewFile{f.Key, v})
			}
		}
	}
	return files
}

func without(files, unwanted []viewFile) []viewFile {
	drop := make(map[viewFile]bool, len(unwanted))
	for _, f := range unwanted {
		drop[f] = true
	}
	return slices.DeleteFunc(slices.Clone(files), func(f viewFile) bool { return drop[f] })
}

// load reads files in order, until they would fill the memory.
func (l *Layer) load(ctx context.Context, d *dataset.Handle, files []viewFile) error {
	var size atomic.Int64
	loaders, ctx := errgroup.WithContext(ctx)
	loaders.SetLimit(runtime.GOMAXPROCS(0))
	for _, f := range files {
		if size.Load() > l.options.Memory*3/4 || ctx.Err() != nil {
			break
		}
		loaders.Go(func() error {
			segment, err := l.segment(ctx, d.Store, f)
			for _, b := range segment {
				size.Add(int64(b.Size()))
			}
			if errors.Is(err, errUnreadable) {
				return nil
			}
			return err
		})
	}
	return loaders.Wait()
}

var errUnreadable = errors.New("it is gone or damaged")

// readable reports whether a day's output of a view can be used.
func (l *Layer) readable(output snapshot.Output) bool {
	return output.Failure == "" && !slices.ContainsFunc(output.Files, func(f snapshot.File) bool {
		_, bad := l.unreadable.Load(f.Key)
		return bad
	})
}

// segment returns a file's rows, with their summaries.
func (l *Layer) segment(ctx context.Context, s store.Store, f viewFile) (rollup.Segment, error) {
	segment, err := l.cache.Get(ctx, f.key, func(ctx context.Context) ([]*column.Block, error) {
		l.loads.Inc()
		object, err := s.Open(ctx, f.key)
		if err != nil {
			return nil, err
		}
		defer object.Close()
		r, err := columnfile.Open(object, object.Size())
		if err != nil {
			return nil, err
		}
		if r.Groups() != 1 {
			return nil, fmt.Errorf("%w: it has %d row groups, not one", column.ErrCorrupt, r.Groups())
		}
		rows, err := r.Read(0)
		if err != nil {
			return nil, err
		}
		return f.view.Rollup.Summarize(rows)
	})
	if errors.Is(err, column.ErrCorrupt) || errors.Is(err, store.ErrNotFound) {
		if _, known := l.unreadable.Swap(f.key, true); !known {
			l.options.Logger.Warn("cannot read a view file, so queries scan its day until `millrace recompute --full` replaces it", "file", f.key, "error", err)
		}
		err = errors.Join(errUnreadable, err)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot load the view file %s: %w", f.key, err)
	}
	return segment, nil
}
