package expr_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/expr"
	"github.com/millrace/millrace/shared/sql"
)

func compile(text string, scope expr.Scope) (*expr.Program, error) {
	return expr.Compile(must(sql.ParseExpr(text)), scope)
}

// testScope has the recorded table's columns, and that table as a lookup by k and by s.
func testScope(t testing.TB) (*column.Block, expr.Scope) {
	table, _ := loadCases(t)
	return table, expr.Scope{
		Columns: table.Fields(),
		Lookups: map[string]*expr.Lookup{"by_k": must(expr.NewLookup(table, "k")), "by_s": must(expr.NewLookup(table, "s"))},
		Now:     time.Date(2025, 6, 30, 23, 0, 0, 0, time.UTC),
	}
}

func asJSON(v *column.Vector) string {
	values := make([]string, v.Len())
	for i := range values {
		values[i] = string(column.AppendJSON(nil, v, i))
	}
	return strings.Join(values, " ")
}

func TestWhatDuckDBCannotSpeakFor(t *testing.T) {
	table, scope := testScope(t)
	for text, want := range map[string]string{
		"lookup('by_k', k + 1, 'D')":                   "null 100.00 9999999999999999.99 12.35 null null -0.50 null",
		"lookup('by_k', h - 7, 'i')":                   "7 null null null null null null null",
		"lookup('by_s', lower(s), 'k')":                "2 0 -2 null null 3 -1 null",
		"lookup('by_k', '5', 's') || k":                `"A2" "A0" "A-2" "A1" null "A3" "A-1" "A5"`,
		"coalesce(1 / k, 9) + coalesce(ln(k), 9) > 17": "false true false false true false false false",
		"dt > current_date - 457":                      "false true null false false false false false",
		"ts > now() - interval 1 year":                 "false false true false false false true null",
		"n in ('12', '1e2') and n::int > 50":           "false false true false null false false false",
		"k + day(now() at time zone 'Asia/Tokyo')":     "3 1 -1 2 null 4 0 6",
	} {
		if got := asJSON(must(must(compile(text, scope)).Eval(table))); got != want {
			t.Errorf("%s is %s, want %s", text, got, want)
		}
	}
}

func TestCompileErrors(t *testing.T) {
	_, scope := testScope(t)
	scope.Now = time.Time{}
	for _, c := range []struct{ text, at, message string }{
		{"1 + tss", "tss", `did you mean "ts"`},
		{"1 + lenggth(s)", "lenggth", `did you mean "length"`},
		{`1 + "+"(1)`, `"+"`, "unknown function"},
		{"k::bigitn", "::", `did you mean "bigint"`},
		{"k = 'seven'", "'seven'", "cannot cast 'seven' to bigint"},
		{"s + 1", "+", "cannot apply + to (string, integer)"},
		{"s < 1", "<", "cannot mix values of types string and integer"},
		{"ts > now()", "now", "cannot be used here"},
		{"ts - dt", "-", "use epoch"},
		{"lower(distinct s)", "lower", "not an aggregate"},
		{"regexp_matches(s, '(')", "'('", "missing closing )"},
		{"timezone('Local', ts)", "'Local'", "IANA"},
		{"j ->> '$.a[*]'", "'$", "wildcards"},
		{"lookup('byk', k, 's')", "'byk'", `did you mean "by_k"`},
		{"lookup('by_k', d, 's')", "d,", "convert this one"},
		{"lookup('by_k', k, 'tss')", "'tss'", `did you mean "ts"`},
		{"repeat('ab', 9000000)", "repeat", "longer than 16 MiB"},
		{"[repeat('a', 16000000), repeat('b', 16000000), repeat('c', 16000000)]", "[", "more than 64 MiB"},
	} {
		_, err := compile(c.text, scope)
		fault, ok := errors.AsType[*sql.Error](err)
		if !ok || fault.At != strings.Index(c.text, c.at) || !strings.Contains(fault.Message, c.message) {
			t.Errorf("%s: got %v, want %q at %s", c.text, err, c.message, c.at)
		}
	}
}

