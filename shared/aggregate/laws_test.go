package aggregate_test

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/millrace/millrace/shared/aggregate"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/column/columntest"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/rollup"
)

func callsFor(t column.Type) []string {
	calls := []string{"count(*)", "count(x)", "count(x) filter (where g % 2 = 0)", "min(x)", "max(x)", "approx_count_distinct(x)"}
	calls = append(calls, "arg_min(x, y)", "arg_max(y, x)")
	if !t.List {
		calls = append(calls, "count(distinct x)", "sample(x, 1)", "sample(x, 40)")
	}
	if t.Numeric() {
		calls = append(calls, "stddev(x)", "var_pop(x)", "sum(x)", "avg(x)", "approx_quantile(x, 0.5)", "approx_quantile(x, 1)")
	}
	return calls
}

// randomEvents has a few huge groups and many tiny ones, so that every form of a state occurs.
func randomEvents(g columntest.Generator, t column.Type, partition int64, rows int) *column.Block {
	groups, ranks, offsets := column.New(column.Int()), column.New(column.Int()), make([]int64, rows)
	for i := range rows {
		groups.AppendInt(int64(math.Pow(g.Float64(), 12) * 300))
		ranks.AppendInt(g.Int64N(20))
		offsets[i] = int64(i)
	}
	b := &column.Block{Rows: rows, Names: []string{"g", "x", "y"}, Columns: []*column.Vector{groups, g.Vector(t, rows), ranks}}
	eventlog.AddPositions(b, eventlog.Stream{Epoch: 1, Partition: partition}, offsets)
	return b
}

func TestMergeLaws(t *testing.T) {
	for seed, typ := range columntest.Types() {
		t.Run(typ.String(), func(t *testing.T) {
			g := columntest.NewGenerator(uint64(seed))
			for _, rows := range []int{3, 200, 6000} {
				if typ.List && rows > 200 {
					continue
				}
				a, b, c := randomEvents(g, typ, 0, rows), randomEvents(g, typ, 1, rows), randomEvents(g, typ, 2, rows/3)
				for _, call := range callsFor(typ) {
					checkLaws(t, fmt.Sprintf("%s over %d rows", call, rows), newSubject(t, call, a.Fields()), a, b, c)
				}
			}
		})
	}
}

func checkLaws(t *testing.T, what string, s subject, a, b, c *column.Block) {
	t.Helper()
	want, wantErr := s.answers(s.over(a, b, c))
	if wantErr != nil && !errors.Is(wantErr, aggregate.ErrOverflow) {
		t.Fatalf("%s: %v", what, wantErr)
	}
	partlyMerged := s.merge(s.over(b))
	must(t, partlyMerged.AddEvents(c))
	must(t, partlyMerged.AddEvents(a))
	exported := s.over(a)
	exported.Export()
	must(t, exported.AddPartial(s.over(b, c).Export()))
	untouched := s.rollup.NewTable()
	untouched.AddEmpty(a.Columns[:1], a.Rows)
	for law, table := range map[string]*rollup.Table{
		"the order of events": s.over(c, a, b),
		"identity":            s.merge(untouched, s.over(a, b, c), s.over()),
		"commutativity":       s.merge(s.over(c), s.over(b), s.over(a)),
		"association left":    s.merge(s.merge(s.over(a), s.over(b)), s.over(c)),
		"association right":   s.merge(s.over(a), s.merge(s.over(b), s.over(c))),
		"update after merge":  partlyMerged,
		"merge after export":  exported,
	} {
		got, err := s.answers(table)
		if !errors.Is(err, wantErr) || len(got) != len(want) {
			t.Fatalf("%s, %s: %d groups and error %v, want %d and %v", what, law, len(got), err, len(want), wantErr)
		}
		for group := range want {
			if !agree(got[group], want[group]) {
				t.Fatalf("%s, %s, group %v: got %v, want %v", what, law, group, got[group], want[group])
			}
		}
	}
}

func agree(a, b any) bool {
	if x, ok := a.(float64); ok {
		y, ok := b.(float64)
		return ok && (x == y || math.Abs(x-y) <= 1e-9*math.Abs(y))
	}
	if x, ok := a.([]any); ok {
		y, ok := b.([]any)
		ok = ok && len(x) == len(y)
		for i := 0; ok && i < len(x); i++ {
			ok = agree(x[i], y[i])
		}
		return ok
	}
	return columntest.Same(a, b)
}
