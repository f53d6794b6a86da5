// Package rollup is the kernel: it filters, groups and aggregates column
// blocks. Views, scans and the merging of partial results are all rollups, in
// every layer.
//
// A partial result is an ordinary block: `time` if the rollup has buckets, a
// column for each key, and the columns of each state. It may hold several rows
// for one group.
package rollup

import (
	"fmt"
	"slices"

	"github.com/millrace/millrace/shared/aggregate"
	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/expr"
	"github.com/millrace/millrace/shared/sql"
)

// Time names the column of a partial result that holds each bucket's start.
const Time = "time"

// Key is an expression to group by.
type Key struct {
	Name string `json:"name"`
	SQL  string `json:"sql"`
}

// Grouping says which rows count, and by what they are grouped besides time.
type Grouping struct {
	Where string `json:"where,omitempty"`
	Keys  []Key  `json:"keys,omitempty"`
	// Unnest is a list. Each of its items makes a row, in which unnest(list) is that item.
	Unnest string `json:"unnest,omitempty"`
	// Once makes an event count once, if some item meets Where and all meet Every.
	// An event without items is taken to have one that is null.
	Once  bool   `json:"once,omitempty"`
	Every string `json:"every,omitempty"`
}

// Spec describes a rollup of events in SQL, so that it can be stored and sent.
type Spec struct {
	Grouping
	Buckets *calendar.Buckets `json:"buckets,omitempty"`
	States  []aggregate.Spec  `json:"states,omitempty"`
	// Focus, unless nil, has the column.AppendRowKey of the Keys of some groups.
	// In all other groups, the states that grow are left empty. With Exclusive, those groups are left out.
	Focus     [][]byte `json:"focus,omitempty"`
	Exclusive bool     `json:"exclusive,omitempty"`
}

// Expressions returns all the SQL in the spec.
func (s Spec) Expressions() []string {
	texts := []string{s.Where, s.Unnest, s.Every}
	for _, k := range s.Keys {
		texts = append(texts, k.SQL)
	}
	for _, state := range s.States {
		texts = append(append(texts, state.Filter), state.Args...)
	}
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}

// Rollup is a compiled Spec. It is safe for concurrent use.
type Rollup struct {
	spec    Spec
	keys    []column.Field // with Time first, if there are buckets
	states  []state
	events  *grouping
	columns []string
}

type state struct {
	spec   aggregate.Spec
	filter *expr.Program
	args   []*expr.Program
	types  []column.Type
	stored []column.Field
}

// Compile prepares a rollup of events that have the scope's columns.
func Compile(spec Spec, timeColumn string, scope expr.Scope) (*Rollup, error) {
	events, err := compileGrouping(spec.Grouping, spec.Buckets, timeColumn, scope)
	if err != nil {
		return nil, err
	}
	r := &Rollup{spec: spec, keys: events.fields(), events: events, columns: events.columns()}
	for _, s := range spec.States {
		compiled, err := compileState(s, scope)
		if err != nil {
			return nil, err
		}
		r.states = append(r.states, compiled)
		r.columns = appendColumns(appendColumns(r.columns, compiled.filter), compiled.args...)
	}
	r.columns = slices.DeleteFunc(r.columns, func(name string) bool { return name == itemColumn })
	return r, nil
}

func compileState(spec aggregate.Spec, scope expr.Scope) (state, error) {
	conditions, err := sql.ParseConjuncts(spec.Filter)
	if err != nil {
		return state{}, err
	}
	filter, err := compileAll(conditions, scope)
	if err != nil {
		return state{}, err
	}
	s := state{spec: spec, filter: filter}
	for _, text := range spec.Args {
		arg, err := compile(text, scope)
		if err != nil {
			return state{}, err
		}
		s.args, s.types = append(s.args, arg), append(s.types, arg.Type())
	}
	empty, err := spec.New(s.types)
	if err != nil {
		return state{}, err
	}
	name := spec.Name()
	for _, f := range empty.Export().Fields() {
		s.stored = append(s.stored, column.Field{Name: name + f.Name, Type: f.Type})
	}
	return s, nil
}

