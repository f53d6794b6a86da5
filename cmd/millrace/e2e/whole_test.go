package e2e

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// The log keeps a large request as several blocks, and the speed layer indexes them one by one.
func TestAnAnswerHasARequestWholeOrNotAtAll(t *testing.T) {
	const events, requests = 100_000, 30
	s := startServer(t, `
datasets: {ticks: {time: {field: t, format: epoch_s}}}
views: {total: {dataset: ticks, grain: 1d, metrics: {events: count(*)}}}
batch: {schedule: manual}
query: {max_lag: 50s}
`)
	body := strings.Repeat(`{"t":1700000000}`+"\n", events)
	var (
		askers sync.WaitGroup
		sent   atomic.Bool
	)
	for range 4 {
		askers.Go(func() {
			for !sent.Load() {
				var got struct{ Rows []struct{ Events int } }
				r := s.get("/v1/query?view=total")
				if err := decodeJSON(r.body, &got); err != nil || r.status != http.StatusOK || got.Rows[0].Events%events != 0 {
					t.Errorf("got %v, want a multiple of %d events", r, events)
					return
				}
			}
		})
	}
	defer askers.Wait()
	defer sent.Store(true)
	for range requests {
		s.ingest("ticks", body)
	}
	equal(t, "the total", s.rows(`{"view": "total"}`), `[{"events":3000000}]`)
}
