package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
)

// The rows of a subquery have no position in the log to draw a lot from.
func TestSampleOfSubquery(t *testing.T) {
	t.Parallel()
	s := startServer(t, "datasets: {e: {time: t, fields: {x: int}}}\nbatch: {schedule: manual}\n")
	var events []string
	for x := range 100 {
		events = append(events, fmt.Sprintf(`{"t":"2024-04-01T09:00:00Z","x":%d}`, x))
	}
	s.ingest("e", events...)
	sample := func(size int) []int {
		statement := fmt.Sprintf("select list_sort(sample(x, %d)) as drawn from (select x from e group by x)", size)
		reply := s.post("/v1/sql", toJSON(object{"sql": statement}))
		return read[struct{ Rows []struct{ Drawn []int } }](reply, http.StatusOK).Rows[0].Drawn
	}
	equal(t, "distinct values when all fit", len(slices.Compact(sample(500))), 100)
	some := sample(20)
	equal(t, "distinct values in a sample of 20", len(slices.Compact(slices.Clone(some))), 20)
	equal(t, "both halves are drawn from", some[0] < 50 && some[19] >= 50, true)
	s.run("e")
	equal(t, "the sample after a batch run", fmt.Sprint(sample(20)), fmt.Sprint(some))
}
