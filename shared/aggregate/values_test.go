package aggregate_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/eventlog"
)

func wide(t *testing.T, digits string) column.Int128 {
	t.Helper()
	z, _ := new(big.Int).SetString(digits, 10)
	x, ok := column.FromBig(z)
	if !ok {
		t.Fatalf("%s does not fit", digits)
	}
	return x
}

func TestExactValues(t *testing.T) {
	const most, least = int64(math.MaxInt64), int64(math.MinInt64)
	for _, c := range []struct {
		call   string
		typ    column.Type
		values []any
		want   any
	}{
		{"count(*)", column.Int(), []any{nil, int64(1)}, int64(2)},
		{"count(x)", column.Int(), []any{nil, int64(1)}, int64(1)},
		{"sum(x)", column.Int(), []any{nil}, nil},
		{"sum(x)", column.Int(), []any{most, most, most}, wide(t, "27670116110564327421")},
		{"sum(x)", column.Int(), []any{least, least, int64(-1)}, wide(t, "-18446744073709551617")},
		{"sum(x)", column.HugeInt(), []any{wide(t, "18446744073709551615"), wide(t, "-5")}, wide(t, "18446744073709551610")},
		{"sum(x)", column.Float(), []any{1e16, 1.0, -1e16}, 1.0},
		{"sum(x)", column.Float(), []any{1e308, 1e308}, nil},
		{"sum(x)", column.Float(), []any{1e308, 1e308, -1e308}, 1e308},
		{"sum(x)", column.Float(), []any{1e308, 1e308, 0.5, -1e308, -1e308}, 0.5},
		{"avg(x)", column.Float(), []any{1e308, 1e308, nil}, 1e308},
		{"avg(x)", column.Int(), []any{most, most}, float64(most)},
		{"avg(x)", column.Decimal(18, 2), []any{int64(150), int64(100)}, 1.25},
		{"avg(x)", column.Int(), []any{nil}, nil},
		{"min(x)", column.Int(), []any{nil, int64(7), int64(3)}, int64(3)},
		{"max(x)", column.Int(), []any{int64(-7), int64(-3)}, int64(-3)},
		{"min(x)", column.String(), []any{"b", "", nil}, ""},
		{"max(x)", column.String(), []any{"z", "é"}, "é"},
		{"approx_count_distinct(x)", column.String(), []any{nil}, int64(0)},
		{"approx_count_distinct(x)", column.Float(), []any{0.0, math.Copysign(0, -1)}, int64(1)},
		{"approx_quantile(x, 0.5)", column.Int(), []any{nil}, nil},
		{"approx_quantile(x, 0.5)", column.Int(), []any{int64(4), int64(1), int64(3), int64(2)}, int64(2)},
		{"count(distinct x)", column.String(), []any{"a", "", nil, "a"}, int64(2)},
		{"count(distinct x)", column.Int(), []any{nil}, int64(0)},
		{"variance(x)", column.Int(), []any{int64(5)}, nil},
		{"var_pop(x)", column.Int(), []any{int64(5)}, 0.0},
		{"variance(x)", column.Int(), []any{most, most - 1, most - 2}, 1.0},
		{"stddev(x)", column.Decimal(18, 2), []any{int64(100), int64(300), int64(500)}, 2.0},
		{"stddev_pop(x)", column.Float(), []any{1e15 + 1, 1e15 + 3}, 1.0},
		{"variance(x)", column.Float(), []any{1e308, -1e308}, nil},
		{"arg_min(x, length(x))", column.String(), []any{"ccc", "b", "a", nil}, "a"},
		{"arg_max(x, length(x))", column.String(), []any{"d", "cc", "bb"}, "bb"},
		{"sample(x, 3)", column.Int(), []any{nil, int64(4)}, []any{int64(4)}},
		{"sample(x, 3)", column.Int(), []any{nil}, nil},
		{"approx_quantile(x, 0)", column.Float(), []any{0.0, -10.0, 3.0}, -10.0},
	} {
		if got := of(t, c.call, c.typ, c.values...); !agree(got, c.want) {
			t.Errorf("%s of %v: got %v, want %v", c.call, c.values, got, c.want)
		}
	}
}

