package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/store/storetest"
)

const numbered = `
datasets: {e: {time: t, fields: {id: int}}}
views: {v: {dataset: e, dimensions: [id], metrics: {n: count(*), ids: count(distinct id)}}}
batch: {schedule: manual}
`

func (s *server) ingestNumbered(events int) {
	lines := make([]string, events)
	for i := range lines {
		lines[i] = fmt.Sprintf(`{"t":"2024-01-01T%02d:00:00Z","id":%d}`, i%24, i)
	}
	s.ingest("e", lines...)
}

func (s *server) statement(text string) reply {
	return s.post("/v1/sql", toJSON(object{"sql": text}))
}

// inEachLayer calls check with the events in the speed layer, and again with them in a snapshot.
func (s *server) inEachLayer(check func()) {
	check()
	s.run("e")
	check()
}

func TestAnAnswerIsNeverTrimmedToMaxRows(t *testing.T) {
	t.Parallel()
	s := startServer(t, numbered+"query: {max_rows: 10}")
	s.ingestNumbered(30)
	s.inEachLayer(func() {
		for _, r := range []reply{
			s.get("/v1/query?view=v&group_by=id"),
			s.get("/v1/query?view=v&group_by=id&limit=11"),
			s.get("/v1/query?view=v&granularity=1s&fill=true&from=1980-01-01&to=2100-01-01"),
			s.get("/v1/views/v/values/id"),
			s.statement("select id from e where id < 11"),
			s.statement("select id from e offset 19"),
			s.statement("select * from (select id from e order by id limit 20)"),
		} {
			r.problem(http.StatusBadRequest, "10 rows", "query.max_rows")
		}
		for _, r := range []reply{
			s.get("/v1/query?view=v&group_by=id&limit=10"),
			s.get("/v1/query?view=v&group_by=id&top=10"),
			s.get("/v1/query?view=v&group_by=id&having=id<10"),
			s.statement("select id from e where id < 10"),
			s.statement("select id from e offset 20"),
		} {
			equal(t, "rows", len(read[answer](r, http.StatusOK).Rows), 10)
		}
		// The limit is on the answer, not on a subquery.
		for _, inner := range []string{"select id from e group by 1", "select id from e order by id"} {
			equal(t, inner, toJSON(read[answer](s.statement("select count(*) as n from ("+inner+")"), http.StatusOK).Rows), `[{"n":30}]`)
		}
	})
}

func TestAQueryKeepsToItsMemory(t *testing.T) {
	t.Parallel()
	s := startServer(t, numbered+"memory: {query: 256KiB}")
	s.ingestNumbered(50_000)
	s.inEachLayer(func() {
		for _, r := range []reply{
			s.get("/v1/query?view=v&group_by=id&limit=1"),
			s.get("/v1/query?view=v&metrics=ids"),
			s.get("/v1/query?view=v&metrics=n&group_by=id&filter.id=1&granularity=1s&fill=true&from=2024-01-01&to=2024-01-05&limit=1"),
			s.statement("select count(distinct id + 1) from e"),
			s.statement("select id from e"),
			s.statement("select count(distinct w) from (select unnest(string_split(repeat(id || ' ', 2), ' ')) as w from e)"),
			s.statement("select count(distinct repeat(id::varchar, 1000)) from (select id from e order by id limit 1000)"),
		} {
			if r.status == http.StatusOK {
				t.Errorf("got %.300s, want a refusal", r)
				continue
			}
			r.problem(http.StatusBadRequest, "256 KiB", "memory.query")
		}
		equal(t, "a small query", s.rows(`{"view":"v","metrics":["n"]}`), `[{"n":50000}]`)
		equal(t, "the first rows", toJSON(read[answer](s.statement("select id from e order by id desc limit 1"), http.StatusOK).Rows), `[{"id":49999}]`)
	})
}

// stallingStore makes reads of master data wait, while stall is set, until their caller gives up.
type stallingStore struct {
	store.Store
	stall   atomic.Bool
	waiting atomic.Int64
}

func (s *stallingStore) Open(ctx context.Context, key string) (store.Object, error) {
	if s.stall.Load() && strings.HasPrefix(key, "master/") && strings.HasSuffix(key, ".parquet") {
		s.waiting.Add(1)
		defer s.waiting.Add(-1)
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return s.Store.Open(ctx, key)
}

func startStalled(t *testing.T, limits string) (*server, *stallingStore) {
	s, stalling := newServer(t), &stallingStore{Store: storetest.NewMemory()}
	s.store = stalling
	must(t, s.start(numbered+limits))
	s.ingestNumbered(30)
	s.run("e")
	stalling.stall.Store(true)
	return s, stalling
}

func TestAQueryHasADeadline(t *testing.T) {
	t.Parallel()
	s, stalling := startStalled(t, "query: {timeout: 100ms}")
	s.statement("select max(id) from e").problem(http.StatusGatewayTimeout, "100ms", "query.timeout")
	s.get("/v1/query?view=v&granularity=1m&to=2024-01-01T00:30:00Z").problem(http.StatusGatewayTimeout, "query.timeout")
	eventually(t, "the scans to stop", func() bool { return stalling.waiting.Load() == 0 })
}

func TestAQueryStopsWhenItsClientLeaves(t *testing.T) {
	t.Parallel()
	s, stalling := startStalled(t, "query: {timeout: 1h}")
	listener := httptest.NewServer(s.node)
	defer listener.Close()
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, listener.URL+"/v1/sql?sql=select+max(id)+as+m+from+e", nil)
	must(t, err)
	go func() {
		if response, err := listener.Client().Do(request); err == nil {
			_ = response.Body.Close()
		}
	}()
	eventually(t, "the scan to start", func() bool { return stalling.waiting.Load() > 0 })
	leave()
	eventually(t, "the scan to stop", func() bool { return stalling.waiting.Load() == 0 })
	stalling.stall.Store(false)
	equal(t, "the next query", toJSON(read[answer](s.statement("select max(id) as m from e"), http.StatusOK).Rows), `[{"m":29}]`)
}

func TestALookupChangesAtARestart(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "teams.csv")
	config := fmt.Sprintf(`
datasets: {e: {time: t, fields: {id: int}}}
lookups: {teams: {file: %q, key: id, columns: {id: int, team: string}}}
views:
  v: {dataset: e, dimensions: [{team: "lookup('teams', id, 'team')"}], metrics: {n: count(*)}}
  ids: {dataset: e, dimensions: [id], metrics: {n: count(*)}}
batch: {schedule: manual}
`, file)
	must(t, os.WriteFile(file, []byte("id,team\n0,red\n1,red\n"), 0o600))
	s := startServer(t, config)
	s.ingestNumbered(3)
	s.run("e")
	s.ingestNumbered(2)
	must(t, os.WriteFile(file, []byte("id,team\n0,red\n1,blue\n2,blue\n"), 0o600))
	equal(t, "before the restart", s.rows(`{"view":"v","group_by":["team"]}`), `[{"n":4,"team":"red"},{"n":1,"team":null}]`)
	s.restart(config)
	const want = `[{"n":3,"team":"blue"},{"n":2,"team":"red"}]`
	s.inEachLayer(func() {
		equal(t, "in a view", s.rows(`{"view":"v","group_by":["team"]}`), want)
		equal(t, "in a query", s.rows(`{"view":"ids","where":"lookup('teams', id, 'team') = 'blue'","scan":false}`), `[{"n":3}]`)
	})
	equal(t, "once rebuilt", s.rows(`{"view":"v","group_by":["team"],"scan":false}`), want)
}
