package expr

import (
	"slices"

	"github.com/millrace/millrace/shared/column"
)

// A product such as price * quantity has a type of 128 bits, and values that nearly always fit 64.
// Such a node has a twin that computes the same digits as bigints. Where that overflows, the node does the work.

// digits returns a node whose Ints are the digits of n's values, or nil.
func (n *node) digits() *node {
	switch {
	case !n.t.isExact():
		return nil
	case n.t.Layout() == column.InInts && !n.overTwin: // or each level of twins that fail would double the work
		return n
	case n.t.Layout() == column.InInts:
		return nil
	case n.value != nil && !n.value.Null(0):
		if x, fits := n.value.Wides[0].Narrow(); fits {
			return intNode(bigintType, x)
		}
	}
	return n.twin
}

// withTwin gives n, whose arguments are wide, a twin that applies k to their digits.
func (n *node) withTwin(t valueType, k kernel, args ...*node) *node {
	twin := &node{t: t, kernel: k, reads: n.reads, meter: n.meter, confined: n.confined, name: n.name}
	for _, arg := range args {
		if arg = arg.digits(); arg == nil {
			return n
		}
		twin.args = append(twin.args, arg)
	}
	if n.value == nil {
		n.twin = twin
	}
	return n
}

// withRescaledTwin is withTwin for a cast of an exact number to a wide type.
func (n *node) withRescaledTwin(from *node) *node {
	switch places := n.t.scale() - from.t.scale(); {
	case n.value != nil || !n.t.isExact() || n.t.Layout() != column.InWides || places < 0 || places > column.MaxNarrowDigits:
	case places == 0:
		n.twin = from.digits()
	default:
		return n.withTwin(bigintType, try2(multiplyInts).kernel, from, intNode(bigintType, int64(powersOfTen[places].Lo)))
	}
	return n
}

// computeByTwin returns nil if the twin fails.
func (n *node) computeByTwin(b *column.Block) *column.Vector {
	v, err := n.twin.eval(b)
	switch {
	case err != nil:
		return nil
	case n.t == boolType:
		return v
	}
	v = v.Flat()
	return &column.Vector{Type: n.t.Type, Wides: unpack[wide](v), Nulls: slices.Clone(v.Nulls)}
}
