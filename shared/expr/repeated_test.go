package expr_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/column/columntest"
	"github.com/millrace/millrace/shared/expr"
	"github.com/millrace/millrace/shared/sql"
)

// These tests reach the shortcuts that only many rows take.

func evalOver(t *testing.T, text string, x *column.Vector) []any {
	t.Helper()
	b := &column.Block{Rows: x.Len()}
	b.Add("x", x)
	e, err := sql.ParseExpr(text)
	if err != nil {
		t.Fatal(err)
	}
	p, err := expr.Compile(e, expr.Scope{Columns: b.Fields()})
	if err != nil {
		t.Fatal(err)
	}
	v, err := p.Eval(b)
	if err != nil {
		t.Fatal(err)
	}
	return columntest.Values(v)
}

func randomText(random *rand.Rand, pieces []string, most int) (text string) {
	for range random.IntN(most + 1) {
		text += pieces[random.IntN(len(pieces))]
	}
	return text
}

func TestPatternsOverManyRowsAgreeWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	texts := column.New(column.String())
	for range 3000 {
		texts.AppendString(randomText(random, strings.Split("a|b|A|k|K|\u212a|é|É|İ|i|1|_| |\n|👍|.", "|"), 12))
	}
	agree := func(call string, want func(string) any) {
		for row, got := range evalOver(t, call, texts) {
			if text := string(texts.Bytes(row)); got != want(text) {
				t.Fatalf("%s of %q is %v", call, text, got)
			}
		}
	}
	truth := map[bool]any{false: int64(0), true: int64(1)}
	for range 120 {
		pattern := randomText(random, strings.Fields(`a b k é . \d \w \s \b \B ^ $ [^a] [a-é] \pL a* .+ b? (a|1b) (a|^) (?i) (?m) (?s) k{2} | \z`), 5)
		re := regexp.MustCompile(pattern)
		agree("regexp_matches(x, "+sql.QuoteString(pattern)+")", func(s string) any { return truth[re.MatchString(s)] })
		agree("regexp_extract(x, "+sql.QuoteString(pattern)+")", func(s string) any { return re.FindString(s) })
	}
	for range 60 {
		pattern := randomText(random, strings.Fields("% % _ a K É i ."), 4)
		re := regexp.MustCompile("(?s)^" + strings.NewReplacer("%", ".*", "_", ".", ".", `\.`).Replace(strings.ToLower(pattern)) + "$")
		agree("x ilike "+sql.QuoteString(pattern), func(s string) any { return truth[re.MatchString(strings.ToLower(s))] })
	}
}

func TestPartsOfNeighbouringTimes(t *testing.T) {
	random, times := rand.New(rand.NewPCG(3, 4)), column.New(column.Timestamp())
	for _, start := range []time.Time{time.Unix(0, 0), time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC), time.Date(1965, 1, 1, 0, 0, 0, 0, time.UTC)} {
		for _, spread := range []int64{3, 2e6, 2e8, 1e10, 2e11} {
			for range 100 {
				times.AppendInt(start.UnixMicro() + random.Int64N(spread) - spread/2)
			}
		}
	}
	for call, want := range map[string]func(time.Time) any{
		"second(x)":                  func(t time.Time) any { return int64(t.Second()) },
		"millisecond(x)":             func(t time.Time) any { return int64(t.Second()*1000 + t.Nanosecond()/1e6) },
		"minute(x)":                  func(t time.Time) any { return int64(t.Minute()) },
		"hour(x)":                    func(t time.Time) any { return int64(t.Hour()) },
		"dayofweek(x)":               func(t time.Time) any { return int64(t.Weekday()) },
		"year(x)":                    func(t time.Time) any { return int64(t.Year()) },
		"date_trunc('minutes', x)":   func(t time.Time) any { return t.Truncate(time.Minute).UnixMicro() },
		"date_trunc('month', x)":     func(t time.Time) any { return time.Date(t.Year(), t.Month(), 1, 0, 0, 0, 0, time.UTC).UnixMicro() },
		"strftime(x, '%d %-I %p')":   func(t time.Time) any { return t.Format("02 3 PM") },
		"strftime(x, '%Y-%m-%d %M')": func(t time.Time) any { return t.Format("2006-01-02 04") },
		"strftime(x, '%T')":          func(t time.Time) any { return t.Format(time.TimeOnly) },
	} {
		for row, got := range evalOver(t, call, times) {
			if at := time.UnixMicro(times.Ints[row]).UTC(); got != want(at) {
				t.Fatalf("%s of %s is %v, want %v", call, at, got, want(at))
			}
		}
	}
}

func TestWideArithmeticIsExactOnEitherSideOf64Bits(t *testing.T) {
	for _, values := range [][]any{{int64(7), nil, int64(-3)}, {int64(7), nil, int64(math.MaxInt64)}, {int64(math.MinInt64), int64(1)}} {
		x := columntest.Vector(column.Int(), values...)
		got, over := evalOver(t, "x * 12.5 - x % 2.0 + 0.01", x), evalOver(t, "x * 12.5 > 87", x)
		for row, value := range values {
			var want, wantOver any
			if n, ok := value.(int64); ok {
				cents := new(big.Int).Mul(big.NewInt(n), big.NewInt(1250))
				wantOver = map[bool]int64{true: 1}[cents.Cmp(big.NewInt(8700)) > 0]
				want, _ = column.FromBig(cents.Add(cents, big.NewInt(1-100*(n%2))))
			}
			if got[row] != want || over[row] != wantOver {
				t.Errorf("%v gives %v and %v, want %v and %v", value, got[row], over[row], want, wantOver)
			}
		}
	}
}

func TestDeepArithmeticThatLeaves64BitsAtEachLevelEnds(t *testing.T) {
	text := "x"
	for range 60 {
		text = "cast(" + text + " * 1000.0 - 999 * cast(x as hugeint) as bigint)"
	}
	if got := evalOver(t, text, columntest.Vector(column.Int(), int64(1), int64(math.MaxInt64))); got[0] != int64(1) || got[1] != int64(math.MaxInt64) {
		t.Errorf("it gives %v", got)
	}
}
