package e2e

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/cmd/millrace/node"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/store/storetest"
)

const tourAlert = "alerts:\n  busy: {view: sales, group_by: [country], when: orders >= 1, window: 1h, description: Any order}\n"

// tour calls a server, holds each reply to the document, and notes the operations that have succeeded.
type tour struct {
	*server
	file      string
	views     *gatedViews
	succeeded map[string]bool
}

// gatedViews keeps a run from ending, until it is opened, by not storing its views.
type gatedViews struct {
	store.Store
	open chan struct{}
}

func (g *gatedViews) Put(ctx context.Context, key string, body io.ReadSeeker, size int64) error {
	if strings.HasPrefix(key, "views/") {
		select {
		case <-g.open:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return g.Store.Put(ctx, key, body, size)
}

func startTour(t *testing.T) *tour {
	s := &tour{server: newServer(t), file: filepath.Join(t.TempDir(), "millrace.yaml"), views: &gatedViews{Store: storetest.NewMemory(), open: make(chan struct{})}, succeeded: map[string]bool{}}
	must(t, os.WriteFile(s.file, []byte(shop("manual")+tourAlert), 0o600))
	cfg, err := config.Load(s.file)
	must(t, err)
	s.node, err = node.Start(t.Context(), node.Options{Config: cfg, ConfigFile: s.file, DataDir: s.dir, Store: s.views, Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	return s
}

// visit makes a call such as "GET /v1/views", in which ~ stands for the dataset's path.
func (s *tour) visit(status int, call, body string, headers ...string) reply {
	s.t.Helper()
	method, path, _ := strings.Cut(strings.Replace(call, "~", "/v1/datasets/orders", 1), " ")
	request := httptest.NewRequest(method, path, strings.NewReader(body))
	return s.note(request, s.send(request, headers...).expect(status))
}

func (s *tour) note(request *http.Request, r reply) reply {
	s.t.Helper()
	r.conform(request)
	if r.status < http.StatusMultipleChoices {
		s.succeeded[theContract(s.t).operationOf(request)] = true
	}
	return r
}

func idOf(r reply) string { return read[struct{ ID string }](r, r.status).ID }

// firstEvent is a client that leaves once it has a whole event.
type firstEvent struct {
	*httptest.ResponseRecorder
	leave context.CancelFunc
}

func (f firstEvent) Flush() {
	if body := f.Body.String(); strings.Contains(body, "data: ") && strings.HasSuffix(body, "\n\n") {
		f.leave()
	}
}

func TestOpenAPIDescribesTheRepliesOfEveryOperation(t *testing.T) {
	s := startTour(t)
	eventually(t, "readiness", func() bool { return s.get("/readyz").status == http.StatusOK })
	s.readAll() // empty lists and nulls
	s.sendAndAsk()
	s.loadAndRepair()
	s.readAll()
	s.configure()
	for name := range theContract(t).operations {
		if !s.succeeded[name] {
			t.Errorf("no call of %s has succeeded", name)
		}
		method, path, _ := strings.Cut(strings.NewReplacer("{", "", "}", "").Replace(name), " ")
		if strings.Contains(name, "{name}") {
			s.visit(404, method+" "+path, "")
		}
	}
}

func (s *tour) readAll() {
	for _, path := range []string{
		"/healthz", "/readyz", "/metrics", "/openapi.json", "/v1/datasets", "/v1/views", "/v1/views/sales", "/v1/alerts", "/v1/alerts/busy",
		"~", "~/stats", "~/runs", "~/runs?limit=1", "~/snapshots", "~/snapshots?limit=1", "~/rejects", "~/loads", "~/rules", "~/erasures",
		"/v1/config/plan", "/v1/query?view=sales", "/v1/views/sales/values/country", "/v1/sql?sql=select+*+from+orders",
	} {
		s.visit(200, "GET "+path, "")
	}
	for _, path := range []string{"~/verify", "~/housekeeping", "~/accept-loss", "~/rejects/replay?dry_run=true"} {
		s.visit(200, "POST "+path, "")
	}
}

func (s *tour) sendAndAsk() {
	s.visit(200, "POST ~/events?on_error=skip", order(1, "2")+"\n\xff\n"+`{"placed_at": "02.05.2024"}`+"\n"+order(3, `"x"`), "Idempotency-Key", "one")
	s.visit(422, "POST ~/events", order(2, "1"), "Idempotency-Key", "one")
	s.visit(400, "POST ~/events", order(2, `"x"`))
	s.visit(415, "POST ~/events", order(2, "1"), "Content-Encoding", "br")
	eventually(s.t, "the alert to fire", func() bool {
		s.ingest("orders", `{"placed_at": "`+time.Now().UTC().Format(time.RFC3339)+`", "country": "FR"}`)
		return read[struct{ State string }](s.visit(200, "GET /v1/alerts/busy", ""), 200).State == "firing"
	})

	held := idOf(s.visit(202, "POST ~/runs", ""))
	s.visit(200, "DELETE ~/runs/"+held, "")
	close(s.views.open)
	s.visit(409, "GET ~/runs/"+held+"?wait=true", "")
	done := idOf(s.visit(200, "POST ~/runs", `{"wait": true}`))
	s.visit(200, "GET ~/runs/"+done, "")
	s.visit(409, "DELETE ~/runs/"+done, "")
	s.visit(400, "GET ~/runs?limit=0", "")

	const query = `{"view": "sales", "group_by": ["country"], "from": "2024-05-01", "to": "2024-05-03", "granularity": "1d", "fill": true, "compare": "1d"}`
	s.visit(200, "POST /v1/query", query)
	s.visit(200, "POST /v1/query", query, "Accept", "text/csv")
	const past = "GET /v1/query?view=sales&to=2025-01-01"
	s.visit(304, past, "", "If-None-Match", s.visit(200, past, "").header.Get("ETag"))
	s.visit(413, "POST /v1/query", strings.Repeat(" ", 4<<20+1))
	s.visit(200, "POST /v1/sql", `{"sql": "explain select count(*) from orders"}`)
	s.visit(200, "POST /v1/sql", `{"sql": "select sample(country, 2), avg(items) from orders"}`)
	s.visit(400, "POST /v1/sql", `{"sql": "select from"}`)
	s.visit(404, "GET /v1/live?view=nothing", "")

	ctx, leave := withPatience(s.t)
	defer leave()
	request, client := httptest.NewRequestWithContext(ctx, http.MethodGet, "/v1/live?view=sales", nil), firstEvent{httptest.NewRecorder(), leave}
	s.node.ServeHTTP(client, request)
	if r := s.note(request, reply{t: s.t, status: client.Code, header: client.Header(), body: client.Body.Bytes()}); !bytes.Contains(r.body, []byte("event: answer")) {
		s.t.Errorf("the stream is %v", r)
	}
}

const tourFile = "placed_at,country,items,note\n2024-05-05T12:00:00Z,IT,4,a\n2024-05-05T13:00:00Z,IT,5,b\n"

func (s *tour) loadAndRepair() {
	s.visit(200, "PUT ~/loads/may?dry_run=true", tourFile)
	s.visit(400, "PUT ~/loads/may", tourFile+"never,IT,1,c\n")
	s.visit(200, "PUT ~/loads/may?hold=true&file=may.csv", tourFile)
	s.visit(200, "POST ~/loads", `{"loads": ["may"], "replace": {"from": "2024-05-01", "to": "2024-06-01", "reason": "corrected"}}`)
	s.visit(200, "GET ~/loads/may", "")
	s.visit(200, "GET ~/diff?from=1", "")
	s.visit(200, "DELETE ~/loads/may", "")
	s.visit(409, "POST ~/loads", `{"loads": ["may"]}`)
	s.visit(400, "POST ~/rules", `{}`)
	s.visit(200, "DELETE ~/rules/"+idOf(s.visit(200, "POST ~/rules", `{"where": "items = 2", "reason": "a test order"}`)), "")
	s.visit(200, "POST ~/rejects/replay", `{"time_format": "%d.%m.%Y"}`)
	s.visit(200, "POST ~/erasures", `{"field": "country", "values": ["IT"], "dry_run": true}`)
	s.visit(200, "POST ~/erasures", `{"field": "country", "values": ["IT"], "reason": "a request"}`)
	s.visit(410, "GET ~/diff?from=1", "")
	s.visit(410, "GET /v1/query?view=sales&as_of=1", "")
}

func (s *tour) configure() {
	s.visit(200, "POST /v1/config/propose", tourFile)
	s.visit(400, "POST /v1/config/propose", "")
	s.visit(200, "POST /v1/config/check", shop("manual"))
	s.visit(400, "POST /v1/config/check", "datasets: 1")
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	must(s.t, form.WriteField("config", shop("manual")))
	must(s.t, form.WriteField("sample", `{"placed_at": "2024-05-01T00:00:00Z", "contry": "DE"}`+"\n{}"))
	must(s.t, form.Close())
	s.visit(200, "POST /v1/config/check", body.String(), "Content-Type", form.FormDataContentType())

	must(s.t, os.WriteFile(s.file, []byte("datasets: 1"), 0o600))
	s.visit(422, "GET /v1/config/plan", "")
	must(s.t, os.WriteFile(s.file, []byte(strings.Replace(shop("@yearly"), "sum(items)", "max(items)", 1)), 0o600))
	s.visit(409, "POST /v1/config/reload?plan=other", "")
	s.visit(200, "POST /v1/config/reload", "")
}
