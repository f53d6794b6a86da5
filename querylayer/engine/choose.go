package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/partial"
	"github.com/millrace/millrace/shared/rollup"
	"github.com/millrace/millrace/shared/sql"
	"github.com/millrace/millrace/shared/view"
)

// eventCost is about how many view rows in memory can be read for one event from Parquet.
const eventCost = 10

// choice is which view serves a statement, and why each of the others does not.
type choice struct {
	view     string
	verdicts []verdict
}

type verdict struct{ view, reason string }

type candidate struct {
	*view.View
	over rollup.Grouping
	cost float64
}

// choose gives the request its range, and the cheapest view that has the same answer as a scan.
func (e *Engine) choose(ctx context.Context, p *sqlPlan, request *partial.Request) choice {
	var rest []sql.Expr
	request.Span, rest = timeRange(p.inner.where, p.dataset.Schema.Time.Column, p.inner.scope)
	request.Spec.Where = sql.Text(sql.And(rest...))
	var (
		c    choice
		fits []candidate
	)
	for _, v := range p.dataset.Views {
		// A condition that went into the range still counts where it is the view's own.
		spec, own := request.Spec, sql.Conjuncts(v.Where)
		spec.Where = sql.Text(sql.And(slices.DeleteFunc(slices.Clone(p.inner.where), func(condition sql.Expr) bool {
			return !slices.Contains(rest, condition) && !containsExpr(own, condition)
		})...))
		over, err := v.Match(spec)
		switch {
		case !p.inner.grouped:
			c.verdicts = append(c.verdicts, verdict{v.Name, "it keeps groups, and the statement lists events"})
		case err != nil:
			c.verdicts = append(c.verdicts, verdict{v.Name, err.Error()})
		default:
			fits = append(fits, candidate{View: v, over: over})
		}
	}
	if len(fits) == 0 {
		return c
	}
	if len(fits) > 1 {
		status, _ := e.Speed.Status(ctx, p.dataset.Name, false) // without it any choice is still right
		for i := range fits {
			fits[i].cost = cost(fits[i].View, request.Span, status, request.NoScan)
		}
	}
	slices.SortStableFunc(fits, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.cost, b.cost), cmp.Compare(len(a.Dimensions), len(b.Dimensions)), cmp.Compare(b.Grain, a.Grain))
	})
	c.view, request.ViewID, request.OverView = fits[0].Name, fits[0].ID, fits[0].over
	for _, other := range fits[1:] {
		c.verdicts = append(c.verdicts, verdict{other.Name, "it fits, but " + c.view + " costs no more"})
	}
	return c
}

// cost estimates the work of answering from a view, taking events to be spread evenly in time.
func cost(v *view.View, span calendar.Span, status partial.Status, noScan bool) float64 {
	share := func(s calendar.Span) float64 {
		s = s.Intersect(status.Extent)
		return float64(max(s.To-s.From, 0)) / float64(max(status.Extent.To-status.Extent.From, 1))
	}
	whole := calendar.Span{From: calendar.Floor(span.From+v.Grain-1, v.Grain), To: calendar.Floor(span.To, v.Grain)}
	rows, built := status.ViewRows[v.ID]
	if !built {
		whole = calendar.Span{}
	}
	scanned := (share(span) - share(whole)) * float64(status.Total.Events) * eventCost
	if noScan && whole != span {
		scanned += 1e30
	}
	return share(whole)*float64(rows) + scanned
}

func (c choice) summary() string {
	if c.view != "" {
		return "the view " + c.view + " serves the statement"
	}
	reasons := []string{}
	for _, v := range c.verdicts {
		reasons = append(reasons, fmt.Sprintf("%s: %s", v.view, v.reason))
	}
	return "no view fits, so it takes a scan of events (" + cmp.Or(strings.Join(reasons, "; "), "the dataset has none") + ")"
}

// rows is the answer to EXPLAIN: first the source that is used, then the views that are not.
func (c choice) rows() *column.Block {
	b := column.NewBlock([]column.Field{
		{Name: "source", Type: column.String()}, {Name: "used", Type: column.Bool()}, {Name: "reason", Type: column.String()},
	})
	first := verdict{"scan", "no view gives the same answer"}
	if c.view != "" {
		first = verdict{c.view, "it is the cheapest view that gives the same answer; any ragged ends of the range are scanned"}
	}
	used := int64(1)
	for _, v := range append([]verdict{first}, c.verdicts...) {
		b.Columns[0].AppendString(v.view)
		b.Columns[1].AppendInt(used)
		b.Columns[2].AppendString(v.reason)
		b.Rows, used = b.Rows+1, 0
	}
	return b
}
