package rollup

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/millrace/millrace/shared/aggregate"
	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/expr"
)

// AtomicRows is how many events a table takes at a time: all of them or, after an
// error, none. It bounds scratch memory, and is large so that a dictionary is looked up seldom.
const AtomicRows = 1 << 17

// Table accumulates the groups of a rollup. One goroutine uses it at a time.
type Table struct {
	rollup *Rollup
	groups *groups
	states []aggregate.State
	focus  *focus // or nil
	added  int64
}

// scratch is the working memory of one call.
type scratch struct {
	rows   []uint32
	times  column.Vector
	codes  [][]uint32
	words  []int64
	groups []uint32
	firsts []uint32
}

var scratchPool = sync.Pool{New: func() any { return new(scratch) }}

// NewTable returns a table with no groups.
func (r *Rollup) NewTable() *Table {
	t := &Table{rollup: r, groups: newGroups(r.keys), focus: newFocus(r.spec)}
	for _, s := range r.states {
		empty, _ := s.spec.New(s.types) // Compile made one already
		t.states = append(t.states, empty)
	}
	return t
}

// Successor returns a table with no groups, for input like t's. It starts with
// keys as wide as t's were, which spares it rebuilding its index as they widen.
func (t *Table) Successor() *Table {
	next := t.rollup.NewTable()
	if len(t.groups.values) > 1 && t.added > AtomicRows/8 {
		copy(next.groups.widths[1:], t.groups.widths[1:])
		next.groups.seen = int(t.added)
	}
	return next
}

// AddEvents aggregates events, which must have the rollup's Columns.
func (t *Table) AddEvents(events *column.Block) error {
	rehearse := func(b *column.Block, _ []*column.Vector) error {
		_, err := t.inputs(b, new(expr.Loan))
		return err
	}
	return t.addEvents(events, AtomicRows, rehearse, func() error { return nil })
}

// AddEventsChecked is AddEvents for a table that is given up after any error.
// It calls check after each bounded step, and stops if that fails.
func (t *Table) AddEventsChecked(events *column.Block, check func() error) error {
	return t.addEvents(events, t.rollup.stepRows(), nil, check)
}

// stepRows is how many rows a query takes at a time. Each may make a value for every key and state.
func (r *Rollup) stepRows() int {
	const usualWidth = 32
	return AtomicRows / (1 + (len(r.keys)+len(r.states))/usualWidth)
}

func (t *Table) addEvents(events *column.Block, step int, rehearse consumer, check func() error) error {
	return inChunks(events.Only(t.rollup.columns), step, func(b *column.Block, scratch *scratch) error {
		return t.rollup.events.apply(b, scratch, rehearse, t.inFocus(func(b *column.Block, keys []*column.Vector) error {
			loan := expr.Loan{Meter: t.rollup.events.meter}
			defer loan.End()
			inputs, err := t.inputs(b, &loan)
			if err != nil {
				return err
			}
			groups := t.assign(keys, b.Rows, scratch)
			for i, in := range inputs {
				switch {
				case !in.filtered:
					t.states[i].Update(t.narrow(&t.rollup.states[i], groups, in.args))
				case len(in.rows) > 0:
					t.states[i].Update(t.narrow(&t.rollup.states[i], column.Gather(nil, groups, in.rows), in.args))
				}
			}
			return check()
		}))
	})
}

func (t *Table) inputs(b *column.Block, loan *expr.Loan) (inputs []input, err error) {
	inputs = make([]input, len(t.states))
	for i, s := range t.rollup.states {
		if inputs[i], err = s.evaluate(b, loan); err != nil {
			return nil, fmt.Errorf("%s: %w", s.spec.Name(), err)
		}
	}
	return inputs, nil
}

// AddFiner aggregates those partial rows of a finer rollup, sorted by time, whose
// buckets start in span. Each must lie wholly in one bucket. It calls check as AddEventsChecked does.
func (t *Table) AddFiner(via *Shortcut, sorted *column.Block, span calendar.Span, check func() error) error {
	return inChunks(between(sorted.Only(via.withTime), span), t.rollup.stepRows(), func(b *column.Block, scratch *scratch) error {
		return via.grouping.apply(b, scratch, nil, t.inFocus(func(b *column.Block, keys []*column.Vector) error {
			return cmp.Or(t.merge(t.assign(keys, b.Rows, scratch), b), check())
		}))
	})
}