func TestEvalErrorsNameTheValue(t *testing.T) {
	table, scope := testScope(t)
	table = table.Take(slices.Repeat([]uint32{0, 3, 6}, 1000))
	for text, want := range map[string]string{
		"n::double":                     "cannot cast 'abc' to double",
		"i + 1":                         "cannot compute 9223372036854775807 + 1: the result is out of range for bigint",
		"substr(s, i)":                  "substr('/docs/a.html?q=1', 9223372036854775807)",
		"strpos(repeat(s, 1000000), n)": "more than 1024 MiB",
	} {
		_, err := must(compile(text, scope)).Eval(table)
		if fault, ok := errors.AsType[*expr.EvalError](err); !ok || !strings.Contains(fault.Message, want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
	if _, err := must(compile("i + k", scope)).Eval(table.Only([]string{"i"})); err == nil {
		t.Error("a missing column is not an error")
	}
}

func TestResolve(t *testing.T) {
	fields := []column.Field{{Name: "userId"}, {Name: "ID"}, {Name: "id"}}
	if got := must(expr.Resolve(must(sql.ParseExpr("USERID + id + ID")), fields)).String(); got != "userId + id + ID" {
		t.Errorf("resolved to %s", got)
	}
	if _, err := expr.Resolve(must(sql.ParseExpr("user_id")), fields); err == nil || !strings.Contains(err.Error(), `"userId"`) {
		t.Errorf("got %v, want a suggestion", err)
	}
}

func TestLookupRefusesRepeatedKeys(t *testing.T) {
	table, _ := testScope(t)
	if _, err := expr.NewLookup(table, "b"); err == nil || !strings.Contains(err.Error(), "row 4 repeats the key true") {
		t.Errorf("got %v", err)
	}
}

func TestWorkIsDoneOnTheDictionary(t *testing.T) {
	table, scope := testScope(t)
	b := table.Take(make([]uint32, 1000))
	if v := must(must(compile("upper(s) || '!'", scope)).Eval(b)); v.Dict == nil || v.Dict.Len() != table.Rows {
		t.Error("the result is not coded like its input")
	}
	if p := must(compile("S", scope)); must(p.Eval(b)) != b.Column("s") || !slices.Equal(p.Columns(), []string{"s"}) {
		t.Error("a bare column is not returned as it is")
	}
}

func TestLargeExpressions(t *testing.T) {
	table, scope := testScope(t)
	var list strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&list, "%d, ", i+1)
	}
	for text, want := range map[string][]uint32{
		"i in (" + list.String() + "-3)":                                                {0, 1, 4},
		strings.Repeat("k = 9 or ", sql.MaxDepth-2) + "i = 7":                           {0},
		strings.Repeat("nullif(", 200) + "k" + strings.Repeat(", 2)", 200):              {2, 3, 5, 6, 7},
		strings.Repeat("(", 200) + "b" + strings.Repeat(" between true and true)", 200): {0, 3, 5},
	} {
		p := must(expr.CompileCondition(must(sql.ParseExpr(text)), scope))
		if got := must(p.Select(table)); !slices.Equal(got, want) {
			t.Errorf("%.40s…: selected %v, want %v", text, got, want)
		}
	}
}

func TestConcurrentUse(t *testing.T) {
	table, scope := testScope(t)
	p := must(compile("case when regexp_matches(s, coalesce(n, 'S')) then lookup('by_s', s, 'd') end", scope))
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			if got := asJSON(must(p.Eval(table))); got != "null null null null 2.50 null null null" {
				t.Errorf("got %s", got)
			}
		})
	}
	group.Wait()
}

// Whatever a function is given, it answers for every row or says what is wrong.
func TestAnyArguments(t *testing.T) {
	table, scope := testScope(t)
	values := append(strings.Fields("null 0 -1 9223372036854775807 '' 'day' [] [k] [null] (ts-dt) j::json ts::timestamptz"), table.Names...)
	operators := strings.Fields("+ - * / // % ^ || -> ->> = < like in and")
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	functions := slices.DeleteFunc(expr.Functions(), func(name string) bool { return name == "repeat" || strings.HasSuffix(name, "pad") })
	for range 60_000 {
		args := []string{pick(values), pick(values), pick(values), pick(values)}
		text := fmt.Sprintf("%q(%s)", pick(functions), strings.Join(args[:random.IntN(5)], ", "))
		if random.IntN(8) == 0 {
			text = fmt.Sprintf("(%s) %s (%s)", args[0], pick(operators), args[1])
		}
		p, err := compile(text, scope)
		if err != nil {
			continue
		}
		from := random.IntN(table.Rows - 1)
		v, err := p.Eval(table.Slice(from, from+2))
		if _, refused := errors.AsType[*expr.EvalError](err); !refused && (v.Len() != 2 || v.Type != p.Type() || asJSON(v) == "") {
			t.Errorf("%s gives %d rows of %s, want 2 of %s", text, v.Len(), v.Type, p.Type())
		}
	}
}

func TestEveryFunctionIsDocumented(t *testing.T) {
	words := strings.FieldsFunc(string(must(os.ReadFile("../../docs/expressions.md"))), func(r rune) bool { return strings.ContainsRune("`(", r) })
	for _, name := range expr.Functions() {
		if !slices.Contains(words, name) {
			t.Errorf("docs/expressions.md lacks %s", name)
		}
	}
}
