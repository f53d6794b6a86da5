package expr

import (
	"math"
	"math/big"

	"github.com/millrace/millrace/shared/column"
)

func (c *compiler) cast(at int, n *node, to valueType) *node {
	if n.isTextLiteral() && to == timestampType { // times are instants, so an offset counts
		n = c.convert(at, n, zonedType, false)
	}
	return c.convert(at, n, to, false)
}

// convert is CAST or, if lenient, TRY_CAST.
func (c *compiler) convert(at int, n *node, to valueType, lenient bool) *node {
	switch {
	case n.t == nullType && n.value != nil:
		return nullNode(to)
	case n.t == to && !n.literal:
		return n
	case n.t.Type == to.Type && n.t.item() != nullType && (n.t == to || to != jsonType && widens(n.t, to)):
		relabelled := *n
		relabelled.t, relabelled.literal = to, false
		if n.kernel != nil {
			relabelled.step = n.compute // its kernel must still check the narrower range
		}
		return &relabelled
	case n.t == jsonType && !to.isText():
		n = (&call{c, at, "json", []*node{n}}).use(jsonAsText(to))
	}
	k := conversion(n.t, to)
	if k == nil {
		return c.fail(at, "cannot cast %s to %s", n.t, to)
	}
	return c.finish(&node{t: to, at: at, name: "cast", args: []*node{n}, kernel: k, lenient: lenient}, n).withRescaledTwin(n)
}

// conversion returns nil if there is no cast between the types.
func conversion(from, to valueType) kernel {
	countable := from.isExact() || from == boolType
	switch {
	case from == nullType:
		return func(in batch) (*column.Vector, error) { return column.AllNull(to.Type, in.rows), nil }
	case from == to:
		return func(in batch) (*column.Vector, error) { return in.args[0], nil }
	case from.isText():
		return parser(to).kernel
	case to == stringType && from.Kind != column.KindBytes:
		return pure1(func(c cell) string { return string(appendText(nil, from, c)) }).kernel
	case from.List && to.List:
		return listConversion(from, to)
	case countable && to == boolType:
		return pure1(func(x wide) bool { return x != wide{} }).kernel
	case countable && to.isExact():
		return try1(func(x wide) (wide, error) { return rescale(x, from.scale(), to.scale()) }).kernel
	case countable && to.isFloat():
		return exactToFloat(from)
	case from.isFloat() && to == boolType:
		return pure1(func(x float64) bool { return x != 0 }).kernel
	case from.isFloat() && to.isFloat():
		return try1(func(x float64) (float64, error) {
			return x, overflowIf(to == realType && math.IsInf(float64(float32(x)), 0))
		}).kernel
	case from.isFloat() && to.isInt():
		return try1(func(x float64) (wide, error) { return wholeFloat(math.RoundToEven(x)) }).kernel
	case from.isFloat() && to.isDecimal():
		return try1(func(x float64) (wide, error) { return wholeFloat(math.Round(x * math.Pow10(to.scale()))) }).kernel
	case from.isTime() && to == dateType:
		return pure1(midnight).kernel
	case from.isTime() && to.isTime():
		return pure1(func(micros int64) int64 { return micros }).kernel
	}
	return nil
}

func exactToFloat(from valueType) kernel {
	const exactUpTo = 1 << 53
	unit := math.Pow10(from.scale())
	if from.Layout() == column.InInts && from.Scale == 0 {
		return try1(func(x int64) (float64, error) { return float64(x), nil }).kernel
	}
	return try1(func(x wide) (float64, error) {
		if narrow, fits := x.Narrow(); fits && narrow >= -exactUpTo && narrow <= exactUpTo {
			return float64(narrow) / unit, nil
		}
		whole, fraction, err := divideWide(x, powersOfTen[from.Scale])
		return whole.Float() + fraction.Float()/unit, err
	}).kernel
}

// wholeFloat converts a float that has no fraction.
func wholeFloat(x float64) (wide, error) {
	switch {
	case math.Abs(x) < 0x1p63:
		return column.Widen(int64(x)), nil
	case math.Abs(x) >= 0x1p127:
		return wide{}, errOverflow
	}
	z, _ := big.NewFloat(x).Int(nil)
	return fromBig(z)
}

func listConversion(from, to valueType) kernel {
	convertItems := conversion(from.item(), to.item())
	if convertItems == nil {
		return nil
	}
	return func(in batch) (*column.Vector, error) {
		lists := column.New(from.Type) // a copy has no items but those of its rows
		lists.Append(in.args[0])
		items := lists.Items
		lists.Type, lists.Items = to.Type, column.New(to.Item())
		if items.Len() == 0 {
			return lists, nil
		}
		each := &node{t: to.item(), name: "cast", args: []*node{{t: from.item()}}, lenient: in.node.lenient, meter: in.node.meter}
		var err error
		lists.Items, err = convertItems(batch{node: each, args: []*column.Vector{items}, rows: items.Len()})
		return lists, err
	}
}

// parser returns the cast from text, without a kernel if there is none.
func parser(to valueType) overload {
	switch {
	case to == boolType:
		return try1(parseBool)
	case to.isExact():
		return try1(func(text string) (wide, error) { return parseExact(text, to) })
	case to.isFloat():
		return try1(parseFloat)
	case to.isTime():
		return try1(func(text string) (int64, error) { return parseTime(text, to) })
	case to == intervalType:
		return try1(parseInterval)
	case to == jsonType:
		return try1(func(text string) (string, error) { return text, checkJSON([]byte(text)) })
	}
	return overload{}
}
