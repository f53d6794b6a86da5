// Package servinglayer answers for the events that a snapshot covers: from its
// view files, held in memory as columns, and from its master data where they
// do not suffice. Files never change, so any snapshot can be asked for, and a
// new one costs only the files that it does not share with the last.
package servinglayer

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/millrace/millrace/shared/blockcache"
	"github.com/millrace/millrace/shared/dataset"
	"github.com/millrace/millrace/shared/partial"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/shard"
	"github.com/millrace/millrace/shared/snapshot"
	"github.com/millrace/millrace/shared/store"
)

// Options configures a Layer.
type Options struct {
	Datasets []*dataset.Handle
	Shard    shard.Shard // whose days it loads ahead of queries; it can answer for any
	Memory   int64       // bytes of view rows to hold
	Logger   *slog.Logger
	Metrics  prometheus.Registerer
}

// The parts of the layer's memory that hold results and summaries, as its divisors. Columns have the rest.
const (
	resultShare  = 8
	summaryShare = 3
)

// handoffTime is how long replaced files stay in memory. If a handoff takes longer, they are read again.
const handoffTime = 5 * time.Second

// Layer is the serving layer of every dataset.
type Layer struct {
	options            Options
	columns, summaries *blockcache.Cache
	results            *blockcache.Cache
	unreadable         sync.Map // the keys of view files that are gone or damaged
	loads              prometheus.Counter
}

// New returns a layer that can answer at once; Run makes its first answers fast.
func New(o Options) *Layer {
	with := promauto.With(o.Metrics)
	l := &Layer{
		options: o, results: blockcache.New(o.Memory / resultShare), summaries: blockcache.New(o.Memory / summaryShare),
		columns: blockcache.New(o.Memory - o.Memory/resultShare - o.Memory/summaryShare),
	}
	l.loads = with.NewCounter(prometheus.CounterOpts{
		Name: "millrace_serving_files_loaded_total", Help: "View files read from the store.",
	})
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "millrace_serving_memory_bytes", Help: "View rows held in memory."},
		func() float64 { return float64(l.columns.Size() + l.summaries.Size() + l.results.Size()) })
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
	var previous, replaced []viewFile
	first, _ := d.Snapshots.Latest()
	forgotten := first.Erasures
	for {
		latest, newer := d.Snapshots.Latest()
		current := l.viewFiles(d, latest)
		l.drop(replaced)
		if err := l.load(ctx, without(current, previous)); err != nil && ctx.Err() == nil {
			l.options.Logger.Warn("cannot load a snapshot ahead of queries", "dataset", d.Name, "snapshot", latest.Number, "error", err)
		}
		previous, replaced = current, without(previous, current)
		for waiting, handedOff := true, time.After(handoffTime); waiting; {
			select {
			case <-handedOff:
				if l.drop(replaced); forgotten < latest.Erasures {
					l.forget()
					forgotten = latest.Erasures
				}
			case <-newer:
				waiting = false
			case <-ctx.Done():
				return
			}
		}
	}
}

// forget frees what no query can reach after an erasure, with all else that is held.
func (l *Layer) forget() {
	l.results.Clear()
	l.columns.Clear()
	l.summaries.Clear()
}

// Prepare returns once the files that a snapshot changed are loaded, as far as memory allows.
func (l *Layer) Prepare(ctx context.Context, name string, number int64) error {
	d, m, err := l.snapshot(ctx, name, number)
	if err != nil || m.Number == 0 {
		return err
	}
	before, err := d.Snapshots.Get(ctx, m.Number-1)
	if errors.Is(err, snapshot.ErrExpired) || errors.Is(err, store.ErrDamaged) {
		before = snapshot.Empty()
	} else if err != nil {
		return err
	}
	return l.load(ctx, without(l.viewFiles(d, m), l.viewFiles(d, before)))
}

func (l *Layer) snapshot(ctx context.Context, name string, number int64) (*dataset.Handle, *snapshot.Manifest, error) {
	at := slices.IndexFunc(l.options.Datasets, func(d *dataset.Handle) bool { return d.Name == name })
	if at < 0 {
		return nil, nil, problem.Unavailable("the serving layer has no dataset %s: give all roles the same configuration, and run `millrace reload`", name)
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
