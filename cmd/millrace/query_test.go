package main

import (
	"encoding/json"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/millrace/millrace/querylayer/engine"
	"github.com/millrace/millrace/shared/problem"
)

func TestQueryKeepsOrderAndDigits(t *testing.T) {
	useOrders(t, orders, nil)
	expectOutput(t, "query sales --group-by country --order-by -revenue", `
country               revenue  orders
DE       10000000000000000.10       2
"null"                   7.00       1
日本                     5.00       1
null                    -1.50       1
`)
	expectOutput(t, "query sales --filter country=XX --group-by size", "size  revenue  orders\n")
	expectOutput(t, "query sales --filter country=DE --format csv", "revenue,orders\n10000000000000000.10,2\n")
	got := strings.Join(strings.Fields(succeed(t, "query sales --filter country=DE --format json")), "")
	if want := `{"rows":[{"revenue":10000000000000000.10,"orders":2}],"meta":{`; !strings.HasPrefix(got, want) {
		t.Errorf("got %s, want it to start with %s", got, want)
	}
}

func TestNumbersLineUpByTheirPoint(t *testing.T) {
	useServer(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"rows":[{"x":4,"y":true},{"x":13.25,"y":""},{"x":null,"y":["a"]}],"meta":{"columns":[{"name":"x"},{"name":"y"}]}}`)
	}))
	expectOutput(t, "query v", `
    x  y
 4     true
13.25  ""
 null  ["a"]
`)
}

func TestQueryFilters(t *testing.T) {
	useOrders(t, orders, nil)
	for flags, revenue := range map[string]string{
		"--filter country=null":                             "7.00",
		"--filter-null country":                             "-1.50",
		"--filter country=日本 --filter-null country":         "3.50",
		"--filter country=DE --filter size=2":               "0.11",
		"--filter-not country=DE":                           "10.50",
		"--filter-not country=DE --filter-not-null country": "12.00",
		"--from 2024-03-02 --through 2024-03-02":            "12.00",
	} {
		expectOutput(t, "query sales --metrics revenue --format csv "+flags, "revenue\n"+revenue+"\n")
	}
}

func TestEveryKeyOfAQueryHasAFlag(t *testing.T) {
	received := make(chan []byte, 1)
	useServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		received <- must(io.ReadAll(r.Body))
		w.Header().Set("Content-Type", "text/csv")
	}))
	values := map[reflect.Kind][2]string{ // as a flag, and as JSON
		reflect.String: {"x", `"x"`}, reflect.Slice: {"x,y", `["x","y"]`}, reflect.Map: {"x=a,b=c", `{"x":["a,b=c"]}`},
		reflect.Bool: {"true", "true"}, reflect.Int64: {"7", "7"},
	}
	for field := range reflect.TypeFor[engine.Params]().Fields() {
		key, value := field.Tag.Get("json"), values[field.Type.Kind()]
		switch {
		case key == "view":
			continue
		case key == "scan":
			value = [2]string{"false", "false"}
		case field.Type == reflect.TypeFor[*int64]():
			value = [2]string{"0", "0"}
		}
		succeed(t, "query v --format csv --"+strings.ReplaceAll(key, "_", "-")+"="+value[0])
		var sent map[string]json.RawMessage
		if err := json.Unmarshal(<-received, &sent); err != nil || string(sent[key]) != value[1] {
			t.Errorf("%s was sent as %s, want %s (%v)", key, sent[key], value[1], err)
		}
	}
}

func TestControlCharactersAreEscaped(t *testing.T) {
	useOrders(t, `{"at":"2024-03-01T10:00:00Z","country":"a\u001b[2J\n\u009b\u007f\u202e"}`, nil)
	const query, value = "query sales --metrics orders --group-by country", "a\x1b[2J\n\u009b\x7f\u202e"
	expectOutput(t, query, `
country                       orders
"a\x1b[2J\n\u009b\x7f\u202e"       1
`)
	printed := succeed(t, query+" --format json")
	var reply struct{ Rows []struct{ Country string } }
	if err := json.Unmarshal([]byte(printed), &reply); err != nil || reply.Rows[0].Country != value || strings.ContainsAny(printed, "\x1b\u009b\x7f\u202e") {
		t.Errorf("the JSON is %q (%v)", printed, err)
	}
	expectOutput(t, query+" --format csv", "country,orders\n\""+value+"\",1\n") // not a terminal, so exact

	useServer(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { problem.Write(w, problem.Invalid("no \x1b[2J")) }))
	expectFailure(t, query, `millrace: no \u001b[2J`)
}

func TestIncompleteAnswerWarns(t *testing.T) {
	useServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", r.Header.Get("Accept"))
		if r.Header.Get("Accept") == "text/csv" {
			w.Header().Set("Millrace-Missing", `"the last minute"`)
			return
		}
		_, _ = io.WriteString(w, `{"rows":[],"meta":{"missing":["the last minute"]}}`)
	}))
	for _, format := range []string{"table", "json", "csv"} {
		_, stderr, status := millrace(t, "query sales --allow-stale --format "+format)
		if status != 0 || !strings.Contains(stderr, "incomplete") || !strings.Contains(stderr, "the last minute") {
			t.Errorf("%s: status %d and %q", format, status, stderr)
		}
	}
}

func TestFailuresAreExplained(t *testing.T) {
	useOrders(t, orders, nil)
	for line, want := range map[string]string{
		"query sale":                         `"sales"`,
		"query sales --metrics revenu":       `"revenue"`,
		"query":                              "millrace query VIEW",
		"query sales --filter DE":            "DIMENSION=VALUE",
		"query sales --limit many":           "whole number",
		"query sales --format xml":           "use table, json or csv",
		"status order":                       `"orders"`,
		"status --server localhost":          "give a URL",
		"recompute orders --full --from now": "one or the other",
		"traffic --history 1mo":              "such as 90m",
		"traffic --rate -1":                  "use 0 to",
		"traffic --history 1h":               "--print-config",
	} {
		expectFailure(t, line, want)
	}
	other := useServer(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>") }))
	expectFailure(t, "query sales --format csv", "check that it is a Millrace server")
	other.Close()
	expectFailure(t, "status", "no server answers at "+other.URL)
}

func TestFlagsOutrankVariables(t *testing.T) {
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		problem.Write(w, problem.Invalid("%s [%s]", r.URL.Path, r.Header.Get("Authorization")))
	})
	server := useServer(t, echo)
	expectFailure(t, "status", " /v1/datasets []")
	t.Setenv(tokenVariable, "from-variable")
	expectFailure(t, "status", "[Bearer from-variable]")
	expectFailure(t, "status --token from-flag --server "+server.URL+"/prefix/", " /prefix/v1/datasets [Bearer from-flag]")
	if strings.Contains(succeed(t, "status --help"), "from-variable") {
		t.Error("--help shows the token")
	}
}
