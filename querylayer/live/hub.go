// Package live sends answers as server-sent events whenever they change.
//
// Clients with one query share a feed, which evaluates it and keeps only the
// newest answer. Each client takes that at its own pace, so none holds up another.
package live

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/zeebo/xxh3"

	"github.com/millrace/millrace/shared/broadcast"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/retry"
)

const (
	lookEvery = 40 * time.Millisecond
	// refreshEvery is for what moves with the clock, and for queries that failed.
	refreshEvery = time.Second
	mostFeeds    = 1000
	mostClients  = 10_000
)

// Message is one evaluation of a query.
type Message struct {
	Data []byte // JSON on one line
	Tag  uint64 // the same for answers that say the same
}

// Source is a query that can be followed.
type Source struct {
	Key         string // the same for the same query
	Caller      string // only the streams of one caller share a feed
	MostStreams int    // of the caller; 0 for no limit of its own
	Dataset     string
	Answer      func(context.Context) (Message, error)
}

// Hub runs the feeds. It is safe for concurrent use.
type Hub struct {
	ctx context.Context
	// version returns something that changes whenever a dataset's answers may.
	version func(ctx context.Context, dataset string) (string, error)

	mu      sync.Mutex
	feeds   map[string]*topic[frame]
	pulses  map[string]*topic[string] // by dataset
	clients int
	streams map[string]int // by caller
}

// NewHub returns a hub whose streams end with ctx.
func NewHub(ctx context.Context, version func(ctx context.Context, dataset string) (string, error), metrics prometheus.Registerer) *Hub {
	h := &Hub{ctx: ctx, version: version, feeds: map[string]*topic[frame]{}, pulses: map[string]*topic[string]{}, streams: map[string]int{}}
	gauge := func(name, help string, value func() int) {
		promauto.With(metrics).NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 {
			h.mu.Lock()
			defer h.mu.Unlock()
			return float64(value())
		})
	}
	gauge("millrace_live_clients", "Open streams of /v1/live.", func() int { return h.clients })
	gauge("millrace_live_queries", "Distinct queries that they follow.", func() int { return len(h.feeds) })
	return h
}

// topic is a value that one goroutine keeps up to date for as long as it has users.
type topic[T any] struct {
	users   int // guarded by the hub's mu
	stop    context.CancelFunc
	latest  atomic.Pointer[T]
	changed broadcast.Signal
}

func (t *topic[T]) publish(value T) {
	t.latest.Store(&value)
	t.changed.Notify()
}

// join returns the topic under key, which it starts if need be, and what to call when done with it. The caller holds mu.
func join[T any](h *Hub, topics map[string]*topic[T], key string, run func(context.Context, *topic[T])) (t *topic[T], leave func()) {
	if t = topics[key]; t == nil {
		ctx, stop := context.WithCancel(h.ctx)
		t = &topic[T]{stop: stop}
		topics[key] = t
		go run(ctx, t)
	}
	t.users++
	return t, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if t.users--; t.users == 0 {
			delete(topics, key)
			t.stop()
		}
	}
}

// pulse publishes a dataset's version whenever that changes.
func (h *Hub) pulse(ctx context.Context, dataset string, t *topic[string]) {
	for last := ""; retry.Sleep(ctx, lookEvery); {
		if version, err := h.version(ctx, dataset); err == nil && version != last { // a feed's own refresh meets any failure
			last = version
			t.publish(version)
		}
	}
}

// frame is an event as it is sent.
type frame struct {
	text    []byte
	tag     uint64
	failure error
}

func (h *Hub) feed(ctx context.Context, s Source, t *topic[frame]) {
	h.mu.Lock()
	pulse, leave := join(h, h.pulses, s.Dataset, func(ctx context.Context, t *topic[string]) { h.pulse(ctx, s.Dataset, t) })
	h.mu.Unlock()
	defer leave()
	for {
		changed, began := pulse.changed.Next(), time.Now()
		next := evaluate(ctx, s)
		if last := t.latest.Load(); ctx.Err() == nil && (last == nil || last.tag != next.tag) {
			t.publish(next)
		}
		took := time.Since(began)
		if !retry.Sleep(ctx, took) { // so a costly query takes at most half a processor
			return
		}
		select {
		case <-changed:
		case <-time.After(max(refreshEvery, 20*took)):
		case <-ctx.Done():
			return
		}
	}
}

func evaluate(ctx context.Context, s Source) frame {
	var m Message
	err := problem.Guard(func() (err error) {
		m, err = s.Answer(ctx)
		return err
	})()
	if err != nil {
		text, _ := json.Marshal(problem.From(err)) // it is plain data
		return frame{text: fmt.Appendf(nil, "event: problem\ndata: %s\n\n", text), tag: xxh3.Hash(text), failure: err}
	}
	return frame{text: fmt.Appendf(nil, "event: answer\ndata: %s\n\n", m.Data), tag: m.Tag}
}
