package view

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/millrace/millrace/shared/rollup"
	"github.com/millrace/millrace/shared/sql"
)

// Match spells a rollup of events over the view's dimensions, so that the
// view's rows give the same answer. Its error says why they cannot. Time is
// left to the caller: a row serves only if it lies in the range and in one bucket.
func (v *View) Match(spec rollup.Spec) (rollup.Grouping, error) {
	var over rollup.Grouping
	for _, s := range spec.States {
		if !hasState(v.Spec.States, s) {
			return over, fmt.Errorf("it does not keep %s", s.Name())
		}
	}
	wanted, err := conjunctsOf(spec.Where)
	if err != nil {
		return over, err
	}
	for _, condition := range Conjuncts(v.Where) {
		text := condition.String()
		at := slices.IndexFunc(wanted, func(e sql.Expr) bool { return e.String() == text })
		if at < 0 {
			return over, fmt.Errorf("it holds only the events where %s", condition)
		}
		wanted = slices.Delete(wanted, at, at+1)
	}
	dimensions := map[string]string{}
	for _, k := range v.Spec.Keys {
		dimensions[k.SQL] = k.Name
	}
	if over.Where, err = overDimensions(And(wanted...), dimensions); err != nil {
		return over, err
	}
	for _, k := range spec.Keys {
		e, err := sql.ParseExpr(k.SQL)
		if err != nil {
			return over, err
		}
		if k.SQL, err = overDimensions(e, dimensions); err != nil {
			return over, err
		}
		over.Keys = append(over.Keys, k)
	}
	return over, nil
}

func overDimensions(e sql.Expr, dimensions map[string]string) (string, error) {
	if e == nil {
		return "", nil
	}
	var fault error
	out := sql.Rewrite(e, func(node sql.Expr) sql.Expr {
		replaced := replaceKey(node, dimensions)
		if c, ok := node.(*sql.Column); ok && replaced == nil {
			fault = cmp.Or(fault, fmt.Errorf("it has no dimension %s", c))
		}
		return replaced
	})
	return out.String(), fault
}

func conjunctsOf(text string) ([]sql.Expr, error) {
	if text == "" {
		return nil, nil
	}
	e, err := sql.ParseExpr(text)
	return Conjuncts(e), err
}

// Conjuncts returns the conditions that e, which may be nil, joins with AND.
func Conjuncts(e sql.Expr) []sql.Expr {
	if and, ok := e.(*sql.Binary); ok && and.Op == "and" {
		return append(Conjuncts(and.Left), Conjuncts(and.Right)...)
	}
	if e == nil {
		return nil
	}
	return []sql.Expr{e}
}

// And joins conditions. It returns nil for none.
func And(conditions ...sql.Expr) (all sql.Expr) {
	for _, c := range conditions {
		if all == nil {
			all = c
		} else {
			all = &sql.Binary{At: c.Pos(), Op: "and", Left: all, Right: c}
		}
	}
	return all
}

// Text spells e, or returns "" for nil.
func Text(e sql.Expr) string {
	if e == nil {
		return ""
	}
	return e.String()
}

// ColumnsIn returns the columns that e, which may be nil, reads.
func ColumnsIn(e sql.Expr) (names []string) {
	if e != nil {
		sql.Walk(e, func(node sql.Expr) bool {
			if c, ok := node.(*sql.Column); ok && !slices.Contains(names, c.Name) {
				names = append(names, c.Name)
			}
			return true
		})
	}
	return names
}

// Narrow is the inverse of Match. It spells over the dataset's fields the
// view's events that meet conditions on its dimensions, grouped by some of those.
func (v *View) Narrow(conditions []sql.Expr, keys []Term) rollup.Grouping {
	var g rollup.Grouping
	where := Conjuncts(v.Where)
	for _, c := range conditions {
		where = append(where, Substitute(c, v.Dimensions))
	}
	g.Where = Text(And(where...))
	for _, k := range keys {
		g.Keys = append(g.Keys, rollup.Key{Name: k.Name, SQL: k.Expr.String()})
	}
	return g
}

// Substitute replaces each column that names a term with the term's expression.
func Substitute(e sql.Expr, terms []Term) sql.Expr {
	return sql.Rewrite(e, func(node sql.Expr) sql.Expr {
		if c, ok := node.(*sql.Column); ok {
			if at := slices.IndexFunc(terms, func(t Term) bool { return t.Name == c.Name }); at >= 0 {
				return terms[at].Expr
			}
		}
		return nil
	})
}
