// Package speedlayer indexes the events that the newest snapshot lacks.
//
// A generation holds everything past one snapshot's cut, as partial rows of
// each view, in a Badger database of its own. For each new snapshot a fresh
// generation is built from the new cut while the old one goes on answering;
// then queries switch, and the old one is deleted. Nothing is ever subtracted.
package speedlayer

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/millrace/millrace/shared/blockcache"
	"github.com/millrace/millrace/shared/dataset"
	"github.com/millrace/millrace/shared/diskspace"
	"github.com/millrace/millrace/shared/partial"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/shard"
)

// Options configures a Layer.
type Options struct {
	Dir      string
	Disk     diskspace.Disk // of Dir
	Datasets []*dataset.Handle
	Shard    shard.Shard
	Replica  bool          // other roles may confirm a change without it
	Memory   int64         // bytes, for all datasets
	MaxLag   time.Duration // how long a query waits for events that are in the log
	// Prepare is called before queries switch to a snapshot, so that its files are loaded by then.
	Prepare func(ctx context.Context, dataset string, snapshot int64) error
	Logger  *slog.Logger
}

// Layer is the speed layer of every dataset.
type Layer struct{ lanes map[string]*lane }

// New returns a layer that answers once Run is called.
func New(o Options) *Layer {
	l, cache, summaries := &Layer{lanes: map[string]*lane{}}, blockcache.New(o.Memory/4), blockcache.New(o.Memory/4)
	for _, d := range o.Datasets {
		l.lanes[d.Name] = &lane{
			Handle: d, options: o, dir: filepath.Join(o.Dir, d.Name), cache: cache, summaries: summaries,
			budget: int(o.Memory) / 4 / len(o.Datasets), logger: o.Logger.With("dataset", d.Name),
		}
	}
	return l
}

// Run indexes events until ctx ends, and then saves its place.
func (l *Layer) Run(ctx context.Context) {
	var lanes sync.WaitGroup
	for _, lane := range l.lanes {
		lanes.Go(func() { lane.run(ctx) })
		if lane.options.Replica {
			lanes.Go(func() { lane.watchPulse(ctx) })
		}
	}
	lanes.Wait()
}

func (l *Layer) lane(name string) (*lane, error) {
	if lane, ok := l.lanes[name]; ok {
		return lane, nil
	}
	return nil, problem.Unavailable("the speed layer has no dataset %s: give all roles the same configuration, and run `millrace reload`", name)
}

// Partial answers for every event past the cut of the result's snapshot that
// was in the log when it was called.
func (l *Layer) Partial(ctx context.Context, q *partial.Query) (*partial.Result, error) {
	lane, err := l.lane(q.DatasetName)
	if err != nil {
		return nil, err
	}
	return lane.partial(ctx, q)
}

// Status reports on a dataset. With fresh it first waits, as a query would, for the events in the log.
func (l *Layer) Status(ctx context.Context, name string, fresh bool) (partial.Status, error) {
	lane, err := l.lane(name)
	if err != nil {
		return partial.Status{}, err
	}
	status, _, err := lane.status(ctx, fresh)
	return status, err
}

// AcceptLoss lets queries go on without the offsets now known to be lost, and returns how many were new.
func (l *Layer) AcceptLoss(ctx context.Context, name string) (int64, error) {
	lane, err := l.lane(name)
	if err != nil {
		return 0, err
	}
	_, reached, err := lane.status(ctx, true)
	if err != nil {
		return 0, err
	}
	return lane.AcceptLoss(ctx, reached)
}

// AwaitHandoff returns once queries use this snapshot or a later one, and the generations before it are deleted.
func (l *Layer) AwaitHandoff(ctx context.Context, name string, snapshot int64) error {
	lane, err := l.lane(name)
	if err != nil {
		return err
	}
	return lane.awaitHandoff(ctx, snapshot)
}
