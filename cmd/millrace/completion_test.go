package main

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"time"
)

// complete asks as a shell does. The last word of the answer is cobra's directive.
func complete(ctx context.Context, line string) string {
	var out strings.Builder
	run(ctx, append([]string{"__complete"}, strings.Split(line, " ")...), &out, io.Discard)
	return strings.Join(strings.Fields(out.String()), " ")
}

// expectCompletions gives the server as long as a slow machine needs.
func expectCompletions(t *testing.T, cases map[string]string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	for line, want := range cases {
		if got := complete(ctx, line); got != want {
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
		"runs --server http://%zz ":            ":4",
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

func TestCompletionsDropNamesThatAShellWouldExpand(t *testing.T) {
	useServer(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(`{"views": [{"name": "p$(date)"}, {"name": "plain"}]}`))
	}))
	expectCompletions(t, map[string]string{"query p": "plain :4"})
}

func TestCompletionsGiveUpOnASilentServer(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer server.Close()
	if got := complete(t.Context(), "query --server "+server.URL+" "); got != ":4" {
		t.Errorf("got %q, want nothing", got)
	}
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
