package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/params"
	"github.com/millrace/millrace/shared/partial"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/sql"
	"github.com/millrace/millrace/shared/view"
)

// SQLParams is a statement as its client wrote it.
type SQLParams struct {
	SQL        string         `json:"sql"`
	Layer      string         `json:"layer"`
	AsOf       params.Instant `json:"as_of"`
	Scan       *bool          `json:"scan"`
	AllowStale bool           `json:"allow_stale"`
}

// sqlPlan is a checked statement.
type sqlPlan struct {
	dataset *view.Dataset
	explain bool
	inner   *stage // reads the dataset
	outer   *stage // reads the inner's rows; nil if there is no need
}

// SQL answers one SELECT over a dataset, from a view where one gives the same answer.
func (e *Engine) SQL(ctx context.Context, params *SQLParams) (*Answer, error) {
	return e.admit(ctx, func(ctx context.Context, e *Engine, now time.Time) (*Answer, error) {
		if strings.TrimSpace(params.SQL) == "" {
			return nil, problem.Invalid(`there is no statement: send {"sql": "select …"}`)
		}
		if err := checkLayer(params.Layer); err != nil {
			return nil, err
		}
		p, err := e.planSQL(params.SQL, now)
		if err != nil {
			return nil, locate(err, "sql", params.SQL)
		}
		answer, err := e.executeSQL(ctx, p, params, now)
		if fault, ok := errors.AsType[*sql.Error](err); ok { // its position is in a text that the plan made
			return nil, problem.Invalid("sql: %s", fault.Message)
		}
		return answer, err
	})
}

// DatasetOfSQL returns the name of the dataset that a statement reads.
func (e *Engine) DatasetOfSQL(params *SQLParams) (string, error) {
	_, _, d, err := e.parseSQL(params.SQL)
	if err != nil {
		return "", locate(err, "sql", params.SQL)
	}
	return d.Name, nil
}

// parseSQL returns a statement, and the SELECT in it that reads the dataset.
func (e *Engine) parseSQL(text string) (top, first *sql.Select, d *view.Dataset, err error) {
	if top, err = sql.ParseSelect(text); err != nil {
		return nil, nil, nil, err
	}
	first = cmp.Or(top.Subquery, top)
	if err = cmp.Or(checkSize(top), checkSize(first)); err == nil {
		d, err = e.table(first)
	}
	return top, first, d, err
}

func (e *Engine) planSQL(text string, now time.Time) (*sqlPlan, error) {
	top, first, d, err := e.parseSQL(text)
	if err != nil {
		return nil, err
	}
	p, scope := &sqlPlan{explain: top.Explain, dataset: d}, e.Caller.Narrow(e.scopeOf(d, now))
	events := relationOf(e.Caller.Columns(d))
	events.where = e.Caller.Rows(d.Name)
	st, err := bindSelect(first, events)
	if err != nil {
		return nil, err
	}
	if p.inner, err = newStage(st, scope); err != nil || first == top {
		return p, err
	}
	if st.transparent() {
		if st, err = bindSelect(top, st.relation()); err == nil {
			p.inner, err = newStage(st, scope)
		}
		return p, err
	}
	scope.Columns = view.Fields(p.inner.outputs)
	if st, err = bindSelect(top, relationOf(scope.Columns, len(scope.Columns))); err == nil {
		p.outer, err = newStage(st, scope)
	}
	if in := p.inner; err == nil && in.limit < 0 && in.offset == 0 && !in.distinct {
		in.unordered = p.outer.ignoresOrder()
	}
	return p, err
}

func (e *Engine) table(s *sql.Select) (*view.Dataset, error) {
	var names []string
	for _, d := range e.Caller.Catalog.Datasets {
		if names = append(names, d.Name); strings.EqualFold(d.Name, s.Table) {
			return d, nil
		}
	}
	if e.Caller.Limited() {
		return nil, e.Caller.Forbid("has no dataset %.100q, and SQL reads datasets: ask /v1/query for a view", s.Table)
	}
	if v, err := e.Caller.View(s.Table); err == nil {
		return nil, sql.Errorf(s.TableAt, "%s is a view, and SQL reads datasets: select from %s, and the view is used where it fits", v.Name, v.Dataset.Name)
	}
	return nil, sql.Errorf(s.TableAt, "%s", view.Unknown("dataset", s.Table, names))
}

func (e *Engine) executeSQL(ctx context.Context, p *sqlPlan, params *SQLParams, now time.Time) (answer *Answer, err error) {
	request := e.request(p.dataset, now, params.Scan, params.AllowStale)
	if request.AsOf, err = parseAsOf(params.AsOf, params.Layer, now); err != nil {
		return nil, err
	}
	if !p.inner.grouped {
		if request.Listing, err = e.listing(p); err != nil {
			return nil, err
		}
	}
	request.Spec = p.inner.spec
	choice := e.choose(ctx, p, &request)
	answer = &Answer{Meta: Meta{View: choice.view, Plan: choice.summary()}}
	window{span: request.Span, zone: time.UTC}.describe(&answer.Meta)
	if p.explain {
		answer.Rows = choice.rows()
		answer.Meta.TotalRows = answer.Rows.Rows
		return answer, nil
	}
	if request.NoScan && choice.view == "" {
		return nil, problem.Invalid("%s: leave out scan: false to read raw events", answer.Meta.Plan)
	}
	q, err := e.compile(ctx, request)
	if err != nil {
		return nil, err
	}
	blocks, err := e.gather(ctx, q, params.Layer, &answer.Meta)
	if err != nil {
		return nil, err
	}
	if answer.Rows, answer.Meta.TotalRows, err = p.inner.merge(q, blocks); err != nil {
		return nil, err
	}
	if !p.inner.grouped {
		answer.Meta.TotalRows = int(answer.Meta.Scan.Events) // at least: a scan in order of time stops early
	}
	if p.outer != nil {
		answer.Rows, answer.Meta.TotalRows, err = p.outer.over(ctx, q, answer.Rows)
	}
	return answer, err
}

// listing asks for plain rows. Ties go by time and position, so that the same rows win wherever the events sit.
func (e *Engine) listing(p *sqlPlan) (*partial.Listing, error) {
	s, timeColumn := p.inner, p.dataset.Schema.Time.Column
	l := &partial.Listing{Order: s.listingOrder(), Limit: s.rowsNeeded()}
	if p.outer == nil && s.offset < int64(l.Limit) {
		l.Limit = min(l.Limit, int(s.offset)+e.Limits.MaxRows+1) // enough to know that there are too many
	}
	for _, name := range append([]string{timeColumn}, eventlog.PositionColumns()...) {
		if _, err := s.key(&sql.Column{Name: name}); err != nil {
			return nil, err
		}
		l.Order = thenBy(l.Order, s.keyNames[sql.QuoteName(name)])
	}
	l.Time = s.keyNames[sql.QuoteName(timeColumn)]
	return l, nil
}

// merge finishes the stage from the layers' shares.
func (s *stage) merge(q *partial.Query, blocks []*column.Block) (*column.Block, int, error) {
	if s.grouped {
		table, err := q.Merged(blocks)
		if err != nil {
			return nil, 0, err
		}
		return s.finishGroups(table)
	}
	rows := column.NewBlock(q.Rollup.Keys())
	for _, b := range blocks {
		if !slices.Equal(b.Fields(), rows.Fields()) {
			return nil, 0, errors.New("a layer's rows have other columns than were asked for")
		}
		rows.Append(b)
	}
	var ties []string
	for _, o := range q.Listing.Order[len(s.order):] {
		ties = append(ties, o.Name)
	}
	return s.finish(rows, ties)
}
