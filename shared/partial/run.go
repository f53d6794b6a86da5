package partial

import (
	"context"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/shard"
)

// Result is one layer's share of an answer.
type Result struct {
	// Snapshot is what the serving layer answered from, or the one past whose cut the speed layer did.
	Snapshot   int64           `json:"snapshot"`
	SnapshotID string          `json:"snapshot_id"` // every store numbers its snapshots from 1
	Blocks     []*column.Block `json:"-"`           // partial results of the query's rollup
	Rows       int64           `json:"rows"`        // view rows that met the query's conditions
	Scanned    int64           `json:"scanned"`     // raw events that did
	Cached     bool            `json:"cached"`      // the layer did not compute it anew
	Lost       int64           `json:"lost"`        // offsets that expired unarchived, which no operator has accepted
	Missing    string          `json:"missing"`     // what AllowStale left out
	Coverage   shard.Coverage  `json:"coverage,omitzero"`
}

// Add takes in the result of another shard for the same snapshot.
func (r *Result) Add(other *Result) {
	r.Blocks, r.Rows, r.Scanned = append(r.Blocks, other.Blocks...), r.Rows+other.Rows, r.Scanned+other.Scanned
	r.Cached, r.Lost = r.Cached || other.Cached, r.Lost+other.Lost
	if other.Missing != "" {
		r.Missing = strings.TrimPrefix(r.Missing+"; "+other.Missing, "; ")
	}
}

// Task is a piece of a layer's work, such as one file.
type Task func(ctx context.Context, into *Sink) error

// soloTime is how long one goroutine reads view rows before others join it. Most
// queries end sooner than another thread wakes, and each brings a table more to merge.
const soloTime = 200 * time.Microsecond

// Run does a layer's tasks, on all processors if they take long: the scans of events first, then the reads of view rows.
func (q *Query) Run(ctx context.Context, snapshot int64, scans, reads []Task) (*Result, error) {
	tasks := append(slices.Clip(scans), reads...)
	result := &Result{Snapshot: snapshot}
	if len(tasks) == 0 {
		return result, nil
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var (
		next      atomic.Int64
		helpers   sync.WaitGroup
		finishing sync.Mutex
	)
	work := func(beforeEach func()) {
		worker := q.Ticket.NewWorker()
		defer worker.Rest()
		sink := q.newSink(func() error { return worker.Continue(ctx) })
		err := problem.Guard(func() error {
			for i := next.Add(1); i <= int64(len(tasks)) && ctx.Err() == nil; i = next.Add(1) {
				beforeEach()
				if err := worker.Begin(ctx, i <= int64(len(scans))); err != nil {
					return err
				}
				if err := tasks[i-1](ctx, sink); err != nil {
					return err
				}
			}
			b := sink.export()
			finishing.Lock()
			defer finishing.Unlock()
			result.Blocks, result.Rows, result.Scanned = append(result.Blocks, b), result.Rows+sink.rows, result.Scanned+sink.scanned
			return nil
		})()
		if err != nil {
			fail(err)
		}
	}
	began, alone := time.Now(), true
	work(func() {
		if alone && (len(scans) > 0 || time.Since(began) > soloTime) {
			alone = false
			for range min(len(tasks)-int(next.Load()), runtime.GOMAXPROCS(0)-1) {
				helpers.Go(func() { work(func() {}) })
			}
		}
	})
	if helpers.Wait(); ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return result, nil
}
