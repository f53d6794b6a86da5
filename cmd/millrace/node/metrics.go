package node

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/millrace/millrace/cmd/millrace/version"
)

func buildInfo() prometheus.Collector {
	build := version.Current()
	return prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "millrace_build_info", Help: "Always 1. Its labels name the program's build.",
		ConstLabels: prometheus.Labels{"version": build.Version, "commit": build.Commit},
	}, func() float64 { return 1 })
}

// tally is series of metrics, by name and labels. Each edition's layers count from
// zero in a registry of their own; a tally adds them up, so that no counter falls at a reload.
type tally map[string]series

type series struct {
	family *dto.MetricFamily
	metric *dto.Metric // never changed
}

// add takes counters, histograms and times of the past. Other gauges describe the present, so they count only if current.
func (t tally) add(families []*dto.MetricFamily, current bool) {
	for _, family := range families {
		if family.GetType() == dto.MetricType_GAUGE && !current && !strings.HasSuffix(family.GetName(), "_timestamp_seconds") {
			continue
		}
		for _, m := range family.Metric {
			key := family.GetName()
			for _, label := range m.Label {
				key += fmt.Sprintf(" %q", label.GetValue())
			}
			if earlier, ok := t[key]; ok {
				addTo(m, earlier.metric)
			}
			t[key] = series{family, m}
		}
	}
}

func addTo(m, earlier *dto.Metric) {
	switch h := m.Histogram; {
	case m.Counter != nil:
		m.Counter.Value = new(m.Counter.GetValue() + earlier.Counter.GetValue())
	case m.Gauge != nil:
		m.Gauge.Value = new(max(m.Gauge.GetValue(), earlier.Gauge.GetValue()))
	case h != nil:
		h.SampleCount = new(h.GetSampleCount() + earlier.Histogram.GetSampleCount())
		h.SampleSum = new(h.GetSampleSum() + earlier.Histogram.GetSampleSum())
		for i, bucket := range h.Bucket {
			bucket.CumulativeCount = new(bucket.GetCumulativeCount() + earlier.Histogram.Bucket[i].GetCumulativeCount())
		}
	}
}

// bury forgets an edition that has ended, and keeps what it counted.
func (n *Node) bury(e *edition) error {
	families, err := e.metrics.Gather()
	n.mu.Lock()
	defer n.mu.Unlock()
	n.counted.add(families, false)
	n.alive = slices.DeleteFunc(n.alive, func(other *edition) bool { return other == e })
	return err
}

// gatherLayers returns the layers' metrics, for the datasets that are declared now.
func (n *Node) gatherLayers() (families []*dto.MetricFamily, err error) {
	all := tally{}
	n.mu.RLock()
	current, alive := n.current, slices.Clone(n.alive)
	maps.Copy(all, n.counted)
	n.mu.RUnlock()
	if current == nil {
		return nil, nil
	}
	for _, e := range alive {
		own, failure := e.metrics.Gather()
		all.add(own, e == current)
		err = errors.Join(err, failure)
	}
	if current.speed != nil {
		registry := prometheus.NewRegistry()
		registry.MustRegister(current.speed)
		own, failure := registry.Gather()
		all.add(own, true)
		err = errors.Join(err, failure)
	}
	for _, s := range all {
		if !slices.ContainsFunc(s.metric.Label, func(l *dto.LabelPair) bool { return l.GetName() == "dataset" && current.dataset(l.GetValue()) == nil }) {
			// Gatherers joins the families of one name.
			families = append(families, &dto.MetricFamily{Name: s.family.Name, Help: s.family.Help, Type: s.family.Type, Metric: []*dto.Metric{s.metric}})
		}
	}
	return families, err
}
