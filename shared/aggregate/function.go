package aggregate

import (
	"strings"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/sql"
)

// Function is a call of an aggregate function, bound to its arguments.
type Function struct {
	Type   column.Type
	States []Spec
	// Result returns a row for each group, given one state for each of States.
	Result func(states []State) (*column.Vector, error)
}

// call is what a function's definition is told about its use.
type call struct {
	*sql.Call
	types []column.Type
}

type definition struct {
	usage string
	args  int
	bind  func(c call) (*Function, error)
}

func define(name string) (definition, bool) {
	switch name {
	case "count":
		return definition{"count(*) or count(x)", 1, bindCount}, true
	case "sum":
		return definition{"sum(number)", 1, bindSum}, true
	case "avg", "mean":
		return definition{name + "(number)", 1, bindAvg}, true
	case "min":
		return definition{"min(x)", 1, bindMin}, true
	case "max":
		return definition{"max(x)", 1, bindMax}, true
	case "approx_count_distinct":
		return definition{"approx_count_distinct(x)", 1, bindApproxCountDistinct}, true
	case "approx_quantile":
		return definition{"approx_quantile(number, 0.95)", 2, bindApproxQuantile}, true
	case "variance", "var_samp", "var_pop", "stddev", "stddev_samp", "stddev_pop":
		return definition{name + "(number)", 1, spread{population: strings.HasSuffix(name, "_pop"), root: strings.HasPrefix(name, "stddev")}.bind}, true
	case "arg_min", "argmin", "min_by":
		return definition{name + "(x, by)", 2, bindArgMin}, true
	case "arg_max", "argmax", "max_by":
		return definition{name + "(x, by)", 2, bindArgMax}, true
	case "sample":
		return definition{"sample(x, 10)", 2, bindSample}, true
	}
	return definition{}, false
}

// Is reports whether name, in lower case, is an aggregate function.
func Is(name string) bool {
	_, ok := define(name)
	return ok
}

// Bind checks a call whose arguments have the given types.
func Bind(c *sql.Call, types []column.Type) (*Function, error) {
	d, ok := define(c.Name)
	countsRows := c.Name == "count" && len(c.Args) == 0
	switch {
	case !ok:
		return nil, sql.Errorf(c.At, "%s is not an aggregate function", c.Name)
	case len(c.Args) != d.args && !countsRows:
		return nil, sql.Errorf(c.At, "%s has the wrong number of arguments: write %s", c.Name, d.usage)
	case c.Distinct && c.Name == "count" && !countsRows:
		d.bind = bindCountDistinct
	case c.Distinct:
		return nil, sql.Errorf(c.At, "%s(distinct …) is not supported: only count takes distinct", c.Name)
	}
	return d.bind(call{Call: c, types: types})
}

// state describes a state over the call's first arguments, under its filter.
func (c call) state(kind string, args int) Spec {
	spec := Spec{Kind: kind}
	for _, arg := range c.Args[:args] {
		spec.Args = append(spec.Args, arg.String())
	}
	if c.Filter != nil {
		spec.Filter = c.Filter.String()
	}
	return spec
}

func (c call) needsNumber() error {
	return sql.Errorf(c.Args[0].Pos(), "%s needs a number, but %s is of type %s: cast it, or declare the field as a number",
		c.Name, c.Args[0], c.types[0])
}

// firstColumn is the Result of a function whose state exports the answer itself.
func firstColumn(states []State) (*column.Vector, error) { return states[0].Export().Columns[0], nil }
