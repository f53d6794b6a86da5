package engine

import (
	"maps"
	"slices"

	"github.com/millrace/millrace/shared/params"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/sql"
	"github.com/millrace/millrace/shared/view"
)

// conditionsOf returns a condition for each dimension, which keeps the listed values or, with drop, the others.
func conditionsOf(f params.Filter, v *view.View, drop bool) ([]sql.Expr, error) {
	var all []sql.Expr
	for _, name := range slices.Sorted(maps.Keys(f)) {
		dimension, err := findTerm(v, v.Dimensions, "dimension", name)
		if err != nil {
			return nil, err
		}
		if drop && len(f[name]) == 0 {
			continue
		}
		condition, err := view.OneOf(dimension.Field, f[name], drop)
		if err != nil {
			return nil, problem.Invalid("the filter on %s lists %v", name, err)
		}
		all = append(all, condition)
	}
	return all, nil
}

func findTerm(v *view.View, terms []view.Term, kind, name string) (view.Term, error) {
	if at := slices.IndexFunc(terms, func(t view.Term) bool { return t.Name == name }); at >= 0 {
		return terms[at], nil
	}
	if name == "time" {
		return view.Term{}, problem.Invalid("time is no %s: set granularity to group by it, and from and to to filter on it", kind)
	}
	return view.Term{}, problem.Invalid("in the view %s, %s", v.Name, view.Unknown(kind, name, view.Names(terms)))
}
