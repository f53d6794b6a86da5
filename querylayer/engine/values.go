package engine

import (
	"context"
	"strings"

	"github.com/millrace/millrace/shared/params"
	"github.com/millrace/millrace/shared/sql"
)

// ValuesParams asks for the values that a dimension has.
type ValuesParams struct {
	Search     string         `json:"search"`
	From       params.Instant `json:"from"`
	To         params.Instant `json:"to"`
	Through    params.Instant `json:"through"`
	Align      bool           `json:"align"`
	Timezone   string         `json:"timezone"`
	WeekStart  string         `json:"week_start"`
	Filter     params.Filter  `json:"filter"`
	FilterNot  params.Filter  `json:"filter_not"`
	Where      string         `json:"where"`
	Limit      *int64         `json:"limit"`
	Offset     int64          `json:"offset"`
	AllowStale bool           `json:"allow_stale"`
}

// Values returns a dimension's values in order: those of the events asked for that contain the search, in any letter case.
func (e *Engine) Values(ctx context.Context, view, dimension string, v *ValuesParams) (*Answer, error) {
	p := &Params{
		View: view, GroupBy: []string{dimension}, Metrics: []string{},
		From: v.From, To: v.To, Through: v.Through, Align: v.Align, Timezone: v.Timezone, WeekStart: v.WeekStart,
		Filter: v.Filter, FilterNot: v.FilterNot, Where: v.Where, Limit: v.Limit, Offset: v.Offset, AllowStale: v.AllowStale,
	}
	if v.Search != "" {
		p.Having = "contains(lower(cast(" + sql.QuoteName(dimension) + " as varchar)), lower(" + sql.QuoteString(strings.ToValidUTF8(v.Search, "\uFFFD")) + "))"
	}
	return e.Query(ctx, p)
}
