package engine

import (
	"context"
	"encoding/json"
	"errors"
	"maps"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/params"
	"github.com/millrace/millrace/shared/partial"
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
		return periods{rowsOf(leaders, parts.current), rowsOf(leaders, parts.previous)}, nil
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
	if err == nil {
		err = e.askAgain(ctx, series, &current, meta)
	}
	if err == nil && p.shift != nil {
		err = e.askAgain(ctx, series.Over(p.shift.earlier), &previous, meta)
	}
	if errors.Is(err, errOvertaken) {
		*meta = before
		return e.gatherLeaders(ctx, p, meta)
	}
	return periods{rowsOf(leaders, current.all()), rowsOf(leaders, previous.all())}, err
}

var errOvertaken = errors.New("a newer snapshot has taken the place of the query's")

// askAgain replaces the serving layer's share with its answer to another question, from the same snapshot.
func (e *Engine) askAgain(ctx context.Context, q *partial.Query, s *shares, meta *Meta) error {
	if len(s.batch) == 0 {
		return nil
	}
	older, err := e.Serving.Partial(ctx, q, s.snapshot)
	if err == nil && older.SnapshotID != s.snapshotID || err != nil && e.overtaken(ctx, q, s.snapshot, err) {
		return errOvertaken // for a time in as_of, or by an erasure
	} else if err == nil {
		s.batch = older.Blocks
		meta.count(older, &meta.Batch)
	}
	return err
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

// narrowTo returns the plan's query with a filter that all of some groups pass, and few others.
func (e *Engine) narrowTo(p *plan, groups *column.Block) (_ *partial.Query, err error) {
	narrow, given := *p, *p.Params
	narrow.Params, narrow.shown, given.Filter = &given, nil, params.Filter{}
	maps.Copy(given.Filter, p.Filter)
	for i, v := range groups.Columns {
		if groups.Rows > longestShortlist || v.Type != column.String() && v.Type != column.Int() {
			continue
		}
		values := make([]any, groups.Rows)
		for row := range values {
			if text := string(column.AppendText(nil, v, row)); !v.Null(row) && v.Type == column.Int() {
				values[row] = json.Number(text)
			} else if !v.Null(row) {
				values[row] = text
			}
		}
		given.Filter[groups.Names[i]] = values
	}
	request := p.query.Request
	if request.Spec.Grouping, err = narrow.grouping(); err == nil && request.ViewID != "" {
		request.OverView, err = p.view.Match(request.Spec)
	}
	if err != nil {
		return nil, err
	}
	return partial.Compile(request, e.Catalog, e.ticket)
}

// rowsOf returns those rows of some blocks that are of the given groups.
func rowsOf(groups *column.Block, blocks []*column.Block) []*column.Block {
	wanted := map[string]bool{}
	for row := range groups.Rows {
		wanted[string(column.AppendRowKey(nil, groups.Columns, row))] = true
	}
	var key []byte
	for i, b := range blocks {
		var kept []uint32
		keys := b.Only(groups.Names).Columns
		for row := range b.Rows {
			if key = column.AppendRowKey(key[:0], keys, row); wanted[string(key)] {
				kept = append(kept, uint32(row))
			}
		}
		blocks[i] = b.Take(kept)
	}
	return blocks
}
