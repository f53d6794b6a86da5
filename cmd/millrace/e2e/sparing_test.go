package e2e

import (
	"fmt"
	"net/http"
	"testing"
)

const visits = `
datasets: {e: {time: t, fields: {page: string, user: int}}}
views: {v: {dataset: e, dimensions: [page], metrics: {n: count(*), users: count(distinct user)}}}
batch: {schedule: manual}
`

// startVisited has, in each of two hours, 3k events of k users on the page pk.
func startVisited(t *testing.T) *server {
	s := startServer(t, visits)
	var lines []string
	for page := 1; page <= 30; page++ {
		for i := range 6 * page {
			lines = append(lines, fmt.Sprintf(`{"t":"2024-01-01T0%d:00:00Z","page":"p%d","user":%d}`, i%2, page, i/2%page))
		}
	}
	s.ingest("e", lines...)
	return s
}

func TestTheGroupsThatALimitKeepsHaveTheirDistinctCounts(t *testing.T) {
	t.Parallel()
	s := startVisited(t)
	s.inEachLayer(func() {
		for query, want := range map[string]string{
			`"order_by":["-n"],"limit":2`:             `[{"n":180,"page":"p30","users":30},{"n":174,"page":"p29","users":29}]`,
			`"order_by":["n"],"limit":1,"offset":4`:   `[{"n":30,"page":"p5","users":5}]`,
			`"having":"n = 42","limit":5`:             `[{"n":42,"page":"p7","users":7}]`,
			`"having":"users = 9","limit":5`:          `[{"n":54,"page":"p9","users":9}]`,
			`"order_by":["-users"],"limit":1`:         `[{"n":180,"page":"p30","users":30}]`,
			`"top":1,"granularity":"1h","offset":1`:   `[{"n":90,"page":"p30","time":"2024-01-01T01:00:00Z","users":30}]`,
			`"limit":1,"from":"2024-01-01T00:30:00Z"`: `[{"n":3,"page":"p1","users":1}]`,
		} {
			equal(t, query, s.rows(`{"view":"v","group_by":["page"],`+query+`}`), want)
		}
	})
}

func TestOnlyAQueryThatReadsTheClockIsNeverCached(t *testing.T) {
	t.Parallel()
	s := startVisited(t)
	s.run("e")
	type reply struct {
		Meta struct{ Batch struct{ Cached bool } }
	}
	for where, want := range map[string]bool{"page <> 'unknown'": true, "page <> now()::varchar": false} {
		query := toJSON(object{"view": "v", "where": where})
		s.post("/v1/query", query).expect(http.StatusOK)
		equal(t, where+" is cached", read[reply](s.post("/v1/query", query), http.StatusOK).Meta.Batch.Cached, want)
	}
}
