package engine

import (
	"errors"
	"slices"

	"github.com/millrace/millrace/shared/aggregate"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/expr"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/rollup"
	"github.com/millrace/millrace/shared/sql"
	"github.com/millrace/millrace/shared/view"
)

// results returns a row for each group: its keys, and a column for each aggregate call.
func results(table *rollup.Table, measures *view.Measures) (*column.Block, error) {
	b := table.Keys()
	for i, f := range measures.Functions {
		v, err := table.Result(f)
		if errors.Is(err, aggregate.ErrOverflow) {
			return nil, problem.Invalid("%s: %v", measures.Fields[i].Name, err)
		} else if err != nil {
			return nil, err
		}
		b.Add(measures.Fields[i].Name, v)
	}
	return b, nil
}

// evaluate returns e for each row of b.
func evaluate(b *column.Block, e sql.Expr, scope expr.Scope) (*column.Vector, error) {
	scope.Columns = b.Fields()
	p, err := expr.Compile(e, scope)
	if err != nil {
		return nil, err
	}
	return (&expr.Loan{Meter: scope.Meter}).Eval(p, b) // it lasts as long as the query
}

// keepWhere returns the rows of b that meet a condition, which may be nil.
func keepWhere(b *column.Block, condition sql.Expr, scope expr.Scope) (*column.Block, error) {
	if condition == nil {
		return b, nil
	}
	scope.Columns = b.Fields()
	p, err := expr.CompileCondition(condition, scope)
	if err != nil {
		return nil, err
	}
	rows, err := p.Select(b)
	if err != nil {
		return nil, err
	}
	return b.Take(rows), nil
}

// page returns limit rows of b, or all if limit is negative, after the first offset in the given order.
func page(b *column.Block, order []column.Order, offset, limit int64) *column.Block {
	return b.Take(pageRows(b, order, offset, limit))
}

func pageRows(b *column.Block, order []column.Order, offset, limit int64) []uint32 {
	skip := int(min(offset, int64(b.Rows)))
	end := b.Rows
	if limit >= 0 {
		end = skip + int(min(limit, int64(b.Rows-skip)))
	}
	return b.First(order, end)[skip:]
}

// thenBy adds the named columns, ascending, to break the ties of an order.
func thenBy(order []column.Order, names ...string) []column.Order {
	order = slices.Clone(order)
	for _, name := range names {
		order = append(order, column.Order{Name: name})
	}
	return order
}

func namesOf(fields []column.Field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	return names
}
