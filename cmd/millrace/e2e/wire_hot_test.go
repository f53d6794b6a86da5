package e2e

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
)

func TestAHotKeyLetsOthersThrough(t *testing.T) {
	t.Parallel()
	s := startServer(t, `
datasets: {e: {time: t, fields: {id: int}, dedupe_by: id}}
views: {v: {dataset: e, metrics: {n: count(*)}}}
batch: {schedule: manual}
`)
	send := func(id int, key string) reply {
		return s.post("/v1/datasets/e/events", fmt.Sprintf(`{"t":"2024-01-01","id":%d}`, id), "Idempotency-Key", key)
	}
	var stop atomic.Bool
	var hammering sync.WaitGroup
	defer hammering.Wait()
	defer stop.Store(true)
	for id, key := range map[int]string{-1: "hot", -2: ""} {
		send(id, key).expect(http.StatusOK)
		for range 4 {
			hammering.Go(func() {
				for !stop.Load() {
					if r := send(id, key); r.status != http.StatusOK {
						t.Errorf("a repeat got %v", r)
						return
					}
				}
			})
		}
	}
	for id := range 5 {
		send(id, fmt.Sprint(id)).expect(http.StatusOK)
		counted := read[answer](s.insist(func() reply { return s.get("/v1/query?view=v") }), http.StatusOK)
		equal(t, "the answer", toJSON(counted.Rows), fmt.Sprintf(`[{"n":%d}]`, id+3))
	}
}
