package e2e

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

// The simulated dataset. Events carry `tier` from the start, but it is declared only later.
const (
	simulatedDataset = `datasets:
  events:
    time: seen
    schedule: manual
    fields:
      kind: string
      country: {type: string, path: address.country}
      visitor: string
      n: int
      amount: decimal(18,2)
      score: float
      flag: bool
`
	tierDeclaration = "      tier: int\n"
)

// cents is a decimal with two places.
type cents int64

func (c cents) String() string {
	sign := ""
	if c < 0 {
		sign, c = "-", -c
	}
	return fmt.Sprintf("%s%d.%02d", sign, c/100, c%100)
}

// event holds what an event means. A value is nil, string, bool, int64, cents or float64.
type event struct {
	seen                                                 time.Time
	kind, country, visitor, n, amount, score, flag, tier any
}

// dice makes every choice of a simulation.
type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// some returns from least to most of the choices, in any order.
func some[T any](d dice, choices []T, least, most int) []T {
	chosen := []T{}
	for _, i := range d.Perm(len(choices))[:min(least+d.IntN(most-least+1), len(choices))] {
		chosen = append(chosen, choices[i])
	}
	return chosen
}

func (d dice) orNull(value any) any {
	if d.oneIn(7) {
		return nil
	}
	return value
}

// instant is mostly within five days that hold a leap day and the ends of a month and a week.
func (d dice) instant() time.Time {
	day := time.Date(2024, 2, 29+d.IntN(5), 0, 0, 0, 0, time.UTC)
	if d.oneIn(300) {
		day, _ = time.Parse(time.DateOnly, pick(d, "1901-01-01", "1969-12-31", "2023-12-31", "2198-07-01"))
	}
	switch d.IntN(10) {
	case 0:
		return day.Add(pick(d, 0, 24*time.Hour-time.Microsecond))
	case 1:
		return day.Add(time.Duration(d.IntN(96)) * 15 * time.Minute)
	}
	return day.Add(time.Duration(d.Int64N(86400e6)) * time.Microsecond)
}

func (d dice) event() event {
	e := event{
		seen:    d.instant(),
		kind:    d.orNull(pick(d, "view", "view", "sale", "test", "", "12", "it's \"odd\"\\\n")),
		country: d.orNull(pick(d, "DE", "FR", "de", "Österreich", "日本")),
		visitor: d.orNull("v" + strconv.Itoa(d.IntN(pick(d, 60, 5000)))),
		n:       d.orNull(d.Int64N(41) - 10),
		amount:  d.orNull(cents(d.Int64N(25000) - 5000)),
		score:   d.orNull(d.NormFloat64() * math.Pow(10, float64(d.IntN(9)-3))),
		flag:    d.orNull(d.oneIn(2)),
		tier:    d.orNull(d.Int64N(4)),
	}
	if d.oneIn(25) {
		e.n = pick[int64](d, math.MaxInt64, math.MaxInt64, math.MinInt64, 1<<53+1)
		e.amount = pick[cents](d, 999999999999999999, 999999999999999999, -999999999999999999, 1)
		e.score = pick(d, 0, 1e15, -1e15, 0.1)
	}
	return e
}

// spell writes an event in one of the ways that mean it. With misfit, a null
// tier is written as text, which is null once tier is declared an int.
func (d dice) spell(e event, misfit bool) string {
	zone := pick(d, time.UTC, time.UTC, time.FixedZone("", 19800), time.FixedZone("", -8*3600))
	members := []string{`"seen":"` + e.seen.In(zone).Format(time.RFC3339Nano) + `"`}
	add := func(format string, value any) {
		if value != nil || d.oneIn(2) {
			members = append(members, fmt.Sprintf(format, d.spellValue(value)))
		}
	}
	add(`"kind":%s`, e.kind)
	add(`"address":{"zip":"0123","country":%s}`, e.country)
	add(`"visitor": %s`, e.visitor)
	add(`"n":%s`, e.n)
	add(`"amount":%s`, e.amount)
	add(`"score":%s`, e.score)
	add(`"flag":%s`, e.flag)
	if misfit && e.tier == nil {
		members = append(members, `"tier":"gold"`)
	} else {
		add(`"tier":%s`, e.tier)
	}
	if d.oneIn(5) {
		members = append(members, `"note":{"n":[1,"}",null],"tier":9}`)
		d.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	}
	return "{" + strings.Join(members, ",") + "}"
}

func (d dice) spellValue(value any) string {
	switch v := value.(type) {
	case int64:
		return fmt.Sprintf(pick(d, "%d", "%d", "%d", `"%d"`, "%d.0"), v)
	case cents:
		return v.String()
	case string:
		if v == "12" && d.oneIn(2) {
			return v
		}
	}
	return toJSON(value)
}

// badEvent is valid JSON, so that it can stand in an array too.
type badEvent struct{ text, field string }

func (d dice) badEvent() badEvent {
	const start = `{"kind":"sale","seen":"2024-03-01T10:00:00Z",`
	return pick(d,
		badEvent{start + `"n":12.5}`, "n"},
		badEvent{start + `"amount":7,"n":9223372036854775808}`, "n"},
		badEvent{start + `"n":1,"amount":10000000000000000}`, "amount"},
		badEvent{start + `"visitor":"ghost","score":"high"}`, "score"},
		badEvent{start + `"flag":[true]}`, "flag"},
		badEvent{`{"kind":"sale","n":3}`, "seen"},
		badEvent{`{"n":3,"seen":"1850-01-01T00:00:00Z"}`, "seen"},
	)
}
