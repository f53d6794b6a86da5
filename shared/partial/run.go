package partial

import (
	"context"
	"errors"
	"runtime"
	"sort"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/expr"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/rollup"
)

// Result is one layer's share of an answer.
type Result struct {
	// Snapshot is what the serving layer answered from, or the one past whose cut the speed layer did.
	Snapshot int64           `json:"snapshot"`
	Blocks   []*column.Block `json:"-"`       // partial results of the query's rollup
	Rows     int64           `json:"rows"`    // view rows that met the query's conditions
	Scanned  int64           `json:"scanned"` // raw events that did
	Cached   bool            `json:"cached"`  // the layer did not compute it anew
	Lost     int64           `json:"lost"`    // offsets that expired unarchived, which no operator has accepted
	Missing  string          `json:"missing"` // what AllowStale left out
}

// Task is a piece of a layer's work, such as one file.
type Task func(ctx context.Context, into *Sink) error

// Sink takes the input of one worker.
type Sink struct {
	query         *Query
	table         *rollup.Table
	list          *list // in place of table, for a Listing
	rows, scanned int64
	size          int64
	allSizes      *atomic.Int64
}

// Run does the tasks on all processors.
func (q *Query) Run(ctx context.Context, snapshot int64, tasks []Task) (*Result, error) {
	sinks := make([]*Sink, min(len(tasks), runtime.GOMAXPROCS(0)))
	blocks := make([]*column.Block, len(sinks))
	workers, ctx := errgroup.WithContext(ctx)
	var next, size atomic.Int64
	for w := range sinks {
		sink := &Sink{query: q, table: q.Rollup.NewTable(), allSizes: &size}
		if sinks[w] = sink; q.Listing != nil {
			sink.list = &list{Listing: q.Listing, rows: column.NewBlock(q.Rollup.Keys())}
		}
		workers.Go(problem.Guard(func() error {
			for i := next.Add(1); i <= int64(len(tasks)); i = next.Add(1) {
				if err := errors.Join(tasks[i-1](ctx, sink), ctx.Err()); err != nil {
					return err
				}
			}
			if blocks[w] = sink.table.Export(); sink.list != nil {
				blocks[w] = sink.list.rows
			}
			return nil
		}))
	}
	if err := workers.Wait(); err != nil {
		return nil, err
	}
	result := &Result{Snapshot: snapshot, Blocks: blocks}
	for _, sink := range sinks {
		result.Rows, result.Scanned = result.Rows+sink.rows, result.Scanned+sink.scanned
	}
	return result, nil
}

// Condense merges a result's blocks into one, for a result that will be used many times.
func (q *Query) Condense(r *Result) error {
	if len(r.Blocks) < 2 || q.Listing != nil {
		return nil
	}
	table := q.Rollup.NewTable()
	for _, b := range r.Blocks {
		if err := table.AddPartial(b); err != nil {
			return err
		}
	}
	r.Blocks = []*column.Block{table.Export()}
	return nil
}

// ViewRows takes the rows of the query's view that start in spans.
func (s *Sink) ViewRows(rows rollup.Segment, spans []calendar.Span) error {
	for _, span := range spans {
		if err := s.add(&s.rows, func() error { return s.table.AddSegment(s.query.shortcut, rows, span) }); err != nil {
			return err
		}
	}
	return nil
}

// Events takes the events that lie in spans, which are in order. With nil spans it takes all.
func (s *Sink) Events(events *column.Block, spans []calendar.Span) error {
	if spans != nil {
		events = within(events, s.query.Dataset.Schema.Time.Column, spans)
	}
	if s.list == nil {
		return s.add(&s.scanned, func() error { return s.table.AddEvents(events) })
	}
	keys, err := s.query.Rollup.Project(events)
	if err != nil {
		return Blame(err)
	}
	s.list.add(keys)
	s.scanned += int64(keys.Rows)
	return s.resize(s.list.rows.Size())
}

func (s *Sink) add(counter *int64, add func() error) error {
	before := s.table.Added()
	if err := add(); err != nil {
		return Blame(err)
	}
	*counter += s.table.Added() - before
	return s.resize(s.table.Size())
}

func (s *Sink) resize(size int) error {
	grown := int64(size) - s.size
	s.size += grown
	return s.query.CheckMemory(s.allSizes.Add(grown))
}

// CheckMemory fails once a query holds more than its budget.
func (q *Query) CheckMemory(size int64) error {
	if size <= q.Memory {
		return nil
	}
	return problem.Invalid("the query needs more than the %s of memory.query: narrow its range or filters, group by less, or raise the limit",
		humanize.IBytes(uint64(q.Memory)))
}

// Blame turns an expression's failure on some value into the client's problem.
func Blame(err error) error {
	if _, ok := errors.AsType[*expr.EvalError](err); ok {
		return problem.Invalid("%v", err)
	}
	return err
}

func within(b *column.Block, timeColumn string, spans []calendar.Span) *column.Block {
	rows := make([]uint32, 0, b.Rows)
	var ( // the span, or the gap between two, that held the last time
		last   calendar.Span
		inside bool
	)
	for row, t := range b.Column(timeColumn).Flat().Ints {
		if !last.Contains(t) {
			at := sort.Search(len(spans), func(i int) bool { return spans[i].To > t })
			last = calendar.AllTime()
			if at > 0 {
				last.From = spans[at-1].To
			}
			if inside = at < len(spans) && spans[at].From <= t; inside {
				last = spans[at]
			} else if at < len(spans) {
				last.To = spans[at].From
			}
		}
		if inside {
			rows = append(rows, uint32(row))
		}
	}
	if len(rows) == b.Rows {
		return b
	}
	return b.Take(rows)
}
