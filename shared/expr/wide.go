package expr

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/millrace/millrace/shared/column"
)

// wide is a hugeint, or the digits of a decimal. Operations on it take a short
// way when the operands fit 64 bits, as they nearly always do.
type wide = column.Int128

var powersOfTen = func() (powers [column.MaxDigits + 1]wide) {
	powers[0] = column.Widen(1)
	for i := 1; i < len(powers); i++ {
		powers[i], _ = multiplyWide(powers[i-1], column.Widen(10))
	}
	return powers
}()

func fromBig(z *big.Int) (wide, error) {
	x, ok := column.FromBig(z)
	if !ok {
		if x = (wide{Hi: math.MinInt64}); z.Cmp(x.Big()) != 0 {
			return wide{}, errOverflow
		}
	}
	return x, nil
}

// negated wraps around for the least hugeint.
func negated(x wide) wide {
	lo, borrow := bits.Sub64(0, x.Lo, 0)
	return wide{Hi: -x.Hi - int64(borrow), Lo: lo}
}

func signOf(x wide) int64 { return int64(x.Compare(wide{})) }

func addWide(a, b wide) (wide, error) {
	lo, carry := bits.Add64(a.Lo, b.Lo, 0)
	hi := a.Hi + b.Hi + int64(carry)
	return wide{Hi: hi, Lo: lo}, overflowIf((a.Hi^hi)&(b.Hi^hi) < 0)
}

func subtractWide(a, b wide) (wide, error) {
	lo, borrow := bits.Sub64(a.Lo, b.Lo, 0)
	hi := a.Hi - b.Hi - int64(borrow)
	return wide{Hi: hi, Lo: lo}, overflowIf((a.Hi^b.Hi)&(a.Hi^hi) < 0)
}

func product(x, y int64) wide {
	hi, lo := bits.Mul64(uint64(x), uint64(y))
	return wide{Hi: int64(hi) - (x>>63)&y - (y>>63)&x, Lo: lo}
}

func multiplyWide(a, b wide) (wide, error) {
	x, xFits := a.Narrow()
	if y, yFits := b.Narrow(); xFits && yFits {
		return product(x, y), nil
	}
	return fromBig(new(big.Int).Mul(a.Big(), b.Big()))
}

// divideWide truncates toward zero.
func divideWide(a, b wide) (quotient, remainder wide, err error) {
	if b == (wide{}) {
		return quotient, remainder, errNull
	}
	x, xFits := a.Narrow()
	if y, yFits := b.Narrow(); xFits && yFits && y != -1 {
		return column.Widen(x / y), column.Widen(x % y), nil
	}
	q, r := new(big.Int).QuoRem(a.Big(), b.Big(), new(big.Int))
	remainder, _ = column.FromBig(r)
	quotient, err = fromBig(q)
	return quotient, remainder, err
}

// rounding says what becomes of dropped digits.
type rounding uint8

const (
	towardZero rounding = iota
	halfAway
	downward
	upward
)

// dropDigits divides x by a power of ten.
func dropDigits(x wide, digits int, mode rounding) wide {
	if digits > column.MaxDigits {
		return wide{}
	}
	quotient, remainder, _ := divideWide(x, powersOfTen[digits])
	sign := signOf(remainder)
	if sign < 0 {
		remainder = negated(remainder)
	}
	rest, _ := subtractWide(powersOfTen[digits], remainder)
	if mode == halfAway && remainder.Compare(rest) >= 0 || mode == downward && sign < 0 || mode == upward && sign > 0 {
		quotient, _ = addWide(quotient, column.Widen(sign))
	}
	return quotient
}

// rescale moves the point of a decimal's digits from one scale to another.
func rescale(x wide, from, to int) (wide, error) {
	if to < from {
		return dropDigits(x, from-to, halfAway), nil
	}
	return multiplyWide(x, powersOfTen[to-from])
}

func overflowIf(overflowed bool) error {
	if overflowed {
		return errOverflow
	}
	return nil
}

func addInts(a, b int64) (int64, error) {
	sum := a + b
	return sum, overflowIf((a^sum)&(b^sum) < 0)
}

func subtractInts(a, b int64) (int64, error) {
	difference := a - b
	return difference, overflowIf((a^b)&(a^difference) < 0)
}

func multiplyInts(a, b int64) (int64, error) {
	x, fits := product(a, b).Narrow()
	return x, overflowIf(!fits)
}

func floorDivide(a, b int64) int64 { return a/b - int64(bit(a%b < 0)) }
