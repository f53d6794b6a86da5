package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/querylayer/access"
	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/expr"
	"github.com/millrace/millrace/shared/partial"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/rollup"
	"github.com/millrace/millrace/shared/sql"
	"github.com/millrace/millrace/shared/view"
)

// plan is a checked query of a view.
type plan struct {
	*Params
	window
	caller *access.Caller
	view   *view.View
	scope  expr.Scope

	query    *partial.Query
	measures view.Measures
	metrics  []view.Term // those shown, then those only ordered or filtered by; spelled over measures
	deciding []string    // the metrics that having, order_by and top read
	shown    []string    // the reply's columns
	having   sql.Expr
	order    []column.Order
	ranking  []column.Order // of top
	shift    *shift         // with compare
}

func (e *Engine) viewOf(params *Params) (*view.View, error) {
	if params.View == "" {
		return nil, problem.Invalid("a query needs a view: GET /v1/views lists them")
	}
	return e.Caller.View(params.View)
}

// DatasetOfQuery returns the name of the dataset that a query reads.
func (e *Engine) DatasetOfQuery(params *Params) (string, error) {
	v, err := e.viewOf(params)
	if err != nil {
		return "", err
	}
	return v.Dataset.Name, nil
}

func (e *Engine) plan(ctx context.Context, params *Params, now time.Time) (*plan, error) {
	v, err := e.viewOf(params)
	if err != nil {
		return nil, err
	}
	return e.planOver(ctx, v, params, now)
}

func (e *Engine) planOver(ctx context.Context, v *view.View, params *Params, now time.Time) (_ *plan, err error) {
	p := &plan{Params: params, caller: e.Caller, view: v, scope: e.scopeOf(v.Dataset, now)}
	p.measures.Scope = p.scope
	if err := p.checkOptions(); err != nil {
		return nil, err
	}
	if p.window, err = e.window(ctx, params, v, now); err != nil {
		return nil, err
	}
	if p.shift, err = p.parseCompare(); err != nil {
		return nil, err
	}
	spec := rollup.Spec{Buckets: p.buckets}
	if spec.Grouping, err = p.grouping(); err != nil {
		return nil, err
	}
	if err := p.chooseMetrics(); err != nil {
		return nil, err
	}
	spec.States = p.measures.States
	request := e.request(v.Dataset, now, p.Scan, p.AllowStale)
	request.Span, request.Spec = p.span, spec
	if request.AsOf, err = parseAsOf(p.AsOf, p.Layer, now); err != nil {
		return nil, err
	}
	if request.OverView, err = v.Match(spec); err == nil {
		request.ViewID = v.ID
	}
	if request.NoScan {
		if err = errors.Join(err, p.fitsGrain()); err != nil {
			return nil, problem.Invalid("the view %s is not enough for this query, as %v: leave out scan: false to read raw events", v.Name, err)
		}
	}
	p.query, err = e.compile(ctx, request)
	return p, err
}

func (p *plan) checkOptions() error {
	switch {
	case p.Limit != nil && *p.Limit < 0 || p.Offset < 0:
		return problem.Invalid("limit and offset cannot be negative")
	case p.Top != nil && (*p.Top < 1 || len(p.GroupBy) == 0):
		return problem.Invalid("top keeps the leading groups, so it must be at least 1 and needs group_by")
	}
	return checkLayer(p.Layer)
}

// fitsGrain refuses what needs a scan whatever the events are. The layers refuse the rest.
func (p *plan) fitsGrain() error {
	grain := p.view.Grain
	if p.span.From%grain != 0 || p.span.To%grain != 0 {
		return fmt.Errorf("the range does not start and end on its grain of %s (align: true widens it)", calendar.GrainName(grain))
	}
	if p.buckets != nil {
		if width, fixed := p.buckets.Period().Fixed(); fixed && width%grain != 0 {
			return fmt.Errorf("the granularity is not a multiple of its grain of %s", calendar.GrainName(grain))
		}
	}
	return nil
}

// grouping spells the query's conditions and groups over the dataset's fields.
func (p *plan) grouping() (rollup.Grouping, error) {
	var keys []view.Term
	if p.buckets != nil {
		p.shown = append(p.shown, rollup.Time)
	}
	for _, name := range p.GroupBy {
		dimension, err := findTerm(p.view, p.view.Dimensions, "dimension", name)
		if err != nil {
			return rollup.Grouping{}, err
		}
		if !slices.Contains(p.shown, name) {
			keys, p.shown = append(keys, dimension), append(p.shown, name)
		}
	}
	kept, keptErr := conditionsOf(p.Filter, p.view, false)
	dropped, droppedErr := conditionsOf(p.FilterNot, p.view, true)
	where, whereErr := p.parseCondition("where", p.Where, view.Fields(p.view.Dimensions))
	if err := errors.Join(keptErr, droppedErr, whereErr); err != nil {
		return rollup.Grouping{}, err
	}
	return p.view.Narrow(p.caller.Rows(p.view.Dataset.Name), slices.Concat(kept, sql.Conjuncts(where)), dropped, keys), nil
}

