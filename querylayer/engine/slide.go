package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/params"
	"github.com/millrace/millrace/shared/rollup"
	"github.com/millrace/millrace/shared/view"
)

// chunkPairs is about how many rows are merged into windows at a time.
const chunkPairs = 1 << 19

// Slide asks which groups of a view meet a condition in some window. A window is
// so many microseconds of the view's rows, up to one that starts from First to Last.
type Slide struct {
	View               *view.View
	Filter             params.Filter
	When               string
	Width, First, Last int64
}

// Span returns the times that some window has.
func (s Slide) Span() calendar.Span {
	return calendar.Span{From: s.First - s.Width + s.View.Grain, To: s.Last + s.View.Grain}
}

func (s Slide) params(metrics ...string) *Params {
	spell := func(t int64) params.Instant { return params.Instant(calendar.AppendTime(nil, t, time.UTC)) }
	return &Params{GroupBy: view.Names(s.View.Dimensions), Metrics: metrics, Filter: s.Filter, From: spell(s.Span().From), To: spell(s.Span().To)}
}

// Totals returns a row for each group: its dimensions, and some metrics over all that the windows cover.
func (e *Engine) Totals(ctx context.Context, s Slide, metrics ...string) (*column.Block, error) {
	return e.slide(ctx, s, s.params(metrics...), func(p *plan, table *rollup.Table) (*column.Block, error) { return p.metricsOf(table) })
}

// Windows returns rows for the groups that meet the condition: their dimensions, and metrics in a
// window in which they do. A group's last row is of the last such window.
func (e *Engine) Windows(ctx context.Context, s Slide) (*column.Block, error) {
	asked := s.params()
	asked.Having, asked.Granularity = s.When, calendar.GrainName(s.View.Grain)
	return e.slide(ctx, s, asked, func(p *plan, table *rollup.Table) (*column.Block, error) {
		numbered := rollup.Spec{Grouping: rollup.Grouping{Keys: []rollup.Key{{Name: numberColumn, SQL: eventlog.OffsetColumn}}}, States: p.measures.States}
		byNumber, err := rollup.Compile(numbered, "", p.scope)
		if err != nil {
			return nil, err
		}
		w := &slider{Slide: s, plan: p, byNumber: byNumber, met: column.NewBlock(view.Fields(slices.Concat(s.View.Dimensions, p.metrics)))}
		return w.met, w.run(ctx, table.Export())
	})
}

func (e *Engine) slide(ctx context.Context, s Slide, asked *Params, finish func(*plan, *rollup.Table) (*column.Block, error)) (*column.Block, error) {
	answer, err := e.admit(WithoutCache(ctx), func(ctx context.Context, e *Engine, now time.Time) (*Answer, error) { // no range is asked for twice
		p, err := e.planOver(ctx, s.View, asked, now)
		if err != nil {
			return nil, err
		}
		answer, table := new(Answer), p.query.Rollup.NewTable()
		blocks, err := e.gather(ctx, p.query, bothLayers, &answer.Meta)
		if err == nil {
			err = p.query.MergeInto(table, blocks)
		}
		if err == nil {
			answer.Rows, err = finish(p, table)
		}
		return answer, err
	})
	if err != nil {
		return nil, err
	}
	return answer.Rows, nil
}

// numberColumn says into which group of byNumber a row's states are merged.
const numberColumn = "_number"

// slider merges the rows of steps into those of windows.
type slider struct {
	Slide
	plan     *plan
	byNumber *rollup.Rollup
	met      *column.Block

	keys, states *column.Block // of each piece: a step, or all the steps that every window has
	times        []int64       // likewise

	pieces  []uint32 // pairs of a piece and a window that has it
	windows []int64
	owners  []uint32 // by window: the first piece of its group
}

