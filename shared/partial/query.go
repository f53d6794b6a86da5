// Package partial is what the query layer asks of the speed and serving layers:
// a rollup of their share of the events, from view rows where those give the
// exact answer and from raw events elsewhere.
package partial

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/millrace/millrace/shared/admission"
	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/rollup"
	"github.com/millrace/millrace/shared/shard"
	"github.com/millrace/millrace/shared/snapshot"
	"github.com/millrace/millrace/shared/view"
)

// Newest asks the serving layer for the newest snapshot that it knows.
const Newest = -1

// Request is a question as plain data, which can be sent to another process.
type Request struct {
	DatasetName string            `json:"dataset"`
	DatasetID   string            `json:"dataset_id"`
	Span        calendar.Span     `json:"span"`
	Spec        rollup.Spec       `json:"spec"`              // over events
	ViewID      string            `json:"view_id,omitempty"` // of a view that matches Spec
	OverView    rollup.Grouping   `json:"over_view"`
	Listing     *Listing          `json:"listing,omitempty"` // in place of grouping
	Lookups     map[string]string `json:"lookups,omitempty"` // the hashes of those that Spec uses
	Now         time.Time         `json:"now"`               // zero if Spec does not read the clock
	AsOf        *snapshot.Ref     `json:"as_of,omitempty"`   // in place of the snapshot that the serving layer is asked for
	Shard       shard.Shard       `json:"shard,omitzero"`    // whose days the serving layer is asked for
	NoCache     bool              `json:"no_cache,omitempty"`
	NoScan      bool              `json:"no_scan,omitempty"`
	AllowStale  bool              `json:"allow_stale,omitempty"`
	Customer    string            `json:"customer,omitempty"` // names a caller who must learn nothing of others' events
}

// Query is a compiled Request. It is safe for concurrent use.
type Query struct {
	Request
	Dataset  *view.Dataset
	View     *view.View // or nil
	Rollup   *rollup.Rollup
	Ticket   *admission.Ticket
	shortcut *rollup.Shortcut
	tables   *sync.Map // that its workers filled, by the block that each exported
}

// Resolve returns what a request reads, or an error if this process's catalog defines that differently.
func (r Request) Resolve(catalog *view.Catalog) (*view.Dataset, *view.View, error) {
	if d, err := catalog.Dataset(r.DatasetName); err == nil && d.ID == r.DatasetID && maps.Equal(d.LookupsIn(r.Spec), r.Lookups) {
		if r.ViewID == "" {
			return d, nil, nil
		}
		for _, v := range d.AllViews() {
			if v.ID == r.ViewID {
				return d, v, nil
			}
		}
	}
	return nil, nil, problem.Unavailable("the roles define the dataset %s, its views or its lookups differently: give them all the same files, and run `millrace reload`", r.DatasetName)
}

// Compile prepares a request for this process's catalog.
func Compile(r Request, catalog *view.Catalog, ticket *admission.Ticket) (q *Query, err error) {
	q = &Query{Request: r, Ticket: ticket, tables: new(sync.Map)}
	if q.Dataset, q.View, err = r.Resolve(catalog); err != nil {
		return nil, err
	}
	scope := q.Dataset.Scope
	scope.Now, scope.Meter, scope.Confined = r.Now, ticket.Meter, r.Customer != ""
	if q.Rollup, err = rollup.Compile(r.Spec, q.Dataset.Schema.Time.Column, scope); err == nil && q.View != nil {
		scope.Columns = q.View.Rollup.Keys()
		q.shortcut, err = q.Rollup.Shortcut(r.OverView, scope)
	}
	if _, refused := errors.AsType[*problem.Problem](err); err != nil && !refused {
		err = problem.Invalid("%v", err)
	}
	return q, err
}

// Over returns the same question of another range.
func (q *Query) Over(span calendar.Span) *Query {
	other := *q
	other.Span = span
	return &other
}

