// Package ingest turns requests into events in the log.
package ingest

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"sync"

	"github.com/gin-gonic/gin"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/zeebo/xxh3"
	"golang.org/x/sync/semaphore"

	"github.com/millrace/millrace/shared/event"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/schema"
	"github.com/millrace/millrace/shared/view"
)

const (
	// A block is large enough to share its dictionaries, and small enough to stay in the processor's cache.
	blockRows  = 1 << 15
	blockBytes = 4 << 20

	mostRejects = 100_000 // in one request: a reject is far larger than the shortest bad line
	longestKey  = 255
)

// Service takes events for every dataset.
type Service struct {
	catalog *view.Catalog
	inlets  map[string]*inlet
	room    *semaphore.Weighted // for bodies
}

// inlet takes the events of one dataset.
type inlet struct {
	schema             schema.Schema
	log                eventlog.Log
	decoders           sync.Pool
	accepted, rejected prometheus.Counter
}

// New returns a service that writes to the datasets' logs, which are given by name.
func New(catalog *view.Catalog, logs map[string]eventlog.Log, metrics prometheus.Registerer) *Service {
	events := promauto.With(metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "millrace_ingest_events_total", Help: "Events in acknowledged requests, repeats included.",
	}, []string{"dataset", "outcome"})
	s := &Service{catalog: catalog, inlets: map[string]*inlet{}, room: semaphore.NewWeighted(bodyBudget)}
	for _, d := range catalog.Datasets {
		s.inlets[d.Name] = &inlet{
			schema: d.Schema, log: logs[d.Name],
			accepted: events.WithLabelValues(d.Name, "accepted"), rejected: events.WithLabelValues(d.Name, "rejected"),
		}
	}
	return s
}

// Routes adds the service's endpoint.
func (s *Service) Routes(router gin.IRoutes) {
	router.POST("/v1/datasets/:name/events", func(c *gin.Context) {
		receipt, err := s.post(c.Request, c.Param("name"))
		if err != nil {
			_ = c.Error(err) // for the request's log line
			problem.Write(c.Writer, err)
			return
		}
		c.Header("Content-Type", "application/json")
		_ = json.NewEncoder(c.Writer).Encode(receipt) // a failure means that the client has left
	})
}

func (s *Service) post(r *http.Request, name string) (eventlog.Receipt, error) {
	d, err := s.catalog.Dataset(name)
	if err != nil {
		return eventlog.Receipt{}, err
	}
	skip, err := skipsErrors(r)
	if err != nil {
		return eventlog.Receipt{}, err
	}
	key := r.Header.Get("Idempotency-Key")
	if len(key) > longestKey {
		return eventlog.Receipt{}, problem.Invalid("the Idempotency-Key has %d bytes: use at most %d", len(key), longestKey)
	}
	body := newBuffer(s.room)
	defer body.release()
	if err := readBody(r, body); err != nil {
		return eventlog.Receipt{}, err
	}
	return s.inlets[d.Name].append(r.Context(), body.data, key, skip)
}

func skipsErrors(r *http.Request) (skip bool, err error) {
	for name, values := range r.URL.Query() {
		if name != "on_error" {
			return false, problem.Invalid("%s", view.Unknown("parameter", name, []string{"on_error"}))
		}
		if skip = values[0] == "skip"; !skip && values[0] != "fail" {
			return false, problem.Invalid("on_error is %q: use fail (the default) or skip", values[0])
		}
	}
	return skip, nil
}

func (in *inlet) append(ctx context.Context, body []byte, key string, skip bool) (eventlog.Receipt, error) {
	var digest uint64
	if key != "" {
		digest = xxh3.Hash(body)
	}
	request := in.log.Begin(key, digest)
	if err := in.decode(body, skip, request); err != nil {
		if receipt, stored := request.Earlier(); stored { // under a schema that has changed since
			return receipt, nil
		}
		return eventlog.Receipt{}, err
	}
	receipt, err := request.Commit(ctx)
	switch _, refused := errors.AsType[*problem.Problem](err); {
	case refused:
		return receipt, err
	case errors.Is(err, eventlog.ErrKeyReused):
		return receipt, problem.New(http.StatusUnprocessableEntity,
			"the Idempotency-Key %q came before with a different body, so nothing was stored: give each request a key of its own", key)
	case err != nil:
		return receipt, problem.Unavailable("%v; the events may or may not be stored: send them again, with the same Idempotency-Key if there was one", err)
	}
	in.accepted.Add(float64(receipt.Accepted))
	in.rejected.Add(float64(receipt.Rejected))
	return receipt, nil
}

func (in *inlet) decode(body []byte, skip bool, into eventlog.Request) (err error) {
	decoder, pooled := in.decoders.Get().(*event.Decoder)
	if !pooled {
		if decoder, err = event.NewDecoder(in.schema); err != nil {
			return err
		}
	}
	defer in.decoders.Put(decoder)
	defer decoder.Reset()
	rejects := 0
	err = decoder.DecodeBody(body, func(raw []byte, bad *event.Reject) error {
		switch {
		case bad == nil:
			if into.JSON(raw); decoder.Rows() >= blockRows || decoder.Size() >= blockBytes {
				into.Block(decoder.Block())
				decoder.Reset()
			}
		case !skip:
			return refusal(bad, "Nothing was stored: correct it, or add ?on_error=skip to keep it among the rejects.")
		case rejects == mostRejects:
			return refusal(bad, "Nothing was stored: over 100,000 events of this request are bad, so check its format.")
		default:
			rejects++
			into.Reject(bad)
		}
		return nil
	})
	if bad, ok := errors.AsType[*event.Reject](err); ok {
		return refusal(bad, "Nothing was stored.")
	}
	if err == nil {
		into.Block(decoder.Block())
	}
	return err
}

func refusal(bad *event.Reject, outcome string) error {
	p := problem.Invalid("%v. %s", bad, outcome)
	p.Line, p.Field = bad.Line, bad.Field
	return p
}
