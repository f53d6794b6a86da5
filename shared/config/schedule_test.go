package config_test

import (
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/shared/config"
)

func TestScheduleStarts(t *testing.T) {
	const newYork = "CRON_TZ=America/New_York "
	for text, times := range map[string][]string{
		"30 2 * * *":                             {"2025-06-10T09:00:00+09:00", "2025-06-10T02:30:00Z", "2025-06-11T02:30:00Z"},
		"*/20 * * * * *":                         {"2025-06-10T00:00:00.5Z", "2025-06-10T00:00:20Z", "2025-06-10T00:00:40Z"},
		"@daily":                                 {"2025-06-10T01:00:00+02:00", "2025-06-10T00:00:00Z"},
		"@every 10m":                             {"2025-06-10T00:07:13Z", "2025-06-10T00:10:00Z", "2025-06-10T00:20:00Z"},
		"0 0 29 2 *":                             {"2025-06-10T00:00:00Z", "2028-02-29T00:00:00Z"},
		"TZ=Asia/Kolkata @hourly":                {"2025-06-10T00:00:00Z", "2025-06-10T06:00:00+05:30"},
		newYork + "30 2 * * *":                   {"2025-03-08T12:00:00Z", "2025-03-09T03:00:00-04:00", "2025-03-10T02:30:00-04:00"},
		newYork + "30 1 * * *":                   {"2025-11-01T12:00:00Z", "2025-11-02T01:30:00-04:00", "2025-11-03T01:30:00-05:00"},
		newYork + "45 1 * * *":                   {"2025-11-02T01:10:00-05:00", "2025-11-03T01:45:00-05:00"},
		newYork + "30 * * * *":                   {"2025-11-02T01:00:00-04:00", "2025-11-02T01:30:00-04:00", "2025-11-02T01:30:00-05:00"},
		"CRON_TZ=America/Santiago\t0  0 * * sun": {"2025-09-06T12:00:00Z", "2025-09-07T01:00:00-03:00", "2025-09-14T00:00:00-03:00"},
	} {
		s, err := config.ParseSchedule(text)
		if err != nil || s.Manual() {
			t.Fatalf("%s: %v", text, err)
		}
		for i := 1; i < len(times); i++ {
			after, _ := time.Parse(time.RFC3339, times[i-1])
			want, _ := time.Parse(time.RFC3339, times[i])
			if got := s.Next(after); !got.Equal(want) {
				t.Errorf("%s after %s: got %s, want %s", text, after, got, want)
			}
		}
	}
}

func TestManualNeverStarts(t *testing.T) {
	s, err := config.ParseSchedule("manual")
	if err != nil || !s.Manual() || !s.Next(time.Unix(0, 0)).IsZero() {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestSchedulesThatAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"":                        "write minute",
		"15m":                     "@every",
		"TZ=UTC":                  "write minute",
		"TZ=UTC TZ=UTC":           "one zone",
		"CRON_TZ=Local * * * * *": "IANA",
		"0 0 30 2 *":              "never comes",
		"0 0 * * 7":               "0 is Sunday",
		", * * * * *":             "empty",
		"@every 0s":               "positive",
		"@every 10ms":             "at least 1s",
	} {
		if _, err := config.ParseSchedule(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
