package config_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/schema"
)

const sample = `datasets:
  orders:
    time: {field: placed_at, format: epoch_ms, timezone: Europe/Berlin}
    dedupe_by: [event_id, placed_at]
    fields:
      event_id: {type: string, required: true}
      amount: {type: decimal(18,2), path: total.net}
      tags: string[]
  clicks:
    time: "@timestamp"
    schedule: manual
views:
  sales:
    dataset: orders
    grain: 15m
    where: >
      amount > 0
    dimensions: [event_id, {size: "round(amount, -2)"}]
    metrics:
      p95: approx_quantile(amount, 0.95)
      Orders: count(*)
lookups:
  subscribers: {file: subscribers.csv, key: msisdn, columns: {msisdn: int, fee: decimal(9, 2)}}
batch:
  schedule: "@hourly"
  archive: {max_events: 5_000, max_age: 1d}
memory: {serving: 1.5GiB, speed: 200MB}
query: {timeout: 1m30s, max_lag: 500ms}
`

const minimal = "datasets:\n  e: {time: t}\n"

func environment(name string) (string, bool) {
	value, set := map[string]string{"TRICKY": "a: [b, # ${c}\nd", "SIZE": "2", "EMPTY": ""}[name]
	return value, set
}

func parse(t *testing.T, text string) *config.Config {
	t.Helper()
	c, err := config.Parse("etc/m.yaml", []byte(text), environment)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func same(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\ngot  %+v\nwant %+v", got, want)
	}
}

func line(n int) config.Position { return config.Position{File: "etc/m.yaml", Line: n} }

func TestEveryKey(t *testing.T) {
	c := parse(t, sample)
	orders, _ := c.Dataset("orders")
	same(t, orders.At, line(2))
	same(t, orders.DedupeBy, []string{"event_id", "placed_at"})
	same(t, orders.Schema, schema.Schema{
		Time: schema.Time{Column: "placed_at", Path: "placed_at", Format: "epoch_ms", Timezone: "Europe/Berlin"},
		Fields: []schema.Field{
			{Name: "event_id", Type: column.String(), Path: "event_id", Required: true},
			{Name: "amount", Type: column.Decimal(18, 2), Path: "total.net"},
			{Name: "tags", Type: column.ListOf(column.String()), Path: "tags"},
		},
	})
	same(t, orders.Schedule.Text, "@hourly")
	same(t, c.Datasets[1].Schedule.Manual(), true)
	same(t, c.Views, []config.View{{
		Name: "sales", Dataset: "orders", At: line(13), Grain: 15 * calendar.Minute,
		Where:      config.Expression{Name: "where", SQL: "amount > 0", At: line(16)},
		Dimensions: []config.Expression{{Name: "event_id", SQL: `"event_id"`, At: line(18)}, {Name: "size", SQL: "round(amount, -2)", At: line(18)}},
		Metrics:    []config.Expression{{Name: "p95", SQL: "approx_quantile(amount, 0.95)", At: line(20)}, {Name: "Orders", SQL: "count(*)", At: line(21)}},
	}})
	same(t, c.Lookups, []config.Lookup{{
		Name: "subscribers", At: line(23), File: filepath.Join("etc", "subscribers.csv"), Key: "msisdn",
		Columns: []column.Field{{Name: "msisdn", Type: column.Int()}, {Name: "fee", Type: column.Decimal(9, 2)}},
	}})
	same(t, c.Archive, config.Archive{MaxEvents: 5000, MaxAge: 24 * time.Hour})
	same(t, c.Memory, config.Memory{Serving: 1536 << 20, Speed: 200e6, Recompute: 256 << 20, Query: 1 << 30})
	same(t, c.Query, config.Query{Timeout: 90 * time.Second, MaxLag: 500 * time.Millisecond, MaxRows: 1e6})
	if _, found := c.Dataset("Orders"); found {
		t.Error("a dataset was found under another letter case")
	}
}

func TestDefaults(t *testing.T) {
	c := parse(t, minimal+"views:\n  v: {dataset: e, metrics: {n: count(*)}}\nbatch:\n")
	same(t, c.Datasets[0].Schedule.Text, "*/15 * * * *")
	same(t, c.Datasets[0].Schedule.Next(time.Unix(1, 0)).Unix(), int64(900))
	same(t, c.Views[0].Grain, calendar.Hour)
	same(t, c.Views[0].Where, config.Expression{})
	same(t, c.Archive, config.Archive{MaxEvents: 1e6, MaxAge: 30 * time.Second})
	same(t, c.Memory, config.Memory{Serving: 512 << 20, Speed: 256 << 20, Recompute: 256 << 20, Query: 1 << 30})
	same(t, c.Query, config.Query{Timeout: time.Minute, MaxLag: 5 * time.Second, MaxRows: 1e6})
}

