package trial

import (
	"context"
	"errors"

	"github.com/millrace/millrace/querylayer/access"
	"github.com/millrace/millrace/querylayer/engine"
	"github.com/millrace/millrace/shared/admission"
	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/partial"
	"github.com/millrace/millrace/shared/view"
)

// Finish queries each view. No file may be added afterwards.
func (t *Trial) Finish(ctx context.Context) (*Outcome, error) {
	days := viewDays{}
	for id, table := range t.tables {
		for _, rows := range table.ExportByDay() {
			days[id] = append(days[id], rows)
		}
	}
	queries := &engine.Engine{
		Catalog: t.catalog, Caller: access.Owner(t.catalog), Serving: days, Limits: t.options.Query, Desk: admission.NewDesk(nil), Memory: t.options.Memory,
	}
	outcome := t.tally.outcome()
	for _, v := range t.dataset.Views {
		rows := ViewRows{Name: v.Name, Columns: []column.Field{}, Rows: []Row{}}
		err := t.failures[v.ID]
		if err == nil {
			err = rows.fill(ctx, queries, v, t.options.Limit)
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			rows.Error = err.Error()
		}
		outcome.Views = append(outcome.Views, rows)
	}
	return outcome, nil
}

func (r *ViewRows) fill(ctx context.Context, queries *engine.Engine, v *view.View, limit int64) error {
	answer, err := queries.Query(ctx, &engine.Params{
		View: v.Name, Layer: "batch", GroupBy: view.Names(v.Dimensions), Granularity: calendar.GrainName(v.Grain), Limit: &limit,
	})
	if err != nil {
		return err
	}
	r.Columns, r.Rows, r.TotalRows = answer.Meta.Columns, rowsOf(answer.Rows), answer.Meta.TotalRows
	if v.Spec.Unnest != "" {
		return nil
	}
	if answer, err = queries.Query(ctx, &engine.Params{View: v.Name, Layer: "batch"}); err == nil {
		r.Total = rowsOf(answer.Rows)[0]
	}
	return err
}

func rowsOf(b *column.Block) []Row {
	rows := make([]Row, b.Rows)
	for i := range rows {
		rows[i] = Row{}
		for c, name := range b.Names {
			rows[i][name] = column.AppendJSON(nil, b.Columns[c], i)
		}
	}
	return rows
}

// viewDays stands in for the serving layer. It holds the rows of each view, by id, as a block for each day.
type viewDays map[string][]*column.Block

// Partial implements engine.Serving.
func (days viewDays) Partial(ctx context.Context, q *partial.Query, _ int64) (*partial.Result, error) {
	if q.View == nil {
		return nil, errors.New("cannot answer from the view's rows, and a check keeps no events")
	}
	var reads []partial.Task
	for _, rows := range days[q.View.ID] {
		reads = append(reads, func(_ context.Context, into *partial.Sink) error {
			return into.ViewRows([]calendar.Span{q.Span}, nil, func([]string) (*column.Block, error) { return rows, nil })
		})
	}
	return q.Run(ctx, 0, nil, reads)
}
