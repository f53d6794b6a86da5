package demo

import (
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/millrace/millrace/cmd/millrace/client"
)

func TestHistoryHasARhythmAndLateEvents(t *testing.T) {
	var (
		mu           sync.Mutex
		byHour       [24]int
		byWeekday    [7]int
		events, late int
	)
	end := time.Date(2025, time.June, 9, 0, 0, 0, 0, time.UTC)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		var previous time.Time
		for lines := json.NewDecoder(r.Body); lines.More(); events++ {
			var event struct{ At time.Time }
			if err := lines.Decode(&event); err != nil || !event.At.Before(end) {
				t.Errorf("an event at %v: %v", event.At, err)
				return
			}
			if event.At.Before(previous) {
				late++
			}
			previous = event.At
			byHour[event.At.Hour()]++
			byWeekday[event.At.Weekday()]++
		}
	}))
	defer server.Close()
	c, err := client.New(server.URL, "")
	if err != nil {
		t.Fatal(err)
	}
	traffic := NewTraffic(c, slog.New(slog.DiscardHandler))
	if err := traffic.History(t.Context(), end, 7*24*time.Hour); err != nil {
		t.Fatal(err)
	}
	if int64(events) != traffic.Sent() || late == 0 || late > events/100 {
		t.Errorf("%d events arrived, %d of them late, and %d were counted as sent", events, late, traffic.Sent())
	}
	if byHour[19] < 3*byHour[3] || 10*byWeekday[time.Sunday] < 13*byWeekday[time.Wednesday] {
		t.Errorf("events by hour are %v, and by weekday %v", byHour, byWeekday)
	}
}