func TestHousekeepingAndRetention(t *testing.T) {
	const day = 24 * time.Hour
	same(t, parse(t, minimal).Housekeeping, config.Housekeeping{Every: 10 * time.Minute, Grace: time.Hour, KeepSnapshots: 2 * day})
	same(t, parse(t, minimal+"housekeeping: {every: 1d, grace: 1w, keep_snapshots: 0}").Housekeeping, config.Housekeeping{Every: day, Grace: 7 * day})
	for text, want := range map[string]config.Retention{
		"":                             {},
		"{events: 90d}":                {Events: 90 * day},
		"{views: 2w}":                  {Events: 14 * day, Views: 14 * day},
		"{events: 1d, views: 730d}":    {Events: day, Views: 730 * day},
		"{events: 1d, views: forever}": {Events: day},
		"{events: 0, views: 0}":        {},
	} {
		same(t, parse(t, "datasets:\n  e:\n    time: t\n    retention: "+text).Datasets[0].Retention, want)
	}
}

func TestDescriptions(t *testing.T) {
	c := parse(t, `datasets:
  e: {time: t, description: " Clicks. ", owner: web, fields: {a: {type: int, description: A.}, b: int}}
views:
  v:
    dataset: e
    description:
    owner: ads
    dimensions: [{a: {description: Bare.}}, {c: {sql: b + 1}}]
    metrics: {n: {sql: count(*), description: "All, once."}}
`)
	same(t, c.Datasets[0].About, config.About{Description: "Clicks.", Owner: "web"})
	same(t, c.Datasets[0].FieldDescriptions, map[string]string{"a": "A."})
	same(t, c.Views[0].About, config.About{Owner: "ads"})
	same(t, c.Views[0].Dimensions, []config.Expression{{Name: "a", SQL: `"a"`, At: line(8), Description: "Bare."}, {Name: "c", SQL: "b + 1", At: line(8)}})
	same(t, c.Views[0].Metrics, []config.Expression{{Name: "n", SQL: "count(*)", At: line(9), Description: "All, once."}})
}

func TestWaysOfSavingTheFile(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{"\ufeff" + sample, strings.ReplaceAll(sample, "\n", "\r\n"), utf16, sample + "---\n", strings.TrimSpace(sample)} {
		same(t, parse(t, text), parse(t, sample))
	}
}

func TestAnchorsAndMerges(t *testing.T) {
	c := parse(t, minimal+`views:
  hourly: &base
    dataset: e
    grain: 1h
    metrics: &counts {n: &count count(*), m: max(t)}
  daily:
    grain: 1d
    <<: *base
    metrics: {<<: [*counts, {n: lost, k: *count}], m: min(t)}
`)
	daily := c.Views[1]
	same(t, daily.Dataset, "e")
	same(t, daily.Grain, calendar.Day)
	var metrics []string
	for _, m := range daily.Metrics {
		metrics = append(metrics, m.Name+"="+m.SQL)
	}
	same(t, metrics, []string{"n=count(*)", "k=count(*)", "m=min(t)"})
}

func TestVariablesAreNeverReadAsYAML(t *testing.T) {
	c := parse(t, `# ${UNSET}
datasets:
  e:
    time: ${TRICKY} $${SIZE} $SIZE$${EMPTY}${EMPTY}
memory:
  speed: ${SIZE}MiB
`)
	same(t, c.Datasets[0].Schema.Time.Path, "a: [b, # ${c}\nd ${SIZE} $SIZE${EMPTY}")
	same(t, c.Memory.Speed, int64(2<<20))
}

func TestLoad(t *testing.T) {
	path := filepath.Join(t.TempDir(), "millrace.yaml")
	if _, err := config.Load(path); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "millrace demo") {
		t.Errorf("a missing file gives %v", err)
	}
	if _, err := config.Load(filepath.Dir(path)); err == nil || !strings.Contains(err.Error(), "--config") {
		t.Errorf("a folder gives %v", err)
	}
	t.Setenv("MILLRACE_TEST_TIME", "at")
	if err := os.WriteFile(path, []byte(`datasets: {e: {time: "${MILLRACE_TEST_TIME}"}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := config.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	same(t, c.Datasets[0].Schema.Time.Column, "at")
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add(minimal + "views: &a {v: {<<: *a}}")
	f.Fuzz(func(t *testing.T, text string) {
		c, err := config.Parse("m.yaml", []byte(text), environment)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "m.yaml:") || strings.HasPrefix(err.Error(), "m.yaml:0") {
				t.Fatalf("no position in %q", err)
			}
			return
		}
		for _, d := range c.Datasets {
			if err := d.Schema.Validate(); err != nil {
				t.Fatal(err)
			}
		}
		for _, v := range c.Views {
			if _, found := c.Dataset(v.Dataset); !found || len(v.Metrics) == 0 {
				t.Fatalf("%+v was accepted", v)
			}
		}
	})
}
