package e2e

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/millrace/millrace/cmd/millrace/node"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/schema"
)

const planPath, reloadPath = "/v1/config/plan", "/v1/config/reload"

type reloadPlan struct {
	ID         string
	Changes    []struct{ Action, Kind, Name, Detail string }
	Recomputes []struct {
		Views               []string
		Days, Events, Bytes int
		Seconds             *float64 `json:"estimated_seconds"`
	}
	Warnings []string
	Applied  bool
}

func (p reloadPlan) changes() string {
	var all []string
	for _, c := range p.Changes {
		all = append(all, c.Action+" "+c.Kind+" "+c.Name)
	}
	return strings.Join(all, ", ")
}

func (s *server) configFile() string { return filepath.Join(s.dir, "millrace.yaml") }

func (s *server) edit(yaml string) {
	s.t.Helper()
	must(s.t, os.WriteFile(s.configFile(), []byte(yaml), 0o600))
}

// serveFile starts the server from a file in its data folder.
func (s *server) serveFile(yaml string) *server {
	s.t.Helper()
	s.stop()
	s.edit(yaml)
	cfg, err := config.Load(s.configFile())
	must(s.t, err)
	logger := slog.New(slog.NewTextHandler(s.t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	s.node, err = node.Start(s.t.Context(), node.Options{Config: cfg, ConfigFile: s.configFile(), DataDir: s.dir, Roles: s.roles, Shard: s.shard, Store: s.store, Logger: logger})
	must(s.t, err)
	return s
}

func (s *server) reloadWith(yaml string) reloadPlan {
	s.t.Helper()
	s.edit(yaml)
	return read[reloadPlan](s.post(reloadPath, ""), http.StatusOK)
}

func rewrite(yaml string, oldAndNew ...string) string {
	return strings.NewReplacer(oldAndNew...).Replace(yaml)
}

// weighted is the shop with each item counted weight times. Every second weight reads the items through a field of a new name.
func weighted(yaml string, weight int) string {
	field := "items"
	if weight%2 == 0 {
		field = fmt.Sprint("items", weight)
	}
	return rewrite(yaml, "items: int", field+": {type: int, path: items}", "sum(items)", fmt.Sprintf("sum(%s * %d)", field, weight))
}

// reloadUnderTraffic changes the weight while orders of one item arrive and are counted.
// Every request must succeed, and every answer must be whole and of one weight.
func reloadUnderTraffic(t *testing.T, ingest, query *server, question string, reload func(weight int)) {
	const lastWeight = 4
	var (
		sent, acknowledged, inForce, answers atomic.Int64
		ended                                atomic.Bool
		clients                              sync.WaitGroup
	)
	inForce.Store(1)
	send := func() {
		n := sent.Add(2)
		if r := ingest.post(ordersPath, order(int(n%6+1), "1")+"\n"+order(9, "1")); r.status != http.StatusOK {
			t.Errorf("ingest gave %v", r)
		}
		acknowledged.Add(2)
	}
	ask := func() {
		least, lightest := acknowledged.Load(), inForce.Load()
		r := query.post("/v1/query", question)
		var a struct {
			Rows []struct{ Orders, Sold int64 }
		}
		if r.status != http.StatusOK || decodeJSON(r.body, &a) != nil {
			t.Errorf("a query gave %v", r)
			return
		}
		row := a.Rows[0]
		if row.Orders < least || row.Orders > sent.Load() || row.Sold%row.Orders != 0 || row.Sold/row.Orders < lightest || row.Sold/row.Orders > inForce.Load()+1 {
			t.Errorf("got %+v, with %d orders acknowledged and the weight %d in force", row, least, lightest)
		}
		answers.Add(1)
	}
	send()
	query.run("orders")
	for _, work := range []func(){send, ask} {
		clients.Go(func() {
			for !ended.Load() && !t.Failed() {
				work()
			}
		})
	}
	defer clients.Wait()
	defer ended.Store(true)
	for weight := int64(2); weight <= lastWeight; weight++ {
		reload(int(weight))
		inForce.Store(weight)
		goal, orders := answers.Load()+3, sent.Load()+6
		eventually(t, "more traffic", func() bool { return answers.Load() >= goal && sent.Load() >= orders || t.Failed() })
		if weight == 3 {
			query.run("orders")
		}
	}
	ended.Store(true)
	clients.Wait()
	want := fmt.Sprintf(`[{"orders":%d,"sold":%d}]`, sent.Load(), lastWeight*sent.Load())
	equal(t, "the last answer", query.rows(tillQueries[0]), want)
	query.run("orders", "full=true")
	equal(t, "the answer from master data", query.rows(tillQueries[0]), want)
	equal(t, "the events that ingest counted", ingest.metric("millrace_ingest_events_total"), float64(sent.Load()))
}

const withoutScan = `{"view": "sales", "metrics": ["orders", "sold"], "scan": false}`

func TestReloadUnderTraffic(t *testing.T) {
	t.Parallel()
	yaml := shop("manual") + "batch: {archive: {max_age: 20ms}}\n"
	s := newServer(t).serveFile(yaml)
	reloadUnderTraffic(t, s, s, withoutScan, func(weight int) { s.reloadWith(weighted(yaml, weight)) })
	if runs := s.metric("millrace_run_duration_seconds_count"); runs < 6 {
		t.Errorf("the metrics have %v runs, of 3 requested and 3 for new views", runs)
	}
}

func TestReloadUnderTrafficOnKafka(t *testing.T) {
	s := newKafkaShop(t, 2)
	s.serveFile(s.yaml).awaitReady()
	reloadUnderTraffic(t, s.server, s.server, withoutScan, func(weight int) { s.reloadWith(weighted(s.yaml, weight)) })
}

func TestReloadOfSeparateRoles(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.yaml = shopOn(c.topic.Name) + kafkaSection(c.topic) + rolesSection(c.members) + fmt.Sprintf("store: {url: %q}\n", "file://"+t.TempDir())
	for _, m := range c.members {
		m.door.open(m.serveFile(c.yaml).node)
	}
	for _, m := range c.members {
		m.awaitReady()
	}
	second := newMember(t, node.Query).serveFile(c.yaml)

	c.query.edit(weighted(c.yaml, 2))
	c.query.post(reloadPath, "").problem(http.StatusConflict, "batch role", "same files")
	reloadUnderTraffic(t, c.ingest, c.query, tillQueries[0], func(weight int) {
		for _, m := range c.members {
			m.edit(weighted(c.yaml, weight))
		}
		plan := read[reloadPlan](c.query.post(reloadPath, ""), http.StatusOK)
		equal(t, "the recomputes", len(plan.Recomputes), 1)
		c.ingest.post(reloadPath, "").expect(http.StatusOK)

		late := read[struct{ Rows []struct{ Orders, Sold int } }](second.post("/v1/query", tillQueries[0]), http.StatusOK).Rows[0]
		equal(t, "the answer of a query role that is not reloaded yet", late.Sold, late.Orders*(weight-1))
		second.reloadWith(weighted(c.yaml, weight))
	})
	c.query.post("/v1/datasets/orders/rules", `{"where": "items4 = 1"}`).expect(http.StatusOK) // which the definition before cannot apply
	equal(t, "the answer under a rule on the newest field", c.query.rows(tillQueries[0]), new(till).rows())
}

func TestThePlanSaysWhatAReloadDoes(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	lookup := filepath.Join(s.dir, "zones.csv")
	must(t, os.WriteFile(lookup, []byte("code,zone\nDE,west\n"), 0o600))
	yaml := shop("manual") + "lookups: {zones: {file: zones.csv, key: code, columns: {code: string, zone: string}}}\n"
	s.serveFile(yaml)
	const gold = `{"placed_at": "2024-05-03T12:00:00Z", "country": "DE", "items": 5, "tier": "gold"}`
	s.ingest("orders", order(1, "1"), order(2, "2"), gold)
	s.run("orders")
	s.ingest("orders", gold)
	equal(t, "the changes of an unchanged file", s.reloadWith("# a comment\n"+yaml).changes(), "")

	yaml = rewrite(yaml, "items: int", "items: int, tier: string", `"manual"`, `"@daily"`, "datasets:", "datasets:\n  clicks: {time: at}",
		"views:", `views:
  tiers: {dataset: orders, dimensions: [tier, {zone: "lookup('zones', country, 'zone')"}], metrics: {sold: sum(items)}}`) + "query: {max_rows: 7}\n"
	s.edit(yaml)
	plan := read[reloadPlan](s.get(planPath), http.StatusOK)
	equal(t, "the changes", plan.changes(), "added dataset clicks, changed schedule orders, added field orders.tier, added view tiers, changed limit query.max_rows")
	r := plan.Recomputes[0]
	equal(t, "the recompute", fmt.Sprint(r.Views, r.Days, r.Events, r.Bytes > 0, r.Seconds != nil), "[tiers] 3 3 true true")
	s.get("/v1/views/tiers").expect(http.StatusNotFound)

	must(t, os.WriteFile(lookup, []byte("code,zone\nDE,north\n"), 0o600))
	s.post(reloadPath+"?plan="+plan.ID, "").problem(http.StatusConflict, "millrace.yaml")
	plan = read[reloadPlan](s.get(planPath), http.StatusOK)
	equal(t, "applied", read[reloadPlan](s.post(reloadPath+"?plan="+plan.ID, ""), http.StatusOK).Applied, true)
	s.ingest("orders", gold)
	const byTier = `{"view": "tiers", "group_by": ["tier", "zone"], "order_by": ["sold"], "scan": false}`
	const want = `[{"sold":3,"tier":null,"zone":"north"},{"sold":15,"tier":"gold","zone":"north"}]`
	equal(t, "the new view", s.rows(byTier), want)

	s.ingest("clicks", `{"at": "2024-05-01T00:00:00Z"}`)
	plan = s.reloadWith(rewrite(yaml, "  clicks: {time: at}\n", ""))
	equal(t, "the changes", plan.changes(), "removed dataset clicks")
	s.post("/v1/datasets/clicks/events", `{"at": "2024-05-01T00:00:00Z"}`).expect(http.StatusNotFound)
	s.reloadWith(yaml)
	clicks := s.dataset("clicks")
	equal(t, "the events of a dataset that is back", clicks.Batch+clicks.Speed, 1)

	s.edit(rewrite(yaml, "time: placed_at", "time: placed_at\n    retention: {events: 30d}"))
	if warnings := toJSON(read[reloadPlan](s.get(planPath), http.StatusOK).Warnings); !strings.Contains(warnings, "raw events of 3 days (2024-05-01 to 2024-05-03)") {
		t.Errorf("the warnings of a shorter retention are %s", warnings)
	}
	equal(t, "the new view after a restart", s.serveFile(yaml).rows(byTier), want)
}

func TestThePlanWarnsOfDaysWithoutRawEvents(t *testing.T) {
	t.Parallel()
	s := newServer(t).serveFile(shop("manual"))
	s.ingest("orders", order(1, "1"), order(2, "2"))
	s.run("orders")
	yaml := rewrite(shop("manual"), "time: placed_at", "time: placed_at\n    retention: {events: 1d}")
	s.reloadWith(yaml)
	s.run("orders")
	plan := s.reloadWith(rewrite(yaml, "views:", "views:\n  counts: {dataset: orders, metrics: {orders: count(*)}}"))
	equal(t, "the warnings and recomputes", [2]int{len(plan.Warnings), len(plan.Recomputes)}, [2]int{1, 0})
	equal(t, "the view that was there", s.rows(tillQueries[0]), `[{"orders":2,"sold":3}]`)
	s.edit(weighted(yaml, 3))
	warnings := toJSON(read[reloadPlan](s.get(planPath), http.StatusOK).Warnings)
	for _, want := range []string{"sales loses its rows of 2 days", "sales cannot be built for 2 days (2024-05-01 to 2024-05-02)"} {
		if !strings.Contains(warnings, want) {
			t.Errorf("the warnings %s lack %q", warnings, want)
		}
	}
}

func TestAnInvalidReloadChangesNothing(t *testing.T) {
	t.Parallel()
	s := newServer(t).serveFile(shop("manual"))
	s.ingest("orders", order(1, "2"))
	stored := func() (names []string) {
		must(t, filepath.WalkDir(filepath.Join(s.dir, "store", "schemas"), func(name string, _ fs.DirEntry, err error) error {
			names = append(names, name)
			return err
		}))
		return names
	}
	before := stored()
	valid := rewrite(shop("manual"), "datasets:", "datasets:\n  clicks: {time: at}")
	for _, c := range []struct{ old, replacement, line, remedy string }{
		{"items: int", "tier: string, items: float", ":7:", "declare a new name"},
		{"time: placed_at", "time: sent_at", ":5:", "change it back"},
		{"sum(items)", "sum(itms)", ":13:", "items"},
		{"grain: 1h", "grian: 1h", ":11:", "grain"},
		{"views:", "store: {url: 'file:///elsewhere'}\nviews:", ":8:", "restart"},
		{"views:", "kafka: {brokers: [127.0.0.1:9]}\nviews:", ":8:", "restart"},
		{"views:", "    dedupe_by: [items]\nviews:", ":8:", "restart"},
	} {
		s.edit(rewrite(valid, c.old, c.replacement))
		s.get(planPath).problem(http.StatusUnprocessableEntity, "millrace.yaml"+c.line, c.remedy)
		s.post(reloadPath, "").problem(http.StatusUnprocessableEntity, "millrace.yaml"+c.line, c.remedy)
	}
	equal(t, "whether the stored schemas are as they were", slices.Equal(stored(), before), true)
	s.get("/v1/datasets/clicks").expect(http.StatusNotFound)
	equal(t, "the answer", s.rows(withoutScan), `[{"orders":1,"sold":2}]`)
}

// sendSlowly returns once the server is reading a request's body, which ends with finish.
func (s *server) sendSlowly(method, path, start string) (finish func(rest string) reply) {
	body, writer := io.Pipe()
	replied := make(chan reply, 1)
	go func() {
		defer body.Close()
		replied <- s.send(httptest.NewRequest(method, path, body))
	}()
	_, _ = io.WriteString(writer, start) // a failure shows in the reply
	return func(rest string) reply {
		_, _ = io.WriteString(writer, rest)
		_ = writer.Close()
		return <-replied
	}
}

func TestAReloadLosesNoWorkUnderWay(t *testing.T) {
	t.Parallel()
	yaml := shop("@every 1s")
	s := newServer(t).serveFile(yaml)
	finishIngest := s.sendSlowly(http.MethodPost, ordersPath, order(1, "1")+"\n")
	finishLoad := s.sendSlowly(http.MethodPut, "/v1/datasets/orders/loads/slow", order(2, "10")+"\n")
	s.edit(weighted(yaml, 2))
	reloaded := make(chan reply, 2)
	for range 2 {
		go func() { reloaded <- s.post(reloadPath, "") }()
	}
	(<-reloaded).problem(http.StatusConflict, "another reload")

	s.ingest("orders", order(3, "100"))
	equal(t, "the answer while the reload waits for the load", s.rows(tillQueries[0]), `[{"orders":1,"sold":100}]`)
	finishLoad(order(2, "10")).expect(http.StatusOK)
	(<-reloaded).expect(http.StatusOK)
	s.ingest("orders", order(3, "1000"))
	finishIngest(order(1, "1")).expect(http.StatusOK)
	for range 2 {
		equal(t, "the answer", s.rows(tillQueries[0]), `[{"orders":6,"sold":2244}]`)
		s.run("orders")
	}
}

func TestASecondDatasetOnATopic(t *testing.T) {
	s := newKafkaShop(t, 1)
	s.serveFile(s.yaml).awaitReady()
	s.topic.Producer().Send(0, void(2)...)
	s.run("orders")
	s.topic.Expire(0, 2)
	for range 2 {
		s.sendKeyed("once", []string{order(1, "1"), order(1, "2")}).expect(http.StatusOK)
	}
	s.post(ordersPath+"?on_error=skip", order(1, "4.5")+"\n"+order(1, `"many"`)).expect(http.StatusOK)
	s.topic.Producer().Send(0, order(1, "8"))

	plan := s.reloadWith(rewrite(s.yaml,
		"datasets:", "datasets:\n  again: {topic: "+s.topic.Name+", time: placed_at, schedule: manual, fields: {items: float}}",
		"views:", "views:\n  resales: {dataset: again, metrics: {orders: count(*), sold: sum(items)}}"))
	if warnings := toJSON(plan.Warnings); !strings.Contains(warnings, "no longer has its beginning: 2 offsets") {
		t.Errorf("the warnings are %s", warnings)
	}
	s.ingest("orders", order(1, "16"))
	for range 2 {
		equal(t, "the second dataset", s.server.rows(`{"view": "resales"}`), `[{"orders":5,"sold":31.5}]`)
		equal(t, "its rejects", s.dataset("again").Rejected, 1)
		equal(t, "the first", s.server.rows(tillQueries[0]), `[{"orders":6,"sold":2000000027}]`)
		s.run("again")
	}
	eventually(t, "each dataset's own progress in a group", func() bool {
		return s.topic.GroupOffsets(s.topic.Name + ".again")[0] == s.topic.Ends()[0] && s.topic.GroupOffsets(s.topic.Name)[0] == 2
	})
}

func TestASensitiveFieldIsNotRemovedByAccident(t *testing.T) {
	t.Parallel()
	const plain = "datasets: {e: {time: t, fields: {email: string}}}\n"
	sensitive, removed := rewrite(plain, "string", "{type: string, sensitive: true}"), rewrite(plain, "email", "other")
	s := newServer(t).serveFile(plain)
	s.reloadWith(sensitive)
	for _, exposing := range []string{removed, rewrite(plain, "email: string", "contact: {type: string, path: email}")} {
		s.edit(exposing)
		s.post(reloadPath, "").problem(http.StatusUnprocessableEntity, "in _extra for every reader")
	}
	s.reloadWith(rewrite(plain, "email: string", "contact: {type: string, path: email, sensitive: true}"))
	s.reloadWith(sensitive)
	s.stop()
	if err := s.start(removed); !errors.Is(err, schema.ErrExposes) {
		t.Fatalf("a start gave %v, want a refusal", err)
	}
	s.restart(plain)
	s.restart(removed)
}
