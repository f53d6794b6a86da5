package expr

import "github.com/millrace/millrace/shared/column"

// widens reports whether a value converts without a CAST being written.
func widens(from, to valueType) bool {
	switch {
	case from == to || from == nullType:
		return true
	case from.List || to.List:
		return from.List && to.List && widens(from.item(), to.item())
	case from.isInt() && to.isInt():
		return from.digits() < to.digits()
	case from.isExact():
		return to.isDecimal() || to.isFloat()
	case from.isTime():
		return to.is(column.KindTimestamp)
	}
	return from == realType && to == doubleType || from.isText() && to.isText()
}

// mixing says which types may meet.
type mixing uint8

const (
	mixValues   mixing = iota // as in CASE
	mixOrdering               // as in <: a decimal keeps all its fraction
	mixEquality               // as in =: besides, text takes the other side's type
)

// unify casts nodes to the one type that suits them all.
func (c *compiler) unify(at int, how mixing, nodes ...*node) []*node {
	t, ok := commonType(how, nodes)
	if !ok {
		return c.mismatch(at, nodes)
	}
	cast := make([]*node, len(nodes))
	for i, n := range nodes {
		cast[i] = c.cast(n.at, n, t)
	}
	return cast
}

func (c *compiler) mismatch(at int, nodes []*node) []*node {
	failed := make([]*node, len(nodes))
	for i := range failed {
		failed[i] = c.fail(at, "cannot mix values of types %s: convert one with CAST", typeList(nodes))
	}
	return failed
}

func commonType(how mixing, nodes []*node) (t valueType, ok bool) {
	t = nullType
	leader := &node{t: t}
	for _, n := range nodes {
		switch {
		case n.t == nullType:
		case t == nullType || leader.adapts(n.t) && !n.literal:
			leader, t = n, n.t
		case n.isTextLiteral() || n.adapts(t):
		case leader.isTextLiteral():
			leader, t = n, n.t
		default:
			if t, ok = largerType(how, t, n.t); !ok {
				return t, false
			}
			leader = &node{t: t}
		}
	}
	return t, true
}

func (n *node) isTextLiteral() bool { return n.literal && n.t == stringType }

// adapts reports whether n is a literal that takes the type of what it meets.
func (n *node) adapts(to valueType) bool {
	return n.isTextLiteral() || n.literal && n.t.isInt() && to.isInt() && to.holds(n.value.Wide(0))
}

func largerType(how mixing, a, b valueType) (valueType, bool) {
	switch {
	case a == nullType:
		return b, true
	case b == nullType:
		return a, true
	case a.List && b.List:
		t, ok := largerType(how, a.item(), b.item())
		return t.list(), ok
	case a.isExact() && b.isExact() && (a.isDecimal() || b.isDecimal()):
		whole, scale := max(a.wholeDigits(), b.wholeDigits()), max(a.scale(), b.scale())
		if how == mixValues && a.isDecimal() && b.isDecimal() {
			scale = min(scale, column.MaxDigits-whole)
		}
		return decimalType(whole+scale, scale), true
	case a == zonedType && b.isTime():
		return a, true
	case a.isText() && b.isText() && a != b:
		return stringType, true
	case widens(a, b), a == boolType && b.isInt(), a == jsonType, how == mixEquality && (a.isText() || a == boolType && b.isNumber()):
		return b, true
	case widens(b, a), b == boolType && a.isInt(), b == jsonType, how == mixEquality && (b.isText() || b == boolType && a.isNumber()):
		return a, true
	}
	return a, false
}
