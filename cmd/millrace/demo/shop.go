package demo

import (
	"math"
	"math/rand/v2"
	"strconv"
	"time"
)

const (
	dailyEvents = 20_000 // of history, on an average day
	visitors    = 40_000

	lateShare  = 0.005
	mostLate   = 6 * time.Hour
	timeLayout = "2006-01-02T15:04:05.000Z"
)

// share is a value, and how many of 100 events have it.
type share[T any] struct {
	value   T
	percent int
}

// pick returns the value that owns a number from 0 to 99.
func pick[T any](shares []share[T], n int) T {
	for _, s := range shares {
		if n -= s.percent; n < 0 {
			return s.value
		}
	}
	return shares[0].value
}

type page struct {
	path, action string
	medianMillis float64
}

// shop makes up the events of a web shop. Its tables hold JSON text.
type shop struct {
	random                        *rand.Rand
	countries, devices, referrers []share[string]
	pages                         []share[page]
}

func newShop(seed uint64) *shop {
	return &shop{
		random: rand.New(rand.NewPCG(seed, 0)),
		countries: []share[string]{
			{`"DE"`, 31}, {`"GB"`, 18}, {`"FR"`, 13}, {`"US"`, 9}, {`"NL"`, 7}, {`"ES"`, 6},
			{`"IT"`, 5}, {`"PL"`, 4}, {`"SE"`, 3}, {`"AT"`, 2}, {`"JP"`, 1}, {`null`, 1},
		},
		devices:   []share[string]{{`"mobile"`, 61}, {`"desktop"`, 32}, {`"tablet"`, 7}},
		referrers: []share[string]{{`"search"`, 46}, {`"direct"`, 30}, {`"social"`, 15}, {`"newsletter"`, 9}},
		pages: []share[page]{
			{page{"/product", "view", 85}, 36}, {page{"/", "view", 35}, 23}, {page{"/category", "view", 110}, 15},
			{page{"/search", "view", 190}, 11}, {page{"/cart", "cart", 70}, 7}, {page{"/checkout", "order", 420}, 4},
			{page{"/account", "view", 95}, 3}, {page{"/help", "view", 25}, 1},
		},
	}
}

// eventsIn is how many events of history fall in a short span: most in the evening, and more at weekends.
func (s *shop) eventsIn(from time.Time, span time.Duration) int {
	from = from.UTC()
	hour := float64(from.Hour()) + float64(from.Minute())/60
	busy := 1 + 0.6*math.Cos((hour-16)*math.Pi/12) + 0.25*math.Cos((hour-20.5)*math.Pi/6)
	busy *= [...]float64{time.Sunday: 1.3, 0.95, 0.88, 0.87, 0.9, 0.95, 1.15}[from.Weekday()]
	expected := dailyEvents * busy * span.Hours() / 24
	return max(int(math.Round(expected+s.random.NormFloat64()*math.Sqrt(expected))), 0)
}

// appendEvents adds n lines of NDJSON, for events that arrive within span of from. A few happened hours before.
func (s *shop) appendEvents(out []byte, n int, from time.Time, span time.Duration, campaign string) []byte {
	for i := range n {
		at := from.Add(time.Duration((float64(i) + s.random.Float64()) / float64(n) * float64(span)))
		if s.random.Float64() < lateShare {
			at = at.Add(-time.Duration(s.random.Int64N(int64(mostLate))))
		}
		out = s.appendVisit(out, at, pick(s.pages, s.random.IntN(100)), false, campaign)
	}
	return out
}

// appendVisit adds the event of one request. It may fail by chance, and does if the page is down.
func (s *shop) appendVisit(out []byte, at time.Time, p page, down bool, campaign string) []byte {
	visitor := int(visitors * s.random.Float64() * s.random.Float64()) // some come often, each from one country on one device
	status, latency := 200, s.logNormal(p.medianMillis, 0.55)
	if down || s.random.Float64() < latency/25_000 {
		status, latency, p.action = 503, latency+s.logNormal(1500, 0.4), "view"
	}
	member := func(key, value string) { out = append(append(out, key...), value...) }
	out = at.UTC().AppendFormat(append(out, `{"at":"`...), timeLayout)
	out = strconv.AppendInt(append(out, `","visitor":"v`...), int64(visitor), 10)
	member(`","action":"`, p.action)
	member(`","page":"`, p.path)
	member(`","device":`, pick(s.devices, (visitor/100+visitor*37)%100))
	member(`,"geo":{"country":`, pick(s.countries, visitor%100))
	out = strconv.AppendInt(append(out, `},"status":`...), int64(status), 10)
	out = strconv.AppendInt(append(out, `,"latency_ms":`...), int64(latency)+1, 10)
	if p.action == "order" {
		out = strconv.AppendFloat(append(out, `,"amount":`...), 4+s.logNormal(42, 0.8), 'f', 2, 64)
	}
	if p.path == "/" {
		member(`,"referrer":`, pick(s.referrers, s.random.IntN(100)))
	}
	if campaign != "" {
		member(`,"campaign":`, campaign)
	}
	return append(out, "}\n"...)
}

func (s *shop) logNormal(median, spread float64) float64 {
	return median * math.Exp(spread*s.random.NormFloat64())
}
