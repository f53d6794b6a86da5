// Package access tells who makes a request, and what they may do and see.
package access

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/sql"
	"github.com/millrace/millrace/shared/view"
)

// Caller is the holder of a token. It does not change.
type Caller struct {
	config.Rights
	// ID is the same for callers who get the same answers, and who share limits.
	ID      string
	Expires time.Time // zero for never
	// Catalog has only what the caller may name. It is for planning and listing: queries run on the whole one.
	Catalog *view.Catalog

	rows   map[string][]sql.Expr // by dataset; nil for a caller who sees all events
	hiding []string              // the datasets of which some fields are hidden
}

// Owner returns a caller who may do everything.
func Owner(catalog *view.Catalog) *Caller {
	return &Caller{Rights: config.Rights{Name: "(server)", Scopes: []config.Scope{config.AdminScope}}, Catalog: catalog}
}

// Rows returns the conditions that a dataset's events must meet before anything else looks at them.
func (c *Caller) Rows(dataset string) []sql.Expr { return slices.Clip(c.rows[dataset]) }

// Customer reports whether the caller sees only some events, and must learn nothing of the others.
func (c *Caller) Customer() bool { return c.rows != nil }

// Has reports whether the caller's scopes hold for a dataset.
func (c *Caller) Has(dataset string) bool {
	return !c.Limited() || slices.Contains(c.Datasets, dataset)
}

// SeesAll reports whether the caller may read every field of every event of a dataset.
func (c *Caller) SeesAll(dataset string) bool {
	return c.Has(dataset) && !c.Customer() && !slices.Contains(c.hiding, dataset)
}

// View returns a view as the caller sees it.
func (c *Caller) View(name string) (*view.View, error) {
	v, err := c.Catalog.View(name)
	if err != nil && c.Limited() {
		return nil, c.Forbid("has no view %.100q: GET /v1/views lists those that it has", name)
	}
	return v, err
}

// Forbid returns a refusal that starts with the token's name.
func (c *Caller) Forbid(format string, args ...any) error {
	return problem.New(http.StatusForbidden, "the token %s "+format, append([]any{c.Name}, args...)...)
}

// Screen returns a failure as the caller may read it. That of a layer may count others' events, or name machines.
func (c *Caller) Screen(err error) error {
	if err == nil || !c.Customer() || problem.From(err).Status < http.StatusInternalServerError {
		return err
	}
	return screened{problem.New(problem.From(err).Status, "the server cannot answer now, or not in time: try again, or narrow the range"), err}
}

// screened is a problem for the caller, and its cause for the log.
type screened struct {
	shown *problem.Problem
	cause error
}

func (s screened) Error() string { return s.cause.Error() }
func (s screened) Unwrap() error { return s.shown }

type callerKey struct{}

// Serving returns a context for the requests of a caller.
func Serving(ctx context.Context, c *Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, c)
}

// CallerOf returns the caller of a request or, if none was identified, one who may see nothing.
func CallerOf(ctx context.Context) *Caller {
	if c, ok := ctx.Value(callerKey{}).(*Caller); ok {
		return c
	}
	return &Caller{Rights: config.Rights{Views: []string{""}}, Catalog: new(view.Catalog)}
}
