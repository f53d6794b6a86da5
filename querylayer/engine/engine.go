// Package engine plans a query, asks the speed and serving layers for their
// shares, and merges them into rows.
package engine

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/millrace/millrace/querylayer/access"
	"github.com/millrace/millrace/shared/admission"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/expr"
	"github.com/millrace/millrace/shared/partial"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/view"
)

// Speed is the speed layer, or a client of it.
type Speed interface {
	// Partial answers for every event that is in the log and past the cut of the result's snapshot.
	Partial(ctx context.Context, q *partial.Query) (*partial.Result, error)
	// Status reports on a dataset; with fresh, as of the events now in the log.
	Status(ctx context.Context, dataset string, fresh bool) (partial.Status, error)
	// AwaitHandoff returns once the speed layer holds nothing that the snapshot covers.
	AwaitHandoff(ctx context.Context, dataset string, snapshot int64) error
	// AwaitLoads returns once queries count the loads that need no batch run.
	AwaitLoads(ctx context.Context, dataset string) error
	// AcceptLoss lets queries go on without the offsets now known to be lost, and returns how many were new.
	AcceptLoss(ctx context.Context, dataset string) (int64, error)
}

// Serving is the serving layer, or a client of it.
type Serving interface {
	// Partial answers for the events before a snapshot's cut.
	Partial(ctx context.Context, q *partial.Query, snapshot int64) (*partial.Result, error)
}

// Engine answers queries. It is safe for concurrent use.
type Engine struct {
	Catalog *view.Catalog
	Caller  *access.Caller // for whom it answers
	Speed   Speed
	Serving Serving
	Limits  config.Query
	Desk    *admission.Desk
	Memory  int64 // bytes that a query may hold

	ticket *admission.Ticket // in the copy that runs one query
}

// For returns an engine that answers for another caller.
func (e *Engine) For(c *access.Caller) *Engine {
	other := *e
	other.Caller = c
	return &other
}

// Answer is the rows of a query, and how they were got.
type Answer struct {
	Rows *column.Block
	Zone *time.Location // in which to spell the column `time`, if it holds buckets
	Meta Meta
	// Values is set if the rows are to be given as a plain list too.
	Values *column.Vector
}

// Meta describes an answer.
type Meta struct {
	Snapshot    int64          `json:"snapshot"`
	View        string         `json:"view,omitempty"`
	Plan        string         `json:"plan,omitempty"` // for SQL: which view serves it, or why none does
	From        *string        `json:"from"`
	To          *string        `json:"to"`
	Granularity string         `json:"granularity,omitempty"`
	Timezone    string         `json:"timezone,omitempty"`
	Columns     []column.Field `json:"columns"`
	TotalRows   int            `json:"total_rows"` // before limit and offset
	Batch       ViewShare      `json:"batch"`
	Speed       ViewShare      `json:"speed"`
	Scan        ScanShare      `json:"scan"`
	Missing     []string       `json:"missing,omitempty"` // what allow_stale left out
	ElapsedMS   float64        `json:"elapsed_ms"`
}

// ViewShare counts the view rows that a layer contributed.
type ViewShare struct {
	Rows   int64 `json:"rows"`
	Cached bool  `json:"cached,omitempty"` // some or all of the layer's share was not computed anew
}

// ScanShare counts the raw events that scans contributed.
type ScanShare struct {
	Events int64 `json:"events"`
}

// runner is the work of a query, on an engine that has its ticket.
type runner func(ctx context.Context, e *Engine, now time.Time) (*Answer, error)

// admit runs a query within its limits, and completes its Meta.
func (e *Engine) admit(ctx context.Context, run runner) (_ *Answer, err error) {
	defer func() { err = e.Caller.Screen(err) }()
	began, own := time.Now(), *e
	ctx, cancel := context.WithTimeout(ctx, e.Limits.Timeout)
	defer cancel()
	if own.ticket, err = e.Desk.Admit(ctx, e.Memory, e.customer()); err != nil {
		return nil, err
	}
	defer own.ticket.Close()
	answer, err := run(ctx, &own, began)
	switch {
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return nil, problem.New(http.StatusGatewayTimeout,
			"the query took longer than the %s of query.timeout: narrow its range, add a view that fits it, or raise the limit", e.Limits.Timeout)
	case err != nil:
		return nil, partial.Blame(err)
	case answer.Rows.Rows > e.Limits.MaxRows:
		return nil, e.tooManyRows()
	}
	if len(answer.Meta.Missing) > 0 && e.Caller.Customer() { // the layers count everyone's
		answer.Meta.Missing = []string{"perhaps some events, as the server is behind"}
	}
	answer.Meta.Columns = answer.Rows.Fields()
	answer.Meta.ElapsedMS = float64(time.Since(began).Microseconds()) / 1000
	return answer, nil
}

// scopeOf returns the scope of a query's expressions.
func (e *Engine) scopeOf(d *view.Dataset, now time.Time) expr.Scope {
	scope := d.Scope
	scope.Now, scope.Meter = now, e.ticket.Meter
	return scope
}

func (e *Engine) tooManyRows() error {
	return problem.Invalid("the answer has more than the %d rows of query.max_rows: set a limit, narrow the range, group by less, or raise query.max_rows",
		e.Limits.MaxRows)
}
