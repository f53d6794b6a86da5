package rollup_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/millrace/millrace/shared/aggregate"
	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/column/columntest"
	"github.com/millrace/millrace/shared/expr"
	"github.com/millrace/millrace/shared/rollup"
)

func TestSummariesGiveWhatTheEventsGive(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	fields := []column.Field{{Name: "time", Type: column.Timestamp()}}
	sizes := map[string]int64{"a": 3, "b": 9, "c": 60, "d": 900}
	for _, name := range []string{"a", "b", "c", "d"} {
		fields = append(fields, column.Field{Name: name, Type: column.Int()})
	}
	events := column.NewBlock(fields)
	for events.Rows = 0; events.Rows < 30_000; events.Rows++ {
		events.Columns[0].AppendInt(2*calendar.Hour + r.Int64N(20*calendar.Hour))
		for i, f := range fields[1:] {
			if x := r.Int64N(sizes[f.Name]); x == 0 {
				events.Columns[i+1].AppendNull()
			} else {
				events.Columns[i+1].AppendInt(x)
			}
		}
	}
	states := []aggregate.Spec{{Kind: "count"}, {Kind: "sum", Args: []string{"d"}}, {Kind: "histogram", Args: []string{"c"}}}
	view := hourly(t, fields, states...)
	table := view.NewTable()
	must(t, table.AddEvents(events))
	var rows *column.Block
	for _, rows = range table.ExportByDay() {
		break
	}
	summaries, err := view.Summarize(rows)
	must(t, err)

	served := 0
	for range 150 {
		spec, span := randomQuestion(t, r, states)
		question, err := rollup.Compile(spec, "time", expr.Scope{Columns: fields})
		must(t, err)
		via, err := question.Shortcut(spec.Grouping, expr.Scope{Columns: view.Keys()})
		must(t, err)
		summary := summaries.Find(via, span)
		if summary == nil {
			continue
		}
		served++
		var within []uint32
		for row, at := range events.Columns[0].Ints {
			if span.Contains(at) {
				within = append(within, uint32(row))
			}
		}
		got, want := question.NewTable(), question.NewTable()
		must(t, got.AddFiner(via, summary, span, func() error { return nil }))
		must(t, want.AddEvents(events.Take(within)))
		if summary.Rows > rows.Rows/8 || !maps.Equal(rowSet(got), rowSet(want)) {
			t.Fatalf("a summary of %d rows gives other groups for %+v in %v", summary.Rows, spec, span)
		}
	}
	if served < 50 {
		t.Errorf("summaries served only %d questions", served)
	}
}

func randomQuestion(t *testing.T, r *rand.Rand, states []aggregate.Spec) (spec rollup.Spec, span calendar.Span) {
	spec.States = states[:1+r.IntN(len(states))]
	spec.Where = []string{"", "", "a = 1", "b is null or b > 5", "hour(time) > 9"}[r.IntN(5)]
	if key := []string{"", "a", "b", "c", "d"}[r.IntN(5)]; key != "" {
		spec.Keys = []rollup.Key{{Name: key, SQL: key}}
	}
	if granularity := []string{"", "", "1d", "6h"}[r.IntN(4)]; granularity != "" {
		period, err := calendar.ParsePeriod(granularity)
		must(t, err)
		zone := []*time.Location{time.UTC, time.FixedZone("east", 5*3600)}[r.IntN(2)]
		spec.Buckets = calendar.NewBuckets(period, zone, false)
	}
	return spec, calendar.Span{From: []int64{0, 2, 3}[r.IntN(3)] * calendar.Hour, To: []int64{21, 22, 24}[r.IntN(3)] * calendar.Hour}
}

func rowSet(table *rollup.Table) map[string]bool {
	set := map[string]bool{}
	for _, row := range columntest.Rows(table.Export()) {
		set[fmt.Sprintf("%#v", row)] = true
	}
	return set
}
