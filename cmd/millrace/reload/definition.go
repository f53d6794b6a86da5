// Package reload works out what a change of the configuration means for a
// running server: whether it can be made, what differs, and what it costs.
// It also leads the processes through the steps of a reload.
package reload

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/millrace/millrace/querylayer/access"
	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/view"
)

// Definition is a compiled configuration. It does not change.
type Definition struct {
	// ID is a hash of all that a reload can change, the lookups' rows included.
	// It is the same on every machine, and tells nothing of any secret.
	ID      string
	Config  *config.Config
	Catalog *view.Catalog
	Gate    *access.Gate

	items []item
}

// item is a thing that a plan can name.
type item struct {
	kind, name string
	within     string // the dataset that it comes and goes with, if any
	settings   []setting
}

// setting has an empty value if it is not set.
type setting struct{ key, value string }

// Compile checks a configuration's expressions, and reads its lookups.
func Compile(cfg *config.Config) (*Definition, error) {
	catalog, err := CompileCatalog(cfg)
	if err != nil {
		return nil, err
	}
	d := &Definition{Config: cfg, Catalog: catalog}
	if d.Gate, err = access.NewGate(cfg.Auth, catalog); err != nil {
		return nil, err
	}
	for _, declared := range cfg.Datasets {
		d.items = append(d.items, datasetItems(declared)...)
	}
	for _, declared := range cfg.Views {
		d.items = append(d.items, viewItem(declared))
	}
	for _, declared := range cfg.Lookups {
		d.items = append(d.items, lookupItem(declared, catalog.LookupIDs[declared.Name]))
	}
	d.items = append(d.items, alertItems(cfg)...)
	d.items = append(d.items, tokenItems(cfg.Auth)...)
	d.items = append(d.items, limitItems(cfg)...)
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", d.items))
	d.ID = hex.EncodeToString(sum[:8])
	return d, nil
}

// CompileCatalog is Compile for a process that serves no requests.
func CompileCatalog(cfg *config.Config) (*view.Catalog, error) {
	catalog, err := view.Compile(cfg)
	if err != nil {
		return nil, cfg.Variables.Error(err)
	}
	return catalog, nil
}

func datasetItems(d config.Dataset) []item {
	t := d.Schema.Time
	items := []item{
		{kind: "dataset", name: d.Name, settings: []setting{
			{"time", t.Path}, {"time format", t.Format}, {"timezone", t.Timezone}, {"dedupe_by", strings.Join(d.DedupeBy, ", ")},
			{"topic", d.Topic}, {"start", startName(d.Start)}, {"description", d.Description}, {"owner", d.Owner},
		}},
		{kind: "schedule", name: d.Name, within: d.Name, settings: []setting{{value: d.Schedule.Text}}},
		{kind: "retention", name: d.Name, within: d.Name, settings: []setting{
			{"events", lifetimeName(d.Retention.Events)}, {"views", lifetimeName(d.Retention.Views)},
		}},
	}
	for _, f := range d.Schema.Fields {
		items = append(items, item{kind: "field", name: d.Name + "." + f.Name, within: d.Name, settings: []setting{
			{"type", f.Type.String()}, {"path", f.Path}, {"required", strconv.FormatBool(f.Required)}, {"description", d.FieldDescriptions[f.Name]},
			{"sensitive", strconv.FormatBool(slices.Contains(d.Sensitive, f.Name))},
		}})
	}
	return items
}

func viewItem(v config.View) item {
	settings := []setting{
		{"dataset", v.Dataset}, {"grain", calendar.GrainName(v.Grain)}, {"where", v.Where.SQL}, {"description", v.Description}, {"owner", v.Owner},
	}
	add := func(kind string, terms []config.Expression) {
		for _, e := range terms {
			settings = append(settings, setting{kind + " " + e.Name, e.SQL}, setting{"description of " + e.Name, e.Description})
		}
	}
	add("dimension", v.Dimensions)
	add("metric", v.Metrics)
	return item{kind: "view", name: v.Name, settings: settings}
}