// parseCondition returns nil for no text.
func (p *plan) parseCondition(key, text string, columns []column.Field) (sql.Expr, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	e, err := view.Parse(text, columns)
	if err == nil {
		err = checkTerms(e)
	}
	if err == nil && rollup.Unnests(e) {
		err = sql.Errorf(e.Pos(), "unnest cannot be used in a condition: use list_contains")
	}
	if err == nil && key == "having" && view.FirstAggregate(e) != nil {
		err = sql.Errorf(e.Pos(), "name one of the view's metrics in place of an aggregate: %s", strings.Join(view.Names(p.view.Metrics), ", "))
	}
	if err == nil {
		scope := p.caller.Narrow(p.scope)
		scope.Columns = columns
		err = view.CheckCondition(e, scope)
	}
	return e, locate(err, key, text)
}

// locate turns a fault in a text of SQL into a problem that says where it is.
func locate(err error, key, text string) error {
	fault, ok := errors.AsType[*sql.Error](err)
	if !ok {
		return err
	}
	before := text[:max(min(fault.At, len(text)), 0)]
	line, position := strings.Count(before, "\n")+1, len([]rune(before))+1
	p := problem.Invalid("%s, line %d, column %d: %s", key, line, len([]rune(before[strings.LastIndex(before, "\n")+1:]))+1, fault.Message)
	p.Line, p.Position = line, position
	return p
}

// chooseMetrics settles the reply's columns, having and order_by, and what must be computed for them.
func (p *plan) chooseMetrics() (err error) {
	columns, metricOf, err := p.availableColumns()
	if err != nil {
		return err
	}
	needed := p.Metrics
	if needed == nil {
		needed = view.Names(p.view.Metrics)
	}
	for _, name := range needed {
		if _, err := findTerm(p.view, p.view.Metrics, "metric", name); err != nil {
			return err
		}
		for _, c := range columns {
			if metricOf[c.Name] == name && !slices.Contains(p.shown, c.Name) {
				p.shown = append(p.shown, c.Name)
			}
		}
	}
	if len(p.shown) == 0 {
		return problem.Invalid("the query asks for nothing: name some metrics, or leave the key out for all")
	}
	if p.having, err = p.parseCondition("having", p.Having, columns); err != nil {
		return err
	}
	for _, name := range view.ColumnsIn(p.having) {
		p.deciding = append(p.deciding, metricOf[name])
	}
	for _, text := range p.OrderBy {
		name, descending := strings.CutPrefix(text, "-")
		if !slices.Contains(namesOf(columns), name) {
			return problem.Invalid("order_by: %s", view.Unknown("column", name, namesOf(columns)))
		}
		p.order, p.deciding = append(p.order, column.Order{Name: name, Descending: descending}), append(p.deciding, metricOf[name])
	}
	if p.Top != nil {
		if p.ranking = slices.DeleteFunc(slices.Clone(p.order), func(o column.Order) bool { return o.Name == rollup.Time }); len(p.ranking) == 0 {
			first := slices.Concat(needed, view.Names(p.view.Metrics))[0]
			p.ranking, p.deciding = []column.Order{{Name: first, Descending: true}}, append(p.deciding, first)
		}
	}
	return p.bindMetrics(slices.Concat(needed, p.deciding))
}

// availableColumns returns all that a row could have, and the metric that each is derived from.
func (p *plan) availableColumns() ([]column.Field, map[string]string, error) {
	var columns []column.Field
	if p.buckets != nil {
		columns = append(columns, column.Field{Name: rollup.Time, Type: column.Timestamp()})
	}
	for _, d := range p.view.Dimensions {
		if slices.Contains(p.shown, d.Name) {
			columns = append(columns, d.Field)
		}
	}
	metricOf := map[string]string{}
	for _, m := range p.view.Metrics {
		derived, err := p.derivedFrom(m.Field)
		if err != nil {
			return nil, nil, err
		}
		for _, c := range append([]column.Field{m.Field}, derived...) {
			if slices.Contains(namesOf(columns), c.Name) {
				return nil, nil, problem.Invalid("compare would add a second column named %s: rename the view's own", c.Name)
			}
			columns, metricOf[c.Name] = append(columns, c), m.Name
		}
	}
	return columns, metricOf, nil
}

func (p *plan) bindMetrics(names []string) error {
	for _, name := range names {
		if name == "" || slices.Contains(view.Names(p.metrics), name) {
			continue
		}
		m, err := findTerm(p.view, p.view.Metrics, "metric", name)
		if err == nil {
			m.Expr, err = p.measures.Extract(m.Expr, nil)
		}
		if err != nil {
			return err
		}
		p.metrics = append(p.metrics, m)
	}
	return nil
}
