package sql_test

import (
	"errors"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/millrace/millrace/shared/fuzztest"
	"github.com/millrace/millrace/shared/sql"
)

func parse(t *testing.T, text string) sql.Expr {
	t.Helper()
	e, err := sql.ParseExpr(text)
	if err != nil {
		t.Fatalf("%.200s: %v", text, err)
	}
	return e
}

func withoutPositions(e sql.Expr) sql.Expr {
	sql.Walk(e, func(e sql.Expr) bool {
		reflect.ValueOf(e).Elem().FieldByName("At").SetInt(0)
		return true
	})
	return e
}

// These spellings are hashed into views' identities.
func TestCanonicalSpelling(t *testing.T) {
	for text, want := range map[string]string{
		"COUNT( * )  FILTER(WHERE (a != 1)) -- note":  "count(*) filter (where a <> 1)",
		"count(DISTINCT /* note */ userId)":           "count(distinct userId)",
		"((a + b)) * c - (d - e) - (f * g)":           "(a + b) * c - (d - e) - f * g",
		"NOT (a IN (1,2)) or (b and not c is null)":   "a not in (1, 2) or b and c is not null",
		"not (a like 'x' or b not between 1 and 2)":   "not (a like 'x' or b not between 1 and 2)",
		"a IS NOT DISTINCT FROM (b == c)":             "a is not distinct from b = c",
		`"plain" || "two words" || "Order" || "a""b"`: `plain || "two words" || "Order" || "a""b"`,
		"- - 1_0.50E3 + -(-a) + - 2 ** 2":             "10.50e3 + -(-a) + -2 ^ 2",
		"_extra->>'it''s' = x::DECIMAL(9, 2)":         "_extra ->> 'it''s' = cast(x as decimal(9,2))",
		"time + INTERVAL 5 Minutes - interval '1h'":   "time + interval 5 minute - cast('1h' as interval)",
		"date > DATE '2024-01-01'":                    "date > cast('2024-01-01' as date)",
		"extract(YEAR from t at time zone 'UTC')":     "date_part('year', timezone('UTC', t))",
		"[a][1:][2]":                            "array_extract(array_slice(list_value(a), 1, -1), 2)",
		"CASE a WHEN 1 THEN NULL ELSE TRUE END": "case a when 1 then null else true end",
	} {
		if got := parse(t, text).String(); got != want {
			t.Errorf("%s is spelled %s, want %s", text, got, want)
		}
	}
}

func randomText(random *rand.Rand, depth int) string {
	forms := strings.Split("a;1;-2.5;'s';null;\"end\";interval;current_date", ";")
	if depth > 0 {
		forms = strings.Split("?;? or ?;? and ?;not ?;not ?;? is null;? is not true;? is distinct from ?;? = ?;? < ?;? in (?, ?);? not like ?;"+
			"? between ? and ?;? || ?;? + ?;? - ?;? * ?;? // ?;? ^ ?;-?;?::int[];f(?) filter (where ?);case ? when ? then ? end;interval ? day", ";")
	}
	text := ""
	for i, part := range strings.Split(forms[random.IntN(len(forms))], "?") {
		if i > 0 {
			text += "(" + randomText(random, random.IntN(depth)) + ")"
		}
		text += part
	}
	return text
}

func TestSpellingParsesBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		text := randomText(random, 6)
		e := withoutPositions(parse(t, text))
		if !reflect.DeepEqual(e, withoutPositions(parse(t, e.String()))) {
			t.Fatalf("%s is spelled %s, which is another tree", text, e)
		}
	}
}

func TestRewrite(t *testing.T) {
	const text = "case a when f(a) filter (where a) then -a else a in (a, b) end + (a::int between interval (a) day and a)"
	e := parse(t, text)
	rewritten := sql.Rewrite(e, func(e sql.Expr) sql.Expr {
		if c, ok := e.(*sql.Column); ok && c.Name == "a" {
			return &sql.Call{Name: "g", Args: []sql.Expr{c}}
		}
		return nil
	})
	if got := rewritten.String(); strings.Count(got, "g(a)") != 9 || strings.Contains(got, "g(g(") {
		t.Errorf("rewritten to %s", got)
	}
	if !reflect.DeepEqual(e, parse(t, text)) {
		t.Errorf("the original became %s", e)
	}
}

