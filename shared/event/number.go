package event

import (
	"math"
	"math/bits"
	"strconv"
)

// number is ±digits × 10^exponent, read without passing through a float.
type number struct {
	digits   uint64 // the first 19 significant ones
	exponent int
	negative bool
	more     bool // a digit after those is not zero
}

const fullDigits = 1e18 // the least number that has 19 digits

var powersOfTen = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19}

func isDigit(c byte) bool { return c-'0' < 10 }

// read returns the end of the number at text[i], or failed. It allows what JSON
// does, and also a plus sign and leading zeros, which numbers in quotes often have.
func (n *number) read(text []byte, i int) int {
	sign := byteAt(text, i)
	if sign == '-' || sign == '+' {
		i++
	}
	first := i
	digits, i := accumulate(0, text, first)
	if i == first {
		return failed
	}
	n.negative, n.more, n.exponent = sign == '-', false, 0
	if point := i; byteAt(text, point) == '.' {
		if digits, i = accumulate(digits, text, point+1); i == point+1 {
			return failed
		}
		n.exponent = point + 1 - i
	}
	if n.digits = digits; i-first > 19 {
		n.keepLeadingDigits(text[first:i])
	}
	if byteAt(text, i)|0x20 == 'e' {
		return n.readExponent(text, i+1)
	}
	return i
}

// accumulate appends the digits at text[i] to those of x, which may overflow.
func accumulate(x uint64, text []byte, i int) (uint64, int) {
	for ; uint(i) < uint(len(text)) && isDigit(text[i]); i++ {
		x = x*10 + uint64(text[i]-'0')
	}
	return x, i
}

// keepLeadingDigits reads again the digits that were too many for accumulate.
func (n *number) keepLeadingDigits(text []byte) {
	n.digits = 0
	for _, c := range text {
		switch {
		case c == '.':
		case n.digits < fullDigits:
			n.digits = n.digits*10 + uint64(c-'0')
		default:
			n.exponent++
			n.more = n.more || c != '0'
		}
	}
}

func (n *number) readExponent(text []byte, i int) int {
	const beyondAnyEvent = 16 * MaxBytes
	sign, exponent := 1, 0
	switch byteAt(text, i) {
	case '-':
		sign = -1
		fallthrough
	case '+':
		i++
	}
	if !isDigit(byteAt(text, i)) {
		return failed
	}
	for ; isDigit(byteAt(text, i)); i++ {
		exponent = min(exponent*10+int(text[i]-'0'), beyondAnyEvent)
	}
	n.exponent += sign * exponent
	return i
}

// scaled returns n × 10^scale without its fraction, whether it had none, and whether it fits.
func (n *number) scaled(scale int) (value int64, whole, fits bool) {
	size, whole := n.digits, !n.more
	switch shift := n.exponent + scale; {
	case shift == 0 || size == 0:
	case shift >= len(powersOfTen):
		return 0, whole, false
	case shift > 0:
		var overflow uint64
		if overflow, size = bits.Mul64(size, powersOfTen[shift]); overflow != 0 {
			return 0, whole, false
		}
	case -shift >= len(powersOfTen):
		size, whole = 0, false
	default:
		size, whole = size/powersOfTen[-shift], whole && size%powersOfTen[-shift] == 0
	}
	if n.negative {
		return int64(-size), whole, size <= 1<<63
	}
	return int64(size), whole, size <= math.MaxInt64
}

// float returns the float nearest to n, which text spells, and whether it is finite.
func (n *number) float(text []byte) (float64, bool) {
	// Both operands are exact as floats, so one division rounds correctly.
	if n.digits < 1<<53 && uint(-n.exponent) < uint(len(powersOfTen)) {
		x := float64(int64(n.digits)) / float64(powersOfTen[-n.exponent])
		if n.negative {
			x = -x
		}
		return x, true
	}
	x, err := strconv.ParseFloat(string(text), 64)
	return x, err == nil
}
