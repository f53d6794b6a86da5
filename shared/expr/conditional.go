package expr

import (
	"math"
	"slices"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/sql"
)

// conditionalFunctions are those whose later arguments see only some rows.
func conditionalFunctions() family {
	return family{
		"coalesce": arity(1, math.MaxInt, coalesce),
		"ifnull":   arity(2, 2, coalesce),
		"if": arity(3, 3, func(c *call) *node {
			return c.choose(c.at, []*node{c.cast(c.at, c.args[0], boolType)}, c.args[1:])
		}),
	}
}

func (c *compiler) caseExpr(e *sql.Case) *node {
	compile := func(operand *node) *node {
		var conditions, results []*node
		for _, branch := range e.Whens {
			conditions = append(conditions, c.branch(func() *node {
				if operand == nil {
					return c.condition(branch.When)
				}
				return c.invoke(branch.When.Pos(), "=", operand, c.compile(branch.When))
			}))
			results = append(results, c.branch(func() *node { return c.compile(branch.Then) }))
		}
		otherwise := nullNode(nullType)
		if e.Else != nil {
			otherwise = c.branch(func() *node { return c.compile(e.Else) })
		}
		return c.choose(e.At, conditions, append(results, otherwise))
	}
	if e.Operand == nil {
		return compile(nil)
	}
	return c.share(c.compile(e.Operand), compile)
}

func (c *compiler) unifyBranches(at int, results []*node) []*node {
	c.branches++
	defer func() { c.branches-- }()
	return c.unify(at, mixValues, results...)
}

// choose gives the result of the first true condition, or else the one result more that there is.
func (c *compiler) choose(at int, conditions, results []*node) *node {
	// The fallback leads, as the order decides which literals adapt.
	last := len(conditions)
	unified := c.unifyBranches(at, slices.Concat(results[last:], results[:last]))
	results = slices.Concat(unified[1:], unified[:1])
	meter := c.scope.Meter
	step := func(b *column.Block) (_ *column.Vector, err error) {
		out, open := newPatchwork(results[0].t, b.Rows, meter), allRows(nil, b.Rows)
		defer out.loan.End()
		var scratch []uint32
		for i, result := range results {
			rows := open
			if i < last {
				scratch = append(scratch[:0], open...)
				if rows, err = conditions[i].filter(b, scratch); err != nil {
					return nil, err
				}
				open = without(open, rows)
			}
			v, err := result.evalRows(b, rows)
			if err == nil {
				err = out.set(rows, v)
			}
			if err != nil {
				return nil, err
			}
		}
		return out.Vector, nil
	}
	return c.finish(&node{t: results[0].t, at: at, step: step}, slices.Concat(conditions, results)...)
}

func coalesce(c *call) *node {
	args, meter := c.unifyBranches(c.at, c.args), c.scope.Meter
	step := func(b *column.Block) (*column.Vector, error) {
		out, open := newPatchwork(args[0].t, b.Rows, meter), allRows(nil, b.Rows)
		defer out.loan.End()
		for _, arg := range args {
			v, err := arg.evalRows(b, open)
			if err != nil || len(open) == b.Rows && !v.MayHaveNulls() {
				return v, err
			}
			if err := out.set(open, v); err != nil {
				return nil, err
			}
			count := 0
			for i, row := range open {
				open[count] = row
				count += bit(v.Null(i))
			}
			open = open[:count]
		}
		return out.Vector, nil
	}
	return c.finish(&node{t: args[0].t, at: c.at, step: step}, args...)
}

func nullIf(c *call) *node {
	return c.share(c.args[0], func(value *node) *node {
		return c.choose(c.at, []*node{c.invoke(c.at, "=", value, c.args[1])}, []*node{nullNode(nullType), value})
	})
}

// patchwork is a vector put together from the results of branches. It is
// coded, so that a choice among constants stays a small dictionary.
type patchwork struct {
	*column.Vector
	loan Loan
}

func newPatchwork(t valueType, rows int, meter Meter) *patchwork {
	return &patchwork{column.Coded(column.New(t.Type), make([]uint32, rows)), Loan{Meter: meter}}
}

// set copies the values of v to the given rows.
func (p *patchwork) set(rows []uint32, v *column.Vector) error {
	first := uint32(p.Dict.Len())
	if v.Dict != nil && v.Dict.Len() <= len(rows) {
		p.Dict.Append(v.Dict)
		for i, row := range rows {
			p.Codes[row] = first + v.Codes[i]
		}
		return p.loan.GrowTo(p.Size())
	}
	if len(rows) == 0 {
		return nil
	}
	if err := p.loan.GrowTo(p.Size() + v.FlatSize()); err != nil {
		return err
	}
	p.Dict.Append(v)
	for i, row := range rows {
		p.Codes[row] = first + uint32(i)
	}
	return nil
}