func TestParseSelect(t *testing.T) {
	got, err := sql.ParseSelect(`EXPLAIN SELECT DISTINCT s.n AS "N", s.* FROM (select e.a n from events e group by all order by all desc) s
		WHERE b GROUP BY 1 HAVING c ORDER BY d DESC NULLS FIRST, e LIMIT 10 OFFSET 5;`)
	if err != nil {
		t.Fatal(err)
	}
	inner := got.Subquery
	for _, e := range []sql.Expr{got.Items[0].Expr, inner.Items[0].Expr, got.Where, got.GroupBy[0], got.Having, got.OrderBy[0].Expr, got.OrderBy[1].Expr} {
		withoutPositions(e)
	}
	name := func(name string) sql.Expr { return &sql.Column{Name: name} }
	want := &sql.Select{
		Explain: true, Distinct: true, Items: []sql.Item{{Expr: name("n"), Alias: "N"}, {Star: true}}, TableAt: 45,
		Subquery: &sql.Select{
			Items: []sql.Item{{Expr: name("a"), Alias: "n"}}, Table: "events", TableAt: 64,
			GroupByAll: true, OrderByAll: true, AllOrder: sql.Order{Descending: true}, Limit: -1,
		},
		Where: name("b"), GroupBy: []sql.Expr{&sql.Literal{Kind: sql.LiteralNumber, Text: "1"}}, Having: name("c"),
		OrderBy: []sql.Order{{Expr: name("d"), Descending: true, NullsFirst: true}, {Expr: name("e")}}, Limit: 10, Offset: 5,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v around %+v", got, inner)
	}
}

func TestRefusals(t *testing.T) {
	for text, message := range map[string]string{ // ¦ marks the position
		"select a from t ¦left join u on true":             "joins",
		"select a from t¦, u":                              "joins",
		"select rank() ¦over () from t":                    "window functions",
		"¦with x as (select 1) select * from x":            "common table expressions",
		"select a from t ¦union select a from t":           "UNION is not supported",
		"select a from t where a in (¦select 1)":           "subqueries",
		"select * from (select * from ¦(select * from t))": "more than one level",
		"select a from t group by ¦rollup (a)":             "ROLLUP",
		"select distinct ¦on (a) a from t":                 "DISTINCT ON",
		"select * ¦exclude (a) from t":                     "EXCLUDE",
		"select * from ¦read_csv('f')":                     "table functions",
		"¦delete from t":                                   "DELETE",
		"select a from t; ¦select 1":                       "several statements",
		"select ¦u.a from t":                               "not the table",
		"select a from t limit ¦-1":                        "whole number",
		"select a from t where ¦order = 1":                 "double quotes",
		"select 1 < a ¦< 3 from t":                         "do not chain",
		"select ¦'open from t":                             "no closing",
		"select ¦5xx from t":                               "not a number",
		"select (a +¦":                                     "the text ends",
	} {
		_, err := sql.ParseSelect(strings.Replace(text, "¦", "", 1))
		if fault, ok := errors.AsType[*sql.Error](err); !ok || fault.At != strings.Index(text, "¦") || !strings.Contains(fault.Message, message) {
			t.Errorf("%s: got %v, want %q", text, err, message)
		}
	}
}

func TestLimits(t *testing.T) {
	for _, nested := range []func(levels int) string{
		func(n int) string { return strings.Repeat("a or ", n-1) + "a" },
		func(n int) string { return strings.Repeat("not ", n-1) + "a" },
		func(n int) string { return strings.Repeat("a - (", n-1) + "a" + strings.Repeat(")", n-1) },
		func(n int) string { return "a" + strings.Repeat("::int", n-1) },
	} {
		parse(t, parse(t, nested(sql.MaxDepth)).String())
		for _, levels := range []int{sql.MaxDepth + 1, 1_000_000} {
			if _, err := sql.ParseExpr(nested(levels)); err == nil || !strings.Contains(err.Error(), "levels deep") {
				t.Errorf("%d levels of %s: got %v", levels, nested(3), err)
			}
		}
	}
	if _, err := sql.ParseExpr(sql.QuoteString(strings.Repeat("a", sql.MaxLength))); err == nil {
		t.Error("a text past the limit was parsed")
	}
}

func FuzzParse(f *testing.F) {
	f.Add("not -a[1:]::int between interval 1 day and trim(both 'x' from \"b\") is not null")
	f.Add("select a b, count(*) from (select * from t) where c in (1.5e3) group by 1 order by 2 desc limit 1")
	f.Fuzz(func(t *testing.T, text string) {
		fuzztest.LimitMemory(t, len(text))
		if s, err := sql.ParseSelect(text); (s == nil) == (err == nil) {
			t.Errorf("got %v and %v", s, err)
		}
		if e, err := sql.ParseExpr(text); err == nil && !reflect.DeepEqual(withoutPositions(e), withoutPositions(parse(t, e.String()))) {
			t.Errorf("%q is spelled %q, which is another tree", text, e)
		}
	})
}
