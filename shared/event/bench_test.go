package event_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/shared/event"
	"github.com/millrace/millrace/shared/schema"
)

// declare builds a schema from fields spelled "name type" or "name type path". A name that ends in ! is required.
func declare(t testing.TB, timeField, format, zone string, fields ...string) schema.Schema {
	t.Helper()
	when, err := schema.NewTime(timeField, format, zone)
	if err != nil {
		t.Fatal(err)
	}
	s := schema.Schema{Time: when}
	for _, spelling := range fields {
		parts := append(strings.SplitN(spelling, " ", 3), "")
		name, required := strings.CutSuffix(parts[0], "!")
		f, err := schema.NewField(name, parts[1], parts[2], required)
		if err != nil {
			t.Fatal(err)
		}
		s.Fields = append(s.Fields, f)
	}
	return s
}

func newDecoder(t testing.TB, s schema.Schema) *event.Decoder {
	t.Helper()
	d, err := event.NewDecoder(s)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func skewed(r *rand.Rand, n int) int { return int(math.Pow(float64(n+1), r.Float64())) - 1 }

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// flatEvents are compact web events with their keys in one order.
func flatEvents(t testing.TB, count int) (schema.Schema, []byte) {
	r := rand.New(rand.NewPCG(1, 1))
	var body []byte
	for i := range count {
		late, revenue := 2000.0, 0.0
		if r.Float64() < 0.02 {
			late = 259200000
		}
		if r.Float64() < 0.05 {
			revenue = r.Float64() * 200
		}
		body = fmt.Appendf(body, `{"ts":%q,"site":"site-%d","event":%q,"path":"/docs/page-%d","country":"C%d","device":%q,"browser":%q,`+
			`"user_id":"u%d","duration_ms":%d,"status":%d,"revenue":%.2f}`+"\n",
			time.UnixMilli(1772323200000+int64(i)*121-int64(r.Float64()*late)).UTC().Format("2006-01-02T15:04:05.000Z"), skewed(r, 50),
			[]string{"pageview", "click", "scroll", "signup", "purchase"}[skewed(r, 5)], skewed(r, 5000), skewed(r, 60),
			[]string{"mobile", "desktop", "tablet"}[skewed(r, 3)], []string{"Chrome", "Safari", "Firefox", "Edge", "Opera", "Other"}[skewed(r, 6)],
			r.IntN(1e6), int(math.Exp(3+6*r.Float64()*r.Float64())), []int{200, 304, 404, 500}[int(math.Pow(r.Float64(), 6)*4)], revenue)
	}
	return declare(t, "ts", "", "", "site string", "event string", "path string", "country string", "device string", "browser string",
		"user_id string", "duration_ms int", "status int", "revenue float"), body
}

// untidyEvents are nested and spaced, with shuffled keys, escapes, other scripts, nulls and undeclared fields.
func untidyEvents(t testing.TB, count int) (schema.Schema, []byte) {
	r := rand.New(rand.NewPCG(2, 2))
	var body []byte
	for i := range count {
		members := []string{
			fmt.Sprintf(`"placed_at": %d`, 1772323200000+int64(i)*121),
			fmt.Sprintf(`"order_id": "%016x"`, r.Uint64()),
			fmt.Sprintf(`"amount": %.2f`, r.Float64()*500),
			fmt.Sprintf(`"address": {"city": "%s", "zip": "%05d", "country": %s}`,
				pick(r, "München", "東京", `S\u00e3o Paulo`, "Leeds"), r.IntN(1e5), pick(r, `"DE"`, `"JP"`, "null")),
			`"note": ` + pick(r, "null", `"say \"hi\"\n"`, `"leave at the door"`),
			`"tags": ` + pick(r, `[]`, `["gift"]`, `["gift", "express"]`),
			`"paid": ` + pick(r, "true", "false"),
			fmt.Sprintf(`"client": {"version": %d, "flags": [1, 2]}`, r.IntN(9)),
		}
		r.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
		body = fmt.Appendf(body, "{%s}\n", strings.Join(members, ", "))
	}
	return declare(t, "placed_at", "epoch_ms", "", "order_id string", "amount decimal(18,2)", "city string address.city",
		"country string address.country", "note string", "tags string[]", "paid bool", "coupon string"), body
}

// patternEvents have local times in a strftime pattern.
func patternEvents(t testing.TB, count int) (schema.Schema, []byte) {
	var body []byte
	for i := range count {
		body = fmt.Appendf(body, `{"at":%q,"x":%d}`+"\n", time.Unix(1772323200+int64(i)*600, 0).UTC().Format("Monday, 02 January 2006 15:04:05.000"), i)
	}
	return declare(t, "at", "%A, %d %B %Y %H:%M:%S.%f", "Europe/Berlin", "x int"), body
}

var shapes = []struct {
	name     string
	generate func(testing.TB, int) (schema.Schema, []byte)
}{{"flat", flatEvents}, {"untidy", untidyEvents}, {"pattern", patternEvents}}

func failOnReject(_ []byte, bad *event.Reject) error {
	if bad != nil {
		return bad
	}
	return nil
}

func TestDecodingAllocatesNothing(t *testing.T) {
	for _, shape := range shapes {
		s, body := shape.generate(t, 5000)
		d := newDecoder(t, s)
		allocations := testing.AllocsPerRun(5, func() {
			d.Reset()
			if err := d.DecodeBody(body, failOnReject); err != nil || d.Block().Rows != 5000 {
				t.Fatalf("%s: %d rows, %v", shape.name, d.Rows(), err)
			}
		})
		if allocations != 0 {
			t.Errorf("%s: %v allocations for 5000 events", shape.name, allocations)
		}
	}
}

func BenchmarkDecodeBody(b *testing.B) {
	const count = 50_000
	for _, shape := range shapes {
		b.Run(shape.name, func(b *testing.B) {
			s, body := shape.generate(b, count)
			d := newDecoder(b, s)
			b.SetBytes(int64(len(body)))
			for b.Loop() {
				d.Reset()
				if err := d.DecodeBody(body, failOnReject); err != nil {
					b.Fatal(err)
				}
				d.Block()
			}
			b.ReportMetric(float64(b.N)*count/b.Elapsed().Seconds()/1e6, "Mevents/s")
		})
	}
}
