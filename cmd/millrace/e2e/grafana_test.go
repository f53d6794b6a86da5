package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/cmd/millrace/demo"
)

type dashboard struct {
	Templating struct{ List []dashboardVariable }
	Panels     []struct {
		Title, Interval string
		Targets         []panelQuery
	}
}

type dashboardVariable struct {
	Name, AllValue string
	Query          json.RawMessage
}

// panelQuery is a query of the Infinity or of the Prometheus data source.
type panelQuery struct {
	URL     string
	Options struct {
		Method string
		Params []struct{ Key, Value string }
	} `json:"url_options"`
	Root    string `json:"root_selector"`
	Columns []struct{ Selector, Type string }

	Expr, LegendFormat string
}

func readDashboard(t *testing.T, name string) (d dashboard) {
	text, err := os.ReadFile("../../../deployments/grafana/dashboards/" + name)
	must(t, err)
	must(t, json.Unmarshal(text, &d))
	return d
}

// viewer stands in for Grafana: it has a dashboard open, and has chosen values for some variables.
type viewer struct {
	*server
	dashboard
	chosen map[string][]string // a variable that it lacks is at All
}

var variableReference = regexp.MustCompile(`\$\{(\w+)(?::([^}]+))?\}`)

// interpolate knows the formats that the dashboard may use. Grafana inserts a custom value of All as it is.
func (v viewer) interpolate(text string) string {
	return variableReference.ReplaceAllStringFunc(text, func(reference string) string {
		parts := variableReference.FindStringSubmatch(reference)
		values, chosen := v.chosen[parts[1]]
		at := slices.IndexFunc(v.Templating.List, func(d dashboardVariable) bool { return d.Name == parts[1] })
		key, asParameters := strings.CutPrefix(parts[2], "customqueryparam:")
		switch {
		case !chosen && at >= 0 && v.Templating.List[at].AllValue != "":
			return v.Templating.List[at].AllValue
		case chosen && asParameters:
			return strings.ReplaceAll(url.Values{key: values}.Encode(), "+", "%20")
		case len(values) != 1 || parts[2] != "":
			v.t.Fatalf("cannot interpolate %s", reference)
		}
		return values[0]
	})
}

// ask sends a query as Infinity does, and returns rows that have every column it selects.
func (v viewer) ask(q panelQuery) []object {
	v.t.Helper()
	address, err := url.Parse(v.interpolate(q.URL))
	must(v.t, err)
	parameters := address.Query()
	for _, p := range q.Options.Params {
		parameters.Add(p.Key, v.interpolate(p.Value))
	}
	address.RawQuery = parameters.Encode()
	var rows []object
	must(v.t, decodeJSON(read[map[string]json.RawMessage](v.call(q.Options.Method, address.String(), nil), http.StatusOK)[q.Root], &rows))
	for _, column := range q.Columns {
		found := false
		for _, row := range rows {
			kind := column.Type
			switch value := row[column.Selector].(type) {
			case nil:
				continue
			case json.Number:
				kind = "number"
			case string:
				if _, err := time.Parse(time.RFC3339, value); err == nil {
					kind = "timestamp"
				} else {
					kind = "string"
				}
			}
			equal(v.t, "the type of "+column.Selector, kind, column.Type)
			found = true
		}
		if !found {
			v.t.Fatalf("%s gives no %s: %s", address, column.Selector, toJSON(rows))
		}
	}
	return rows
}