// Split divides the query's range within one day into what view rows answer
// and what must be scanned. All of the layer's events of that day lie in
// extent. Without indexed, the layer has no rows of the view for the day.
func (q *Query) Split(day int64, extent calendar.Span, indexed bool) (fromView, fromEvents []calendar.Span, err error) {
	span := calendar.DayOf(day)
	if q.Customer != "" { // how the day is divided shows in the reply, and would tell when others' events begin and end
		extent = span
	}
	needed := q.Span.Intersect(span).Intersect(extent)
	if needed.Empty() {
		return nil, nil, nil
	}
	if q.View == nil || !indexed {
		if q.NoScan {
			return nil, nil, problem.Unavailable("the view has no rows for %s, because it is new, its file is damaged, or an expression of it fails on that day: "+
				"leave out scan: false, or see the server's log", calendar.DayName(day))
		}
		return nil, []calendar.Span{needed}, nil
	}
	grain, from := q.View.Grain, needed.From
	if q.bucketsSplitEveryRow() {
		fromEvents, from = []calendar.Span{needed}, needed.To
	}
	for from < needed.To {
		piece := q.Span.Intersect(span).Intersect(q.bucketsAround(from))
		from = piece.To
		// Where no event lies beyond a ragged edge, the row on that edge is exact too.
		whole := calendar.Span{From: calendar.Floor(piece.From+grain-1, grain), To: calendar.Floor(piece.To, grain)}
		if piece.From <= extent.From {
			whole.From = calendar.Floor(piece.From, grain)
		}
		if piece.To >= extent.To {
			whole.To = calendar.Floor(piece.To+grain-1, grain)
		}
		if whole.From < piece.From && !q.bucketsAround(piece.From).Contains(whole.From) {
			whole.From += grain // a row is put in the bucket of its start
		}
		if whole.Empty() {
			fromEvents = appendSpan(fromEvents, piece)
			continue
		}
		fromView = appendSpan(fromView, whole)
		fromEvents = appendSpan(appendSpan(fromEvents, calendar.Span{From: piece.From, To: whole.From}), calendar.Span{From: whole.To, To: piece.To})
	}
	if q.NoScan && len(fromEvents) > 0 {
		return nil, nil, problem.Invalid("the %s rows of the view %s do not fit the range or the buckets at %s: "+
			"leave out scan: false, set align: true, or choose buckets made of whole rows",
			calendar.GrainName(grain), q.View.Name, calendar.AppendTime(nil, fromEvents[0].From, time.UTC))
	}
	return fromView, fromEvents, nil
}

// TakesWholeRows reports whether the view's rows would answer for a part of the range, whatever the events were.
func (q *Query) TakesWholeRows(part calendar.Span) bool {
	if part = part.Intersect(q.Span); part.Empty() {
		return true
	}
	if q.View == nil || q.bucketsSplitEveryRow() {
		return false
	}
	spans := []calendar.Span{part}
	for _, month := range []time.Month{time.January, time.July} { // for both of a zone's offsets
		spans = append(spans, q.bucketsAround(time.Date(2025, month, 15, 0, 0, 0, 0, time.UTC).UnixMicro()))
	}
	return !slices.ContainsFunc(spans, func(s calendar.Span) bool { return s.From%q.View.Grain != 0 || s.To%q.View.Grain != 0 })
}

func (q *Query) bucketsSplitEveryRow() bool {
	if q.Spec.Buckets == nil {
		return false
	}
	width, fixed := q.Spec.Buckets.Period().Fixed()
	return fixed && width < q.View.Grain
}

// bucketsAround returns a span around t that no bucket's edge cuts a view row in.
func (q *Query) bucketsAround(t int64) calendar.Span {
	if q.Spec.Buckets == nil {
		return calendar.AllTime()
	}
	if width, origin, ok := q.Spec.Buckets.Fixed(); ok && width%q.View.Grain == 0 && origin%q.View.Grain == 0 {
		return calendar.AllTime()
	}
	return q.Spec.Buckets.Around(t)
}

func appendSpan(spans []calendar.Span, s calendar.Span) []calendar.Span {
	switch last := len(spans) - 1; {
	case s.Empty():
	case last >= 0 && spans[last].To == s.From:
		spans[last].To = s.To
	default:
		spans = append(spans, s)
	}
	return spans
}

// Selection returns what a scan of the given spans needs to read.
func (q *Query) Selection(spans []calendar.Span) eventlog.Selection {
	columns := q.Rollup.Columns()
	if timeColumn := q.Dataset.Schema.Time.Column; !slices.Contains(columns, timeColumn) {
		columns = append(columns, timeColumn)
	}
	return eventlog.Selection{Columns: columns, Spans: spans}
}
