package rollup_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/millrace/millrace/shared/aggregate"
	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/column/columntest"
	"github.com/millrace/millrace/shared/expr"
	"github.com/millrace/millrace/shared/rollup"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func hourly(t *testing.T, fields []column.Field, states ...aggregate.Spec) *rollup.Rollup {
	t.Helper()
	hour, err := calendar.ParsePeriod("1h")
	must(t, err)
	spec := rollup.Spec{Buckets: calendar.NewBuckets(hour, time.UTC, false), States: states}
	for _, f := range fields[1:] {
		spec.Keys = append(spec.Keys, rollup.Key{Name: f.Name, SQL: f.Name})
	}
	r, err := rollup.Compile(spec, fields[0].Name, expr.Scope{Columns: fields})
	must(t, err)
	return r
}

// The number of keys takes the index from an array to a hash of words, and past 64 bits.
func TestGroupsAreThoseOfAMap(t *testing.T) {
	types := []column.Type{column.String(), column.Int(), column.Bool(), column.HugeInt(), column.ListOf(column.String())}
	for keys := range 14 {
		g := columntest.NewGenerator(uint64(keys))
		fields := []column.Field{{Name: "t", Type: column.Timestamp()}}
		for k := range keys {
			fields = append(fields, column.Field{Name: fmt.Sprintf("k%d", k), Type: types[k%len(types)]})
		}
		table, want := hourly(t, fields, aggregate.Spec{Kind: "count"}).NewTable(), map[string]int64{}
		for _, rows := range []int{1, 5, 40, 3000, 7} {
			b := g.Block(fields, rows)
			b.Columns[0] = column.New(column.Timestamp())
			for range rows {
				b.Columns[0].AppendInt(g.Int64N(3*calendar.Day) - calendar.Day)
			}
			must(t, table.AddEvents(b))
			must(t, table.AddEvents(b.Slice(0, rows/2)))
			for _, row := range columntest.Rows(b, b.Slice(0, rows/2)) {
				row[0] = time.UnixMicro(row[0].(int64)).Truncate(time.Hour).UnixMicro()
				want[fmt.Sprintf("%#v", row)]++
			}
		}
		got := map[string]int64{}
		for day, b := range table.ExportByDay() {
			times := b.Columns[0].Flat().Ints
			if !slices.IsSorted(times) || times[0] < day || times[len(times)-1] >= day+calendar.Day {
				t.Fatalf("%d keys: the rows of day %d are not sorted within it", keys, day)
			}
			for _, row := range columntest.Rows(b) {
				got[fmt.Sprintf("%#v", row[:keys+1])] = row[keys+1].(int64)
			}
		}
		if !maps.Equal(got, want) {
			t.Errorf("%d keys: got %d groups, want %d, or other counts", keys, len(got), len(want))
		}
	}
}

func TestAllocationsDoNotGrowWithEventsOrGroups(t *testing.T) {
	const rows = 100_000
	fields := []column.Field{{Name: "t", Type: column.Timestamp()}, {Name: "k", Type: column.String()}, {Name: "x", Type: column.Int()}}
	b := column.NewBlock(fields)
	for b.Rows = 0; b.Rows < rows; b.Rows++ {
		b.Columns[0].AppendInt(int64(b.Rows) * calendar.Second)
		b.Columns[1].AppendString(fmt.Sprint("key-", b.Rows%977))
		b.Columns[2].AppendInt(int64(b.Rows % 13))
	}
	var states []aggregate.Spec
	for _, kind := range []string{"count", "sum", "min", "max", "hll", "histogram"} {
		states = append(states, aggregate.Spec{Kind: kind, Args: []string{"x"}})
	}
	r := hourly(t, fields, states...)
	allocations := testing.AllocsPerRun(1, func() {
		table := r.NewTable()
		must(t, table.AddEvents(b))
		if groups := table.Export().Rows; groups < rows/2 {
			t.Fatalf("only %d groups", groups)
		}
	})
	if allocations > rows/100 {
		t.Errorf("%v allocations for %d events", allocations, rows)
	}
}
