package proposal_test

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/millrace/millrace/querylayer/proposal"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/eventfile"
)

func propose(t *testing.T, sample string, o proposal.Options) (*proposal.Proposal, *config.Config, error) {
	t.Helper()
	p, err := proposal.Make(t.Context(), func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(sample)), nil }, o)
	if err != nil {
		return nil, nil, err
	}
	cfg, err := config.Parse("m.yaml", []byte(p.Config), nil)
	if err != nil {
		t.Fatal(err)
	}
	return p, cfg, nil
}

func mustPropose(t *testing.T, sample string) (*proposal.Proposal, *config.Config) {
	t.Helper()
	p, cfg, err := propose(t, sample, proposal.Options{})
	if err != nil {
		t.Fatalf("%.200s: %v", sample, err)
	}
	return p, cfg
}

// lines spells a row for each of the values, which are between bars.
func lines(row, values string) (text string) {
	for value := range strings.SplitSeq(values, "|") {
		text += fmt.Sprintf(row+"\n", value)
	}
	return text
}

func TestTimeFormats(t *testing.T) {
	for values, want := range map[string]string{
		`"2024-03-01T10:00:00+01:00"|"2024-03-01 10:00"`: "",
		`1709287200|1709287200.5`:                        "epoch_s",
		`1709287200000`:                                  "epoch_ms",
		`"1709287200000000"`:                             "epoch_us",
		`1709287200000000000`:                            "epoch_ns",
		`20240301`:                                       "%Y%m%d",
		`"2024/03/01 10:00:00"`:                          "%Y/%m/%d %H:%M:%S",
		`"01.02.2024"|"13.02.2024"`:                      "%d.%m.%Y",
		`"1/2/2024 3:04 PM"|"1/13/2024 3:04 AM"`:         "%m/%d/%Y %I:%M %p",
		`"01/Mar/2024:10:00:00 +0100"`:                   "%d/%b/%Y:%H:%M:%S %z",
		`"Fri, 01 Mar 2024 10:00:00 GMT"`:                "%a, %d %b %Y %H:%M:%S GMT",
	} {
		p, cfg := mustPropose(t, lines(`{"created_at":%s}`, values))
		if got := cfg.Datasets[0].Schema.Time.Format; got != want || p.Rejected > 0 || !strings.Contains(strings.Join(p.Notes, " "), want) {
			t.Errorf("%s: format %q, %d rejects, notes %q; want %q, and a note of it", values, got, p.Rejected, p.Notes, want)
		}
	}
}

func TestDoubtfulTimesAreAskedAbout(t *testing.T) {
	given := proposal.Options{File: eventfile.Options{TimeFormat: "epoch_s"}, Time: "at"}
	for _, c := range []struct {
		sample  string
		options proposal.Options
		want    string
	}{
		{sample: `{"at":"01/02/2024"}`, want: "'%d/%m/%Y' if it is 1 February 2024, or --time-format '%m/%d/%Y' if it is 2 January 2024"},
		{sample: `{"at":"01.01.2024"}`, want: "%m.%d.%Y"},
		{sample: `{"at":"15/03/24"}`, want: "%y/%m/%d"},
		{sample: `{"at":2024030110}`, want: "'epoch_s' if it is 20 February 2034, or --time-format '%Y%m%d%H'"},
		{sample: `{"phone":1709287200}`, want: "--time"},
		{sample: `{"at":45352.5}`, want: "--time"},
		{sample: `{"at":1709287200000}`, options: given, want: "as a time in epoch_s"},
		{sample: `{"att":1709287200}`, options: given, want: `did you mean "att"`},
	} {
		if _, _, err := propose(t, c.sample, c.options); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.sample, err, c.want)
		}
	}
	_, cfg, err := propose(t, `{"at":"01/02/2024"}`, proposal.Options{File: eventfile.Options{TimeFormat: "%m/%d/%Y"}, Timezone: "Asia/Tokyo"})
	if err != nil || cfg.Datasets[0].Schema.Time.Format != "%m/%d/%Y" || cfg.Datasets[0].Schema.Time.Timezone != "Asia/Tokyo" {
		t.Errorf("with the format given: %+v, %v", cfg, err)
	}
}

func TestTimeAmongSeveral(t *testing.T) {
	p, cfg := mustPropose(t, `{"updated_at":"2024-03-02T10:00:00Z","paid_at":"2024-03-01T11:00:00Z","placed_at":"2024-03-01T10:00:00Z"}
{"updated_at":"2024-03-02T10:00:00Z","placed_at":"2024-03-01T10:00:00Z"}`)
	if got := cfg.Datasets[0].Schema.Time.Path; got != "placed_at" || !strings.Contains(p.Notes[0], `"updated_at"), give --time`) {
		t.Errorf("the time is %s, with notes %q", got, p.Notes)
	}
}

