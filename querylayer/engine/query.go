package engine

import (
	"context"
	"slices"
	"time"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/partial"
	"github.com/millrace/millrace/shared/rollup"
)

// Query answers a query of a view.
func (e *Engine) Query(ctx context.Context, params *Params) (*Answer, error) {
	return e.admit(ctx, func(ctx context.Context, e *Engine, now time.Time) (*Answer, error) {
		p, err := e.plan(ctx, params, now)
		if err != nil {
			return nil, err
		}
		return e.executeShortlisted(ctx, p)
	})
}

// periods holds the partial results of the range asked for and, with compare, of the earlier one.
type periods struct{ current, previous []*column.Block }

// gatherPeriods asks the layers for each period.
func (e *Engine) gatherPeriods(ctx context.Context, p *plan, ofServing *partial.Query, meta *Meta) (current, previous shares, err error) {
	if current, err = e.askLayers(ctx, p.query, ofServing, p.Layer, meta); err == nil && p.shift != nil {
		previous, err = e.askLayers(ctx, p.query.Over(p.shift.earlier), ofServing.Over(p.shift.earlier), p.Layer, meta)
	}
	return current, previous, err
}

func (e *Engine) gatherAll(ctx context.Context, p *plan, meta *Meta) (periods, error) {
	current, previous, err := e.gatherPeriods(ctx, p, p.query, meta)
	return periods{current.all(), previous.all()}, err
}

func (e *Engine) execute(ctx context.Context, p *plan) (*Answer, error) {
	answer, gather := &Answer{Meta: Meta{View: p.view.Name}}, e.gatherAll
	if p.describe(&answer.Meta); p.Top != nil {
		gather = e.gatherLeaders
	}
	parts, err := gather(ctx, p, &answer.Meta)
	if err != nil {
		return nil, err
	}
	if p.buckets != nil {
		answer.Zone = p.zone
		parts.previous = p.shift.forward(parts.previous, p.window)
	}
	rows, err := e.rows(p, p.query, parts)
	if err == nil {
		rows, err = keepWhere(rows, p.having, p.scope)
	}
	if err != nil {
		return nil, err
	}
	limit := int64(-1)
	if p.Limit != nil {
		limit = *p.Limit
	}
	answer.Meta.TotalRows = rows.Rows
	answer.Rows = page(rows, thenBy(p.order, namesOf(p.query.Rollup.Keys())...), p.Offset, limit).Only(p.shown)
	return answer, nil
}

// rows merges the partial results of q, which is the plan's query or that
// without buckets, into a row for each group of either period.
func (e *Engine) rows(p *plan, q *partial.Query, parts periods) (*column.Block, error) {
	current, err := q.Merged(parts.current)
	if err != nil {
		return nil, err
	}
	keyNames := namesOf(q.Rollup.Keys())
	for _, b := range parts.previous {
		current.AddEmpty(b.Only(keyNames).Columns, b.Rows)
	}
	if p.Fill && q.Spec.Buckets != nil {
		if err := e.fill(current, p.window); err != nil {
			return nil, err
		}
		if err := q.Ticket.Keep(current.Size()); err != nil {
			return nil, err
		}
	}
	rows, err := p.metricsOf(current)
	if err != nil || p.shift == nil {
		return rows, err
	}
	previous := q.Rollup.NewTable()
	previous.AddEmpty(current.Keys().Columns, current.Groups()) // so that both number their groups alike
	if err := q.MergeInto(previous, parts.previous); err != nil {
		return nil, err
	}
	before, err := p.metricsOf(previous)
	if err != nil {
		return nil, err
	}
	return rows, p.addChanges(rows, before)
}

func (p *plan) metricsOf(table *rollup.Table) (*column.Block, error) {
	calls, err := results(table, &p.measures)
	if err != nil {
		return nil, err
	}
	rows := table.Keys()
	for _, m := range p.metrics {
		v, err := evaluate(calls, m.Expr, p.scope)
		if err != nil {
			return nil, err
		}
		rows.Add(m.Name, v)
	}
	return rows, nil
}

// fill gives each series a group in every bucket of the range. An open end stands where the rows end.
func (e *Engine) fill(table *rollup.Table, w window) error {
	keys, span := table.Keys(), w.span
	series := []uint32{0} // a row of each
	if len(keys.Columns) > 1 {
		series = distinctRows(keys.Columns[1:], keys.Rows)
	}
	if times := keys.Columns[0].Flat().Ints; len(times) > 0 {
		if !w.hasFrom() {
			span.From = slices.Min(times)
		}
		if !w.hasTo() {
			span.To = slices.Max(times) + 1
		}
	} else if !w.hasFrom() || !w.hasTo() || len(series) == 0 {
		return nil
	}
	times := column.New(column.Timestamp())
	var rows []uint32
	for bucket := (calendar.Span{To: span.From}); bucket.To < span.To; {
		if len(rows)+len(series) > e.Limits.MaxRows {
			return e.tooManyRows()
		}
		bucket, rows = w.buckets.Around(bucket.To), append(rows, series...)
		for range series {
			times.AppendInt(bucket.From)
		}
	}
	filled := []*column.Vector{times}
	for _, v := range keys.Columns[1:] {
		filled = append(filled, v.Take(rows))
	}
	table.AddEmpty(filled, len(rows))
	return nil
}

// distinctRows returns the first row with each combination of values.
func distinctRows(columns []*column.Vector, rows int) (firsts []uint32) {
	seen := column.NewInterner(column.Bytes())
	var key []byte
	for row := range rows {
		if key = column.AppendRowKey(key[:0], columns, row); int(seen.Bytes(key)) == len(firsts) {
			firsts = append(firsts, uint32(row))
		}
	}
	return firsts
}
