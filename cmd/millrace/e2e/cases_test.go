package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
)

// queryCase is an entry of a file in testdata/cases. Its dataset is e, with the
// time t and its fields in alphabetical order. Its view is v, hourly, with the
// metric n: count(*) and then any others, likewise in order.
type queryCase struct {
	Name     string
	Dataset  object            // more keys of e
	View     object            // more keys of v
	Views    map[string]object // other views of e
	Lookups  map[string]object // each with its text, as csv, in place of a file
	Events   string            // NDJSON, in which <-90m> is that long ago
	Rejected int
	Checks   []caseCheck
}

// caseCheck is a request, which is one of Query, SQL and Get, and what must come of it.
type caseCheck struct {
	Query yaml.Node
	SQL   string
	Get   string
	Only  string // the one layout in which it holds: speed, batch or split

	Rows   string    // the columns' names and then a line for each row, as YAML values with commas between
	CSV    string    // the reply to Accept: text/csv
	Meta   yaml.Node // some keys of meta
	Source string    // view, scan or both: what contributed
	Error  []string  // words in the problem's detail
	Status int       // of the problem; by default 400
	At     []int     // its line and position
}

// TestCases asks each case's questions with its events in the speed layer, in
// a snapshot and half in each; first of its views, and then with none usable.
func TestCases(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob("testdata/cases/*.yaml")
	must(t, err)
	equal(t, "there are cases", len(files) > 0, true)
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(t, err)
		decoder := yaml.NewDecoder(bytes.NewReader(text))
		decoder.KnownFields(true)
		var cases []queryCase
		if err := decoder.Decode(&cases); err != nil {
			t.Fatalf("cannot read %s: %v", file, err)
		}
		for _, c := range cases {
			for source, byScan := range map[string]bool{"views": false, "scans": true} {
				t.Run(strings.TrimSuffix(filepath.Base(file), ".yaml")+"/"+c.Name+"/"+source, func(t *testing.T) {
					t.Parallel()
					c.run(t, byScan)
				})
			}
		}
	}
}

var timeAgo = regexp.MustCompile(`<-\w+>`)

func (c queryCase) run(t *testing.T, byScan bool) {
	events := strings.Split(timeAgo.ReplaceAllStringFunc(strings.TrimSpace(c.Events), func(text string) string {
		ago, err := time.ParseDuration(strings.Trim(text, "<>"))
		must(t, err)
		return time.Now().Add(ago).Format(time.RFC3339)
	}), "\n")
	send := func(s *server, lines []string) int {
		return read[receipt](s.post("/v1/datasets/e/events?on_error=skip", strings.Join(lines, "\n")), http.StatusOK).Rejected
	}
	ask := func(s *server, layout string) {
		for _, check := range c.Checks {
			if check.Only == "" || check.Only == layout {
				check.verify(s, layout, byScan)
			}
		}
	}
	config := c.config(t, byScan)
	s := startServer(t, config)
	equal(t, "rejected", send(s, events), c.Rejected)
	ask(s, "speed")
	s.run("e")
	ask(s, "batch")
	s.stop()

	s = startServer(t, config)
	rejected := send(s, events[:len(events)/2])
	s.run("e")
	equal(t, "rejected", rejected+send(s, events[len(events)/2:]), c.Rejected)
	ask(s, "split")
}

// config gives each view, for byScan, a dimension that fails on every event, so that all days are scanned.
func (c queryCase) config(t *testing.T, byScan bool) string {
	with := func(base, more object) object {
		maps.Copy(base, more)
		return base
	}
	metrics, _ := c.View["metrics"].(object)
	views := map[string]object{"v": with(object{"dataset": "e"}, c.View)}
	// n comes first, and the others in alphabetical order.
	ordered := &yaml.Node{}
	must(t, ordered.Encode(with(object{}, metrics)))
	ordered.Content = slices.Insert(ordered.Content, 0, &yaml.Node{Kind: yaml.ScalarNode, Value: "n"}, &yaml.Node{Kind: yaml.ScalarNode, Value: "count(*)"})
	views["v"]["metrics"] = ordered
	for name, v := range c.Views {
		views[name] = with(object{"dataset": "e"}, v)
	}
	for _, v := range views {
		if dimensions, _ := v["dimensions"].([]any); byScan {
			v["dimensions"] = append(slices.Clone(dimensions), object{"failing": "cast('at ' || t::varchar as bigint)"})
		}
	}
	config := object{"datasets": object{"e": with(object{"time": "t"}, c.Dataset)}, "views": views, "batch": object{"schedule": "manual"}}
	lookups := object{}
	for name, l := range c.Lookups {
		file := filepath.Join(t.TempDir(), name+".csv")
		must(t, os.WriteFile(file, []byte(l["csv"].(string)), 0o600))
		lookups[name], config["lookups"] = object{"file": file, "key": l["key"], "columns": l["columns"]}, lookups
	}
	text, err := yaml.Marshal(config)
	must(t, err)
	return string(text)
}

