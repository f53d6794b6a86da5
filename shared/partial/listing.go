package partial

import (
	"slices"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/sql"
)

// Listing asks for the keys of events as they are, ungrouped: the first so many in an order.
type Listing struct {
	Order []column.Order `json:"order"`
	Limit int            `json:"limit"`
	Time  string         `json:"time"` // the key that is the event's time, which the order has
}

// byTime reports whether the order starts with the time, so that files can be passed over.
func (l *Listing) byTime() bool { return l.Order[0].Name == l.Time }

// list holds the rows that may be among the first.
type list struct {
	*Listing
	rows *column.Block
	full bool // rows starts with Limit rows in order, so the last of them is the one to beat
}

// add first asks reserve for all the memory that the list will hold.
func (l *list) add(keys *column.Block, reserve func(size int) error) error {
	keys = keys.Take(keys.First(l.Order, l.Limit))
	if err := reserve(l.rows.Size() + keys.FlatSize()); err != nil {
		return err
	}
	l.rows.Append(keys)
	if l.rows.Rows >= 2*l.Limit || !l.full && l.rows.Rows >= l.Limit {
		kept := column.NewBlock(l.rows.Fields())
		kept.Append(l.rows.Take(l.rows.First(l.Order, l.Limit)))
		l.rows, l.full = kept, true
	}
	return nil
}

// Wants reports whether events whose times lie in extent can still change the result.
func (s *Sink) Wants(extent calendar.Span) bool {
	l := s.list
	switch {
	case l == nil:
		return true
	case l.Limit == 0:
		return false
	case !l.byTime() || !l.full:
		return true
	}
	last := l.rows.Column(l.Order[0].Name).Int(l.Limit - 1)
	if l.Order[0].Descending {
		return extent.To > last
	}
	return extent.From <= last
}

// NewestFirst reports whether the request lists events from the newest back.
func (r Request) NewestFirst() bool {
	return r.Listing != nil && r.Listing.byTime() && r.Listing.Order[0].Descending
}

// longestPicked is the most rows that are worth finding before they are read.
const longestPicked = 1000

// Picking returns the query with only the keys that decide which events a short listing has, or
// nil if it would read as many columns.
func (q *Query) Picking() *Query {
	if q.Listing == nil || q.Listing.Limit > longestPicked || q.Listing.byTime() && q.Spec.Where == "" {
		return nil
	}
	orders := func(name string) bool {
		return slices.ContainsFunc(q.Listing.Order, func(o column.Order) bool { return o.Name == name })
	}
	for _, k := range q.Spec.Keys {
		// An expression that fails on some event must do so wherever that sits.
		if e, _ := sql.ParseExpr(k.SQL); !orders(k.Name) && !isColumn(e) {
			return nil
		}
	}
	picking := *q
	picking.Rollup = q.Rollup.WithKeys(orders)
	if len(picking.Rollup.Columns()) == len(q.Rollup.Columns()) {
		return nil
	}
	return &picking
}

func isColumn(e sql.Expr) bool {
	_, is := e.(*sql.Column)
	return is
}

// Instants returns the times of the events that lead in a listing's result, in order.
func (q *Query) Instants(r *Result) (spans []calendar.Span) {
	rows := column.NewBlock(q.Rollup.Keys())
	for _, b := range r.Blocks {
		rows.Append(b)
	}
	times := column.Gather(nil, rows.Column(q.Listing.Time).Ints, rows.First(q.Listing.Order, q.Listing.Limit))
	slices.Sort(times)
	for _, t := range slices.Compact(times) {
		spans = appendSpan(spans, calendar.Span{From: t, To: t + 1})
	}
	return spans
}
