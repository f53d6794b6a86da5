package main

import (
	"bytes"
	"os"
	"strings"
	"testing"
)

func saveFile(t *testing.T, name, content string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestInitOverwritesOnlyWhenForced(t *testing.T) {
	t.Chdir(t.TempDir())
	saveFile(t, "orders.ndjson", orders)
	saveFile(t, "millrace.yaml", "mine")
	expectFailure(t, "init orders.ndjson", "--force")
	expectFailure(t, "init orders.ndjson --force --config orders.ndjson", "it is the sample")
	expectFailure(t, "init orders.ndjson --force --time country", "--time-format")

	var piped bytes.Buffer
	root := rootCommand()
	root.SetArgs([]string{"init", "-", "--dataset", "orders", "--print"})
	root.SetIn(strings.NewReader(orders))
	root.SetOut(&piped)
	root.SetErr(t.Output())
	if err := root.ExecuteContext(t.Context()); err != nil || string(must(os.ReadFile("millrace.yaml"))) != "mine" {
		t.Fatalf("the file was changed, or: %v", err)
	}
	succeed(t, "init orders.ndjson --force")
	if written := string(must(os.ReadFile("millrace.yaml"))); written != piped.String() {
		t.Errorf("wrote\n%s\nbut printed\n%s", written, &piped)
	}
}

func TestCheckFailsOnWhatWouldGoWrong(t *testing.T) {
	t.Chdir(t.TempDir())
	saveFile(t, "millrace.yaml", `datasets:
  e: {time: at, fields: {n: string, tags: "string[]"}}
views:
  numbers: {dataset: e, metrics: {total: sum(cast(n as int))}}
  tags: {dataset: e, grain: 1d, dimensions: [{tag: unnest(tags)}], metrics: {events: count(*)}}
`)
	saveFile(t, "typo.yaml", "datasets:\n  e: {tme: at}")
	saveFile(t, "good.ndjson", `{"at":"2024-03-01T10:00:00Z","n":2,"tags":["a","b"]}`+"\n"+`{"at":"2024-03-01T10:30:00Z","n":3,"tags":["b"],"x":1}`)
	saveFile(t, "word.ndjson", `{"at":"2024-03-01","n":"two"}`)
	saveFile(t, "other.csv", "When,n\n01/03/2024,2\n")
	expectOutput(t, "check good.ndjson", `
millrace.yaml is valid. Datasets: e. Views: numbers, tags.

e: 2 accepted, 0 rejected, 0 duplicates, from 2024-03-01T10:00:00Z to 2024-03-01T10:30:00Z

view numbers: 1 of 1 rows
time                  total
2024-03-01T10:00:00Z      5
(all)                     5

view tags: 2 of 2 rows
time                  tag  events
2024-03-01T00:00:00Z  a         1
2024-03-01T00:00:00Z  b         2

undeclared keys, which are kept in _extra:
- "x", in 1 of 2 events
`)
	expectFailure(t, "check --config typo.yaml", `typo.yaml:2: datasets.e: unknown key "tme"`)
	expectFailure(t, "check word.ndjson", "cannot compute the view numbers")
	expectFailure(t, "check other.csv --map at=When --missing tags", "1 of 1 rows would be rejected, the first at line 2")
	if got := succeed(t, "check other.csv --map at=When --missing tags --time-format %d/%m/%Y"); !strings.Contains(got, "from 2024-03-01T") ||
		!strings.Contains(got, "always null:\n- tags") {
		t.Errorf("got\n%s", got)
	}
	if entries := must(os.ReadDir(".")); len(entries) != 5 {
		t.Errorf("a check left files behind: %v", entries)
	}
}
