package batchlayer

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/expr"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/rules"
	"github.com/millrace/millrace/shared/runs"
	"github.com/millrace/millrace/shared/sql"
	"github.com/millrace/millrace/shared/view"
)

const mostErased = 10_000 // values in one erasure

// erasureParams names a person by the values of a field.
type erasureParams struct {
	ID     string   `json:"id"` // so that a repeat gets the first call's report
	Field  string   `json:"field"`
	Values []string `json:"values"`
	Reason string   `json:"reason"`
	DryRun bool     `json:"dry_run"`
}

func (r *runner) newErasure(p erasureParams) (*erasure, error) {
	if len(p.Values) == 0 || len(p.Values) > mostErased || slices.Contains(p.Values, "") || p.Field == "" {
		return nil, problem.Invalid(`name the person by a field and 1 to %d values that are not empty, as in {"field": "user_id", "values": ["u1"]}`, mostErased)
	}
	field, err := view.Parse(p.Field, r.Master.Fields())
	var kind column.Type
	if err == nil {
		kind, err = view.TypeOf(field, expr.Scope{Columns: r.Master.Fields()})
	}
	if err != nil {
		return nil, problem.Invalid("field: %v", err)
	}
	in, tests := &sql.In{Operand: field}, []string{}
	for _, value := range p.Values {
		in.List = append(in.List, &sql.Literal{Kind: sql.LiteralString, Text: value})
		tests = append(tests, fmt.Sprintf("list_contains(%s, %s)", field, sql.QuoteString(value)))
	}
	where := in.String()
	if kind.List {
		where = anyOf(tests)
	}
	if where, err = rules.Condition(where, r.Master.Fields()); err != nil {
		return nil, problem.Invalid("values: %v", err)
	}
	id, err := uuid.Parse(cmp.Or(p.ID, uuid.NewString()))
	if err != nil {
		return nil, problem.Invalid("id must be a UUID, or left out")
	}
	report := runs.Erasure{ID: id.String(), State: runs.ErasurePending, Field: field.String(), Reason: p.Reason, Created: time.Now().UTC(), Done: []string{}, Remains: []string{}}
	return &erasure{Erasure: report, Where: where, Values: p.Values}, nil
}

// anyOf joins conditions as a balanced tree, since a chain of many is too deep to parse.
func anyOf(conditions []string) string {
	if half := len(conditions) / 2; half > 0 {
		return "(" + anyOf(conditions[:half]) + ") or (" + anyOf(conditions[half:]) + ")"
	}
	return conditions[0]
}

func (e *erasure) rule() rules.Rule {
	return rules.New(rules.Exclude, calendar.AllTime(), e.Where, nil)
}