func compile(text string, scope expr.Scope) (*expr.Program, error) {
	e, err := sql.ParseExpr(text)
	if err != nil {
		return nil, err
	}
	return CompileExpr(e, scope)
}

// compileAll returns the program of all the conditions together, or nil for none.
func compileAll(conditions []sql.Expr, scope expr.Scope) (*expr.Program, error) {
	if len(conditions) == 0 {
		return nil, nil
	}
	e, scope, err := itemize(sql.And(conditions...), scope)
	if err != nil {
		return nil, err
	}
	return expr.CompileCondition(e, scope)
}

func appendColumns(names []string, programs ...*expr.Program) []string {
	for _, p := range programs {
		if p == nil {
			continue
		}
		for _, name := range p.Columns() {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// Columns returns the columns of events that the rollup reads.
func (r *Rollup) Columns() []string { return slices.Clone(r.columns) }

// Keys returns the columns that identify a group, Time first if there are buckets.
func (r *Rollup) Keys() []column.Field { return slices.Clone(r.keys) }

// Fields returns the columns of a partial result.
func (r *Rollup) Fields() []column.Field {
	fields := r.Keys()
	for _, s := range r.states {
		fields = append(fields, s.stored...)
	}
	return fields
}

// WithKeys returns a rollup without states, which has only some of the keys.
func (r *Rollup) WithKeys(keep func(name string) bool) *Rollup {
	events := *r.events
	events.keys = slices.DeleteFunc(slices.Clone(events.keys), func(k key) bool { return !keep(k.Name) })
	columns := slices.DeleteFunc(events.columns(), func(name string) bool { return name == itemColumn })
	return &Rollup{keys: events.fields(), events: &events, columns: columns}
}

// Project gives each the keys of the events that meet the condition, without
// grouping, in one block or several. A block is valid only during the call.
func (r *Rollup) Project(events *column.Block, each func(keys *column.Block) error) error {
	return inChunks(events.Only(r.columns), r.stepRows(), func(b *column.Block, scratch *scratch) error {
		return r.events.apply(b, scratch, nil, func(b *column.Block, keys []*column.Vector) error {
			out := column.NewBlock(r.keys)
			out.Rows, out.Columns = b.Rows, keys
			return each(out)
		})
	})
}

// Shortcut computes a rollup from the partial rows of a finer one, instead of from events.
type Shortcut struct {
	grouping  *grouping
	columns   []string // that it reads, but for Time
	withTime  []string
	readsTime bool // for more than its buckets
}

// Shortcut compiles g: the rollup's condition and keys, spelled over the keys
// of the finer rollup, which are the scope's columns.
func (r *Rollup) Shortcut(g Grouping, scope expr.Scope) (*Shortcut, error) {
	compiled, err := compileGrouping(g, r.spec.Buckets, Time, scope)
	if err != nil {
		return nil, err
	}
	if !slices.Equal(compiled.fields(), r.keys) {
		return nil, fmt.Errorf("cannot group by %v in place of %v", compiled.fields(), r.keys)
	}
	unbucketed := *compiled
	unbucketed.buckets = nil
	s := &Shortcut{grouping: compiled, columns: unbucketed.columns()}
	s.readsTime = slices.Contains(s.columns, Time)
	s.columns = slices.DeleteFunc(s.columns, func(name string) bool { return name == Time })
	for _, f := range r.Fields()[len(r.keys):] {
		s.columns = append(s.columns, f.Name)
	}
	s.withTime = append(slices.Clone(s.columns), Time)
	return s, nil
}

// Columns returns the columns of the finer rollup that the shortcut reads.
func (s *Shortcut) Columns() []string { return s.withTime }
