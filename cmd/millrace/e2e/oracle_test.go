package e2e

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// query is a question about a simulated view.
type query struct {
	view        simulatedView
	metrics     []metric // none asks for all
	groupBy     []term
	filters     []filter
	from, to    time.Time // zero where the range is open
	granularity string
	orderBy     []string
	limit       int // 0 for none
	offset      int
	layer       string
	asOf        *int
}

type filter struct {
	dimension term
	values    []any
	drop      bool
}

func (d dice) query(v simulatedView, events []event) query {
	q := query{view: v, metrics: some(d, v.metrics, 0, 5), groupBy: some(d, v.dimensions, 0, 2)}
	sample := func() *event {
		if len(events) == 0 || d.oneIn(5) {
			return new(d.event())
		}
		return &events[d.IntN(len(events))]
	}
	for _, dimension := range some(d, v.dimensions, 0, pick(d, 0, 1, 2)) {
		f := filter{dimension: dimension, values: []any{}, drop: d.oneIn(2)}
		for range pick(d, 0, 1, 1, 2, 2, 3, 4) {
			f.values = append(f.values, dimension.of(sample()))
		}
		q.filters = append(q.filters, f)
	}
	bound := func() time.Time {
		at := sample().seen
		return pick(d, time.Time{}, time.Time{}, at, at.Add(time.Microsecond), at.Truncate(v.grain), at.Truncate(24*time.Hour))
	}
	if q.from, q.to = bound(), bound(); !q.to.IsZero() && q.from.After(q.to) {
		q.from, q.to = q.to, q.from
	}
	if d.oneIn(2) {
		q.granularity = pick(d, "30s", "5m", "15m", "1h", "1h", "6h", "1d", "1d", "1w", "1mo", "1q", "1y")
	}
	for _, name := range some(d, q.sortable(), 0, 2) {
		q.orderBy = append(q.orderBy, pick(d, "", "-")+name)
	}
	if d.oneIn(3) {
		q.limit, q.offset = 1+d.IntN(20), pick(d, 0, 0, 1, 3)
	}
	return q
}

func (q query) shownMetrics() []metric {
	if len(q.metrics) == 0 {
		return q.view.metrics
	}
	return q.metrics
}

// keys returns the columns that tell rows apart, in the order that breaks ties.
func (q query) keys() (names []string) {
	if q.granularity != "" {
		names = append(names, "time")
	}
	for _, d := range q.groupBy {
		names = append(names, d.name)
	}
	return names
}

// sortable leaves out the metrics whose last digits, and so whose order, may vary.
func (q query) sortable() []string {
	names := q.keys()
	for _, m := range q.shownMetrics() {
		if !strings.HasPrefix(m.sql, "approx_") && !strings.HasPrefix(m.sql, "avg") && m.sql != "sum(score)" {
			names = append(names, m.name)
		}
	}
	return names
}

func (q query) json() string {
	body := object{"view": q.view.name}
	set := func(key string, value any, given bool) {
		if given {
			body[key] = value
		}
	}
	var metrics, groupBy []string
	for _, m := range q.metrics {
		metrics = append(metrics, m.name)
	}
	for _, d := range q.groupBy {
		groupBy = append(groupBy, d.name)
	}
	lists := map[bool]object{false: {}, true: {}}
	for _, f := range q.filters {
		lists[f.drop][f.dimension.name] = f.values
	}
	set("metrics", metrics, len(metrics) > 0)
	set("group_by", groupBy, len(groupBy) > 0)
	set("filter", lists[false], len(lists[false]) > 0)
	set("filter_not", lists[true], len(lists[true]) > 0)
	set("from", q.from, !q.from.IsZero())
	set("to", q.to, !q.to.IsZero())
	set("granularity", q.granularity, q.granularity != "")
	set("order_by", q.orderBy, len(q.orderBy) > 0)
	set("limit", q.limit, q.limit > 0)
	set("offset", q.offset, q.offset > 0)
	set("layer", q.layer, q.layer != "")
	set("as_of", q.asOf, q.asOf != nil)
	return toJSON(body)
}

func (q query) keeps(e *event) bool {
	if q.view.where.of(e) != true || e.seen.Before(q.from) || !q.to.IsZero() && !e.seen.Before(q.to) {
		return false
	}
	return !slices.ContainsFunc(q.filters, func(f filter) bool { return slices.Contains(f.values, f.dimension.of(e)) == f.drop })
}

func bucketOf(at time.Time, granularity string) time.Time {
	year, month, day := at.Date()
	switch granularity {
	case "1y":
		month, day = time.January, 1
	case "1q":
		month, day = month-(month-1)%3, 1
	case "1mo":
		day = 1
	case "1w":
		day -= (int(at.Weekday()) + 6) % 7
	case "1d":
	default:
		width, _ := time.ParseDuration(granularity)
		return at.Truncate(width)
	}
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

// evaluate answers the query by looking at every event.
func (q query) evaluate(events []event) []object {
	type groupKey [3]any
	keys, groups := q.keys(), map[groupKey][]*event{}
	if len(keys) == 0 {
		groups[groupKey{}] = nil
	}
	for i := range events {
		e := &events[i]
		if !q.keeps(e) {
			continue
		}
		var key groupKey
		values := key[:0]
		if q.granularity != "" {
			values = append(values, bucketOf(e.seen, q.granularity).Format(time.RFC3339))
		}
		for _, d := range q.groupBy {
			values = append(values, d.of(e))
		}
		groups[key] = append(groups[key], e)
	}
	var rows []object
	for key, members := range groups {
		row := object{}
		for i, name := range keys {
			row[name] = key[i]
		}
		for _, m := range q.shownMetrics() {
			row[m.name] = m.over(members)
		}
		rows = append(rows, row)
	}
	sortRows(rows, slices.Concat(q.orderBy, keys))
	if rows = rows[min(q.offset, len(rows)):]; q.limit > 0 {
		rows = rows[:min(q.limit, len(rows))]
	}
	return rows
}

func (m metric) over(events []*event) any {
	values := make([]any, 0, len(events))
	for _, e := range events {
		if value := m.of(e); value != nil {
			values = append(values, value)
		}
	}
	return m.fold(values)
}

// sortRows puts nulls last, whichever the direction.
func sortRows(rows []object, order []string) {
	slices.SortFunc(rows, func(first, second object) int {
		for _, item := range order {
			name, descending := strings.CutPrefix(item, "-")
			a, b := first[name], second[name]
			switch {
			case a == nil && b == nil:
				continue
			case a == nil:
				return 1
			case b == nil:
				return -1
			case descending:
				a, b = b, a
			}
			if sign := compareValues(a, b); sign != 0 {
				return sign
			}
		}
		return 0
	})
}

// compareRows describes the first difference.
func compareRows(got, want []object) error {
	for i := range min(len(got), len(want)) {
		for name, cell := range want[i] {
			if value, ok := got[i][name]; !ok || len(got[i]) != len(want[i]) || !agrees(value, cell) {
				return fmt.Errorf("row %d differs in %s:\n got %v\nwant %v", i, name, got[i], want[i])
			}
		}
	}
	if len(got) != len(want) {
		return fmt.Errorf("got %d rows, want %d", len(got), len(want))
	}
	return nil
}
