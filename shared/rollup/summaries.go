package rollup

import (
	"cmp"
	"slices"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
)

// Summaries stand for partial rows of one day: each is those rows merged over
// some of their keys. They are an index, not a cache: which ones exist depends
// on the rows alone, never on a query. The first block has only the rows' first and last Time.
type Summaries []*column.Block

const (
	// SummaryRows is the fewest rows that are worth summarising.
	SummaryRows = 2048
	// A summary has at most an eighth of the rows that it is made from. A sketch
	// grows as rows merge, so it is kept only where far more do.
	shrinkage       = 8
	sketchShrinkage = 64
	mostPasses      = 4 // over one block
)

// keyMask has a bit for each key of a rollup, Time first.
type keyMask uint64

// Summarize returns the summaries of a rollup's partial rows, which are sorted by time.
func (r *Rollup) Summarize(rows *column.Block) (Summaries, error) {
	blocks := []*column.Block{rows}
	var made []keyMask
	for next := 0; next < len(blocks) && len(r.keys) <= 64; next++ {
		source := blocks[next]
		if source.Rows < SummaryRows {
			continue
		}
		for _, plan := range r.summariesOf(source) {
			if slices.Contains(made, plan.keys) {
				continue
			}
			summary, err := r.summarize(source, plan)
			if err != nil {
				return nil, err
			}
			blocks, made = append(blocks, summary), append(made, plan.keys)
		}
	}
	blocks[0] = rows.Only([]string{Time}).Take([]uint32{0, uint32(rows.Rows - 1)}).Compact()
	return blocks, nil
}

// summaryPlan is some keys, and the most combinations that they can have.
type summaryPlan struct {
	keys keyMask
	rows int
}

// summariesOf picks sets of keys that are sure to shrink a block. It tries to
// have each key in one, and then each pair, as a query mostly groups by one key and filters on another.
func (r *Rollup) summariesOf(b *column.Block) (plans []summaryPlan) {
	var keys []summaryPlan
	for k, f := range r.keys {
		switch v := b.Column(f.Name); {
		case v == nil:
		case v.Dict != nil:
			keys = append(keys, summaryPlan{keys: 1 << k, rows: v.Dict.Len()})
		case v.Type == column.Bool(): // which has no dictionary in a file
			keys = append(keys, summaryPlan{keys: 1 << k, rows: 2 + min(len(v.Nulls), 1)})
		}
	}
	slices.SortStableFunc(keys, func(x, y summaryPlan) int { return cmp.Compare(x.rows, y.rows) })
	wanted := append([]summaryPlan{{rows: 1}}, keys...)
	for i, x := range keys {
		for _, y := range keys[:i] {
			wanted = append(wanted, summaryPlan{keys: x.keys | y.keys, rows: x.rows * y.rows})
		}
	}
	limit := b.Rows / shrinkage
	for _, plan := range wanted {
		covered := slices.ContainsFunc(plans, func(p summaryPlan) bool { return p.keys&plan.keys == plan.keys })
		if covered || plan.rows > limit || len(plans) == mostPasses {
			continue
		}
		for _, k := range keys { // others ride along while there is room
			room := limit
			if r.hasSketches() && plan.rows <= b.Rows/sketchShrinkage {
				room = b.Rows / sketchShrinkage
			}
			if plan.keys&k.keys == 0 && plan.rows*k.rows <= room {
				plan = summaryPlan{keys: plan.keys | k.keys, rows: plan.rows * k.rows}
			}
		}
		plans = append(plans, plan)
	}
	return plans
}

func (r *Rollup) hasSketches() bool {
	return slices.ContainsFunc(r.states, func(s state) bool { return s.spec.Grows() })
}

func (r *Rollup) summarize(source *column.Block, plan summaryPlan) (*column.Block, error) {
	coarser := &Rollup{}
	for k, f := range r.keys {
		if plan.keys&(1<<k) != 0 {
			coarser.keys = append(coarser.keys, f)
		}
	}
	for _, s := range r.states {
		if source.Column(s.stored[0].Name) != nil && (!s.spec.Grows() || plan.rows <= source.Rows/sketchShrinkage && !s.spec.Unbounded()) {
			coarser.states = append(coarser.states, s)
		}
	}
	table := coarser.NewTable()
	if err := table.AddPartial(source); err != nil {
		return nil, err
	}
	// Groups are numbered as they appear, so the source's order of time is kept.
	return table.Export(), nil
}

// Find returns the rows of the smallest summary that can stand, in a shortcut,
// for the rows whose buckets start in span. It returns nil if none can.
func (s Summaries) Find(via *Shortcut, span calendar.Span) (best *column.Block) {
	if len(s) == 0 {
		return nil
	}
	first, last := s[0].Columns[0].Int(0), s[0].Columns[0].Int(1)
	buckets := via.grouping.buckets
	timeless := span.Contains(first) && span.Contains(last) && !via.readsTime && (buckets == nil || buckets.Around(first).Contains(last))
	for _, summary := range s[1:] {
		timed := summary.Column(Time) != nil
		if !timed && !timeless || best != nil && summary.Rows >= best.Rows ||
			slices.ContainsFunc(via.columns, func(name string) bool { return summary.Column(name) == nil }) {
			continue
		}
		best = summary
	}
	if best != nil && best.Column(Time) == nil {
		best = best.Only(via.columns)
		best.Add(Time, column.RepeatInt(column.Timestamp(), first, best.Rows))
	}
	return best
}
