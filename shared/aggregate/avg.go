package aggregate

import (
	"math"

	"github.com/millrace/millrace/shared/column"
)

// bindAvg keeps no state of its own: it shares those of sum and count.
func bindAvg(c call) (*Function, error) {
	if !summable(c.types[0]) {
		return nil, c.needsNumber()
	}
	unit := math.Pow10(int(c.types[0].Scale))
	result := func(states []State) (*column.Vector, error) {
		counts := states[1].(*count).counts
		if sums, ok := states[0].(*floatSum); ok {
			return sums.over(counts), nil
		}
		sums, out := states[0].(*exactSum), column.New(column.Float())
		for g, n := range counts {
			total := float64(sums.low[g])
			if sums.carried(g) != (column.Int128{}) {
				total, _ = sums.total(g).Float64()
			}
			appendFinite(out, total/(float64(n)*unit), n > 0)
		}
		return out, nil
	}
	return &Function{Type: column.Float(), States: []Spec{c.state(kindSum, 1), c.state(kindCount, 1)}, Result: result}, nil
}
