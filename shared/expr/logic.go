package expr

import (
	"slices"

	"github.com/millrace/millrace/shared/column"
)

// truths returns the bool vector with the given values, which it sets to 0 where null.
func truths(values []int64, nulls []bool) *column.Vector {
	for i, null := range nulls {
		values[i] &^= int64(bit(null))
	}
	return &column.Vector{Type: column.Bool(), Ints: values, Nulls: nulls}
}

func (c *compiler) predicate(k kernel, args ...*node) *node {
	return c.finish(&node{t: boolType, at: args[0].at, args: args, kernel: k}, args...)
}

func (c *compiler) not(operand *node) *node {
	return c.predicate(func(in batch) (*column.Vector, error) {
		values := make([]int64, in.rows)
		for i, x := range in.args[0].Ints {
			values[i] = x ^ 1
		}
		return truths(values, in.nulls()), nil
	}, operand)
}

func (c *compiler) isNull(operand *node) *node {
	return c.predicate(func(in batch) (*column.Vector, error) {
		values := make([]int64, in.rows)
		for i, null := range in.args[0].Nulls {
			values[i] = int64(bit(null))
		}
		return truths(values, nil), nil
	}, operand)
}

func (c *compiler) and(left, right *node) *node {
	return c.connective(left, right, 0, func(b *column.Block, rows []uint32) ([]uint32, error) {
		rows, err := left.filter(b, rows)
		if err != nil {
			return nil, err
		}
		return right.filter(b, rows)
	})
}

func (c *compiler) or(left, right *node) *node {
	return c.connective(left, right, 1, func(b *column.Block, rows []uint32) ([]uint32, error) {
		failing := slices.Clone(rows)
		for _, side := range []*node{left, right} {
			passing, err := side.filter(b, slices.Clone(failing))
			if err != nil {
				return nil, err
			}
			failing = without(failing, passing)
		}
		return without(rows, failing), nil
	})
}

// connective is AND or OR: the decisive value on either side is the result.
// The right side sees only the rows that the left leaves open.
func (c *compiler) connective(left, right *node, decisive int64, narrow func(*column.Block, []uint32) ([]uint32, error)) *node {
	step := func(b *column.Block) (*column.Vector, error) {
		first, err := left.eval(b)
		if err != nil {
			return nil, err
		}
		out := column.New(column.Bool())
		out.Append(first)
		open, count := make([]uint32, b.Rows), 0
		for i, x := range out.Ints {
			open[count] = uint32(i)
			count += bit(x != decisive) | bit(len(out.Nulls) > 0 && out.Nulls[i])
		}
		second, err := right.evalRows(b, open[:count])
		if err != nil {
			return nil, err
		}
		if second = second.Flat(); len(out.Nulls)+len(second.Nulls) == 0 {
			for i, x := range second.Ints {
				out.Ints[open[i]] = x
			}
			return out, nil
		}
		out.Nulls = column.Extend(out.Nulls, b.Rows)
		for i, x := range second.Ints {
			if null := second.Null(i); null || x == decisive {
				out.Ints[open[i]], out.Nulls[open[i]] = x, null
			}
		}
		return out, nil
	}
	return c.finish(&node{t: boolType, at: left.at, step: step, narrow: narrow}, left, right)
}
