// Package alerts watches the conditions that the configuration declares, and tells of each change once.
//
// What is firing and what is still to be sent are one document in the store, which
// a put-if-absent replaces. So a change is decided once, whatever restarts, and
// however many processes watch. The document also names the one of them that sends.
package alerts

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/millrace/millrace/querylayer/access"
	"github.com/millrace/millrace/querylayer/engine"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/params"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/retry"
	"github.com/millrace/millrace/shared/runs"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/view"
)

// Runs tells of a dataset's last run.
type Runs interface {
	Overview(ctx context.Context, dataset string) (runs.Overview, error)
}

// Options configures a Service.
type Options struct {
	Engine  *engine.Engine
	Runs    Runs
	Store   store.Store
	Owner   string // names the process, and is the same after a restart
	Targets []config.Target
	Logger  *slog.Logger
	Metrics prometheus.Registerer
}

// Service watches every alert of a catalog.
type Service struct {
	options Options
	watches []*watch
}

// New returns a service that watches once Run is called.
func New(o Options) *Service {
	s, with := &Service{options: o}, promauto.With(o.Metrics)
	for _, d := range o.Engine.Catalog.Datasets {
		for _, a := range d.Alerts {
			w := newWatch(a, o)
			s.watches = append(s.watches, w)
			gauge := func(name, help string, value func(Status) int) {
				with.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: prometheus.Labels{"alert": a.Name}},
					func() float64 { return float64(value(w.status())) })
			}
			gauge("millrace_alert_firing_groups", "Groups for which an alert is firing.", func(s Status) int { return len(s.Firing) })
			gauge("millrace_alert_undelivered_messages", "Messages that an alert has yet to deliver.", func(s Status) int { return s.Undelivered })
		}
	}
	return s
}

// Run checks and sends until ctx ends.
func (s *Service) Run(ctx context.Context) {
	var loops sync.WaitGroup
	start := func(watches []*watch) {
		for _, w := range watches {
			loops.Go(func() { w.run(ctx) })
			for _, target := range w.targets {
				loops.Go(func() { w.deliver(ctx, target) })
			}
		}
	}
	start(s.watches)
	_ = retry.Until(ctx, s.options.Logger, "look for alerts that were removed", func() error { // it fails only when ctx ends
		watches, err := s.removedWatches(ctx, unfinished)
		start(watches)
		return err
	})
	loops.Wait()
}

// Routes adds the endpoints.
func (s *Service) Routes(router gin.IRoutes) {
	router.GET("/v1/alerts", params.Handler(func(c *gin.Context) error {
		all := []Status{}
		for _, w := range s.watchesFor(c) {
			all = append(all, w.status())
		}
		c.JSON(http.StatusOK, gin.H{"alerts": all})
		return nil
	}))
	router.GET("/v1/alerts/:name", params.Handler(func(c *gin.Context) error {
		var names []string
		for _, w := range s.watchesFor(c) {
			if names = append(names, w.Name); w.Name == c.Param("name") {
				c.JSON(http.StatusOK, w.status())
				return nil
			}
		}
		return problem.NotFound("%s", view.Unknown("alert", c.Param("name"), names))
	}))
}

// watchesFor returns the alerts that a caller may see. Their groups and failures can show any field.
func (s *Service) watchesFor(c *gin.Context) []*watch {
	caller := access.CallerOf(c.Request.Context())
	return slices.DeleteFunc(slices.Clone(s.watches), func(w *watch) bool { return !caller.SeesAll(w.Dataset) })
}

// Status is an alert as the API gives it.
type Status struct {
	Name          string           `json:"name"`
	Kind          config.AlertKind `json:"kind"`
	Description   string           `json:"description,omitempty"`
	Dataset       string           `json:"dataset"`
	View          string           `json:"view,omitempty"`
	Condition     string           `json:"condition"`
	Notify        []string         `json:"notify"`
	State         string           `json:"state"`
	Checked       time.Time        `json:"checked_at,omitzero"`
	Error         string           `json:"error,omitempty"`
	Undelivered   int              `json:"undelivered"`
	DeliveryError string           `json:"delivery_error,omitempty"`
	Firing        []Finding        `json:"firing"`
	History       []Change         `json:"history"`
}

func (w *watch) status() Status {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := Status{
		Name: w.Name, Kind: w.Kind, Description: w.Description, Dataset: w.Dataset, View: w.View, Condition: w.check.condition(),
		Notify: append([]string{}, w.Notify...), State: "ok", Checked: w.checked, Error: w.failure, Undelivered: len(w.state.Outbox),
		Firing: []Finding{}, History: append([]Change{}, w.state.History...),
	}
	for _, group := range slices.Sorted(maps.Keys(w.state.Firing)) {
		s.Firing = append(s.Firing, w.state.Firing[group])
	}
	for _, target := range w.Notify {
		s.DeliveryError = cmp.Or(s.DeliveryError, w.undeliverable[target])
	}
	if len(s.Firing) > 0 {
		s.State = firing
	} else if w.checked.IsZero() || w.failure != "" {
		s.State = "unknown"
	}
	return s
}
