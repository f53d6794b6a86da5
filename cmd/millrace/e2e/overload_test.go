package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/millrace/millrace/shared/store/storetest"
)

func TestCostlySQLIsRefusedBeforeItIsPaidFor(t *testing.T) {
	t.Parallel()
	s := startServer(t, numbered+"memory: {query: 4MiB}")
	s.ingestNumbered(300)
	repeated := func(text string, times int) string { return strings.Join(slices.Repeat([]string{text}, times), ", ") }
	var constants []string
	for i := range 99 {
		constants = append(constants, fmt.Sprintf("repeat('x', %d)", 9_000_000+i))
	}
	doubling := "select id || '" + strings.Repeat("x", 100_000) + "' as a0"
	for i := range 10 {
		doubling += fmt.Sprintf(", a%d || a%[1]d as a%d", i, i+1)
	}
	for text, words := range map[string]string{
		doubling + " from e limit 0": "aliases expand",
		"select len(list_sort(string_split(repeat('a', 9000000), ''))) from e":                         "memory.query",
		"select count(*) from e where regexp_matches(id::varchar, repeat('[a-z]{1000}', 99))":          "a pattern may have",
		"select count(*) from e where repeat(id::varchar, 1000000) = 'x'":                              "memory.query",
		"select count(*) from e where concat(" + repeated("repeat(id::varchar, 10000)", 99) + ") = ''": "memory.query",
		"select id, min(repeat('x', 3000000)) from e group by 1":                                       "memory.query",
		"select repeat('x', 1000000) from (select id from e group by 1)":                               "memory.query",
		"select " + strings.Join(constants, ", ") + " from e limit 0":                                  "memory.query",
		"select " + repeated("id", 1001) + " from e":                                                   "1000 columns",
		"select coalesce(" + repeated("id", 10_001) + ") from e":                                       "over 10000 names",
		"select " + strings.Repeat("(", 5000) + "id" + strings.Repeat(")", 5000) + " from e":           "1000",
	} {
		s.statement(text).problem(http.StatusBadRequest, words)
	}
	s.statement("select " + repeated("count(*)", 1000) + " from e where id in (" + repeated("7", 20_000) + ")").expect(http.StatusOK)
	equal(t, "what is held afterwards", s.metric("millrace_query_memory_bytes")+s.metric("millrace_queries"), 0)
}

// Each would take hours.
func TestASlowSearchEndsWithItsQuery(t *testing.T) {
	t.Parallel()
	s := startServer(t, numbered+"query: {timeout: 100ms}")
	for _, call := range []string{
		"len(regexp_extract_all(%s, 'a*b|a'))", "len(regexp_split_to_array(%s, 'a*b|a'))", "regexp_replace(%s, 'a*b|a', '', 'g')",
		"regexp_matches(%s, repeat('a{1,900}', 9) || 'b')", "%s like '%%' || repeat('a_', 4000) || 'b'",
	} {
		s.statement("select "+fmt.Sprintf(call, "repeat('a', 2000000)")+" from e").problem(http.StatusGatewayTimeout, "query.timeout")
	}
}

// hang starts requests that go on until the function that it returns is called.
func (s *server) hang(count int, token, path string) (end func()) {
	ctx, cancel := context.WithCancel(s.t.Context())
	var requests sync.WaitGroup
	for range count {
		request := httptest.NewRequestWithContext(ctx, http.MethodGet, path, nil)
		request.Header.Set("Authorization", "Bearer "+token)
		requests.Go(func() { s.node.ServeHTTP(httptest.NewRecorder(), request) })
	}
	end = func() {
		cancel()
		requests.Wait()
	}
	s.t.Cleanup(end)
	return end
}

func TestStuckScansHoldUpOnlyTheirOwnToken(t *testing.T) {
	t.Parallel()
	s, stalling := newServer(t), &stallingStore{Store: storetest.NewMemory()}
	s.store = stalling
	must(t, s.start(numbered+"query: {timeout: 1h}\n"+withOwnToken+"  tokens:\n"+
		"    reader: {token: "+readerToken+", scopes: [read], max_concurrent: 9}\n    sender: {token: "+senderToken+", scopes: [read, ingest]}\n"))
	const event, total = `{"t":"2024-01-01","id":1}`, "/v1/query?view=v&metrics=n"
	s.postAs(senderToken, "/v1/datasets/e/events", event).expect(http.StatusOK)
	s.postAs(ownToken, "/v1/datasets/e/runs?wait=true").expect(http.StatusOK)
	stalling.stall.Store(true)
	end := s.hang(9, readerToken, sqlPath("select max(id) from e"))
	eventually(t, "every scan to begin", func() bool { return stalling.waiting.Load() == 9 })

	s.postAs(senderToken, "/v1/datasets/e/events", event).expect(http.StatusOK)
	equal(t, "a dashboard", toJSON(read[answer](s.getAs(senderToken, total), http.StatusOK).Rows), `[{"n":2}]`)
	refused := s.getAs(readerToken, total)
	refused.problem(http.StatusTooManyRequests, "reader", "max_concurrent")
	equal(t, "Retry-After", refused.header.Get("Retry-After"), "1")
	end()
	s.getAs(readerToken, total).expect(http.StatusOK)
}

func TestEachCustomerHasARateOfItsOwn(t *testing.T) {
	t.Parallel()
	s := startServer(t, portal+withOwnToken+strings.Replace(customers, "max_rate: 100000", "max_rate: 1", 1))
	for i := range 2 {
		s.getAs(customer(fmt.Sprint(i)), "/v1/views").expect(http.StatusOK)
		eventually(t, "a refusal", func() bool { return s.getAs(customer(fmt.Sprint(i)), "/v1/views").status == http.StatusTooManyRequests })
	}
}

func TestEveryAdminActionIsAudited(t *testing.T) {
	t.Parallel()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	t.Cleanup(func() { must(t, log.Close()) })
	s := newServer(t)
	s.log = log
	must(t, s.start(numbered+withOwnToken+"  tokens:\n    reader: {token: "+readerToken+", scopes: [read]}\n    keeper: {token: "+senderToken+", scopes: [admin]}\n"))
	s.postAs(senderToken, "/v1/datasets/e/events", `{"t":"2024-01-01","id":31337}`).expect(http.StatusOK)
	s.getAs(senderToken, "/v1/query?view=v").expect(http.StatusOK)
	s.postAs("revoked", "/v1/datasets/e/runs").expect(http.StatusUnauthorized)
	s.postAs(readerToken, "/v1/datasets/e/runs").expect(http.StatusForbidden)
	s.postAs(senderToken, "/v1/datasets/e/erasures", `{"field": "id", "values": ["31337"]}`).expect(http.StatusOK)
	s.getAs(ownToken, "/v1/datasets/e/erasures").expect(http.StatusOK)
	text, err := os.ReadFile(log.Name())
	must(t, err)
	var lines []string
	for line := range strings.Lines(string(text)) {
		if _, rest, audited := strings.Cut(line, "msg=audit "); audited {
			lines = append(lines, strings.Replace(rest, " from=192.0.2.1:1234", "", 1))
		}
	}
	equal(t, "the trail", strings.Join(lines, ""), `token=(unknown) action="POST /v1/datasets/e/runs" status=401
token=reader action="POST /v1/datasets/e/runs" status=403
token=keeper action="POST /v1/datasets/e/erasures" status=begun
token=keeper action="POST /v1/datasets/e/erasures" status=200
token=(server) action="GET /v1/datasets/e/erasures" status=200
`)
}
