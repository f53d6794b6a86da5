package expr

import (
	"math"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/sql"
)

// outcomes is the set of orders for which a comparison is true.
type outcomes uint8

const (
	less outcomes = 1 << iota
	equal
	greater
)

// admit returns 1 if an order of -1, 0 or 1 is in the set, and otherwise 0.
func (o outcomes) admit(order int) int { return int(o>>(uint(order+1)&3)) & 1 }

func (o outcomes) mirrored() outcomes { return o&equal | o&less<<2 | o&greater>>2 }

func comparisonFunctions() family {
	return family{
		"=":        comparison(equal, mixEquality),
		"<>":       comparison(less|greater, mixEquality),
		"<":        comparison(less, mixOrdering),
		"<=":       comparison(less|equal, mixOrdering),
		">":        comparison(greater, mixOrdering),
		">=":       comparison(greater|equal, mixOrdering),
		"least":    arity(1, math.MaxInt, extreme(less)),
		"greatest": arity(1, math.MaxInt, extreme(greater)),
		"nullif":   arity(2, 2, nullIf),
	}
}

func comparison(accepted outcomes, how mixing) function {
	return func(c *call) *node {
		sides := c.comparable(c.at, how, c.args...)
		return c.compare(sides[0], accepted, sides[1])
	}
}

// comparable casts nodes to one type whose stored values are in the right order.
func (c *compiler) comparable(at int, how mixing, nodes ...*node) []*node {
	nodes = c.unify(at, how, nodes...)
	for i, n := range nodes {
		if n.t == intervalType {
			nodes[i] = (&call{c, at, "compare", []*node{n}}).use(pure1(interval.length))
		}
	}
	return nodes
}

func (c *compiler) compare(left *node, accepted outcomes, right *node) *node {
	if left.value != nil {
		left, accepted, right = right, accepted.mirrored(), left
	}
	n := c.predicate(func(in batch) (*column.Vector, error) {
		return truths(compareRows(in, accepted), in.nulls()), nil
	}, left, right)
	if left.isColumn && right.value != nil {
		n.filterInPlace(left, accepted, right.value)
	}
	if left.t.Layout() == column.InWides {
		return n.withTwin(boolType, n.kernel, left, right)
	}
	return n
}

// compareRows compares two arguments without regard to nulls.
func compareRows(in batch, accepted outcomes) []int64 {
	out, a, b := make([]int64, in.rows), in.args[0], in.args[1]
	aMask, bMask := stride(a.Len()), stride(b.Len())
	switch a.Type.Layout() {
	case column.InInts:
		compareNumbers(out, a.Ints, b.Ints, accepted)
	case column.InFloats:
		compareNumbers(out, a.Floats, b.Floats, accepted)
	case column.InWides:
		for i := range out {
			x, y := a.Wides[i&aMask], b.Wides[i&bMask]
			out[i] = int64(accepted.admit(max(min(2*(bit(x.Hi > y.Hi)-bit(x.Hi < y.Hi))+bit(x.Lo > y.Lo)-bit(x.Lo < y.Lo), 1), -1)))
		}
	default:
		for i := range out {
			out[i] = int64(accepted.admit(column.Compare(a, i&aMask, b, i&bMask)))
		}
	}
	return out
}

func compareNumbers[T int64 | float64](out []int64, a, b []T, accepted outcomes) {
	aMask, bMask := stride(len(a)), stride(len(b))
	for i := range out {
		x, y := a[i&aMask], b[i&bMask]
		out[i] = int64(accepted.admit(bit(x > y) - bit(x < y)))
	}
}

func (c *compiler) distinct(at int, left, right *node) *node {
	return c.predicate(func(in batch) (*column.Vector, error) {
		values := compareRows(in, less|greater)
		for i, null := range in.nulls() {
			if null {
				values[i] = int64(bit(in.cell(0, i).null() != in.cell(1, i).null()))
			}
		}
		return truths(values, nil), nil
	}, c.comparable(at, mixEquality, left, right)...)
}

func (c *compiler) between(e *sql.Between) *node {
	args := c.comparable(e.At, mixOrdering, c.compile(e.Operand), c.compile(e.Low), c.compile(e.High))
	return c.share(args[0], func(operand *node) *node {
		return c.and(c.compare(operand, greater|equal, args[1]), c.compare(operand, less|equal, args[2]))
	})
}

// extreme is least or greatest, which pass over nulls.
func extreme(better outcomes) function {
	return func(c *call) *node {
		args := c.unify(c.at, mixValues, c.args...)
		if args[0].t == intervalType {
			return c.refuse()
		}
		return c.apply(args[0].t, rowwise(func(args []cell) (cell, error) {
			best := args[0]
			for _, arg := range args[1:] {
				if best.null() || !arg.null() && better.admit(arg.compare(best)) == 1 {
					best = arg
				}
			}
			return best, nil
		}), args...)
	}
}
