package expr

import (
	"math"
	"slices"

	"github.com/millrace/millrace/shared/column"
)

// operator is an arithmetic operator in each representation of numbers.
type operator struct {
	ints, wides, floats overload

	// decimal gives the type of the result for exact operands of which one is a decimal.
	decimal func(a, b valueType) valueType
	// unaligned says that decimal operands keep their own scales.
	unaligned bool
	// others are the signatures for times and intervals.
	others []overload
}

func arithmeticFunctions() family {
	inexact := func(_, _ valueType) valueType { return doubleType }
	quotient := try2(func(a, b float64) (float64, error) { return a / b, nil })
	minus := operator{
		ints: try2(subtractInts), wides: try2(subtractWide), decimal: sumType, others: timeDifferences(),
		floats: try2(func(a, b float64) (float64, error) { return a - b, nil }),
	}
	return family{
		"+": operator{
			ints: try2(addInts), wides: try2(addWide), decimal: sumType, others: timeSums(),
			floats: try2(func(a, b float64) (float64, error) { return a + b, nil }),
		}.compile,
		"-": func(c *call) *node {
			if len(c.args) == 1 {
				return negate(c)
			}
			return minus.compile(c)
		},
		"*": operator{
			ints: try2(multiplyInts), wides: try2(multiplyWide), decimal: productType, unaligned: true, others: intervalProducts(),
			floats: try2(func(a, b float64) (float64, error) { return a * b, nil }),
		}.compile,
		"/":  operator{floats: quotient, decimal: inexact, others: []overload{quotient, try2(interval.dividedBy)}}.compile,
		"//": operator{ints: try2(divideInts), wides: try2(wholeQuotient), floats: quotient, decimal: inexact}.compile,
		"% mod": arity(2, 2, operator{
			ints: try2(remainderInts), wides: try2(remainderWide), floats: pure2(math.Mod), decimal: remainderType,
		}.compile),
	}
}

func (op operator) compile(c *call) *node {
	a, b := c.args[0].t, c.args[1].t
	t, ok := commonType(mixValues, c.args)
	if t == nullType {
		t = bigintType
	} else if t.isDecimal() && slices.ContainsFunc(c.args, (*node).isTextLiteral) {
		t = doubleType
	}
	if a == nullType || c.args[0].isTextLiteral() {
		a = t
	}
	if b == nullType || c.args[1].isTextLiteral() {
		b = t
	}
	if !ok || !a.isNumber() || !b.isNumber() {
		return c.pick(op.others...)
	}
	if t.isDecimal() {
		t = op.decimal(a, b)
	} else if t.isInt() && op.ints.kernel == nil {
		t = doubleType
	}
	if t.Scale > t.Precision {
		return c.fail(c.at, "the product of %s and %s has more than %d decimal places: cast one to double", a, b, column.MaxDigits)
	}
	if t.isDecimal() && op.unaligned {
		a, b = decimalType(t.digits(), a.scale()), decimalType(t.digits(), b.scale())
	} else {
		a, b = t, t
	}
	chosen := op.ints
	switch t.Layout() {
	case column.InFloats:
		chosen = op.floats
	case column.InWides:
		chosen = op.wides
	}
	n := c.use(chosen.taking(a, b).giving(t))
	if t.Layout() == column.InWides {
		return n.withTwin(bigintType, op.ints.kernel, n.args...)
	}
	return n
}

func sumType(a, b valueType) valueType {
	scale := max(a.scale(), b.scale())
	return decimalType(max(a.wholeDigits(), b.wholeDigits())+scale+1, scale)
}

// productType stays within 64 bits if both operands do, at the risk of overflow.
func productType(a, b valueType) valueType {
	digits, scale := a.digits()+b.digits(), a.scale()+b.scale()
	if max(a.digits(), b.digits()) <= column.MaxNarrowDigits && scale < column.MaxNarrowDigits {
		digits = min(digits, column.MaxNarrowDigits)
	}
	return decimalType(digits, scale)
}

func remainderType(a, b valueType) valueType {
	scale := max(a.scale(), b.scale())
	if digits := max(a.wholeDigits(), b.wholeDigits()) + scale; digits <= column.MaxDigits {
		return decimalType(digits, scale)
	}
	return doubleType
}

func divideInts(a, b int64) (int64, error) {
	if b == 0 {
		return 0, errNull
	}
	return a / b, overflowIf(a == math.MinInt64 && b == -1)
}

func remainderInts(a, b int64) (int64, error) {
	if b == 0 {
		return 0, errNull
	}
	return a % b, nil
}

func wholeQuotient(a, b wide) (wide, error) {
	quotient, _, err := divideWide(a, b)
	return quotient, err
}

func remainderWide(a, b wide) (wide, error) {
	if b == (wide{}) {
		return b, errNull
	}
	_, remainder, _ := divideWide(a, b) // only the quotient can overflow
	return remainder, nil
}

func negate(c *call) *node {
	if c.args[0].t == intervalType {
		return c.use(try1(func(i interval) (interval, error) { return i.times(-1) }))
	}
	return sameNumber(c, func(x wide) (wide, error) { return subtractWide(wide{}, x) }, func(x float64) float64 { return -x })
}

// sameNumber compiles a function of one number whose result has that number's type.
func sameNumber(c *call, exact func(wide) (wide, error), inexact func(float64) float64) *node {
	switch t := c.args[0].t; {
	case t.isExact():
		return c.use(try1(exact).taking(t).giving(t))
	case t.isFloat():
		return c.use(pure1(inexact).taking(t).giving(t))
	case t == nullType:
		return nullNode(bigintType)
	}
	return c.refuse()
}
