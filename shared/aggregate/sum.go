package aggregate

import (
	"errors"
	"math/big"
	"math/bits"

	"github.com/millrace/millrace/shared/column"
)

// ErrOverflow reports an exact sum that does not fit 128 bits.
var ErrOverflow = errors.New("a sum has more than 38 digits: cast its argument to float")

func summable(t column.Type) bool { return t.Numeric() || t == column.Bool() }

func bindSum(c call) (*Function, error) {
	f := &Function{Type: column.HugeInt(), States: []Spec{c.state(kindSum, 1)}}
	switch arg := c.types[0]; {
	case !summable(arg):
		return nil, c.needsNumber()
	case arg == column.Float():
		f.Type = arg
		f.Result = func(states []State) (*column.Vector, error) { return states[0].(*floatSum).over(nil), nil }
		return f, nil
	case arg.Kind == column.KindDecimal:
		f.Type = column.Decimal(column.MaxDigits, arg.Scale)
	}
	f.Result = func(states []State) (*column.Vector, error) { return states[0].(*exactSum).result(f.Type) }
	return f, nil
}

// exactSum adds ints and decimals as carry × 2^64 + low. It is wider than any
// result, so whether a sum overflows does not depend on the order of adding.
type exactSum struct {
	low  []int64
	seen []bool
	carries
	flattener
}

func (s *exactSum) Grow(groups int) {
	s.low, s.seen = column.Extend(s.low, groups), column.Extend(s.seen, groups)
}

func (s *exactSum) Update(groups []uint32, args []*column.Vector) {
	values := s.flat(args[0])
	ints := values.Ints
	if len(values.Wides) > 0 {
		ints = make([]int64, len(groups))
		for i, x := range values.Wides {
			ints[i] = int64(x.Lo)
			s.carry(groups[i], add128(column.Widen(x.Hi), column.Int128{Lo: x.Lo >> 63}))
		}
	}
	low, seen, ints := s.low, s.seen[:len(s.low)], ints[:len(groups)]
	for i, g := range groups {
		before, x := low[g], ints[i]
		after := before + x
		low[g], seen[g] = after, true
		if (before^after)&(x^after) < 0 {
			s.carry(g, column.Widen(x>>63|1))
		}
	}
}

func (s *exactSum) Merge(groups []uint32, stored []*column.Vector) error {
	s.Update(groups, stored)
	s.mergeCarries(groups, stored[1])
	return nil
}

func (s *exactSum) Export() *column.Block {
	b := exported(&column.Vector{Type: column.Int(), Ints: s.low, Nulls: nullsUnless(s.seen)})
	b.Add(":carry", s.exportCarries(b.Rows))
	return b
}

func (s *exactSum) Size() int { return 9*cap(s.low) + 16*cap(s.carries) }

func (s *exactSum) total(group int) *big.Int {
	z := s.carried(group).Big()
	return z.Add(z.Lsh(z, 64), big.NewInt(s.low[group]))
}

func (s *exactSum) result(t column.Type) (*column.Vector, error) {
	out := &column.Vector{Type: t, Wides: make([]column.Int128, len(s.low)), Nulls: nullsUnless(s.seen)}
	for g, low := range s.low {
		out.Wides[g] = column.Widen(low)
		if s.carried(g) != (column.Int128{}) {
			var fits bool
			if out.Wides[g], fits = column.FromBig(s.total(g)); !fits {
				return nil, ErrOverflow
			}
		}
	}
	return out, nil
}

// carries holds what has overflowed each group's running sum. It is nearly
// always empty, and then costs nothing to keep, store or merge.
type carries []column.Int128

func (c *carries) carry(group uint32, amount column.Int128) {
	if amount != (column.Int128{}) {
		*c = column.Extend(*c, int(group)+1)
		(*c)[group] = add128((*c)[group], amount)
	}
}

func (c *carries) carried(group int) column.Int128 {
	if group < len(*c) {
		return (*c)[group]
	}
	return column.Int128{}
}

func (c *carries) mergeCarries(groups []uint32, stored *column.Vector) {
	if stored.Constant() && stored.Dict.Wide(0) == (column.Int128{}) {
		return
	}
	for i, g := range groups {
		c.carry(g, stored.Wide(i))
	}
}

func (c *carries) exportCarries(groups int) *column.Vector {
	if len(*c) == 0 {
		return column.Repeat(&column.Vector{Type: column.HugeInt(), Wides: make([]column.Int128, 1)}, groups)
	}
	return &column.Vector{Type: column.HugeInt(), Wides: column.Extend(*c, groups)}
}

func add128(x, y column.Int128) column.Int128 {
	lo, carry := bits.Add64(x.Lo, y.Lo, 0)
	return column.Int128{Hi: x.Hi + y.Hi + int64(carry), Lo: lo}
}
