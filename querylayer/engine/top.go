package engine

import (
	"context"
	"errors"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/partial"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/rollup"
)

// gatherLeaders returns the partial results of the groups that lead over the whole range.
// It ranks merged states, as the leader overall may lead in no layer and no bucket.
//
// The serving layer is asked for every group's total, and then for the buckets of
// the leaders alone. Its snapshot never changes, so the answer is still of one moment.
func (e *Engine) gatherLeaders(ctx context.Context, p *plan, meta *Meta) (periods, error) {
	request, before := p.query.Request, *meta
	request.Spec.Buckets = nil
	whole, err := partial.Compile(request, e.Catalog, e.ticket)
	if err != nil {
		return periods{}, err
	}
	if p.buckets == nil {
		parts, err := e.gatherAll(ctx, p, meta)
		if err != nil {
			return parts, err
		}
		leaders, err := e.rank(p, whole, parts) // which leaves them whole, as they are another query's
		if err != nil {
			return parts, err
		}
		return periods{p.rowsOf(leaders, parts.current), p.rowsOf(leaders, parts.previous)}, nil
	}
	current, previous, err := e.gatherPeriods(ctx, p, whole, meta)
	if err != nil {
		return periods{}, err
	}
	leaders, err := e.rank(p, whole, periods{current.all(), previous.all()})
	if err != nil {
		return periods{}, err
	}
	series, err := e.narrowTo(p, leaders)
	if err == nil && p.Layer != speedLayer {
		err = e.askAgain(ctx, series, &current, meta)
	}
	if err == nil && p.Layer != speedLayer && p.shift != nil {
		err = e.askAgain(ctx, series.Over(p.shift.earlier), &previous, meta)
	}
	if errors.Is(err, errOvertaken) {
		*meta = before
		return e.gatherLeaders(ctx, p, meta)
	}
	return periods{p.rowsOf(leaders, current.all()), p.rowsOf(leaders, previous.all())}, err
}

var errOvertaken = errors.New("a newer snapshot has taken the place of the query's")

// askAgain replaces the serving layer's share with its answer to another question, from the same snapshot.
func (e *Engine) askAgain(ctx context.Context, q *partial.Query, s *shares, meta *Meta) error {
	older, err := e.Serving.Partial(ctx, q, s.snapshot)
	switch {
	case err != nil && e.overtaken(ctx, q, s.snapshot, err), err == nil && older.Snapshot > s.snapshot:
		return errOvertaken // by an erasure, or for a time in as_of
	case err != nil:
		return err
	case older.SnapshotID != s.snapshotID:
		return problem.Unavailable("the serving processes each have another snapshot %d: do they use the same store?", s.snapshot)
	}
	s.batch, meta.Scan.Events = older.Blocks, max(meta.Scan.Events, older.Scanned) // its rows are counted already
	return nil
}

// rank returns the keys of the leaders.
func (e *Engine) rank(p *plan, whole *partial.Query, parts periods) (*column.Block, error) {
	rows, err := e.rows(p, whole, parts)
	if err == nil && p.buckets == nil {
		rows, err = keepWhere(rows, p.having, p.scope)
	}
	if err != nil {
		return nil, err
	}
	keyNames := namesOf(whole.Rollup.Keys())
	return page(rows, thenBy(p.ranking, keyNames...), 0, *p.Top).Only(keyNames), nil
}

// largestFocus is the most bytes of keys that are worth sending to spare the other groups.
const largestFocus = 1 << 20

// narrowTo returns the plan's query for some groups, and perhaps others.
func (e *Engine) narrowTo(p *plan, groups *column.Block) (*partial.Query, error) {
	if groups.FlatSize() > largestFocus {
		return p.query, nil
	}
	request := p.query.Request
	request.Spec.Focus, request.Spec.Exclusive = p.groupsOf(groups), true
	return partial.Compile(request, e.Catalog, e.ticket)
}

// rowsOf returns those rows of some blocks that are of the given groups.
func (p *plan) rowsOf(groups *column.Block, blocks []*column.Block) []*column.Block {
	wanted := rollup.NewKeySet(p.groupsOf(groups))
	for i, b := range blocks {
		blocks[i] = b.Take(wanted.Rows(b.Only(groups.Names).Columns))
	}
	return blocks
}
