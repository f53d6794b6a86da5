package expr

import (
	"math"

	"github.com/millrace/millrace/shared/column"
)

func mathsFunctions() family {
	members := family{
		"abs": arity(1, 1, func(c *call) *node { return sameNumber(c, absWide, math.Abs) }),
		"sign": overloads(pure1(func(x float64) int64 {
			return int64(bit(x > 0) - bit(x < 0))
		}).giving(tinyintType)),
		"round":        arity(1, 2, rounder(halfAway, math.Round)),
		"trunc":        arity(1, 2, rounder(towardZero, math.Trunc)),
		"floor":        arity(1, 1, rounder(downward, math.Floor)),
		"ceil ceiling": arity(1, 1, rounder(upward, math.Ceil)),
		"^ pow power":  overloads(pure2(math.Pow)),
		"atan2":        overloads(pure2(math.Atan2)),
		"log":          overloads(pure1(log10), try2(logarithm)),
		"pi": arity(0, 0, func(*call) *node {
			return &node{t: doubleType, value: &column.Vector{Type: column.Float(), Floats: []float64{math.Pi}}}
		}),
	}
	for name, f := range map[string]func(float64) float64{
		"sqrt": math.Sqrt, "cbrt": math.Cbrt, "exp": math.Exp, "ln": naturalLog, "log10": log10, "log2": math.Log2,
		"sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "asin": math.Asin, "acos": math.Acos, "atan": math.Atan,
		"degrees": func(x float64) float64 { return x * (180 / math.Pi) },
		"radians": func(x float64) float64 { return x * (math.Pi / 180) },
	} {
		members[name] = overloads(pure1(f))
	}
	return members
}

func absWide(x wide) (wide, error) {
	if x.Hi < 0 {
		return subtractWide(wide{}, x)
	}
	return x, nil
}

// naturalLog scales subnormal numbers, which math.Log gets wrong on amd64.
func naturalLog(x float64) float64 {
	if x < 0x1p-1022 {
		return math.Log(x*0x1p64) - 64*math.Ln2
	}
	return math.Log(x)
}

// log10 is exact at powers of ten, unlike math.Log10: floor(log10(1000)) must be 3.
func log10(x float64) float64 {
	y := naturalLog(x) / math.Ln10
	if whole := math.Round(y); x > 0 && math.Pow10(int(whole)) == x {
		return whole
	}
	return y
}

func logarithm(base, x float64) (float64, error) {
	if base == 0 {
		return 0, errNull
	}
	return log10(x) / log10(base), nil
}

// rounder compiles a function that rounds to a whole number or to some decimal places.
func rounder(mode rounding, whole func(float64) float64) function {
	return func(c *call) *node {
		t := c.args[0].t
		keepsInts := mode == halfAway || mode == towardZero
		if t.isDecimal() || t.isInt() && keepsInts {
			return roundExact(c, mode)
		}
		if t != realType {
			t = doubleType
		}
		toPlaces := func(x float64, places int64) float64 { return roundFloat(x, places, whole) }
		return c.pick(pure1(whole).taking(t).giving(t), pure2(toPlaces).taking(t, bigintType).giving(t))
	}
}

func roundFloat(x float64, places int64, whole func(float64) float64) float64 {
	factor := math.Pow10(int(max(places, -places)))
	scaled := x * factor
	// A tie may be an artefact of the multiplication: the float 0.15 is below 0.15, but ten of it is 1.5.
	if _, fraction := math.Modf(scaled); math.Abs(fraction) == 0.5 && math.FMA(x, factor, -scaled)*x < 0 {
		scaled -= fraction
	}
	rounded, fallback := whole(scaled)/factor, x
	if places < 0 {
		rounded, fallback = whole(x/factor)*factor, 0
	}
	if math.IsInf(rounded, 0) || math.IsNaN(rounded) {
		return fallback
	}
	return rounded
}

func roundExact(c *call, mode rounding) *node {
	t, places := c.args[0].t, 0
	if len(c.args) == 2 {
		const beyondAnyDigits = 2 * column.MaxDigits
		places = int(min(max(c.constantInt(1), -beyondAnyDigits), beyondAnyDigits))
	}
	places = min(places, t.scale())
	result := t
	result.Scale = uint8(max(places, 0))
	if t.isDecimal() && t.Scale == 0 && places < 0 && mode == halfAway {
		result = decimalType(t.digits()+1, 0) // room for a carry
	}
	return c.apply(result, try1(func(x wide) (wide, error) {
		x = dropDigits(x, t.scale()-places, mode)
		return multiplyWide(x, powersOfTen[min(max(-places, 0), column.MaxDigits)])
	}).kernel, c.args[0])
}
