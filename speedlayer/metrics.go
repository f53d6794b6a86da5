package speedlayer

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

func gauges() (events, lag, snapshot, generations *prometheus.Desc) {
	labels := []string{"dataset"}
	return prometheus.NewDesc("millrace_events", "Events that each layer answers for.", []string{"dataset", "layer"}, nil),
		prometheus.NewDesc("millrace_speed_lag_offsets", "Log offsets that the speed layer has yet to index.", labels, nil),
		prometheus.NewDesc("millrace_snapshot", "The snapshot that queries use.", labels, nil),
		prometheus.NewDesc("millrace_speed_generations", "Generations in existence: more than one during a handoff.", labels, nil)
}

// Describe implements prometheus.Collector.
func (l *Layer) Describe(out chan<- *prometheus.Desc) {
	events, lag, snapshot, generations := gauges()
	for _, d := range []*prometheus.Desc{events, lag, snapshot, generations} {
		out <- d
	}
}

// Collect implements prometheus.Collector. A dataset that cannot answer has no samples.
func (l *Layer) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	events, lag, snapshot, generations := gauges()
	for name, lane := range l.lanes {
		status, err := lane.status(ctx, false)
		if err != nil {
			continue
		}
		gauge := func(d *prometheus.Desc, value int64, labels ...string) {
			out <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, float64(value), append([]string{name}, labels...)...)
		}
		gauge(events, status.Batch.Events, "batch")
		gauge(events, status.Total.Events-status.Batch.Events, "speed")
		gauge(lag, status.Lag)
		gauge(snapshot, status.Snapshot)
		gauge(generations, int64(status.Generations))
	}
}
