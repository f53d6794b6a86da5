package calendar_test

import (
	"math"
	"testing"

	"github.com/millrace/millrace/shared/calendar"
)

func TestPeriodSpelling(t *testing.T) {
	for text, want := range map[string]int64{"30s": 30e6, "7m": 420e6, "1h": 3600e6, "2d": 172_800e6, "1w": 604_800e6, "1mo": 0, "2q": 0, "10y": 0} {
		p := period(t, text)
		if got, fixed := p.Fixed(); got != want || fixed != (want > 0) || p.String() != text {
			t.Errorf("%s: got %s of %d, %v", text, p, got, fixed)
		}
	}
	for _, text := range []string{"", "h", "5", "0s", "-1h", "+1h", "1.5h", "1M", "1 h", "1h30m", "10001y", "99999999999999999999s"} {
		if p, err := calendar.ParsePeriod(text); err == nil {
			t.Errorf("%q was read as %s", text, p)
		}
	}
}

func TestGrain(t *testing.T) {
	for text, want := range map[string]string{"1s": "1s", "90s": "90s", "45m": "45m", "120m": "2h", "24h": "1d"} {
		if grain, err := calendar.ParseGrain(text); err != nil || calendar.GrainName(grain) != want {
			t.Errorf("%s: got %d, %v", text, grain, err)
		}
	}
	for _, text := range []string{"", "7m", "5h", "2d", "1w", "1mo", "500ms"} {
		if _, err := calendar.ParseGrain(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestAdd(t *testing.T) {
	for _, c := range []struct {
		start, period string
		n             int
		zone, want    string
	}{
		{"2025-03-31T12:00:00Z", "1mo", -1, "UTC", "2025-02-28T12:00:00Z"},
		{"2024-03-31T12:00:00Z", "1mo", -1, "UTC", "2024-02-29T12:00:00Z"},
		{"2024-02-29T12:00:00Z", "1y", 1, "UTC", "2025-02-28T12:00:00Z"},
		{"1960-05-31T12:00:00Z", "1q", -3, "UTC", "1959-08-31T12:00:00Z"},
		{"2025-03-29T12:00:00+01:00", "1d", 1, "Europe/Berlin", "2025-03-30T12:00:00+02:00"},
		{"2025-03-29T12:00:00+01:00", "24h", 1, "Europe/Berlin", "2025-03-30T13:00:00+02:00"},
		{"2025-03-23T02:30:00+01:00", "1w", 1, "Europe/Berlin", "2025-03-30T03:30:00+02:00"},
		{"2025-10-27T02:30:00+01:00", "1d", -1, "Europe/Berlin", "2025-10-26T02:30:00+02:00"},
		{"2025-10-26T02:30:00+01:00", "1d", 0, "Europe/Berlin", "2025-10-26T02:30:00+01:00"},
		{"2011-12-29T00:00:00-10:00", "1d", 1, "Pacific/Apia", "2011-12-31T00:00:00+14:00"},
	} {
		z := zone(t, c.zone)
		if got := show(period(t, c.period).Add(at(t, c.start), c.n, z), z); got != c.want {
			t.Errorf("%s + %d × %s: got %s, want %s", c.start, c.n, c.period, got, c.want)
		}
	}
	for _, text := range []string{"1s", "1d", "1y"} {
		if p := period(t, text); p.Add(0, math.MaxInt, nil) < calendar.AllTime().To || p.Add(0, math.MinInt, nil) > calendar.AllTime().From {
			t.Errorf("%s wraps around", text)
		}
	}
}
