package view

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/shared/aggregate"
	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/expr"
	"github.com/millrace/millrace/shared/rollup"
	"github.com/millrace/millrace/shared/schema"
	"github.com/millrace/millrace/shared/sql"
)

// stateFormat is part of every view's identity: raise it when a stored state
// or the meaning of an expression changes, and the next run recomputes.
const stateFormat = 1

// View is a rollup that the batch and speed layers keep up to date.
type View struct {
	Name    string
	ID      string // a hash of what its rows mean; the names of the view and its metrics are no part of it
	Dataset *Dataset
	Grain   int64
	config.About

	Where      sql.Expr // or nil
	Dimensions []Term
	Metrics    []Term

	// Reach, unless 0, is how far before the newest events its rows are of any use.
	Reach time.Duration

	Spec   rollup.Spec
	Rollup *rollup.Rollup

	list sql.Expr // that its dimensions unnest
}

// Term is a named expression over a dataset's fields.
type Term struct {
	column.Field
	Expr        sql.Expr
	Description string
}

func newTerm(declared config.Expression, t column.Type, e sql.Expr) Term {
	return Term{Field: column.Field{Name: declared.Name, Type: t}, Expr: e, Description: declared.Description}
}

func compileView(declared config.View, d *Dataset) (*View, error) {
	v := &View{Name: declared.Name, Dataset: d, Grain: declared.Grain, About: declared.About}
	period, err := calendar.ParsePeriod(calendar.GrainName(declared.Grain))
	if err != nil {
		return nil, err
	}
	v.Spec.Buckets = calendar.NewBuckets(period, time.UTC, false)

	var faults []error
	check := func(what string, e config.Expression, compile func(config.Expression, sql.Expr) error) {
		parsed, err := Parse(e.SQL, d.Scope.Columns)
		if err == nil {
			err = compile(e, parsed)
		}
		if err != nil {
			faults = append(faults, e.At.Errorf("view %s, %s: %w", v.Name, strings.TrimSpace(what+" "+e.Name), err))
		}
	}
	if declared.Where.SQL != "" {
		check("where", config.Expression{SQL: declared.Where.SQL, At: declared.Where.At}, v.setWhere)
	}
	for _, e := range declared.Dimensions {
		check("dimension", e, v.addDimension)
	}
	for _, e := range declared.Metrics {
		check("metric", e, v.addMetric)
	}
	if len(faults) > 0 {
		return nil, errors.Join(faults...)
	}
	slices.SortFunc(v.Spec.States, func(a, b aggregate.Spec) int { return strings.Compare(a.Name(), b.Name()) })
	v.Spec.States = slices.CompactFunc(v.Spec.States, func(a, b aggregate.Spec) bool { return a.Name() == b.Name() })
	if v.Rollup, err = rollup.Compile(v.Spec, d.Schema.Time.Column, d.Scope); err != nil {
		return nil, declared.At.Errorf("view %s: %w", v.Name, err)
	}
	v.ID = identify(stateFormat, v.Spec, v.fieldsRead(), d.DedupeBy, d.LookupsIn(v.Spec), v.zoneRead())
	return v, nil
}

// Parse reads an expression, and gives the columns in it their declared spelling.
func Parse(text string, columns []column.Field) (sql.Expr, error) {
	e, err := sql.ParseExpr(text)
	if err != nil {
		return nil, err
	}
	return expr.Resolve(e, columns)
}

// TypeOf checks an expression that holds for one row at a time.
func TypeOf(e sql.Expr, scope expr.Scope) (column.Type, error) {
	if call := FirstAggregate(e); call != nil {
		return column.Type{}, sql.Errorf(call.At, "the aggregate %s cannot be used here, where each row is taken alone", call.Name)
	}
	p, err := rollup.CompileExpr(e, scope)
	if err != nil {
		return column.Type{}, err
	}
	return p.Type(), nil
}

// CheckCondition checks an expression that decides whether a row counts.
func CheckCondition(e sql.Expr, scope expr.Scope) error {
	t, err := TypeOf(e, scope)
	if literal, ok := e.(*sql.Literal); err != nil || t == column.Bool() || ok && literal.Kind == sql.LiteralNull {
		return err
	}
	return sql.Errorf(e.Pos(), "a condition must be true or false, but %s is of type %s: compare it with something", e, t)
}

var errOnlyDimensions = errors.New("only a dimension can unnest a list: use list_contains or len here")

func (v *View) setWhere(_ config.Expression, e sql.Expr) error {
	v.Where, v.Spec.Where = e, e.String()
	if rollup.Unnests(e) {
		return errOnlyDimensions
	}
	return CheckCondition(e, v.Dataset.Scope)
}

func (v *View) addDimension(declared config.Expression, e sql.Expr) error {
	list, err := rollup.ListIn(e, v.list)
	if err != nil {
		return err
	}
	v.list, v.Spec.Unnest = list, sql.Text(list)
	t, err := TypeOf(e, v.Dataset.Scope)
	v.Dimensions = append(v.Dimensions, newTerm(declared, t, e))
	v.Spec.Keys = append(v.Spec.Keys, rollup.Key{Name: declared.Name, SQL: e.String()})
	return err
}

func (v *View) addMetric(declared config.Expression, e sql.Expr) error {
	if rollup.Unnests(e) {
		return errOnlyDimensions
	}
	measures := Measures{Scope: v.Dataset.Scope}
	overResults, err := measures.Extract(e, nil)
	if err != nil {
		return err
	}
	if len(measures.Functions) == 0 {
		return errors.New("a metric needs an aggregate, such as count(*) or sum(x)")
	}
	scope := v.Dataset.Scope
	scope.Columns = measures.Fields
	t, err := TypeOf(overResults, scope)
	v.Metrics = append(v.Metrics, newTerm(declared, t, e))
	v.Spec.States = append(v.Spec.States, measures.States...)
	return err
}

func (v *View) fieldsRead() []schema.Field {
	var fields []schema.Field
	for _, name := range v.Rollup.Columns() {
		for _, f := range v.Dataset.Schema.Fields {
			if f.Required = false; f.Name == name {
				fields = append(fields, f)
			}
		}
	}
	return fields
}

// zoneRead returns the dataset's zone if the view reads a timestamp field, as older events may fill that from their text.
func (v *View) zoneRead() string {
	if slices.ContainsFunc(v.fieldsRead(), func(f schema.Field) bool { return f.Type == column.Timestamp() }) {
		return v.Dataset.Schema.Time.Timezone
	}
	return ""
}

// Fields returns the names and types of terms.
func Fields(terms []Term) []column.Field {
	fields := make([]column.Field, len(terms))
	for i, t := range terms {
		fields[i] = t.Field
	}
	return fields
}

// Names returns the names of terms.
func Names(terms []Term) []string {
	names := make([]string, len(terms))
	for i, t := range terms {
		names[i] = t.Name
	}
	return names
}
