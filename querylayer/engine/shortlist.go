package engine

import (
	"context"
	"slices"

	"github.com/millrace/millrace/shared/aggregate"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/partial"
	"github.com/millrace/millrace/shared/rollup"
	"github.com/millrace/millrace/shared/view"
)

// longestShortlist is the most groups for which sparing the rest is worth a second pass.
const longestShortlist = 1000

// executeShortlisted spares merging sets and sketches for groups that the limit
// or top will drop, where cheap metrics alone decide which those are. A first
// pass finds the groups. The second ranks all again, so that the answer is of one
// moment; if events have changed the winners meanwhile, a third spares nothing.
func (e *Engine) executeShortlisted(ctx context.Context, p *plan) (*Answer, error) {
	light := p.withoutGrowingStates()
	if light == nil {
		return e.execute(ctx, p)
	}
	var err error
	if light.query, err = e.recompile(p, light.measures.States, nil); err != nil {
		return nil, err
	}
	first, err := e.execute(ctx, light)
	if err != nil {
		return nil, err
	}
	shortlist := p.groupsOf(first.Rows)
	if len(shortlist) == 0 || len(shortlist) > longestShortlist {
		return e.execute(ctx, p)
	}
	focused := *p
	if focused.query, err = e.recompile(p, p.measures.States, shortlist); err != nil {
		return nil, err
	}
	answer, err := e.execute(ctx, &focused)
	if err != nil || slices.EqualFunc(p.groupsOf(answer.Rows), shortlist, slices.Equal) {
		return answer, err
	}
	return e.execute(ctx, p)
}

// withoutGrowingStates returns the plan with only its cheap metrics, or nil if that cannot pick the same rows.
func (p *plan) withoutGrowingStates() *plan {
	few := p.Limit != nil && *p.Limit <= longestShortlist || p.Top != nil && *p.Top <= longestShortlist
	if !few || len(p.GroupBy) == 0 || !slices.ContainsFunc(p.measures.States, aggregate.Spec.Grows) {
		return nil
	}
	light := *p
	light.measures, light.metrics, light.shown = view.Measures{Scope: p.scope}, nil, namesOf(p.query.Rollup.Keys())
	if light.bindMetrics(p.deciding) != nil || slices.ContainsFunc(light.measures.States, aggregate.Spec.Grows) {
		return nil
	}
	return &light
}

// groupsOf returns the distinct keys of rows, less time, in order.
func (p *plan) groupsOf(rows *column.Block) (keys [][]byte) {
	columns := rows.Only(slices.DeleteFunc(namesOf(p.query.Rollup.Keys()), func(name string) bool { return name == rollup.Time })).Columns
	for _, row := range distinctRows(columns, rows.Rows) {
		keys = append(keys, column.AppendRowKey(nil, columns, int(row)))
	}
	slices.SortFunc(keys, slices.Compare)
	return keys
}

func (e *Engine) recompile(p *plan, states []aggregate.Spec, focus [][]byte) (*partial.Query, error) {
	request := p.query.Request
	request.Spec.States, request.Spec.Focus = states, focus
	request.Lookups = p.view.Dataset.LookupsIn(request.Spec)
	return partial.Compile(request, e.Catalog, e.ticket)
}
