// Package admission shares a process's memory and processors among its queries,
// and refuses what would overload it.
package admission

import (
	"context"
	"runtime"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/semaphore"

	"github.com/millrace/millrace/shared/problem"
)

const (
	mostQueries = 1024
	// workspace is what a query may borrow for its expressions, beyond its limit.
	workspace = 64 << 20
)

// Desk admits the queries of one process. It is safe for concurrent use.
type Desk struct {
	queries, longScans, bytes atomic.Int64
	// Each kind of work waits only for its own kind.
	reads, scans, long *semaphore.Weighted
}

// NewDesk returns a desk that reports to metrics, unless that is nil.
func NewDesk(metrics prometheus.Registerer) *Desk {
	cores := int64(runtime.GOMAXPROCS(0))
	d := &Desk{reads: semaphore.NewWeighted(2 * cores), scans: semaphore.NewWeighted(2 * cores), long: semaphore.NewWeighted(cores)}
	gauge := func(name, help string, value *atomic.Int64) {
		promauto.With(metrics).NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(value.Load()) })
	}
	gauge("millrace_queries", "Queries under way.", &d.queries)
	gauge("millrace_long_scans", "Of those, the ones that have scanned for long.", &d.longScans)
	gauge("millrace_query_memory_bytes", "What queries hold of memory.query.", &d.bytes)
	return d
}

// Account counts the memory of one request. It is safe for concurrent use.
type Account struct {
	desk        *Desk
	limit       int64
	kept, total atomic.Int64
}

// Account returns an account that may hold so many bytes. All accounts together get little more.
func (d *Desk) Account(limit int64) *Account { return &Account{desk: d, limit: limit} }

// Keep takes memory for results, or with a negative number gives it back.
func (a *Account) Keep(bytes int) error {
	err := a.Borrow(bytes)
	if a.kept.Add(int64(bytes)) > a.limit && bytes > 0 {
		return a.tooLarge()
	}
	return err
}

// Borrow is Keep for what a step of the work needs. The bytes count even after an error.
func (a *Account) Borrow(bytes int) error {
	own, all, room := a.total.Add(int64(bytes)), a.desk.bytes.Add(int64(bytes)), a.limit+workspace
	// Large requests must leave room for small ones, and small ones must not keep a large one from its limit.
	shared := room + room/4
	if own > room/32 {
		shared -= room / 8
	}
	switch {
	case bytes <= 0:
	case own > room:
		return a.tooLarge()
	case all > shared:
		return problem.Unavailable("other queries are using the %s of memory.query: try again", humanize.IBytes(uint64(a.limit)))
	}
	return nil
}

func (a *Account) tooLarge() error {
	return problem.Invalid("the query needs more than the %s of memory.query: narrow its range or filters, group by less, or raise the limit",
		humanize.IBytes(uint64(a.limit)))
}

// Close gives all back.
func (a *Account) Close() { a.desk.bytes.Add(-a.total.Swap(0)) }

// Ticket is the place of one query.
type Ticket struct {
	*Account
	interrupted func() error
	worked      atomic.Int64 // nanoseconds, over all its turns
	longScan    atomic.Bool
}

// Admit returns the ticket of a query that ends with ctx, and may hold so many bytes. The caller closes it.
func (d *Desk) Admit(ctx context.Context, limit int64) (*Ticket, error) {
	if d.queries.Add(1) > mostQueries {
		d.queries.Add(-1)
		return nil, problem.Unavailable("%d queries are under way, which is the limit: try again", mostQueries)
	}
	return &Ticket{Account: d.Account(limit), interrupted: ctx.Err}, nil
}

// Meter is Borrow for expressions, which also learn from it that the query has ended.
func (t *Ticket) Meter(bytes int) error {
	if err := t.Borrow(bytes); err != nil {
		return err
	}
	return t.interrupted()
}

// Close is called once, when no worker is left.
func (t *Ticket) Close() {
	t.Account.Close()
	t.desk.queries.Add(-1)
	if t.longScan.Load() {
		t.desk.longScans.Add(-1)
	}
}
