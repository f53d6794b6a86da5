package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/millrace/millrace/shared/config"
)

func problems(t *testing.T, text string) []string {
	t.Helper()
	_, err := config.Parse("m.yaml", []byte(text), environment)
	if err == nil {
		t.Fatalf("accepted:\n%s", text)
	}
	return strings.Split(err.Error(), "\n")
}

func TestOneMistakeGivesOneProblem(t *testing.T) {
	const (
		dataset = "datasets:\n  e:\n    time: t\n"                                       // line 4 follows
		view    = minimal + "views:\n  v:\n    dataset: e\n"                             // line 6 follows
		counted = minimal + "views:\n  v:\n    dataset: e\n    metrics: {n: count(*)}\n" // line 7 follows
	)
	for _, c := range []struct {
		text string
		line int
		want string
	}{
		{"", 1, "millrace demo"},
		{"# nothing\n---\n", 1, "empty"},
		{"```yaml\n" + minimal + "```\n", 1, "Markdown"},
		{dataset + "    schedule:\u00a0manual\n    fields: {}\n", 4, "no-break"},
		{"hello", 1, "keys with values"},
		{"views:\n", 1, `"datasets" is missing`},
		{"datasets: {}\n", 1, "it is empty"},
		{"datasets:\n  - name: e\n", 1, "no dashes"},
		{"dataset:\n  e: {time: t}\n", 1, `did you mean "datasets"`},
		{minimal + "colour: red\n", 3, "use one of datasets, views"},
		{minimal + "datasets: {}\n", 3, "already on line 1"},
		{minimal + "---\nviews:\n", 4, "second YAML document"},
		{minimal + "  E: {time: t}\n", 3, `taken by "e" on line 2`},
		{minimal + "  a/b: {time: t}\n", 3, "letters, digits"},
		{minimal + "  f:\n", 3, `"time" is missing`},
		{minimal + "  f: {tme: t}\n", 3, `did you mean "time"`},
		{minimal + "  f:\n    time:\n      field: t\n      format: millis\n", 6, "epoch_ms"},
		{minimal + "  f:\n    time:\n      field: t\n      timezone: Berlin\n", 6, "IANA"},
		{minimal + "  f: {time: {field: t, format: %d/%m/%Y}}\n", 3, "in quotes"},
		{minimal + "  f: {time: ${T}}\n", 3, `"${NAME}"`},
		{dataset + "\tfields: {}\n", 4, "not tabs"},
		{dataset + "    fields:\n      a: int\n     b: int\n      c: int\n", 6, "line up"},
		{dataset + "    fields:\n      a: int\n      b: caf\xe9\n      c: int\n", 6, "UTF-8"},
		{dataset + "    fields:\n      a:int\n", 4, "space after each colon"},
		{dataset + "    fields: {a: string[]}\n    schedule: manual\n", 4, `"string[]"`},
		{dataset + "    fields: {a: varchar}\n    dedupe_by: [a]\n", 4, "use string, int"},
		{dataset + "    fields: {a: int, A: int}\n", 4, "letter case"},
		{dataset + "    fields:\n      a: int\n      T: int\n", 6, "time's column"},
		{dataset + "    fields: {a: {type: int, required: maybe}}\n", 4, "true or false"},
		{dataset + "    fields: {event_id: int}\n    dedupe_by: eventid\n", 5, `did you mean "event_id"`},
		{dataset + "    schedule: */5 * * * *\n", 4, "in quotes"},
		{dataset + "    schedule: @daily\n", 4, "in quotes"},
		{dataset + "    schedule: *daily\n    fields: {}\n", 4, "define the anchor"},
		{dataset + "    schedule: ${UNSET}\n", 4, "UNSET is not set"},
		{dataset + "    schedule: ${EMPTY}\n", 4, "no value"},
		{dataset + "    schedule: ${A:manual}\n", 4, "${NAME:-default}"},
		{dataset + "    retention: {events: 9d, views: 8d}\n", 4, "cannot expire before"},
		{dataset + "    retention: {events: forever, views: 8d}\n", 4, "cannot expire before"},
		{dataset + "    retention: {events: 90}\n", 4, "as in 90d"},
		{dataset + "    retention: {events: 3mo, views: 1w}\n", 4, "as in 90d"},
		{dataset + "    retention: 90d\n", 4, "events: "},
		{dataset + "    owner: [a, b]\n", 4, "single value"},
		{minimal + "housekeeping: {grace: 0s}\n", 3, "positive"},
		{minimal + "housekeeping: {every: 0}\n", 3, "positive"},
		{view + "    metrics: {n: {description: All.}}\n", 6, `"sql" is missing`},
		{view + "    metrics: {n: {sql: count(*), description: All of them, once}}\n", 6, "in double quotes"},
		{view, 4, `"metrics" is missing`},
		{view + "    metrics: {p: approx_quantile(x, 0.5), n: count(*)}\n", 6, "first comma"},
		{view + "    metrics: {Time: count(*)}\n", 6, "another name"},
		{view + "    metrics:\n      n:\n", 7, "no value"},
		{counted + "    dimensions: [N]\n", 6, "letter case"},
		{counted + "    dimensions: [lower(a)]\n", 7, "SQL goes after a name"},
		{counted + "    grain: 7m\n", 7, "divides a day"},
		{counted + "    where: !deleted\n", 7, "as a tag"},
		{counted + "    where: \"a\" = 1\n", 7, "quoted as a whole"},
		{counted + "    where: \"a = 1\n    grain: 1h\n", 7, "close the quote"},
		{counted + "    where: \"regexp_matches(a, '\\d')\"\n", 7, "backslash"},
		{minimal + "views:\n  v: {dataset: orders, metrics: {n: count(*)}}\n", 4, "use one of e"},
		{minimal + "lookups:\n  l: {file: l.csv, key: k, columns: {id: int}}\n", 4, "use one of id"},
		{minimal + "lookups:\n  l: {file: l.csv, key: k, columns: {k: bytes}}\n", 4, "use string, int"},
		{minimal + "memory:\n  speed: 512\n", 4, "512MiB"},
		{minimal + "memory:\n  speed: 1,5GB\n", 4, "1.5GiB"},
		{minimal + "query:\n  timeout: 60\n", 4, "30s"},
		{minimal + "query:\n  max_rows: 0\n", 4, "from 1"},
		{minimal + "views: &a {<<: *a}\n", 3, "its own anchor"},
		{minimal + strings.Repeat("#", 1<<20), 1, "larger than 1 MiB"},
	} {
		got := problems(t, c.text)
		if len(got) != 1 || !strings.HasPrefix(got[0], fmt.Sprintf("m.yaml:%d: ", c.line)) || !strings.Contains(got[0], c.want) {
			t.Errorf("%.200s\ngot  %q\nwant line %d with %q", c.text, got, c.line, c.want)
		}
	}
}

func TestProblemsComeTogetherInFileOrder(t *testing.T) {
	same(t, problems(t, "query: {timeot: 1s}\nviews:\n  v: {dataset: order, metrics: {n: count(*)}}\ndatasets:\n  orders: {}\n"), []string{
		`m.yaml:1: query: unknown key "timeot"; did you mean "timeout"?`,
		`m.yaml:3: views.v.dataset: unknown dataset "order"; did you mean "orders"?`,
		"m.yaml:5: datasets.orders: \"time\" is missing; add it, as in `time: placed_at`",
	})
}

func TestProblemsAreCapped(t *testing.T) {
	got := problems(t, minimal+strings.Repeat("query:\n", 100))
	if len(got) != 21 || !strings.Contains(got[20], "more problems") {
		t.Errorf("got %q", got)
	}
}

func TestAliasesCannotMultiplyWithoutBound(t *testing.T) {
	text := "a0: &a0 [x, x]\n"
	for i := 1; i < 25; i++ {
		text += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	if got := problems(t, text); !strings.Contains(got[0], "fewer aliases") {
		t.Errorf("got %q", got)
	}
}
