// Package e2e tests Millrace as its users meet it: through HTTP, the data
// folder and signals. What it expects is worked out here, from the manual, and
// shares no logic with the product.
//
//	MILLRACE_SEED=7      simulates one seed, and prints its steps with -v
//	MILLRACE_SEEDS=500   simulates that many, from MILLRACE_SEED or 1
//	MILLRACE_KILLS=200   kills the real process that many times
//	MILLRACE_CONFORM=1   holds every test's replies to the OpenAPI document
package e2e

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/millrace/millrace/cmd/millrace/node"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/shard"
	"github.com/millrace/millrace/shared/store"
)

// patience bounds every wait, so that a hang is a failure with a message.
const patience = 60 * time.Second

// object is a JSON object. Numbers that were read are json.Number, digit for digit.
type object = map[string]any

// server is a node in this process, which can be stopped and started on one data folder.
type server struct {
	t     *testing.T
	dir   string
	store store.Store // nil for store/ in the data folder
	roles []node.Role // none for all
	log   io.Writer   // nil for the test's output
	shard shard.Shard
	node  *node.Node
}

// newServer returns a server that is stopped. Its warnings go to the test's output.
func newServer(t *testing.T) *server {
	s := &server{t: t, dir: t.TempDir()}
	t.Cleanup(s.stop)
	return s
}

func startServer(t *testing.T, yaml string) *server {
	t.Helper()
	s := newServer(t)
	must(t, s.start(yaml))
	return s
}

func (s *server) start(yaml string) error {
	cfg, err := config.Parse("millrace.yaml", []byte(yaml), nil)
	if err != nil {
		return err
	}
	logger := slog.New(slog.NewTextHandler(cmp.Or(s.log, s.t.Output()), &slog.HandlerOptions{Level: slog.LevelWarn}))
	s.node, err = node.Start(s.t.Context(), node.Options{Config: cfg, DataDir: s.dir, Roles: s.roles, Shard: s.shard, Store: s.store, Logger: logger})
	return err
}

func (s *server) stop() {
	if s.node == nil {
		return
	}
	if err := s.node.Close(); err != nil {
		s.t.Errorf("cannot stop the node: %v", err)
	}
	s.node = nil
}

func (s *server) restart(yaml string) {
	s.t.Helper()
	s.stop()
	must(s.t, s.start(yaml))
}

// reply is the answer to a request.
type reply struct {
	t      *testing.T
	status int
	header http.Header
	body   []byte
}

// call sends a request. Headers are names and values in turn; an empty value is not sent.
func (s *server) call(method, path string, body []byte, headers ...string) reply {
	return s.send(httptest.NewRequest(method, path, bytes.NewReader(body)), headers...)
}

func (s *server) send(request *http.Request, headers ...string) reply {
	for i := 0; i < len(headers); i += 2 {
		if headers[i+1] != "" {
			request.Header.Set(headers[i], headers[i+1])
		}
	}
	ctx, cancel := withPatience(s.t)
	defer cancel()
	recorder := httptest.NewRecorder()
	s.node.ServeHTTP(recorder, request.WithContext(ctx))
	r := reply{s.t, recorder.Code, recorder.Header(), recorder.Body.Bytes()}
	if os.Getenv("MILLRACE_CONFORM") != "" {
		r.conform(request)
	}
	return r
}

func (s *server) get(path string) reply { return s.call(http.MethodGet, path, nil) }

func (s *server) post(path, body string, headers ...string) reply {
	return s.call(http.MethodPost, path, []byte(body), headers...)
}

func (r reply) String() string { return fmt.Sprintf("%d %.2000s", r.status, r.body) }

// expect ends the test unless the reply has that status.
func (r reply) expect(status int) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("got %v, want status %d", r, status)
	}
	return r
}

func decodeJSON(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// read decodes a reply that must have that status.
func read[T any](r reply, status int) (value T) {
	r.t.Helper()
	if err := decodeJSON(r.expect(status).body, &value); err != nil {
		r.t.Fatalf("cannot decode %v: %v", r, err)
	}
	return value
}

type receipt struct{ Accepted, Rejected int }

type answer struct {
	Rows []object
	Meta struct{ Snapshot int }
}

type batchRun struct {
	ID, State, Trigger string
	Snapshot           int
	DaysComputed       int `json:"days_computed"`
	EventsRead         int `json:"events_read"`
}

type datasetEntry struct {
	Snapshot int
	Batch    int        `json:"batch_events"`
	Speed    int        `json:"speed_events"`
	Rejected int        `json:"rejected_events"`
	LastRun  *batchRun  `json:"last_run"`
	NextRun  *time.Time `json:"next_run"`
}

type problemDocument struct {
	Status, Line  int
	Detail, Field string
}

// problem returns the RFC 9457 document of a reply that must have that status, and words in its detail.
func (r reply) problem(status int, words ...string) problemDocument {
	r.t.Helper()
	p := read[problemDocument](r, status)
	if kind := r.header.Get("Content-Type"); !strings.HasPrefix(kind, "application/problem+json") || p.Status != status || p.Detail == "" {
		r.t.Fatalf("%v, of type %s, is no problem document", r, kind)
	}
	for _, word := range words {
		if !strings.Contains(p.Detail, word) {
			r.t.Errorf("the detail %q lacks %q", p.Detail, word)
		}
	}
	return p
}

func (s *server) ingest(dataset string, lines ...string) receipt {
	s.t.Helper()
	return read[receipt](s.post("/v1/datasets/"+dataset+"/events", strings.Join(lines, "\n")), http.StatusOK)
}

// run does a batch run to the end of its handoff. The options are URL parameters.
func (s *server) run(dataset string, options ...string) batchRun {
	s.t.Helper()
	return read[batchRun](s.post("/v1/datasets/"+dataset+"/runs?"+strings.Join(options, "&"), `{"wait": true}`), http.StatusOK)
}

func (s *server) dataset(name string) datasetEntry {
	s.t.Helper()
	return read[datasetEntry](s.get("/v1/datasets/"+name), http.StatusOK)
}

// rows returns the rows of a query as compact JSON, with each row's keys in alphabetical order.
func (s *server) rows(query string) string {
	s.t.Helper()
	return toJSON(read[answer](s.post("/v1/query", query), http.StatusOK).Rows)
}

// metric adds up the series of a Prometheus metric.
func (s *server) metric(name string) (total float64) {
	s.t.Helper()
	for line := range strings.Lines(string(s.get("/metrics").expect(http.StatusOK).body)) {
		if strings.HasPrefix(line, name+" ") || strings.HasPrefix(line, name+"{") {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			must(s.t, err)
			total += value
		}
	}
	return total
}

func toJSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// compress applies a Content-Encoding, which may be empty.
func compress(t *testing.T, encoding string, plain []byte) []byte {
	t.Helper()
	var (
		packed bytes.Buffer
		w      io.WriteCloser
		err    error
	)
	switch encoding {
	case "gzip":
		w, err = gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	case "zstd":
		w, err = zstd.NewWriter(&packed, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	default:
		return plain
	}
	must(t, err)
	_, err = w.Write(plain)
	must(t, err)
	must(t, w.Close())
	return packed.Bytes()
}

func withPatience(t *testing.T) (context.Context, context.CancelFunc) {
	return context.WithTimeout(t.Context(), patience)
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

// setting reads a number from the environment.
func setting(t *testing.T, name string, otherwise int) int {
	t.Helper()
	text := os.Getenv(name)
	if text == "" {
		return otherwise
	}
	n, err := strconv.Atoi(text)
	must(t, err)
	return n
}