// AddPartial merges a partial result of the same rollup.
func (t *Table) AddPartial(partial *column.Block) error {
	return inChunks(partial, AtomicRows, func(b *column.Block, scratch *scratch) error {
		keys, err := columnsOf(b, t.rollup.keys)
		if err != nil {
			return err
		}
		return t.merge(t.assign(keys, b.Rows, scratch), b)
	})
}

// AddEmpty makes sure that the groups with the given keys exist.
func (t *Table) AddEmpty(keys []*column.Vector, rows int) {
	t.assign(keys, rows, new(scratch))
	t.added -= int64(rows)
}

func inChunks(b *column.Block, step int, each func(*column.Block, *scratch) error) error {
	s := scratchPool.Get().(*scratch)
	defer scratchPool.Put(s)
	for from := 0; from < b.Rows; from += step {
		if err := each(b.Slice(from, min(from+step, b.Rows)), s); err != nil {
			return err
		}
	}
	return nil
}

func (t *Table) assign(keys []*column.Vector, rows int, scratch *scratch) []uint32 {
	groups := t.groups.assign(keys, rows, scratch)
	for _, s := range t.states {
		s.Grow(t.groups.count)
	}
	t.added += int64(rows)
	return groups
}

// input is a state's arguments, for the rows that meet its filter.
type input struct {
	filtered bool
	rows     []uint32
	args     []*column.Vector
}

func (s state) evaluate(b *column.Block, loan *expr.Loan) (in input, err error) {
	if in.filtered = s.filter != nil; in.filtered {
		if in.rows, err = s.filter.Select(b); err != nil || len(in.rows) == 0 {
			return in, err
		}
		b = b.Only(appendColumns(nil, s.args...)).Take(in.rows)
	}
	in.args = make([]*column.Vector, len(s.args))
	for i := 0; i < len(s.args) && err == nil; i++ {
		in.args[i], err = loan.EvalFlat(s.args[i], b)
	}
	return in, err
}

func (t *Table) merge(groups []uint32, b *column.Block) error {
	for i, s := range t.rollup.states {
		stored, err := columnsOf(b, s.stored)
		if err != nil {
			return err
		}
		if err := t.states[i].Merge(t.narrow(&s, groups, stored)); err != nil {
			return err
		}
	}
	return nil
}

func columnsOf(b *column.Block, fields []column.Field) ([]*column.Vector, error) {
	vectors := make([]*column.Vector, len(fields))
	for i, f := range fields {
		if vectors[i] = b.Column(f.Name); vectors[i] == nil || vectors[i].Type != f.Type {
			return nil, fmt.Errorf("%w: partial rows lack the %s column %s", column.ErrCorrupt, f.Type, f.Name)
		}
	}
	return vectors, nil
}

// Groups returns the number of groups.
func (t *Table) Groups() int { return t.groups.count }

// Added returns the number of rows that met the condition.
func (t *Table) Added() int64 { return t.added }

// Size returns the bytes of memory held.
func (t *Table) Size() int {
	size := t.groups.size()
	for _, s := range t.states {
		size += s.Size()
	}
	return size
}

// Keys returns a block of each group's keys. The table must not change again.
func (t *Table) Keys() *column.Block {
	b := &column.Block{Rows: t.groups.count}
	for k, f := range t.rollup.keys {
		b.Add(f.Name, t.groups.key(k))
	}
	return b
}

// Export returns the partial result, which is valid until the table changes.
func (t *Table) Export() *column.Block {
	t.groups.release()
	b := t.Keys()
	for i, s := range t.rollup.states {
		for c, v := range t.states[i].Export().Columns {
			b.Add(s.stored[c].Name, v)
		}
	}
	return b
}

// Result returns the value of an aggregate function for each group.
func (t *Table) Result(f *aggregate.Function) (*column.Vector, error) {
	states := make([]aggregate.State, len(f.States))
	for i, wanted := range f.States {
		at := slices.IndexFunc(t.rollup.states, func(s state) bool { return s.stored[0].Name == wanted.Name() })
		if at < 0 {
			return nil, fmt.Errorf("cannot find the state %s in the rollup", wanted.Name())
		}
		states[i] = t.states[at]
	}
	return f.Result(states)
}
