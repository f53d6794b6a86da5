package e2e

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// stream is a client of /v1/live.
type stream struct {
	t     *testing.T
	lines *bufio.Scanner
	close func() error
}

func openStream(t *testing.T, address string, token ...string) stream {
	t.Helper()
	ctx, cancel := withPatience(t)
	t.Cleanup(cancel)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	must(t, err)
	for _, each := range token {
		request.Header.Set("Authorization", "Bearer "+each)
	}
	r, err := http.DefaultClient.Do(request) //nolint:bodyclose // its user does, or the context's end
	must(t, err)
	equal(t, "the type", r.Header.Get("Content-Type"), "text/event-stream")
	lines := bufio.NewScanner(r.Body)
	lines.Buffer(nil, 8<<20)
	return stream{t, lines, r.Body.Close}
}

// next returns the rows of the next answer, or false at the end of the stream.
func (s stream) next() (string, bool) {
	for s.lines.Scan() {
		if data, ok := strings.CutPrefix(s.lines.Text(), "data: "); ok {
			var a answer
			must(s.t, decodeJSON([]byte(data), &a))
			return toJSON(a.Rows), true
		}
	}
	must(s.t, s.lines.Err())
	return "", false
}

func (s stream) await(rows string) {
	s.t.Helper()
	for got, open := s.next(); got != rows; got, open = s.next() {
		if !open {
			s.t.Fatalf("the stream ended before %s", rows)
		}
	}
}

func overHTTP(t *testing.T, s *server) string {
	front := httptest.NewServer(s.node)
	t.Cleanup(front.Close)
	return front.URL
}

func TestLiveClientsShareAQuery(t *testing.T) {
	s := newServer(t).serveFile(tillConfig)
	address := overHTTP(t, s) + "/v1/live?"
	streams := []stream{
		openStream(t, address+"view=takings&metrics=sales"), openStream(t, address+"metrics=sales&view=takings"),
		openStream(t, address+"sql="+url.QueryEscape("select count(*) sales from till where price > 0")),
	}
	for sales := range 3 {
		for _, each := range streams {
			each.await(fmt.Sprintf(`[{"sales":%d}]`, sales))
		}
		s.ingest("till", sale("2024-05-01T10:00:00Z", "a", 1))
	}
	equal(t, "clients and queries", [2]float64{s.metric("millrace_live_clients"), s.metric("millrace_live_queries")}, [2]float64{3, 2})
	s.post(tillPath+"/rules", `{"where": "price = 1"}`).expect(http.StatusOK)
	s.put("/loads/one", slices.Repeat([]string{sale("2024-05-01T10:00:00Z", "a", 2)}, 7)...).expect(http.StatusOK)
	streams[0].await(`[{"sales":7}]`)
	must(t, streams[2].close())
	eventually(t, "a query without clients to end", func() bool { return s.metric("millrace_live_queries") == 1 })

	s.reloadWith(rewrite(tillConfig, "sales: count(*)", "sales: 2 * count(*)"))
	for open := true; open; {
		_, open = streams[0].next()
	}
	openStream(t, address+"view=takings&metrics=sales").await(`[{"sales":14}]`)
	s.get("/v1/live?view=takings&group_by=whom").problem(http.StatusBadRequest, "whom")
	s.get("/v1/live?view=none").problem(http.StatusNotFound, "takings")
	s.get("/v1/live?sql=select").problem(http.StatusBadRequest)
}

// stuckWriter is a client that takes nothing until it is released.
type stuckWriter struct {
	*httptest.ResponseRecorder
	stuck   func()
	release <-chan struct{}
}

func (w stuckWriter) Write([]byte) (int, error) {
	w.stuck()
	<-w.release
	return 0, io.ErrClosedPipe
}

func TestASlowLiveClientHoldsUpNobody(t *testing.T) {
	s := startServer(t, tillConfig)
	stuck, release := new(atomic.Bool), make(chan struct{})
	var slow sync.WaitGroup
	defer slow.Wait()
	defer close(release)
	slow.Go(func() {
		w := stuckWriter{httptest.NewRecorder(), func() { stuck.Store(true) }, release}
		s.node.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/v1/live?view=takings&metrics=sales", nil))
	})
	eventually(t, "the first write", stuck.Load)
	quick := openStream(t, overHTTP(t, s)+"/v1/live?view=takings&metrics=sales")
	for sales := 1; sales <= 3; sales++ {
		s.ingest("till", sale("2024-05-01T10:00:00Z", "a", 1))
		quick.await(fmt.Sprintf(`[{"sales":%d}]`, sales))
	}
}

func TestETagsCompressionAndOrigins(t *testing.T) {
	const page, path = "https://dash.example.com", "/v1/query?view=takings&group_by=who"
	s := startServer(t, tillConfig+"auth: {token: "+hookSecret+"}\nhttp: {cors_origins: [HTTPS://Dash.example.com:443/]}\n")
	call := func(method, path, body string, headers ...string) reply {
		return s.call(method, path, []byte(body), append(headers, "Authorization", "Bearer "+hookSecret)...)
	}
	for i := range 100 {
		call(http.MethodPost, tillPath+"/events", sale("2024-05-01T10:00:00Z", fmt.Sprint(i), 1)).expect(http.StatusOK)
	}
	first := call(http.MethodGet, path, "", "Accept-Encoding", "gzip", "Origin", page).expect(http.StatusOK)
	unpacked, err := gzip.NewReader(bytes.NewReader(first.body))
	must(t, err)
	var got answer
	must(t, json.NewDecoder(unpacked).Decode(&got))
	equal(t, "the rows", len(got.Rows), 100)
	equal(t, "the allowed origin", first.header.Get("Access-Control-Allow-Origin"), page)

	tag := first.header.Get("ETag")
	call(http.MethodPost, tillPath+"/runs?wait=true", "").expect(http.StatusOK)
	equal(t, "the body of a 304", len(call(http.MethodGet, path, "", "If-None-Match", tag).expect(http.StatusNotModified).body), 0)
	call(http.MethodGet, path, "", "If-None-Match", tag, "Accept", "text/csv").expect(http.StatusOK)
	call(http.MethodPost, tillPath+"/events", sale("2024-05-01T10:00:00Z", "0", 1)).expect(http.StatusOK)
	call(http.MethodGet, path, "", "If-None-Match", tag).expect(http.StatusOK)

	for origin, allowed := range map[string]string{page: page, page + ".evil.example": ""} {
		preflight := s.call(http.MethodOptions, path, nil, "Origin", origin, "Access-Control-Request-Method", "POST", "Access-Control-Request-Headers", "authorization")
		equal(t, "the preflight of "+origin, preflight.header.Get("Access-Control-Allow-Origin"), allowed)
	}
	s.call(http.MethodGet, path, nil, "Origin", page).problem(http.StatusUnauthorized)
}
