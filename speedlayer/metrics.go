package speedlayer

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

type gauges struct{ events, lag, lost, snapshot, generations *prometheus.Desc }

func newGauges() gauges {
	labels := []string{"dataset"}
	return gauges{
		events:      prometheus.NewDesc("millrace_events", "Events that each layer answers for.", []string{"dataset", "layer"}, nil),
		lag:         prometheus.NewDesc("millrace_speed_lag_offsets", "Log offsets that the speed layer has yet to index.", labels, nil),
		lost:        prometheus.NewDesc("millrace_unaccepted_lost_offsets", "Offsets that were lost unarchived, and fail queries until accepted.", labels, nil),
		snapshot:    prometheus.NewDesc("millrace_snapshot", "The snapshot that queries use.", labels, nil),
		generations: prometheus.NewDesc("millrace_speed_generations", "Generations in existence: more than one during a handoff.", labels, nil),
	}
}

// Describe implements prometheus.Collector.
func (l *Layer) Describe(out chan<- *prometheus.Desc) {
	g := newGauges()
	for _, d := range []*prometheus.Desc{g.events, g.lag, g.lost, g.snapshot, g.generations} {
		out <- d
	}
}

// Collect implements prometheus.Collector. A dataset that cannot answer has no samples.
func (l *Layer) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	g := newGauges()
	for name, lane := range l.lanes {
		status, _, err := lane.status(ctx, false)
		if err != nil {
			continue
		}
		gauge := func(d *prometheus.Desc, value int64, labels ...string) {
			out <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, float64(value), append([]string{name}, labels...)...)
		}
		gauge(g.events, status.BatchEvents(), "batch")
		gauge(g.events, status.SpeedEvents(), "speed")
		gauge(g.lag, status.Lag)
		gauge(g.lost, status.Unaccepted)
		gauge(g.snapshot, status.Snapshot)
		gauge(g.generations, int64(status.Generations))
	}
}
