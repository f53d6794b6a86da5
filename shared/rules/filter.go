package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/expr"
	"github.com/millrace/millrace/shared/schema"
	"github.com/millrace/millrace/shared/sql"
	"github.com/millrace/millrace/shared/view"
)

// Filter is compiled rules. Its zero value matches nothing. It is safe for concurrent use.
type Filter struct {
	timeColumn string
	tests      []test
	columns    []string
}

type test struct {
	Rule
	where *expr.Program // or nil
}

// Condition checks a rule's condition, and returns its one spelling.
func Condition(text string, columns []column.Field) (string, error) {
	if strings.TrimSpace(text) == "" {
		return "", nil
	}
	e, err := view.Parse(text, columns)
	if err == nil {
		// No lookups and no clock: with those, what a rule matches would change under the views.
		err = view.CheckCondition(e, expr.Scope{Columns: columns})
	}
	if err == nil {
		_, err = expr.CompileCondition(e, expr.Scope{Columns: columns})
	}
	if err != nil {
		return "", err
	}
	return e.String(), nil
}

func compile(text string, all schema.Schema) (*expr.Program, error) {
	e, err := sql.ParseExpr(text)
	if err != nil {
		return nil, err
	}
	return expr.CompileCondition(followFields(e, all.Fields), expr.Scope{Columns: append(all.Columns(), eventlog.PositionFields()...)})
}

// Compile prepares the rules for events of a schema.
func (l List) Compile(all schema.Schema) (f Filter, err error) {
	f.timeColumn = all.Time.Column
	for _, r := range l {
		t := test{Rule: r}
		if f.columns = append(f.columns, f.timeColumn); r.Kind != Exclude {
			f.columns = append(f.columns, eventlog.PositionColumns()...)
		}
		if r.Where != "" {
			if t.where, err = compile(r.Where, all); err != nil {
				return f, fmt.Errorf("cannot apply the rule %s, which may need a field that this process has yet to reload: %w", r.ID, err)
			}
			f.columns = append(f.columns, t.where.Columns()...)
		}
		f.tests = append(f.tests, t)
	}
	return f, nil
}

// Select adds to a selection what the filter reads.
func (f Filter) Select(want eventlog.Selection) eventlog.Selection {
	if len(f.tests) > 0 && want.Columns != nil {
		want.Columns = slices.Compact(slices.Sorted(slices.Values(slices.Concat(want.Columns, f.columns))))
	}
	return want
}

// Drop returns the events that no rule matches.
func (f Filter) Drop(events *column.Block) *column.Block {
	matched, _ := f.Match(events)
	if len(matched) == 0 {
		return events
	}
	kept := make([]uint32, 0, events.Rows-len(matched))
	for row := range uint32(events.Rows) {
		if len(matched) > 0 && matched[0] == row {
			matched = matched[1:]
		} else {
			kept = append(kept, row)
		}
	}
	return events.Take(kept)
}

// Match returns, in order, the rows that some rule matches. An event on which
// a condition fails is not among them, and the error is the first such failure.
func (f Filter) Match(events *column.Block) (rows []uint32, failure error) {
	if len(f.tests) == 0 || events.Rows == 0 {
		return nil, nil
	}
	extent := eventlog.Extent(events.Column(f.timeColumn))
	for _, t := range f.tests {
		if !t.Span().Overlaps(extent) {
			continue
		}
		some, err := t.meeting(events, t.candidates(events, f.timeColumn))
		rows, failure = append(rows, some...), cmp.Or(failure, err)
	}
	if len(f.tests) > 1 {
		slices.Sort(rows)
		rows = slices.Compact(rows)
	}
	return rows, failure
}

// candidates returns the rows within the rule's range and cut.
func (t test) candidates(events *column.Block, timeColumn string) (rows []uint32) {
	span, at := t.Span(), events.Only(eventlog.PositionColumns()).Columns
	last, next := eventlog.Stream{Epoch: -1}, int64(0)
	for row, time := range events.Column(timeColumn).Flat().Ints {
		if !span.Contains(time) {
			continue
		}
		if t.Kind != Exclude {
			if stream := (eventlog.Stream{Epoch: at[0].Int(row), Partition: at[1].Int(row)}); stream != last {
				last, next = stream, t.Among[stream]
			}
			if at[2].Int(row) >= next {
				continue
			}
		}
		rows = append(rows, uint32(row))
	}
	return rows
}

// meeting returns those of rows that meet the condition. It halves them to get around the ones that make it fail.
func (t test) meeting(events *column.Block, rows []uint32) ([]uint32, error) {
	if t.where == nil || len(rows) == 0 {
		return rows, nil
	}
	some := events.Only(t.where.Columns()).Take(rows)
	selected, err := t.where.Select(some)
	if err == nil {
		return column.Gather(nil, rows, selected), nil
	}
	if len(rows) == 1 {
		return nil, err
	}
	first, firstErr := t.meeting(events, rows[:len(rows)/2:len(rows)/2])
	second, secondErr := t.meeting(events, rows[len(rows)/2:])
	return append(first, second...), cmp.Or(firstErr, secondErr)
}