func lookupItem(l config.Lookup, id string) item {
	settings := []setting{{"key", l.Key}, {"hash of the table", id}}
	for _, c := range l.Columns {
		settings = append(settings, setting{"column " + c.Name, c.Type.String()})
	}
	return item{kind: "lookup", name: l.Name, settings: settings}
}

func alertItems(c *config.Config) (items []item) {
	for _, a := range c.Alerts {
		items = append(items, item{kind: "alert", name: a.Name, settings: []setting{
			{"kind", string(a.Kind)}, {"dataset", a.Dataset}, {"view", a.View}, {"group_by", strings.Join(a.GroupBy, ", ")}, {"where", a.Where.SQL}, {"when", a.When.SQL},
			{"window", durationName(a.Window)}, {"lateness", durationName(a.Lateness)}, {"step", durationName(time.Duration(a.Step) * time.Microsecond)},
			{"threshold", fmt.Sprint(a.Threshold)}, {"notify", strings.Join(a.Notify, ", ")}, {"description", a.Description},
		}})
	}
	for _, t := range c.Targets {
		// A short hash shows that a secret has changed, and too many share it to tell which it is.
		sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{t.Webhook, t.Secret, t.Password}))
		items = append(items, item{kind: "target", name: t.Name, settings: []setting{
			{"email", strings.Join(t.Email, ", ")}, {"from", t.From}, {"smtp", fmt.Sprint(t.Host, ":", t.Port)}, {"username", t.Username},
			{"hash of the URL and secrets", hex.EncodeToString(sum[:2])},
		}})
	}
	return items
}

func limitItems(c *config.Config) (items []item) {
	for _, s := range []setting{
		{"batch.archive.max_events", strconv.Itoa(c.Archive.MaxEvents)}, {"batch.archive.max_age", durationName(c.Archive.MaxAge)},
		{"housekeeping.every", durationName(c.Housekeeping.Every)}, {"housekeeping.grace", durationName(c.Housekeeping.Grace)},
		{"housekeeping.keep_snapshots", durationName(c.Housekeeping.KeepSnapshots)},
		{"memory.serving", sizeName(c.Memory.Serving)}, {"memory.speed", sizeName(c.Memory.Speed)},
		{"memory.recompute", sizeName(c.Memory.Recompute)}, {"memory.query", sizeName(c.Memory.Query)},
		{"http.cors_origins", strings.Join(c.Origins, ", ")},
		{"query.timeout", durationName(c.Query.Timeout)}, {"query.max_lag", durationName(c.Query.MaxLag)}, {"query.max_rows", strconv.Itoa(c.Query.MaxRows)},
	} {
		items = append(items, item{kind: "limit", name: s.key, settings: []setting{{value: s.value}}})
	}
	return append(items, executorItem(c.Spark))
}

func executorItem(s *config.Spark) item {
	settings := []setting{{value: "local"}}
	if s != nil {
		sum := sha256.Sum256(fmt.Appendf(nil, "%q", s.Conf)) // which may hold secrets
		settings = []setting{
			{value: "spark"}, {"master", s.Master}, {"submit", s.Submit}, {"split_above", sizeName(s.SplitAbove)}, {"hash of conf", hex.EncodeToString(sum[:2])},
		}
	}
	return item{kind: "limit", name: "batch.executor", settings: settings}
}

// sizeName is exact, so that no change is rounded away.
func sizeName(bytes int64) string {
	if bytes%humanize.MiByte == 0 {
		return fmt.Sprintf("%dMiB", bytes/humanize.MiByte)
	}
	return fmt.Sprintf("%dB", bytes)
}

func durationName(d time.Duration) string {
	const day = 24 * time.Hour
	if d > 0 && d%day == 0 {
		return fmt.Sprintf("%dd", d/day)
	}
	return d.String()
}

func lifetimeName(d time.Duration) string {
	if d == 0 {
		return "forever"
	}
	return durationName(d)
}

// Earliest is the Start of a Topic that is read from its beginning.
const Earliest = "earliest"

func startName(s config.Start) string {
	switch {
	case s.Latest:
		return "latest"
	case s.At.IsZero():
		return Earliest
	}
	return s.At.Format(time.RFC3339Nano)
}
