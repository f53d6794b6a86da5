package aggregate_test

import (
	"testing"

	"github.com/millrace/millrace/shared/aggregate"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/column/columntest"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/expr"
	"github.com/millrace/millrace/shared/rollup"
	"github.com/millrace/millrace/shared/view"
)

// subject is one aggregate call, grouped by the int column g.
type subject struct {
	t        testing.TB
	rollup   *rollup.Rollup
	function *aggregate.Function
}

func newSubject(t testing.TB, call string, fields []column.Field) subject {
	t.Helper()
	measures := view.Measures{Scope: expr.Scope{Columns: fields}}
	e, err := view.Parse(call, fields)
	must(t, err)
	_, err = measures.Extract(e, nil)
	must(t, err)
	spec := rollup.Spec{Grouping: rollup.Grouping{Keys: []rollup.Key{{Name: "g", SQL: "g"}}}, States: measures.States}
	r, err := rollup.Compile(spec, "", measures.Scope)
	must(t, err)
	return subject{t: t, rollup: r, function: measures.Functions[0]}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s subject) over(events ...*column.Block) *rollup.Table {
	table := s.rollup.NewTable()
	for _, b := range events {
		must(s.t, table.AddEvents(b))
	}
	return table
}

// merge passes each table through the stored form, as the layers do.
func (s subject) merge(tables ...*rollup.Table) *rollup.Table {
	merged := s.rollup.NewTable()
	for _, table := range tables {
		stored, err := column.DecodeBlock(column.AppendBlock(nil, table.Export()))
		must(s.t, err)
		must(s.t, merged.AddPartial(stored))
	}
	return merged
}

func (s subject) answers(table *rollup.Table) (map[any]any, error) {
	values, err := table.Result(s.function)
	if err != nil {
		return nil, err
	}
	if values.Type != s.function.Type {
		s.t.Fatalf("the result is of type %s, but %s was promised", values.Type, s.function.Type)
	}
	byGroup := map[any]any{}
	for i, group := range columntest.Values(table.Keys().Columns[0]) {
		byGroup[group] = columntest.Value(values, i)
	}
	return byGroup, nil
}

// of returns the call's value over one group whose column x has the values.
func of(t *testing.T, call string, typ column.Type, values ...any) any {
	t.Helper()
	b := &column.Block{Rows: len(values)}
	b.Add("g", column.RepeatInt(column.Int(), 0, len(values)))
	b.Add("x", columntest.Vector(typ, values...))
	offsets := make([]int64, len(values))
	for i := range offsets {
		offsets[i] = int64(i)
	}
	eventlog.AddPositions(b, eventlog.Stream{Epoch: 1}, offsets)
	s := newSubject(t, call, b.Fields())
	answers, err := s.answers(s.merge(s.over(b)))
	must(t, err)
	return answers[int64(0)]
}
