package e2e

import (
	"fmt"
	"net/http"
	"strings"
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

type counted struct{ Rows []struct{ N int } }

const coded = `
datasets: {e: {time: t, fields: {kind: string, code: string}}}
views: {v: {dataset: e, grain: 1h, dimensions: [kind, {number: "code::int"}], metrics: {n: count(*)}}}
batch: {schedule: manual}
`

func TestTopComputesNoKeyOfAnEventThatTheFilterDrops(t *testing.T) {
	t.Parallel()
	s := startServer(t, coded)
	s.ingest("e", `{"t":"2024-01-01","kind":"ok","code":"1"}`, `{"t":"2024-01-01","kind":"bad","code":"x"}`)
	s.inEachLayer(func() {
		equal(t, "the leaders", s.rows(`{"view":"v","group_by":["number"],"where":"kind = 'ok'","top":2,"granularity":"1h"}`),
			`[{"n":1,"number":1,"time":"2024-01-01T00:00:00Z"}]`)
	})
}

func TestAListingComputesOnlyTheRowsThatItReturns(t *testing.T) {
	t.Parallel()
	s := startServer(t, visits)
	s.ingest("e", `{"t":"2024-01-01","page":"1","user":1}`, `{"t":"2024-01-02","page":"x","user":2}`)
	s.inEachLayer(func() {
		for _, order := range []string{"", "order by t", "order by user"} {
			listing := "select page::int + user as n from e " + order + " limit 1"
			equal(t, listing, read[counted](s.get(sqlPath(listing)), http.StatusOK).Rows[0].N, 2)
			s.get(sqlPath(listing+" offset 1")).problem(http.StatusBadRequest, "x")
		}
	})
}

func TestLeadersMayHaveLongKeys(t *testing.T) {
	t.Parallel()
	s := startServer(t, visits)
	var lines []string
	for i := range 1000 {
		lines = append(lines, fmt.Sprintf(`{"t":"2024-01-01","page":"%03d%s"}`, i, strings.Repeat("x", 2000)))
	}
	s.ingest("e", lines...)
	s.inEachLayer(func() {
		equal(t, "the first", s.rows(`{"view":"v","group_by":["page"],"metrics":["n"],"top":1000,"granularity":"1d","order_by":["page"],"limit":1}`),
			`[{"n":1,"page":"000`+strings.Repeat("x", 2000)+`","time":"2024-01-01T00:00:00Z"}]`)
	})
}

func TestAPatternForEachRowNeedsLittleMemory(t *testing.T) {
	t.Parallel()
	s := startServer(t, visits+"memory: {query: 64MiB}\n")
	var lines []string
	for i := range 10000 {
		lines = append(lines, fmt.Sprintf(`{"t":"2024-01-01","page":"/Products/some/item/%d","user":%d}`, i, i))
	}
	s.ingest("e", lines...)
	found := s.get(sqlPath("select count(*) as n from e where page ilike '%/products/some/item/' || user::varchar || '%'"))
	equal(t, "the matches", read[counted](found, http.StatusOK).Rows[0].N, 10000)
}
