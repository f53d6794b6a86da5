// Package admission shares a process's memory and processors among its queries,
// and refuses what would overload it.
package admission

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/semaphore"

	"github.com/millrace/millrace/shared/problem"
)

const mostQueries = 1024

// Desk admits the queries of one process. It is safe for concurrent use.
type Desk struct {
	queries, longScans, bytes atomic.Int64
	bySize                    [sizes]atomic.Int64 // the bytes of the accounts of each size
	// Each kind of work waits only for its own kind.
	reads, scans, long *semaphore.Weighted
	customers          shares
	places             *semaphore.Weighted // for long scans
}

// NewDesk returns a desk that reports to metrics, unless that is nil.
func NewDesk(metrics prometheus.Registerer) *Desk {
	cores := int64(runtime.GOMAXPROCS(0))
	d := &Desk{reads: semaphore.NewWeighted(2 * cores), scans: semaphore.NewWeighted(cores), long: semaphore.NewWeighted(cores)}
	d.places, d.customers.byName = semaphore.NewWeighted(placesForLongScans), map[string]share{}
	gauge := func(name, help string, value *atomic.Int64) {
		promauto.With(metrics).NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(value.Load()) })
	}
	gauge("millrace_queries", "Queries under way.", &d.queries)
	gauge("millrace_long_scans", "Of those, the ones that have scanned for long.", &d.longScans)
	gauge("millrace_query_memory_bytes", "What queries hold of memory.query.", &d.bytes)
	return d
}

// Ticket is the place of one query.
type Ticket struct {
	*Account
	customer    string
	interrupted func() error
	worked      atomic.Int64 // nanoseconds, over all its turns

	placing  sync.Once
	unplaced error
	releases []func() // of its place
}

// Admit returns the ticket of a query that ends with ctx, and may hold so many bytes.
// A customer, unless that is empty, gets only a share of the long scans. The caller closes the ticket.
func (d *Desk) Admit(ctx context.Context, limit int64, customer string) (*Ticket, error) {
	if d.queries.Add(1) > mostQueries {
		d.queries.Add(-1)
		return nil, problem.Unavailable("%d queries are under way, which is the limit: try again", mostQueries)
	}
	return &Ticket{Account: d.Account(limit), customer: customer, interrupted: ctx.Err}, nil
}

// Meter is Borrow for expressions, which also learn from it that the query has ended.
func (t *Ticket) Meter(bytes int) error {
	if bytes != 0 {
		if err := t.Borrow(bytes); err != nil {
			return err
		}
	}
	return t.interrupted()
}

// Close is called once, when no worker is left.
func (t *Ticket) Close() {
	t.Account.Close()
	t.desk.queries.Add(-1)
	for _, release := range t.releases {
		release()
	}
}