func TestTypes(t *testing.T) {
	const inJSON, inCSV, withSemicolons = "", ",", ";"
	for _, c := range []struct{ separator, key, values, want string }{
		{inJSON, "n", `1|-2|null`, "int"},
		{inJSON, "n", `1|2.5`, "float"},
		{inJSON, "n", `1|"x"`, "string"},
		{inJSON, "n", `12345678901234567890`, "string"},
		{inJSON, "n", `"1"|"2"`, "string"},
		{inJSON, "unitPrice", `1|2`, "decimal(18,2)"},
		{inJSON, "amount", `"1.2345"`, "decimal(18,4)"},
		{inJSON, "amount", `0.30000000000000004`, "float"},
		{inJSON, "amount", `1.145e2|1e-3`, "decimal(18,3)"},
		{inCSV, "VENDORID", `1|2`, "string"},
		{inCSV, "user_id", `1.0|2.0`, "int"},
		{withSemicolons, "amount", `1.234|2.500`, "string"},
		{inJSON, "amount_cents", `100`, "int"},
		{inJSON, "ok", `true|false`, "bool"},
		{inJSON, "shipped", `"2024-03-01"|null`, "timestamp"},
		{inJSON, "tags", `["a",1]|[]`, "string[]"},
		{inJSON, "tags", `["a"]|"a"`, ""},
		{inJSON, "items", `[{"a":1}]`, ""},
		{inJSON, "never", `null`, ""},
		{inCSV, "n", `1|NA||2`, "int"},
		{inCSV, "n", `12|007`, "string"},
		{inCSV, "user_id", `12|13`, "string"},
		{inCSV, "ok", `TRUE|false`, "bool"},
		{inCSV, "price", `"1,234.50"|2`, "decimal(18,2)"},
		{inCSV, "price", `$1.50`, "string"},
		{withSemicolons, "Betrag", `1.234,50|2,25`, "decimal(18,2)"},
	} {
		sample := lines(`{"time":"2024-03-01","`+c.key+`":%s}`, c.values)
		if c.separator != inJSON {
			sample = "time" + c.separator + c.key + "\n" + lines("2024-03-01"+c.separator+"%s", c.values)
		}
		p, cfg := mustPropose(t, sample)
		var got string
		for _, f := range cfg.Datasets[0].Schema.Fields {
			got += f.Type.String()
		}
		if got != c.want || p.Rejected > 0 || int(p.Accepted) != strings.Count(c.values, "|")+1 {
			t.Errorf("%s %s: %q with %d accepted and %d rejected, want %q", c.key, c.values, got, p.Accepted, p.Rejected, c.want)
		}
	}
}

func TestParquetKeepsItsNumericTypes(t *testing.T) {
	type row struct {
		At     string  `parquet:"at"`
		Weight float64 `parquet:"weight"`
		Length int64   `parquet:"length,decimal(3:9)"`
		Pieces int64   `parquet:"pieces"`
	}
	path := filepath.Join(t.TempDir(), "e.parquet")
	if err := parquet.WriteFile(path, []row{{"2024-03-01", 2, 1500, 2}}); err != nil {
		t.Fatal(err)
	}
	p, err := proposal.Make(t.Context(), func() (io.ReadCloser, error) { return os.Open(path) }, proposal.Options{})
	if err != nil || p.Accepted != 1 || !strings.Contains(p.Config, "weight: float\n      length: decimal(18,3)\n      pieces: int\n") {
		t.Errorf("got %+v, %v", p, err)
	}
}

func TestAnyKeyStaysText(t *testing.T) {
	keys := []string{
		"${HOME}", "$${x}", "a: b #c\nviews: {}", "null", "Null", "no", "select", "time", "events", "国", "家", "9", "a b", "a_b", "*x", "\"'\\", "\u2028\x1b", "<<", "_extra", "a.b",
		strings.Repeat("long", 40),
	}
	event := map[string]any{"@timestamp": "2024-03-01", "seen\n${A}; at": "2024-03-01", "left\nout: x": nil}
	for i, key := range keys {
		if event[key] = "x"; i%2 == 0 {
			event[key] = 1.5
		}
	}
	sample, err := json.Marshal(event)
	if err != nil {
		t.Fatal(err)
	}
	p, cfg := mustPropose(t, string(sample))
	var paths []string
	for _, f := range cfg.Datasets[0].Schema.Fields {
		if paths = append(paths, f.Path); f.Path == "a_b" && f.Name != "a_b" {
			t.Errorf("the key a_b is named %s", f.Name)
		}
	}
	if want := slices.Sorted(slices.Values(append(keys, "seen\n${A}; at"))); !slices.Equal(slices.Sorted(slices.Values(paths)), want) || p.Accepted != 1 {
		t.Errorf("got the paths %q of\n%s", paths, p.Config)
	}
}

func TestFirstView(t *testing.T) {
	var sample strings.Builder
	for i := range 100 {
		fmt.Fprintf(&sample, `{"at":"2024-03-01T10:00:00Z","event_id":"e%d","user_id":%d,"url":"/%[1]d","geo":{"country":"c%[3]d","lat":1.5},"same":"x","latency_ms":3,"price":2.5}`+"\n",
			i, i%30, i%3)
	}
	sample.WriteString(`{"price":1}`)
	p, cfg := mustPropose(t, sample.String())
	var terms []string
	for _, e := range slices.Concat(cfg.Views[0].Dimensions, cfg.Views[0].Metrics) {
		terms = append(terms, e.SQL)
	}
	if want := []string{`"geo_country"`, "count(*)", "sum(price)", "avg(latency_ms)", "count(distinct user_id)"}; !slices.Equal(terms, want) {
		t.Errorf("got %q, want %q", terms, want)
	}
	if !strings.Contains(p.Config, "# dedupe_by: [event_id]") || cfg.Datasets[0].DedupeBy != nil {
		t.Errorf("no hint of dedupe_by in\n%s", p.Config)
	}
	if p.Accepted != 100 || p.Rejected != 1 || !strings.Contains(p.Notes[0], "line 101") {
		t.Errorf("an event without a time gives %d accepted, %d rejected and the notes %q", p.Accepted, p.Rejected, p.Notes)
	}
}
