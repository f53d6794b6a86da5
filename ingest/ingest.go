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

	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/schema"
	"github.com/millrace/millrace/shared/view"
)

const longestKey = 255

// Service takes events for every dataset.
type Service struct {
	catalog *view.Catalog
	inlets  map[string]*inlet
	budget  *Budget
}

// inlet takes the events of one dataset.
type inlet struct {
	schema             schema.Schema
	log                eventlog.Log
	decoders           sync.Pool
	accepted, rejected prometheus.Counter
}

// New returns a service that writes to the datasets' logs, which are given by name.
func New(catalog *view.Catalog, logs map[string]eventlog.Log, budget *Budget, metrics prometheus.Registerer) *Service {
	events := promauto.With(metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "millrace_ingest_events_total", Help: "Events in acknowledged requests, repeats included.",
	}, []string{"dataset", "outcome"})
	s := &Service{catalog: catalog, inlets: map[string]*inlet{}, budget: budget}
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
		receipt, err := s.post(c.Writer, c.Request, c.Param("name"))
		if err != nil {
			_ = c.Error(err) // for the request's log line
			problem.Write(c.Writer, err)
			return
		}
		c.Header("Content-Type", "application/json")
		_ = json.NewEncoder(c.Writer).Encode(receipt) // a failure means that the client has left
	})
}

func (s *Service) post(w http.ResponseWriter, r *http.Request, name string) (eventlog.Receipt, error) {
	d, err := s.catalog.Dataset(name)
	if err != nil {
		return eventlog.Receipt{}, err
	}
	o, err := readOptions(r)
	if err != nil {
		return eventlog.Receipt{}, err
	}
	body := &buffer{claim: &claim{budget: s.budget, dataset: d.Name}}
	defer body.claim.release()
	defer body.release()
	if err := readBody(w, r, body); err != nil {
		return eventlog.Receipt{}, err
	}
	return s.inlets[d.Name].append(r.Context(), body, o)
}

func (in *inlet) append(ctx context.Context, body *buffer, o options) (eventlog.Receipt, error) {
	request := newIntake(in.log.Begin(o.key, o.digest(body.data)), body, o)
	err := in.decode(ctx, body.data, o, request)
	body.release() // the log may take long
	if err != nil {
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
			"the Idempotency-Key %q came before with a different body, so nothing was stored: give each request a key of its own", o.key)
	case err != nil:
		return receipt, problem.Unavailable("%v; the events may or may not be stored: send them again, with the same Idempotency-Key if there was one", err)
	}
	in.accepted.Add(float64(receipt.Accepted))
	in.rejected.Add(float64(receipt.Rejected))
	return receipt, nil
}