func TestApproxCountDistinctIsExactWhenSmallAndWithinItsErrorWhenLarge(t *testing.T) {
	count := func(trial, n int) float64 {
		values := make([]any, n+n/2)
		for i := range values {
			values[i] = fmt.Sprintf("user-%d-%d", trial, i%n)
		}
		return float64(of(t, "approx_count_distinct(x)", column.String(), values...).(int64))
	}
	for _, n := range []int{1, 2, 99, 100, 101, 1024} {
		if got := count(0, n); got != float64(n) {
			t.Errorf("%d values were counted as %v", n, got)
		}
	}
	for _, n := range []int{1100, 12_000, 45_000} {
		const trials = 24
		var squares float64
		for trial := range trials {
			squares += math.Pow(count(trial, n)/float64(n)-1, 2)
		}
		if standardError := math.Sqrt(squares / trials); standardError > 0.01 {
			t.Errorf("the standard error at %d values is %.4f", n, standardError)
		}
	}
}

func TestApproxQuantileIsWithinOnePercent(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for name, draw := range map[string]func() float64{
		"latencies":  func() float64 { return math.Exp(3 + 2*r.NormFloat64()) },
		"both signs": func() float64 { return math.Round(r.NormFloat64() * 3) },
		"any size":   func() float64 { return math.Ldexp(r.Float64()-0.5, r.IntN(2090)-1066) },
		"subnormal":  func() float64 { return math.Float64frombits(r.Uint64N(1 << 20)) },
		"the top":    func() float64 { return math.MaxFloat64 * (1 - r.Float64()/1000) },
	} {
		for _, n := range []int{1, 100, 20_000} {
			sorted, values := make([]float64, n), make([]any, n)
			for i := range n {
				sorted[i] = draw()
				values[i] = sorted[i]
			}
			slices.Sort(sorted)
			for _, percent := range []int{0, 7, 50, 95, 100} {
				want := sorted[max((n*percent+99)/100, 1)-1]
				got := of(t, fmt.Sprintf("approx_quantile(x, %.2f)", float64(percent)/100), column.Float(), values...).(float64)
				if math.Abs(got-want) > math.Abs(want)/100 {
					t.Errorf("%s, %d values, p%d: got %g, want %g", name, n, percent, got, want)
				}
			}
		}
	}
}

func TestSampleIsUniform(t *testing.T) {
	const n, keep, bands = 40_000, 4000, 10
	values := make([]any, n)
	for i := range values {
		values[i] = int64(i)
	}
	drawn, byRange, byRemainder := map[any]bool{}, make([]float64, bands), make([]float64, bands)
	for _, x := range of(t, fmt.Sprintf("sample(x, %d)", keep), column.Int(), values...).([]any) {
		drawn[x] = true
		byRange[x.(int64)*bands/n]++
		byRemainder[x.(int64)%bands]++
	}
	if len(drawn) != keep {
		t.Fatalf("%d distinct events were drawn, want %d", len(drawn), keep)
	}
	for _, counts := range [][]float64{byRange, byRemainder} {
		var chiSquared float64
		for _, count := range counts {
			excess := count - keep/bands
			chiSquared += excess * excess / (keep / bands)
		}
		if chiSquared > 27.9 { // one in a thousand, at nine degrees of freedom
			t.Errorf("the draws %v are not uniform", counts)
		}
	}
}

func TestSampleDrawsEachItemOfAnEventAlike(t *testing.T) {
	const events = 1000
	b := &column.Block{Rows: 2 * events}
	groups, items, offsets := column.New(column.Int()), column.New(column.String()), []int64{}
	for i := range int64(b.Rows) {
		groups.AppendInt(i / 2)
		items.AppendString([]string{"a", "z"}[i%2])
		offsets = append(offsets, i/2)
	}
	b.Add("g", groups)
	b.Add("x", items)
	eventlog.AddPositions(b, eventlog.Stream{Epoch: 1}, offsets)
	s := newSubject(t, "sample(x, 1)", b.Fields())
	answers, err := s.answers(s.over(b))
	must(t, err)
	drawn := map[any]int{}
	for _, sample := range answers {
		drawn[sample.([]any)[0]]++
	}
	if drawn["z"] < 440 || drawn["z"] > 560 {
		t.Errorf("the draws of two items were %v", drawn)
	}
}
