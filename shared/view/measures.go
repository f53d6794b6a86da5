package view

import (
	"cmp"
	"slices"

	"github.com/millrace/millrace/shared/aggregate"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/expr"
	"github.com/millrace/millrace/shared/sql"
)

// Measures collects the aggregate calls of expressions, and the states that they need, each once.
type Measures struct {
	Scope     expr.Scope     // of the calls' arguments
	Fields    []column.Field // a column for each call, named by its text
	Functions []*aggregate.Function
	States    []aggregate.Spec
}

// Extract returns e as an expression over groups: each aggregate call becomes
// one of Fields, and each part that keys names by its text becomes that column.
func (m *Measures) Extract(e sql.Expr, keys map[string]string) (sql.Expr, error) {
	var fault error
	out := sql.Rewrite(e, func(node sql.Expr) sql.Expr {
		if call, ok := node.(*sql.Call); ok && aggregate.Is(call.Name) {
			fault = cmp.Or(fault, m.add(call))
			return &sql.Column{At: call.At, Name: call.String()}
		}
		if replaced := replaceKey(node, keys); replaced != nil {
			return replaced
		}
		if _, isColumn := node.(*sql.Column); isColumn || isUnnest(node) {
			fault = cmp.Or(fault, sql.Errorf(node.Pos(), "%s has many values in a group: group by it, or put it inside an aggregate such as max(%[1]s)", node))
		}
		return nil
	})
	return out, fault
}

// replaceKey returns the column that holds node's value, or nil.
func replaceKey(node sql.Expr, keys map[string]string) sql.Expr {
	if _, literal := node.(*sql.Literal); !literal && len(keys) > 0 {
		if name, ok := keys[node.String()]; ok {
			return &sql.Column{At: node.Pos(), Name: name}
		}
	}
	return nil
}

func (m *Measures) add(call *sql.Call) error {
	name := call.String()
	if slices.ContainsFunc(m.Fields, func(f column.Field) bool { return f.Name == name }) {
		return nil
	}
	if call.Filter != nil {
		if err := CheckCondition(call.Filter, m.Scope); err != nil {
			return err
		}
	}
	types := make([]column.Type, len(call.Args))
	for i, arg := range call.Args {
		var err error
		if types[i], err = TypeOf(arg, m.Scope); err != nil {
			return err
		}
	}
	f, err := aggregate.Bind(call, types)
	if err != nil {
		return err
	}
	m.Fields, m.Functions = append(m.Fields, column.Field{Name: name, Type: f.Type}), append(m.Functions, f)
	for _, s := range f.States {
		if !hasState(m.States, s) {
			m.States = append(m.States, s)
		}
	}
	return nil
}

func hasState(states []aggregate.Spec, s aggregate.Spec) bool {
	name := s.Name()
	return slices.ContainsFunc(states, func(other aggregate.Spec) bool { return other.Name() == name })
}

// FirstAggregate returns the first aggregate call in e, or nil.
func FirstAggregate(e sql.Expr) (first *sql.Call) {
	sql.Walk(e, func(node sql.Expr) bool {
		if call, ok := node.(*sql.Call); ok && first == nil && aggregate.Is(call.Name) {
			first = call
		}
		return first == nil
	})
	return first
}
