package aggregate

import (
	"math"

	"github.com/millrace/millrace/shared/column"
)

// carryUnit is what a float sum sheds, exactly, when it nears overflow. So
// 1e308 + 1e308 - 1e308 is 1e308 in whatever order the layers add it.
const carryUnit = 0x1p1021

// floatSum is a compensated sum: carry × carryUnit + high + low, where low
// collects the rounding errors of high.
type floatSum struct {
	sums []compensated
	seen []bool
	carries
	highs, lows flattener
}

type compensated struct{ high, low float64 }

// plus is Knuth's two-sum.
func (c compensated) plus(x float64) compensated {
	sum := c.high + x
	taken := sum - c.high
	return compensated{sum, c.low + ((c.high - (sum - taken)) + (x - taken))}
}

func (s *floatSum) Grow(groups int) {
	s.sums, s.seen = column.Extend(s.sums, groups), column.Extend(s.seen, groups)
}

func (s *floatSum) Update(groups []uint32, args []*column.Vector) {
	sums, seen, values := s.sums, s.seen[:len(s.sums)], s.highs.flat(args[0]).Floats[:len(groups)]
	for i, g := range groups {
		next := sums[g].plus(values[i])
		if math.Abs(next.high) >= carryUnit {
			next = sums[g].plus(s.shed(g, values[i]))
			next.high = s.shed(g, next.high)
		}
		sums[g], seen[g] = next, true
	}
}

// shed moves the whole carry units of x to a group's carry, and returns the rest.
func (s *floatSum) shed(group uint32, x float64) float64 {
	units := math.Trunc(x / carryUnit)
	s.carry(group, column.Widen(int64(units)))
	return x - units*carryUnit
}

func (s *floatSum) Merge(groups []uint32, stored []*column.Vector) error {
	s.Update(groups, stored)
	sums, lows := s.sums, s.lows.flat(stored[1]).Floats[:len(groups)]
	for i, g := range groups {
		sums[g].low += lows[i]
	}
	s.mergeCarries(groups, stored[2])
	return nil
}

func (s *floatSum) Export() *column.Block {
	highs, lows := make([]float64, len(s.sums)), make([]float64, len(s.sums))
	for g, sum := range s.sums {
		highs[g], lows[g] = sum.high, sum.low
	}
	b := exported(&column.Vector{Type: column.Float(), Floats: highs, Nulls: nullsUnless(s.seen)})
	b.Add(":error", &column.Vector{Type: column.Float(), Floats: lows})
	b.Add(":carry", s.exportCarries(b.Rows))
	return b
}

func (s *floatSum) Size() int { return 17*cap(s.sums) + 16*cap(s.carries) }

// over returns each group's sum, divided by its count if counts are given.
func (s *floatSum) over(counts []int64) *column.Vector {
	out := column.New(column.Float())
	for g, sum := range s.sums {
		divisor := 1.0
		if counts != nil {
			divisor = float64(counts[g])
		}
		x := (sum.high + sum.low) / divisor
		if units := s.carried(g).Float(); units != 0 {
			const down = 0x1p-64 // the carry alone may overflow though the result does not
			x = (units*(carryUnit*down) + sum.high*down + sum.low*down) / divisor / down
			if math.Abs(units) == 1 { // it may cancel high, leaving a low too small to scale
				x = (units*carryUnit + sum.high + sum.low) / divisor
			}
		}
		appendFinite(out, x, s.seen[g])
	}
	return out
}

// appendFinite appends x, or null if it is not valid or not finite.
func appendFinite(out *column.Vector, x float64, valid bool) {
	if valid && !math.IsInf(x, 0) && !math.IsNaN(x) {
		out.AppendFloat(x)
	} else {
		out.AppendNull()
	}
}