func (w *slider) merge(states *column.Block, rows []uint32, numbers []int64, count int) (*rollup.Table, error) {
	table, all := w.byNumber.NewTable(), column.New(column.Int())
	for number := range count {
		all.AppendInt(int64(number))
	}
	table.AddEmpty([]*column.Vector{all}, count)
	taken := states.Only(namesOf(w.byNumber.Fields()[1:])).Take(rows)
	taken.Add(numberColumn, &column.Vector{Type: column.Int(), Ints: numbers})
	return table, table.AddPartial(taken)
}

func (w *slider) run(ctx context.Context, steps *column.Block) error {
	groups, err := w.cut(steps)
	for i := 1; i < len(groups) && err == nil; i++ {
		err = w.addWindows(ctx, groups[i-1], groups[i])
	}
	if err != nil || len(w.owners) == 0 {
		return err
	}
	return w.test()
}

// cut turns the steps into pieces, in order of group and time. It returns where each group starts, and where the last ends.
func (w *slider) cut(steps *column.Block) (groups []int, err error) {
	names := view.Names(w.View.Dimensions)
	order, keys := steps.First(thenBy(nil, append(slices.Clip(names), rollup.Time)...), steps.Rows), steps.Only(names)
	numbers, firsts := make([]int64, len(order)), []uint32{}
	for i, row := range order {
		t := steps.Columns[0].Int(int(row))
		if t > w.Last-w.Width && t <= w.First {
			t = w.First
		}
		starts := i == 0 || slices.ContainsFunc(keys.Columns, func(v *column.Vector) bool { return column.Compare(v, int(row), v, int(order[i-1])) != 0 })
		if starts {
			groups = append(groups, len(w.times))
		}
		if starts || t != w.times[len(w.times)-1] {
			w.times, firsts = append(w.times, t), append(firsts, row)
		}
		numbers[i] = int64(len(w.times) - 1)
	}
	if len(names) == 0 && len(order) == 0 { // a total exists even over no events
		groups = []int{0}
	}
	table, err := w.merge(steps, order, numbers, len(w.times))
	w.keys, w.states = keys.Take(firsts), table.Export()
	return append(groups, len(w.times)), err
}

// addWindows adds, for one group, a window for each moment at which a piece enters or leaves.
func (w *slider) addWindows(ctx context.Context, from, to int) error {
	times, ends := w.times[from:to], []int64{w.First}
	for _, t := range times {
		ends = append(ends, t, t+w.Width)
	}
	slices.Sort(ends)
	for _, end := range slices.Compact(ends) {
		first, _ := slices.BinarySearch(times, end-w.Width+1)
		next, _ := slices.BinarySearch(times, end+1)
		if end < w.First || end > w.Last || first == next && len(w.keys.Columns) > 0 {
			continue
		}
		for piece := first; piece < next; piece++ {
			w.pieces, w.windows = append(w.pieces, uint32(from+piece)), append(w.windows, int64(len(w.owners)))
		}
		if w.owners = append(w.owners, uint32(from)); len(w.pieces) >= chunkPairs {
			if err := cmp.Or(ctx.Err(), w.test()); err != nil {
				return err
			}
		}
	}
	return nil
}

// test keeps, for each group, the last of the windows added that meets the condition.
func (w *slider) test() error {
	defer func() { w.pieces, w.windows, w.owners = nil, nil, nil }()
	table, err := w.merge(w.states, w.pieces, w.windows, len(w.owners))
	if err != nil {
		return err
	}
	rows, err := w.plan.metricsOf(table)
	if err != nil {
		return err
	}
	for i, v := range w.keys.Take(w.owners).Columns {
		rows.Add(w.keys.Names[i], v)
	}
	if rows, err = keepWhere(rows, w.plan.having, w.plan.scope); err != nil {
		return err
	}
	var lasts []uint32
	for row, numbers := 0, rows.Column(numberColumn); row < rows.Rows; row++ {
		if row == rows.Rows-1 || w.owners[numbers.Int(row)] != w.owners[numbers.Int(row+1)] {
			lasts = append(lasts, uint32(row))
		}
	}
	w.met.Append(rows.Only(w.met.Names).Take(lasts))
	return nil
}
