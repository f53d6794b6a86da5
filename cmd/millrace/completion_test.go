package main

import (
	"encoding/json"
	"net/http"
	"runtime"
	"strings"
	"testing"
)

// expectCompletions asks as a shell does. The last word of want is cobra's directive.
func expectCompletions(t *testing.T, cases map[string]string) {
	t.Helper()
	for line, want := range cases {
		var out, errs strings.Builder
		run(t.Context(), append([]string{"__complete"}, strings.Split(line, " ")...), &out, &errs)
		if got := strings.Join(strings.Fields(out.String()), " "); got != want {
			t.Errorf("%q completes to %q, want %q", line, got, want)
		}
	}
}

func TestCompletionsOfNames(t *testing.T) {
	useOrders(t, orders, nil)
	succeed(t, "recompute orders")
	expectCompletions(t, map[string]string{
		"query ":                               "sales :4",
		"query x":                              ":4",
		"query sales ":                         ":4",
		"status o":                             "orders :4",
		"query sales --metrics ":               "revenue orders :4",
		"query sales --metrics revenue,":       "revenue,orders :4",
		"query nothing --metrics ":             ":4",
		"query sales --group-by=c":             "country :4",
		"query sales --order-by=-r":            "-revenue :4",
		"query sales --filter s":               "size= :6",
		"diff orders --view sales --metrics r": "revenue :4",
		"diff orders 1":                        "1 :4",
		"erase orders --field am":              "amount :4",
		"erase orders --field size ":           ":4",
		"init a.csv --dataset ":                ":4",
	})
}

func TestCompletionsWithoutAServer(t *testing.T) {
	useServer(t, http.NotFoundHandler()).Close()
	expectCompletions(t, map[string]string{
		"query ":                    ":4",
		"query sales --metrics ":    ":4",
		"query sales --format ":     "table json csv :4",
		"load orders --format p":    "parquet :4",
		"load orders a.csv ":        ":0",
		"check --config ":           "yaml yml :8",
		"backup ":                   ":16",
		"serve --role ingest,s":     "ingest,speed ingest,serving :4",
		"traffic --history-marker ": ":0",
		"query sales --from ":       ":4",
		"check --output ":           "table json :4",
		"completion z":              "zsh :4",
	})
}

func TestCompletionsOutlastASilentServerAndDropOddNames(t *testing.T) {
	odd := useServer(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(`{"views": [{"name": "$(date)"}, {"name": "plain"}]}`))
	}))
	useServer(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	expectCompletions(t, map[string]string{"query ": ":4", "query --server " + odd.URL + " ": "plain :4"})
}

func TestTyposGetASuggestion(t *testing.T) {
	expectFailure(t, "qeury sales --limit 5", `unknown command "qeury" (did you mean query?)`)
	expectFailure(t, "query sales --groupby country", "did you mean --group-by?")
	expectFailure(t, "completion csh", "use bash, zsh or fish")
}

func TestVersionAndSchema(t *testing.T) {
	var build struct{ Version, Go, Platform string }
	if err := json.Unmarshal([]byte(succeed(t, "version --format json")), &build); err != nil || build.Version == "" {
		t.Fatal(build, err)
	}
	expectOutput(t, "--version", "millrace "+build.Version+" "+runtime.Version()+" "+runtime.GOOS+"/"+runtime.GOARCH+"\n")
	var schema struct{ Required []string }
	if err := json.Unmarshal([]byte(succeed(t, "schema")), &schema); err != nil || strings.Join(schema.Required, ",") != "datasets" {
		t.Error(schema, err)
	}
}
