package calendar_test

import (
	"testing"
	"time"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/fuzztest"
)

func FuzzTimes(f *testing.F) {
	for i, text := range []string{"2025-03-30 02:30", "2025-06-10T09:30:00.5+02:00", "now-1mo/w+36h", "1749547800000", "90m", "3mo", "1d"} {
		f.Add(text, uint8(i), int64(1301e12))
	}
	var zones []*time.Location
	for _, name := range []string{"UTC", "Europe/Berlin", "Australia/Lord_Howe", "Pacific/Apia", "America/Sao_Paulo"} {
		zone, err := calendar.Zone(name)
		if err != nil {
			f.Fatal(err)
		}
		zones = append(zones, zone)
	}
	f.Fuzz(func(t *testing.T, text string, which uint8, at int64) {
		fuzztest.LimitMemory(t, len(text))
		zone, sunday := zones[int(which)%len(zones)], which >= 128
		at = at%(7e15) - 1e14 // from 1745 to 2188
		now := time.UnixMicro(at)
		if instant, _, err := calendar.ParseInstant(text, now, zone, sunday); err == nil && calendar.AllTime().Contains(instant) {
			spelled := string(calendar.AppendTime(nil, instant, zone))
			if again, _, err := calendar.ParseInstant(spelled, now, zone, sunday); err != nil || again != instant {
				t.Errorf("%q is %d, which is spelled %q, which is %d, %v", text, instant, spelled, again, err)
			}
		}
		if period, err := calendar.ParsePeriod(text); err == nil {
			if again, err := calendar.ParsePeriod(period.String()); err != nil || again != period {
				t.Errorf("%q is spelled %q, which is %v, %v", text, period, again, err)
			}
			buckets := calendar.NewBuckets(period, zone, sunday)
			if around := buckets.Around(at); !around.Contains(at) || buckets.Around(around.From) != around || buckets.Around(around.To).From != around.To {
				t.Errorf("the bucket of %s around %d in %s is %v", period, at, zone, around)
			}
		}
		if grain, err := calendar.ParseGrain(text); err == nil {
			if again, err := calendar.ParseGrain(calendar.GrainName(grain)); err != nil || again != grain {
				t.Errorf("the grain %q comes back as %d, %v", text, again, err)
			}
		}
		if day, err := calendar.ParseDay(text); err == nil && calendar.DayName(day) != text {
			t.Errorf("the day %q comes back as %q", text, calendar.DayName(day))
		}
	})
}