func TestGrafanaPanelsGetTheirColumns(t *testing.T) {
	s, d := startServer(t, demo.Config), readDashboard(t, "shop.json")
	// Each value has a country, a device and a page. Amounts are powers of two, so a sum tells which events it has.
	values := []string{"DE", `Côte d'"Ivoire" \`, "a,b & filter.country=DE", "50% +1 #${page}"}
	now := time.Now().Truncate(time.Second)
	sell := func(at time.Time, country, other any, amount int) {
		s.ingest(demo.Dataset, toJSON(object{
			"at": at, "visitor": "v1", "action": "order", "geo": object{"country": country}, "device": other, "page": other,
			"amount": amount, "status": 200, "latency_ms": 40,
		}))
	}
	for i, value := range values {
		sell(now.Add(-time.Duration(i+1)*time.Hour), value, value, 1<<i)
	}
	s.run(demo.Dataset)
	sell(now.Add(-time.Hour), nil, "DE", 16)
	sell(now.AddDate(0, 0, -400), "DE", "DE", 32) // before every range

	for _, variable := range d.Templating.List {
		var query struct{ InfinityQuery panelQuery }
		must(t, json.Unmarshal(variable.Query, &query))
		var options []string
		for _, row := range (viewer{s, d, nil}).ask(query.InfinityQuery) {
			options = append(options, fmt.Sprint(row[query.InfinityQuery.Columns[0].Selector]))
		}
		equal(t, "the options of "+variable.Name, toJSON(options), toJSON(slices.Sorted(slices.Values(values))))
	}

	for _, c := range []struct {
		chosen            map[string][]string
		days              int
		zone, interval    string // no interval is the panel's least
		revenue, requests float64
	}{
		{map[string][]string{}, 1, "utc", "", 31, 5},
		{map[string][]string{"country": values[:1], "page": values[:1]}, 7, "Europe/Berlin", "2h", 1, 2},
		{map[string][]string{"country": values[1:], "page": values[1:]}, 90, "Asia/Kolkata", "1d", 14, 3},
		{map[string][]string{"country": values[1:], "device": values[2:3], "page": values[3:]}, 365, "Etc/GMT+5", "7d", 4, 1},
	} {
		c.chosen["__from"] = []string{strconv.FormatInt(now.AddDate(0, 0, -c.days).UnixMilli(), 10)}
		c.chosen["__to"], c.chosen["__timezone"] = []string{strconv.FormatInt(now.UnixMilli(), 10)}, []string{c.zone}
		for _, panel := range d.Panels {
			c.chosen["__interval"] = []string{cmp.Or(c.interval, panel.Interval)}
			for _, q := range panel.Targets {
				rows := viewer{s, d, c.chosen}.ask(q)
				for metric, want := range map[string]float64{"revenue": c.revenue, "requests": c.requests} {
					if _, shown := rows[0][metric]; shown {
						equal(t, fmt.Sprintf("the %s of %s with %q", metric, panel.Title, c.chosen), sumOf(rows, metric), want)
					}
				}
			}
		}
	}
}

func sumOf(rows []object, column string) (sum float64) {
	for _, row := range rows {
		number, _ := row[column].(json.Number)
		value, _ := number.Float64() // null adds nothing
		sum += value
	}
	return sum
}

func TestGrafanaPanelsUseMetricsThatExist(t *testing.T) {
	s, d := startServer(t, shop("manual")+"alerts: {silence: {dataset: orders, quiet: 10m}}\n"), readDashboard(t, "server.json")
	s.ingest("orders", order(1, "1"))
	s.run("orders")
	s.get("/v1/query?view=sales").expect(http.StatusOK)
	var queries []panelQuery
	for _, variable := range d.Templating.List {
		parts := regexp.MustCompile(`^"label_values\((\w+), (\w+)\)"$`).FindStringSubmatch(string(variable.Query))
		queries = append(queries, panelQuery{Expr: parts[1], LegendFormat: "{{" + parts[2] + "}}"})
	}
	for _, panel := range d.Panels {
		queries = append(queries, panel.Targets...)
	}
	var (
		selector = regexp.MustCompile(`\b([a-z]+_\w+)(\(|\{[^}]*\})?`)
		matcher  = regexp.MustCompile(`(\w+)=~?"([^"]*)"`)
		grouping = regexp.MustCompile(`by \(([^)]+)\)|\{\{(\w+)\}\}`)
	)
	// Prometheus adds the label instance.
	exposed := regexp.MustCompile(`(?m)^(\w+)(?:\{(.*)\})? `).ReplaceAllString(string(s.get("/metrics").body), `$1{instance="here",$2} `)
	for _, q := range queries {
		var needs []string // patterns, all of which one series must match
		for _, by := range grouping.FindAllStringSubmatch(q.Expr+q.LegendFormat, -1) {
			for label := range strings.SplitSeq(by[1]+by[2], ", ") {
				needs = append(needs, `[{,]`+label+`="`)
			}
		}
		selectors := slices.DeleteFunc(selector.FindAllStringSubmatch(q.Expr, -1), func(m []string) bool { return m[2] == "(" })
		if len(selectors) == 0 {
			t.Errorf("%s has no metric", q.Expr)
		}
		for _, m := range selectors {
			patterns := append([]string{"^" + m[1] + `\{`}, needs...)
			for _, label := range matcher.FindAllStringSubmatch(strings.ReplaceAll(m[2], "$dataset", "orders"), -1) {
				patterns = append(patterns, `[{,]`+label[1]+`="(`+label[2]+`)"`)
			}
			series := strings.Split(exposed, "\n")
			for _, pattern := range patterns {
				wanted := regexp.MustCompile(pattern)
				if series = slices.DeleteFunc(series, func(line string) bool { return !wanted.MatchString(line) }); len(series) == 0 {
					t.Errorf("%s: no series is left that matches %s", q.Expr, pattern)
					break
				}
			}
		}
	}
}