// valueOf returns YAML as the JSON value that it spells, with numbers digit for digit.
func valueOf(n *yaml.Node) any {
	switch n.ShortTag() {
	case "!!map":
		members := object{}
		for pair := range slices.Chunk(n.Content, 2) {
			members[pair[0].Value] = valueOf(pair[1])
		}
		return members
	case "!!seq":
		items := []any{}
		for _, item := range n.Content {
			items = append(items, valueOf(item))
		}
		return items
	case "!!int", "!!float":
		return json.Number(n.Value)
	case "!!bool":
		return n.Value == "true"
	case "!!null":
		return nil
	}
	return n.Value
}

var aboutViews = regexp.MustCompile(`"scan":false|scan=false|"explain `)

func (c caseCheck) verify(s *server, layout string, byScan bool) {
	method, path, body, accept := http.MethodPost, "/v1/sql", toJSON(object{"sql": c.SQL}), ""
	if c.Get != "" {
		method, path, body = http.MethodGet, c.Get, ""
	} else if c.SQL == "" {
		q := valueOf(&c.Query).(object)
		q["view"] = cmp.Or(q["view"], any("v"))
		path, body = "/v1/query", toJSON(q)
	}
	if byScan && aboutViews.MatchString(path+body) {
		return
	}
	if c.CSV != "" {
		accept = "text/csv"
	}
	r := s.call(method, path, []byte(body), "Accept", accept)
	var fault string
	switch {
	case c.Error != nil:
		fault = c.problemFault(r)
	case r.status != http.StatusOK:
		fault = "want an answer"
	case c.CSV == "":
		fault = c.answerFault(r, byScan)
	case string(r.body) != c.CSV || !strings.HasPrefix(r.header.Get("Content-Type"), accept):
		fault = "want the CSV\n" + c.CSV
	}
	if fault != "" {
		s.t.Errorf("%s: %s %s\ngot %v\n%s", layout, path, body, r, fault)
	}
}

func (c caseCheck) problemFault(r reply) string {
	var p struct {
		Detail         string
		Line, Position int
	}
	status := cmp.Or(c.Status, http.StatusBadRequest)
	if json.Unmarshal(r.body, &p) != nil || r.status != status || c.At != nil && !slices.Equal(c.At, []int{p.Line, p.Position}) ||
		slices.ContainsFunc(c.Error, func(word string) bool { return !strings.Contains(p.Detail, word) }) {
		return fmt.Sprintf("want status %d with %q at %v", status, c.Error, c.At)
	}
	return ""
}

// sources is what a reply says of where its rows came from.
type sources struct {
	Batch, Speed struct{ Rows int }
	Scan         struct{ Events int }
}

func (s sources) String() string {
	return map[[2]bool]string{{true, false}: "view", {false, true}: "scan", {true, true}: "both"}[[2]bool{s.Batch.Rows+s.Speed.Rows > 0, s.Scan.Events > 0}]
}

func (c caseCheck) answerFault(r reply, byScan bool) string {
	got := read[struct {
		Rows   []object
		Values []any
		Meta   struct {
			sources
			Columns []struct{ Name, Type string }
		}
	}](r, http.StatusOK)
	var table yaml.Node
	must(r.t, yaml.Unmarshal([]byte("[["+strings.ReplaceAll(strings.TrimSpace(c.Rows), "\n", "],[")+"]]"), &table))
	want := valueOf(table.Content[0]).([]any)
	var names []any
	for _, column := range got.Meta.Columns {
		names = append(names, column.Name)
	}
	same := toJSON(names) == toJSON(want[0]) && len(got.Rows) == len(want)-1
	for i := 0; same && i < len(got.Rows); i++ {
		row := want[i+1].([]any)
		same = len(row) == len(names) && len(got.Rows[i]) == len(names)
		for j, column := range got.Meta.Columns {
			same = same && sameCell(got.Rows[i][column.Name], row[j], column.Type)
		}
		if strings.Contains(c.Get, "/values/") {
			same = same && len(got.Values) == len(got.Rows) && toJSON(got.Values[i]) == toJSON(row[0])
		}
	}
	switch source := got.Meta.String(); {
	case !same:
		return "want the rows\n" + c.Rows
	case byScan && (source == "view" || source == "both"):
		return "want no rows from a view"
	case !byScan && c.Source != "" && source != c.Source:
		return "want as the source: " + c.Source
	case byScan || c.Meta.IsZero():
		return ""
	}
	meta := read[struct{ Meta object }](r, http.StatusOK).Meta
	for key, value := range valueOf(&c.Meta).(object) {
		if toJSON(meta[key]) != toJSON(value) {
			return fmt.Sprintf("want meta.%s to be %s", key, toJSON(value))
		}
	}
	return ""
}

// sameCell allows only a float to differ, and only in its last digits.
func sameCell(got, want any, kind string) bool {
	a, aIsNumber := got.(json.Number)
	b, bIsNumber := want.(json.Number)
	if kind != "float" || !aIsNumber || !bIsNumber {
		return toJSON(got) == toJSON(want)
	}
	x, _ := a.Float64()
	y, _ := b.Float64()
	return math.Abs(x-y) <= 1e-12*math.Abs(y)
}
