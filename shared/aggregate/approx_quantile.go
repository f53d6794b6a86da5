package aggregate

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/sql"
)

// bindApproxQuantile shares one histogram among all quantiles of an argument.
func bindApproxQuantile(c call) (*Function, error) {
	t := c.types[0]
	if !t.Numeric() {
		return nil, c.needsNumber()
	}
	share, ok := parseShare(c.Args[1])
	if !ok {
		return nil, sql.Errorf(c.Args[1].Pos(), "the quantile must be a number from 0 to 1, such as 0.95, not %s", c.Args[1])
	}
	result := func(states []State) (*column.Vector, error) {
		out := column.New(t)
		for bins := range states[0].(*histogram).all() {
			if len(bins) == 0 {
				out.AppendNull()
			} else {
				appendRounded(out, share.find(bins).value())
			}
		}
		return out, nil
	}
	return &Function{Type: t, States: []Spec{c.state(kindHistogram, 1)}, Result: result}, nil
}

// share is an exact fraction: as a float, 0.07 × 100 would round up to rank 8.
type share struct{ numerator, denominator uint64 }

func parseShare(e sql.Expr) (share, bool) {
	literal, ok := e.(*sql.Literal)
	if !ok || literal.Kind != sql.LiteralNumber {
		return share{}, false
	}
	q, ok := new(big.Rat).SetString(literal.Text)
	if !ok || q.Sign() < 0 || q.Num().Cmp(q.Denom()) > 0 || !q.Denom().IsUint64() {
		return share{}, false
	}
	return share{q.Num().Uint64(), q.Denom().Uint64()}, true
}

// find returns the bin of the value that quantile_disc picks: that of rank ⌈n × share⌉.
func (s share) find(bins []bin) bin {
	var total uint64
	for _, b := range bins {
		total += b.count()
	}
	hi, lo := bits.Mul64(total, s.numerator)
	rank, remainder := bits.Div64(hi, lo, s.denominator)
	if remainder > 0 {
		rank++
	}
	for _, b := range bins {
		if rank <= b.count() {
			return b
		}
		rank -= b.count()
	}
	return bins[len(bins)-1]
}

// appendRounded appends x, which rounding may have taken just past the range of out's type.
func appendRounded(out *column.Vector, x float64) {
	switch out.Type.Layout() {
	case column.InFloats:
		out.AppendFloat(max(min(x, math.MaxFloat64), -math.MaxFloat64))
	case column.InWides:
		const edge = 0x1p127 - 0x1p74
		z, _ := big.NewFloat(max(min(x, edge), -edge)).Int(nil)
		wide, _ := column.FromBig(z)
		out.AppendWide(wide)
	default:
		const edge = 0x1p63 - 0x1p10
		out.AppendInt(int64(max(min(x, edge), -edge)))
	}
}
