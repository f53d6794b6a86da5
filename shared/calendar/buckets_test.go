package calendar_test

import (
	"encoding/json"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/millrace/millrace/shared/calendar"
)

func zone(t testing.TB, name string) *time.Location {
	t.Helper()
	z, err := calendar.Zone(name)
	if err != nil {
		t.Fatal(err)
	}
	return z
}

func period(t testing.TB, text string) calendar.Period {
	t.Helper()
	p, err := calendar.ParsePeriod(text)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func at(t testing.TB, text string) int64 {
	t.Helper()
	instant, err := time.Parse(time.RFC3339Nano, text)
	if err != nil {
		t.Fatal(err)
	}
	return instant.UnixMicro()
}

func show(instant int64, z *time.Location) string {
	return string(calendar.AppendTime(nil, instant, z))
}

func offsetAt(instant int64, z *time.Location) int64 {
	_, offset := time.UnixMicro(instant).In(z).Zone()
	return int64(offset) * calendar.Second
}

// clockChanges finds the changes of offset from 1900 to 2199 by probing alone.
func clockChanges(z *time.Location) []int64 {
	const step = 10 * calendar.Day
	var changes []int64
	for t := -25_567 * calendar.Day; t < 84_006*calendar.Day; t += step {
		before, after := t, t+step
		if offsetAt(before, z) == offsetAt(after, z) {
			continue
		}
		for after-before > 1 {
			if middle := before + (after-before)/2; offsetAt(middle, z) == offsetAt(before, z) {
				before = middle
			} else {
				after = middle
			}
		}
		changes = append(changes, after)
	}
	return changes
}

var awkwardZones = []string{
	"UTC", "Etc/GMT+5", "America/New_York", "Europe/Berlin", "Europe/Dublin", "Europe/Amsterdam",
	"Asia/Kolkata", "Asia/Kathmandu", "Asia/Tehran", "Asia/Gaza", "Australia/Lord_Howe", "Australia/Eucla",
	"Pacific/Chatham", "Pacific/Apia", "Pacific/Kwajalein", "Pacific/Kiritimati", "America/Havana",
	"America/Sao_Paulo", "America/St_Johns", "America/Santiago", "America/Nuuk", "Africa/Monrovia",
	"Africa/Casablanca", "Africa/Cairo", "Antarctica/Troll", "Antarctica/Casey",
}

func TestBucketsAtClockChanges(t *testing.T) {
	for _, c := range []struct{ period, zone, instant, from, to string }{
		{"1h", "America/New_York", "2025-11-02T05:10:00Z", "2025-11-02T01:00:00-04:00", "2025-11-02T01:00:00-05:00"},
		{"1h", "America/New_York", "2025-11-02T06:10:00Z", "2025-11-02T01:00:00-05:00", "2025-11-02T02:00:00-05:00"},
		{"2h", "America/New_York", "2025-11-02T06:10:00Z", "2025-11-02T00:00:00-04:00", "2025-11-02T02:00:00-05:00"},
		{"2h", "America/New_York", "2025-03-09T07:10:00Z", "2025-03-09T03:00:00-04:00", "2025-03-09T04:00:00-04:00"},
		{"6h", "America/New_York", "2025-03-09T07:10:00Z", "2025-03-09T00:00:00-05:00", "2025-03-09T06:00:00-04:00"},
		{"1h", "Australia/Lord_Howe", "2025-04-05T15:10:00Z", "2025-04-06T01:00:00+11:00", "2025-04-06T02:00:00+10:30"},
		{"1h", "Australia/Lord_Howe", "2025-10-04T15:40:00Z", "2025-10-05T02:30:00+11:00", "2025-10-05T03:00:00+11:00"},
		{"1h", "Asia/Kathmandu", "2025-06-10T00:00:00Z", "2025-06-10T05:00:00+05:45", "2025-06-10T06:00:00+05:45"},
		{"1d", "America/Sao_Paulo", "2018-11-04T12:00:00Z", "2018-11-04T01:00:00-02:00", "2018-11-05T00:00:00-02:00"},
		{"1d", "America/Havana", "2025-11-02T05:30:00Z", "2025-11-02T00:00:00-04:00", "2025-11-03T00:00:00-05:00"},
		{"1d", "America/St_Johns", "2006-10-29T03:00:00Z", "2006-10-29T00:00:00-02:30", "2006-10-30T00:00:00-03:30"},
		{"1d", "Pacific/Apia", "2011-12-30T09:00:00Z", "2011-12-29T00:00:00-10:00", "2011-12-31T00:00:00+14:00"},
		{"1d", "Europe/Berlin", "2096-12-31T12:00:00Z", "2096-12-31T00:00:00+01:00", "2097-01-01T00:00:00+01:00"},
		{"1w", "UTC", "1969-12-31T12:00:00Z", "1969-12-29T00:00:00Z", "1970-01-05T00:00:00Z"},
		{"2w", "UTC", "2000-01-02T12:00:00Z", "1999-12-20T00:00:00Z", "2000-01-03T00:00:00Z"},
		{"1q", "Europe/Berlin", "2025-03-31T21:59:59Z", "2025-01-01T00:00:00+01:00", "2025-04-01T00:00:00+02:00"},
		{"5mo", "UTC", "1999-12-31T00:00:00Z", "1999-08-01T00:00:00Z", "2000-01-01T00:00:00Z"},
		{"3y", "UTC", "2025-06-10T00:00:00Z", "2024-01-01T00:00:00Z", "2027-01-01T00:00:00Z"},
	} {
		z := zone(t, c.zone)
		got := calendar.NewBuckets(period(t, c.period), z, false).Around(at(t, c.instant))
		if from, to := show(got.From, z), show(got.To, z); from != c.from || to != c.to {
			t.Errorf("%s %s around %s: got %s to %s, want %s to %s", c.period, c.zone, c.instant, from, to, c.from, c.to)
		}
	}
}

func TestBucketsTileTime(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range awkwardZones {
		z := zone(t, name)
		instants := append(clockChanges(z), calendar.AllTime().From, calendar.AllTime().To, at(t, "2104-12-31T00:00:00Z"))
		for range 50 {
			instants = append(instants, (random.Int64N(300*365)-70*365)*calendar.Day+random.Int64N(calendar.Day))
		}
		for _, text := range []string{"1s", "7m", "30m", "1h", "2h", "5h", "23h", "24h", "36h", "1d", "3d", "1w", "1mo", "1y"} {
			b := calendar.NewBuckets(period(t, text), z, random.IntN(2) == 0)
			width, origin, fixed := b.Fixed()
			for _, near := range instants {
				for _, instant := range []int64{near - 1, near, near + random.Int64N(2*calendar.Hour)} {
					s := b.Around(instant)
					if !s.Contains(instant) || b.Around(s.From) != s || b.Around(s.To-1) != s ||
						b.Around(s.To).From != s.To || b.Around(s.From-1).To != s.From {
						t.Fatalf("%s: %s to %s, around %s, does not tile", b, show(s.From, z), show(s.To, z), show(instant, z))
					}
					if fixed && (s.To-s.From != width || (s.From-origin)%width != 0) {
						t.Fatalf("%s: %v is not on the grid of Fixed", b, s)
					}
				}
			}
		}
	}
}

// The oracle watches the clock minute by minute and applies the documented rule.
func TestBucketsStartWhereAWatcherSaysSo(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	origin := at(t, "2000-01-03T00:00:00Z")
	for _, name := range awkwardZones {
		z := zone(t, name)
		changes := clockChanges(z)
		for range min(len(changes), 8) {
			change := changes[random.IntN(len(changes))]
			if change%calendar.Minute != 0 || offsetAt(change-1, z)%calendar.Minute != 0 || offsetAt(change, z)%calendar.Minute != 0 {
				continue
			}
			first := change - calendar.Day
			readings := make([]int64, 2*24*60)
			for i := range readings {
				instant := first + int64(i)*calendar.Minute
				readings[i] = instant + offsetAt(instant, z) - origin
			}
			for _, text := range []string{"7m", "15m", "1h", "2h", "6h", "1d", "2d"} {
				b := calendar.NewBuckets(period(t, text), z, false)
				width, _ := b.Period().Fixed()
				furthest := calendar.Floor(readings[0], width)
				for i := 1; i < len(readings); i++ {
					slot := calendar.Floor(readings[i], width)
					want := slot == readings[i] || slot != calendar.Floor(readings[i-1], width)
					if width >= calendar.Day {
						want, furthest = slot > furthest, max(slot, furthest)
					}
					if instant := first + int64(i)*calendar.Minute; (b.Around(instant).From == instant) != want {
						t.Fatalf("%s: a bucket starts at %s: want %v", b, show(instant, z), want)
					}
				}
			}
		}
	}
}

func TestBucketsSurviveJSON(t *testing.T) {
	z := zone(t, "Asia/Kolkata")
	data, err := json.Marshal(calendar.NewBuckets(period(t, "1w"), z, true))
	if err != nil {
		t.Fatal(err)
	}
	var b *calendar.Buckets
	if err := json.Unmarshal(data, &b); err != nil {
		t.Fatal(err)
	}
	if got := show(b.Around(at(t, "2025-06-10T00:00:00Z")).From, z); got != "2025-06-08T00:00:00+05:30" || b.String() != "1w Asia/Kolkata sunday" {
		t.Errorf("%s starts at %s", b, got)
	}
	for _, bad := range []string{`{}`, `7`, `{"period":"0h"}`, `{"period":"1h","zone":"Local"}`} {
		if json.Unmarshal([]byte(bad), new(calendar.Buckets)) == nil {
			t.Errorf("%s was accepted", bad)
		}
	}
}

func TestBucketsCanBeShared(t *testing.T) {
	z := zone(t, "Europe/Berlin")
	b := calendar.NewBuckets(period(t, "1d"), z, false)
	var workers sync.WaitGroup
	for range 4 {
		workers.Go(func() {
			for year := 1950; year < 2200; year++ {
				want := time.Date(year, 7, 1, 0, 0, 0, 0, z).UnixMicro()
				if got := b.Around(want + calendar.Hour).From; got != want {
					t.Errorf("got %s, want %s", show(got, z), show(want, z))
				}
			}
		})
	}
	workers.Wait()
	if allocations := testing.AllocsPerRun(10, func() { b.Around(0) }); allocations != 0 {
		t.Errorf("Around allocates %v times", allocations)
	}
}

func TestAutoIsTheFinestThatFits(t *testing.T) {
	round := []string{"1s", "2s", "5s", "10s", "15s", "30s", "1m", "2m", "5m", "10m", "15m", "30m",
		"1h", "2h", "3h", "6h", "12h", "1d", "1w", "1mo", "1q", "1y", "2y", "5y", "10y", "20y"}
	random := rand.New(rand.NewPCG(5, 6))
	for range 500 {
		z := zone(t, awkwardZones[random.IntN(len(awkwardZones))])
		grain := []int64{calendar.Second, 45 * calendar.Minute, calendar.Hour, calendar.Day}[random.IntN(4)]
		from := random.Int64N(60 * 365 * calendar.Day)
		s := calendar.Span{From: from, To: from + 1 + random.Int64N(1<<(25+random.IntN(25)))}
		most := 2 + random.IntN(500)
		for _, text := range round {
			p := period(t, text)
			if width, fixed := p.Fixed(); fixed && width%grain != 0 {
				continue
			}
			b, points := calendar.NewBuckets(p, z, true), 0
			for next := s.From; next < s.To && points <= most; next = b.Around(next).To {
				points++
			}
			if points > most {
				continue
			}
			if got := calendar.Auto(s, most, grain, z, true, anyPeriod); got != p {
				t.Fatalf("%v in %s, at most %d: got %s, want %s", s, z, most, got, p)
			}
			if got := calendar.Auto(s, points, grain, z, true, anyPeriod); got != p {
				t.Fatalf("%v in %s has exactly %d of %s, but got %s", s, z, points, p, got)
			}
			if points > 1 && calendar.Auto(s, points-1, grain, z, true, anyPeriod) == p {
				t.Fatalf("%v in %s has %d of %s, which is one too many", s, z, points, p)
			}
			break
		}
	}
}

func BenchmarkAround(b *testing.B) {
	for _, c := range [][2]string{{"1h", "UTC"}, {"1h", "America/New_York"}, {"1d", "America/New_York"}, {"1mo", "America/New_York"}} {
		buckets := calendar.NewBuckets(period(b, c[0]), zone(b, c[1]), false)
		b.Run(buckets.String(), func(b *testing.B) {
			for i := int64(0); b.Loop(); i++ {
				buckets.Around(20_000*calendar.Day + i%65_536*7*calendar.Hour)
			}
		})
	}
}

func BenchmarkFirstBucketOfAQuery(b *testing.B) {
	for b.Loop() {
		calendar.NewBuckets(period(b, "1d"), zone(b, "Europe/Berlin"), false).Around(20_000 * calendar.Day)
	}
}

func anyPeriod(calendar.Period) bool { return true }
