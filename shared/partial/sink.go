package partial

import (
	"cmp"
	"errors"
	"sort"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/expr"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/rollup"
)

// Sink takes the input of one worker.
type Sink struct {
	query         *Query
	table         *rollup.Table
	list          *list // in place of table, for a Listing
	rows, scanned int64
	memory        expr.Loan // which lasts as long as the query
	proceed       func() error
}

// newSink returns a sink that calls proceed between steps.
func (q *Query) newSink(proceed func() error) *Sink {
	sink := &Sink{query: q, table: q.Rollup.NewTable(), memory: q.NewHolding(), proceed: proceed}
	if q.Listing != nil {
		sink.list = &list{Listing: q.Listing, rows: column.NewBlock(q.Rollup.Keys())}
	}
	return sink
}

// NewHolding returns a loan for a result of the query. It need not be ended.
func (q *Query) NewHolding() expr.Loan { return expr.Loan{Meter: q.Ticket.Keep} }

func (s *Sink) export() *column.Block {
	if s.list != nil {
		return s.list.rows
	}
	b := s.table.Export()
	s.query.tables.Store(b, s.table)
	return b
}

// ViewRows takes those rows of the query's view, in one file or part, that start in
// spans: from the summaries, which may be nil, or else from the columns that load returns.
func (s *Sink) ViewRows(spans []calendar.Span, summaries rollup.Summaries, load func(columns []string) (*column.Block, error)) (err error) {
	via := s.query.shortcut
	var all *column.Block
	for _, span := range spans {
		rows := summaries.Find(via, span)
		if rows == nil && all == nil {
			if all, err = load(via.Columns()); err != nil {
				return err
			}
		}
		if err := s.add(&s.rows, func() error { return s.table.AddFiner(via, cmp.Or(rows, all), span, s.check) }); err != nil {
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
		return s.add(&s.scanned, func() error { return s.table.AddEventsChecked(events, s.check) })
	}
	return Blame(s.query.Rollup.Project(events, func(keys *column.Block) error {
		s.scanned += int64(keys.Rows)
		return cmp.Or(s.list.add(keys, s.memory.GrowTo), s.proceed())
	}))
}

func (s *Sink) add(counter *int64, add func() error) error {
	before := s.table.Added()
	if err := add(); err != nil {
		return Blame(err)
	}
	*counter += s.table.Added() - before
	return nil
}

func (s *Sink) check() error { return cmp.Or(s.memory.GrowTo(s.table.Size()), s.proceed()) }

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
