package engine

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/params"
	"github.com/millrace/millrace/shared/partial"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/snapshot"
	"github.com/millrace/millrace/shared/view"
)

// The values of a query's layer.
const (
	bothLayers = ""
	batchLayer = "batch"
	speedLayer = "speed"
)

func checkLayer(layer string) error {
	if layer != bothLayers && layer != batchLayer && layer != speedLayer {
		return problem.Invalid("layer is %q: use batch or speed, or leave it out for both", layer)
	}
	return nil
}

// parseAsOf returns nil for a query of the present.
func parseAsOf(text params.Instant, layer string, now time.Time) (*snapshot.Ref, error) {
	if text == "" {
		return nil, nil
	}
	if layer == speedLayer {
		return nil, problem.Invalid("as_of gives the batch answer as it stood then, so it does not go with layer: speed")
	}
	ref, err := snapshot.ParseRef(string(text), now)
	if err != nil {
		return nil, problem.Invalid("as_of: %v", err)
	}
	return &ref, nil
}

// shares is the partial results of both layers, which hold each event once.
type shares struct {
	speed, batch []*column.Block
	snapshot     int64 // at whose cut they meet
	snapshotID   string
}

func (s shares) all() []*column.Block { return slices.Concat(s.speed, s.batch) }

func (e *Engine) gather(ctx context.Context, q *partial.Query, layer string, meta *Meta) ([]*column.Block, error) {
	s, err := e.askLayers(ctx, q, q, layer, meta)
	return s.all(), err
}

// askLayers asks the speed layer first, which names the snapshot whose cut it starts
// at. The serving layer can answer for any snapshot, so the two always meet
// exactly, with no pin to hold and no race with a handoff.
func (e *Engine) askLayers(ctx context.Context, q, ofServing *partial.Query, layer string, meta *Meta) (shares, error) {
	s, before, lost := shares{snapshot: partial.Newest}, *meta, int64(0)
	take := func(r *partial.Result, share *ViewShare) []*column.Block {
		s.snapshot, s.snapshotID, lost = r.Snapshot, r.SnapshotID, max(lost, r.Lost)
		meta.count(r, share)
		return r.Blocks
	}
	if layer != batchLayer && q.AsOf == nil {
		switch recent, err := e.Speed.Partial(ctx, q); {
		case err == nil:
			s.speed = take(recent, &meta.Speed)
		case q.AllowStale && layer == bothLayers && ctx.Err() == nil && problem.From(err).Status == http.StatusServiceUnavailable:
			meta.miss("all events past the snapshot: " + err.Error())
		default:
			return s, err
		}
	}
	if layer != speedLayer {
		older, err := e.Serving.Partial(ctx, ofServing, s.snapshot)
		if err != nil && e.overtaken(ctx, q, s.snapshot, err) {
			*meta = before
			return e.askLayers(ctx, q, ofServing, layer, meta)
		} else if err != nil {
			return s, err
		}
		if s.snapshot != partial.Newest && older.SnapshotID != s.snapshotID {
			return s, problem.Unavailable("the serving layer's snapshot %d is not the speed layer's snapshot %d: do all roles use the same store?", older.Snapshot, s.snapshot)
		}
		s.batch = take(older, &meta.Batch)
	}
	if lost > 0 {
		loss := fmt.Sprintf("up to %d events that were lost, as they left Kafka, or were damaged in the log, before they were archived", lost)
		if !q.AllowStale {
			return s, problem.Unavailable("the dataset %s lacks %s: run `millrace accept-loss %[1]s` to go on without them, or set allow_stale", q.DatasetName, loss)
		}
		meta.miss(loss)
	}
	return s, nil
}

func (m *Meta) count(r *partial.Result, share *ViewShare) {
	share.Rows, share.Cached = share.Rows+r.Rows, share.Cached || r.Cached
	m.Scan.Events, m.Snapshot = m.Scan.Events+r.Scanned, r.Snapshot
	m.miss(r.Missing)
}

// overtaken reports whether a snapshot may have failed because an erasure has deleted it.
func (e *Engine) overtaken(ctx context.Context, q *partial.Query, number int64, failure error) bool {
	if number == partial.Newest || ctx.Err() != nil || problem.From(failure).Status != http.StatusServiceUnavailable {
		return false
	}
	status, err := e.Speed.Status(ctx, q.DatasetName, false)
	return err == nil && status.Snapshot > number
}

func (m *Meta) miss(what string) {
	if what != "" && !slices.Contains(m.Missing, what) {
		m.Missing = append(m.Missing, what)
	}
}

type noCache struct{}

// WithoutCache returns a context in which queries use no result that was computed before.
func WithoutCache(ctx context.Context) context.Context {
	return context.WithValue(ctx, noCache{}, true)
}

// request returns what every request for a dataset has.
func (e *Engine) request(d *view.Dataset, now time.Time, scan *bool, allowStale bool) partial.Request {
	return partial.Request{
		DatasetName: d.Name, DatasetID: d.ID, Now: now, NoScan: scan != nil && !*scan, AllowStale: allowStale, Customer: e.customer(),
	}
}

func (e *Engine) compile(ctx context.Context, r partial.Request) (*partial.Query, error) {
	d, err := e.Catalog.Dataset(r.DatasetName)
	if err != nil {
		return nil, err
	}
	r.Lookups, r.NoCache = d.LookupsIn(r.Spec), ctx.Value(noCache{}) != nil
	// Without the clock the request is the same the next time. It compiles unless it reads the clock.
	timeless := r
	timeless.Now = time.Time{}
	q, err := partial.Compile(timeless, e.Catalog, e.ticket)
	if err != nil {
		q, err = partial.Compile(r, e.Catalog, e.ticket)
	}
	if err == nil && q.NoScan && q.Customer != "" { // the layers would refuse only where someone has events
		if q.NoScan = false; !q.TakesWholeRows(calendar.AllTime()) {
			return nil, problem.Invalid("the range or the buckets are not made of the view's whole rows: leave out scan: false")
		}
	}
	return q, err
}

// customer returns a name for the caller if that is one, and otherwise "".
func (e *Engine) customer() string {
	if !e.Caller.Customer() {
		return ""
	}
	return strconv.FormatUint(xxh3.HashString(e.Caller.ID), 36)
}
