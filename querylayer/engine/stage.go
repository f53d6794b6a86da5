package engine

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/millrace/millrace/shared/aggregate"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/expr"
	"github.com/millrace/millrace/shared/partial"
	"github.com/millrace/millrace/shared/rollup"
	"github.com/millrace/millrace/shared/sql"
	"github.com/millrace/millrace/shared/view"
)

// stage is a statement divided into a rollup of its source, and what is then
// done with the groups or, if it has none, with the rows' keys.
type stage struct {
	*statement
	scope    expr.Scope // of the source
	spec     rollup.Spec
	measures view.Measures
	keyNames map[string]string // by the text of each key's expression
	keys     []column.Field

	outputs []view.Term // the items, over keys and measures
	sorters []view.Term // likewise
	order   []column.Order
	filter  sql.Expr
	// unordered is set for a subquery whose order cannot change the result.
	unordered bool
}

func newStage(st *statement, scope expr.Scope) (*stage, error) {
	s := &stage{statement: st, scope: scope, measures: view.Measures{Scope: scope}, keyNames: map[string]string{}}
	for _, condition := range st.where {
		if err := view.CheckCondition(condition, scope); err != nil {
			return nil, err
		}
	}
	s.spec.Where, s.spec.Unnest = sql.Text(sql.And(st.where...)), sql.Text(st.list)
	for _, e := range st.groupBy {
		if _, err := s.key(e); err != nil {
			return nil, err
		}
	}
	for _, item := range st.items {
		e, err := s.liftItem(item.Expr)
		if err != nil {
			return nil, err
		}
		s.outputs = append(s.outputs, view.Term{Field: item.Field, Expr: e})
	}
	for i, o := range st.orderBy {
		e, err := s.lift(o.Expr)
		if err != nil {
			return nil, err
		}
		name := "_order" + strconv.Itoa(i)
		s.sorters = append(s.sorters, view.Term{Field: column.Field{Name: name}, Expr: e})
		s.order = append(s.order, column.Order{Name: name, Descending: o.Descending, NullsFirst: o.NullsFirst})
	}
	if st.having != nil {
		var err error
		if s.filter, err = s.lift(st.having); err != nil {
			return nil, err
		}
	}
	s.spec.States = s.measures.States
	return s, s.checkOutputs()
}

// key adds e to the rollup's keys, and returns its column.
func (s *stage) key(e sql.Expr) (sql.Expr, error) {
	text := e.String()
	if s.keyNames[text] == "" {
		t, err := view.TypeOf(e, s.scope)
		if err != nil {
			return nil, err
		}
		name := "_key" + strconv.Itoa(len(s.keys))
		s.keyNames[text], s.keys = name, append(s.keys, column.Field{Name: name, Type: t})
		s.spec.Keys = append(s.spec.Keys, rollup.Key{Name: name, SQL: text})
	}
	return &sql.Column{At: e.Pos(), Name: s.keyNames[text]}, nil
}

// lift spells e over the rollup's result.
func (s *stage) lift(e sql.Expr) (sql.Expr, error) {
	if s.grouped {
		return s.measures.Extract(e, s.keyNames)
	}
	return s.key(e)
}

// longestDeferred bounds the rows that carry whole inputs, which may be far larger than what is made of them.
const longestDeferred = 10_000

// liftItem is lift for what is selected. Under a short limit, plain rows carry only its inputs, so that
// it is computed for the rows returned and cannot fail on one that a scan happened to read.
func (s *stage) liftItem(e sql.Expr) (sql.Expr, error) {
	if s.grouped || s.rowsNeeded() > longestDeferred {
		return s.lift(e)
	}
	_, fault := view.TypeOf(e, s.scope)
	lifted := sql.Rewrite(e, func(node sql.Expr) (key sql.Expr) {
		call, isCall := node.(*sql.Call)
		if _, isColumn := node.(*sql.Column); fault == nil && (isColumn || isCall && call.Name == rollup.Unnest) {
			key, fault = s.key(node)
		}
		return key
	})
	return lifted, fault
}

func (s *stage) checkOutputs() (err error) {
	scope := s.scope
	scope.Columns = slices.Concat(s.keys, s.measures.Fields)
	for _, terms := range [][]view.Term{s.outputs, s.sorters} {
		for i := range terms {
			if terms[i].Type, err = view.TypeOf(terms[i].Expr, scope); err != nil {
				return err
			}
		}
	}
	if s.filter != nil {
		return view.CheckCondition(s.filter, scope)
	}
	return nil
}

