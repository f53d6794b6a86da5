package view

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/rollup"
	"github.com/millrace/millrace/shared/sql"
)

// Match spells a rollup of events over the view's dimensions, so that the
// view's rows give the same answer. Its error says why they cannot. Time is
// left to the caller: a row serves only if it lies in the range and in one bucket.
func (v *View) Match(spec rollup.Spec) (rollup.Grouping, error) {
	var over rollup.Grouping
	switch {
	case v.Spec.Unnest != "" && (spec.Unnest != v.Spec.Unnest || spec.Once):
		return over, fmt.Errorf("it counts an event once for each item of %s", v.Spec.Unnest)
	case spec.Unnest != v.Spec.Unnest:
		return over, fmt.Errorf("it does not unnest %s", spec.Unnest)
	}
	for _, s := range spec.States {
		if !hasState(v.Spec.States, s) {
			return over, fmt.Errorf("it does not keep %s", s.Name())
		}
	}
	wanted, err := sql.ParseConjuncts(spec.Where)
	if err != nil {
		return over, err
	}
	for _, condition := range sql.Conjuncts(v.Where) {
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
	if over.Where, err = v.overDimensions(sql.And(wanted...), dimensions); err != nil {
		return over, err
	}
	for _, k := range spec.Keys {
		e, err := sql.ParseExpr(k.SQL)
		if err != nil {
			return over, err
		}
		if k.SQL, err = v.overDimensions(e, dimensions); err != nil {
			return over, err
		}
		over.Keys = append(over.Keys, k)
	}
	return over, nil
}

func (v *View) overDimensions(e sql.Expr, dimensions map[string]string) (string, error) {
	if e == nil {
		return "", nil
	}
	var fault error
	out := sql.Rewrite(e, func(node sql.Expr) sql.Expr {
		if replaced := cmp.Or(replaceKey(node, dimensions), v.overBuckets(node)); replaced != nil {
			return replaced
		}
		switch c, isColumn := node.(*sql.Column); {
		case isColumn && c.Name == v.Dataset.Schema.Time.Column:
			fault = cmp.Or(fault, fmt.Errorf("it knows %s only to its grain of %s", c, calendar.GrainName(v.Grain)))
		case isColumn, isUnnest(node):
			fault = cmp.Or(fault, fmt.Errorf("it has no dimension %s", node))
		}
		return nil
	})
	return out.String(), fault
}

func isUnnest(node sql.Expr) bool {
	call, ok := node.(*sql.Call)
	return ok && call.Name == rollup.Unnest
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
// Unless it is grouped by a list's items an event counts once, and then the
// exclusions must hold for all its items, the conditions only for one. Nothing
// is evaluated on an event that fails the guards, which are over fields.
func (v *View) Narrow(guards, conditions, exclusions []sql.Expr, keys []Term) rollup.Grouping {
	var g rollup.Grouping
	for _, k := range keys {
		if g.Keys = append(g.Keys, rollup.Key{Name: k.Name, SQL: k.Expr.String()}); rollup.Unnests(k.Expr) {
			g.Unnest = v.Spec.Unnest
		}
	}
	var every []sql.Expr
	where := slices.Concat(guards, sql.Conjuncts(v.Where))
	for i, c := range slices.Concat(conditions, exclusions) {
		if c = Substitute(c, v.Dimensions); i >= len(conditions) && g.Unnest == "" && rollup.Unnests(c) {
			every = append(every, c)
		} else {
			where = append(where, c)
		}
	}
	g.Where, g.Every = sql.Text(sql.And(where...)), sql.Text(sql.And(every...))
	if g.Unnest == "" && (len(every) > 0 || slices.ContainsFunc(where, rollup.Unnests)) {
		g.Unnest, g.Once = v.Spec.Unnest, true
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
