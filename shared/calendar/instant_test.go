package calendar_test

import (
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/shared/calendar"
)

func TestParseInstant(t *testing.T) {
	berlin := zone(t, "Europe/Berlin")
	now := time.UnixMicro(at(t, "2025-03-31T01:30:00+02:00"))
	for _, c := range []struct {
		text, want string
		isDate     bool
	}{
		{"2025-06-10T09:30:00Z", "2025-06-10T09:30:00Z", false},
		{" 2025-06-10t09:30z\n", "2025-06-10T09:30:00Z", false},
		{"2025-06-10T09:30:00 05:30", "2025-06-10T09:30:00+05:30", false},
		{"2025-06-10 09:30:00 -0330", "2025-06-10T09:30:00-03:30", false},
		{"2025-06-10 09:30:00+01", "2025-06-10T09:30:00+01:00", false},
		{"2025-06-10T09:30:00.5Z", "2025-06-10T09:30:00.5Z", false},
		{"2025-06-10T09:30:00.000001000Z", "2025-06-10T09:30:00.000001Z", false},
		{"1969-12-31T23:59:59.9999990000001Z", "1970-01-01T00:00:00Z", false},
		{"2025-06-10 09:30", "2025-06-10T09:30:00+02:00", false},
		{"2025-03-30T02:30:00", "2025-03-30T03:00:00+02:00", false},
		{"2025-10-26T02:30:00", "2025-10-26T02:30:00+02:00", false},
		{"2025-01-10", "2025-01-10T00:00:00+01:00", true},
		{"9999-12-31", "9999-12-31T00:00:00+01:00", true},
		{"1749556800001", "2025-06-10T12:00:00.001Z", false},
		{"now", "2025-03-31T01:30:00+02:00", false},
		{"now-24h", "2025-03-30T00:30:00+01:00", false},
		{"now-1d", "2025-03-30T01:30:00+01:00", false},
		{"now 1d", "2025-04-01T01:30:00+02:00", false},
		{"now/d", "2025-03-31T00:00:00+02:00", true},
		{"now/d+9h", "2025-03-31T09:00:00+02:00", false},
		{"now/w", "2025-03-30T00:00:00+01:00", false},
		{"now-1mo/mo", "2025-02-01T00:00:00+01:00", false},
	} {
		got, isDate, err := calendar.ParseInstant(c.text, now, berlin, true)
		if err != nil || got != at(t, c.want) || isDate != c.isDate {
			t.Errorf("%q: got %s, %v, %v; want %s, %v", c.text, show(got, berlin), isDate, err, c.want, c.isDate)
		}
	}
}

func TestParseInstantNamesTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                 "write it as in",
		"10/06/2025":                       "write it as in",
		"2025-02-30":                       "no such date",
		"2025-06-10T24:00:00Z":             "no such date",
		"2025-06-10T09:00:00+25:00":        "offset",
		"20250610":                         "YYYY-MM-DD",
		"1749556800":                       "like seconds",
		"1749556800000000":                 "like microseconds",
		"1749556800000000000":              "like nanoseconds",
		"99999999999999999999":             "epoch milliseconds",
		"now-1M":                           "1mo (months)",
		"now-d":                            "positive whole number",
		"now - 1d":                         "without spaces",
		"now-1.5h":                         "without spaces",
		"now-9000y":                        "outside the years",
		"now" + strings.Repeat("-1s", 100): "at most 100",
	} {
		if _, _, err := calendar.ParseInstant(text, time.Unix(1_749_556_800, 0), nil, false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestAppendTimeDenotesTheInstant(t *testing.T) {
	for _, name := range awkwardZones {
		z := zone(t, name)
		for _, change := range clockChanges(z) {
			for _, instant := range []int64{change - 1, change} {
				if text := show(instant, z); at(t, text) != instant {
					t.Fatalf("%s in %s is not %d", text, name, instant)
				}
			}
		}
	}
	if got := show(at(t, "1971-06-10T00:44:30Z"), zone(t, "Africa/Monrovia")); got != "1971-06-10T00:00:30-00:44" {
		t.Errorf("midnight in Monrovia is %s", got)
	}
}

func TestZoneRefusesWhatDependsOnTheHost(t *testing.T) {
	for _, name := range []string{"Local", "localtime", "posixrules", "right/UTC", "Europe", "Europe//Berlin", "Mars/Olympus", "+02:00"} {
		if _, err := calendar.Zone(name); err == nil {
			t.Errorf("%q was accepted", name)
		}
	}
	if zone(t, "") != time.UTC {
		t.Error(`"" is not UTC`)
	}
}