// listingOrder is the order of a stage without groups, over its keys.
func (s *stage) listingOrder() []column.Order {
	order := slices.Clone(s.order)
	for i, sorter := range s.sorters {
		order[i].Name = sorter.Expr.(*sql.Column).Name
	}
	return order
}

// rowsNeeded returns how many rows, in order, the limit and offset reach.
func (s *stage) rowsNeeded() int {
	if s.limit < 0 || s.limit > math.MaxInt32 || s.offset > math.MaxInt32 {
		return math.MaxInt32
	}
	return int(s.limit + s.offset)
}

// finish turns groups or keys into the statement's rows. Ties in the order go by the named columns.
func (s *stage) finish(b *column.Block, ties []string) (rows *column.Block, total int, err error) {
	if b, err = keepWhere(b, s.filter, s.scope); err != nil {
		return nil, 0, err
	}
	total = b.Rows
	sortable, err := s.compute(s.sorters, b, b.Only(ties))
	if err != nil {
		return nil, 0, err
	}
	switch order := thenBy(s.order, ties...); {
	case s.distinct:
		b = b.Take(sortable.First(order, b.Rows))
	case !s.unordered:
		b = b.Take(pageRows(sortable, order, s.offset, s.limit))
	}
	if rows, err = s.compute(s.outputs, b, &column.Block{Rows: b.Rows}); err != nil || !s.distinct {
		return rows, total, err
	}
	rows = rows.Take(distinctRows(rows.Columns, rows.Rows))
	return page(rows, nil, s.offset, s.limit), rows.Rows, nil
}

// compute adds a column for each term over b to another block, and returns that.
func (s *stage) compute(terms []view.Term, b, into *column.Block) (*column.Block, error) {
	for _, t := range terms {
		v, err := evaluate(b, t.Expr, s.scope)
		if err != nil {
			return nil, err
		}
		into.Add(t.Name, v)
	}
	return into, nil
}

// ignoresOrder reports whether the stage gives the same rows in whatever order it reads its source.
func (s *stage) ignoresOrder() bool {
	return s.grouped && !slices.ContainsFunc(s.spec.States, func(state aggregate.Spec) bool { return state.Keep > 0 })
}

// numberRows gives the rows of a subquery the positions by which sample draws its lots.
// Their order is the same wherever the events sit, and so is the sample.
func numberRows(rows *column.Block) {
	places := &column.Vector{Type: column.Int(), Ints: make([]int64, rows.Rows)}
	for row := range places.Ints {
		places.Ints[row] = int64(row)
	}
	for _, name := range eventlog.PositionColumns() {
		if rows.Column(name) == nil {
			rows.Add(name, places)
		}
	}
}

// over runs the stage on the rows of a subquery, within the deadline and the memory of that query.
func (s *stage) over(ctx context.Context, q *partial.Query, source *column.Block) (rows *column.Block, total int, err error) {
	numberRows(source)
	scope := s.scope
	scope.Columns = source.Fields()
	r, err := rollup.Compile(s.spec, "", scope)
	if err != nil {
		return nil, 0, err
	}
	memory := q.NewHolding()
	if !s.grouped {
		rows = column.NewBlock(r.Keys())
		err = r.Project(source, func(keys *column.Block) error {
			if err := cmp.Or(ctx.Err(), memory.GrowTo(rows.Size()+keys.FlatSize())); err != nil {
				return err
			}
			rows.Append(keys)
			return nil
		})
		if err != nil {
			return nil, 0, err
		}
		return s.finish(rows, nil)
	}
	table := r.NewTable()
	if len(s.keys) == 0 {
		table.AddEmpty(nil, 1)
	}
	if err := table.AddEventsChecked(source, func() error { return cmp.Or(ctx.Err(), memory.GrowTo(table.Size())) }); err != nil {
		return nil, 0, err
	}
	return s.finishGroups(table)
}

func (s *stage) finishGroups(table *rollup.Table) (*column.Block, int, error) {
	groups, err := results(table, &s.measures)
	if err != nil {
		return nil, 0, err
	}
	return s.finish(groups, namesOf(s.keys))
}
