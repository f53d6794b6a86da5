package e2e

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/cmd/millrace/node"
)

const describedConfig = `
datasets:
  orders:
    description: One for each checkout.
    owner: payments
    retention: {events: 36500d}
    time: at
    dedupe_by: [id]
    fields: {id: int, status: string, amount: {type: int, description: In euros.}, plan: int, unread: string}
  clicks: {time: at}
views:
  sales:
    description: Paid orders.
    owner: finance
    dataset: orders
    grain: 1d
    where: status = 'paid'
    dimensions: [{tier: {sql: "lookup('plans', PLAN, 'tier')", description: Of the plan.}}]
    metrics: {n: count(*), revenue: {sql: sum(amount) filter (where plan > 0), description: Before refunds.}}
  largest: {dataset: orders, metrics: {most: max(amount)}}
lookups:
  plans: {file: "%s", key: id, columns: {id: int, tier: string}}
batch: {schedule: manual}
`

const (
	describedPlans  = "id,tier\n1,free\n2,gold\n"
	describedOrders = `{"at":"2024-03-01T10:00:00Z","id":1,"status":"paid","amount":5,"plan":1}
{"at":"2024-03-01T11:00:00Z","id":1,"status":"paid","amount":900,"plan":1}
{"at":"2024-03-01T12:00:00Z","id":2,"status":"paid","amount":7,"plan":2,"geo":{"city":"Ulm"}}
{"at":"2024-03-02T12:00:00Z","id":1,"status":"paid","amount":11,"plan":2,"unraed":"x"}
{"at":"2024-03-02T13:00:00Z","id":3,"status":"open","amount":13}`
)

// describedWithPlans returns the configuration, and the file of its lookup.
func describedWithPlans(t *testing.T) (yaml, plans string) {
	plans = filepath.Join(t.TempDir(), "plans.csv")
	must(t, os.WriteFile(plans, []byte(describedPlans), 0o600))
	return fmt.Sprintf(describedConfig, plans), plans
}

// valuesOf spells the values of some keys of a JSON object as a JSON array.
func valuesOf(entry any, keys ...string) string {
	values := make([]any, len(keys))
	for i, key := range keys {
		values[i] = entry.(object)[key]
	}
	return toJSON(values)
}

func valuesOfEach(list any, keys ...string) string {
	var all []string
	for _, entry := range list.([]any) {
		all = append(all, valuesOf(entry, keys...))
	}
	return strings.Join(all, " ")
}

func TestCatalogShowsDescriptionsLineageAndFreshness(t *testing.T) {
	t.Parallel()
	yaml, _ := describedWithPlans(t)
	s := startServer(t, yaml)
	entry := func(path string) object { return read[object](s.get(path), http.StatusOK) }
	s.ingest("orders", describedOrders)

	orders, sales := entry("/v1/datasets/orders"), entry("/v1/views/sales")
	equal(t, "the dataset", valuesOf(orders, "description", "owner", "retention", "sources", "snapshot_at", "excluded_events"),
		`["One for each checkout.","payments",{"events":"36500d","views":"forever"},[{"kind":"http","path":"/v1/datasets/orders/events"}],null,0]`)
	equal(t, "its fields", valuesOfEach(orders["fields"], "name", "description", "views"),
		`["id",null,[]] ["status",null,["sales"]] ["amount","In euros.",["sales","largest"]] ["plan",null,["sales"]] ["unread",null,[]]`)
	equal(t, "the view", valuesOf(sales, "description", "owner", "fields", "lookups", "last_event_at"),
		`["Paid orders.","finance",["amount","at","plan","status"],["plans"],"2024-03-02T13:00:00Z"]`)
	equal(t, "its dimensions", valuesOfEach(sales["dimensions"], "description", "fields", "lookups"), `["Of the plan.",["plan"],["plans"]]`)
	equal(t, "its metrics", valuesOfEach(sales["metrics"], "description", "fields", "lookups"), `[null,[],[]] ["Before refunds.",["amount","plan"],[]]`)

	s.run("orders")
	made := entry("/v1/datasets/orders/snapshots")["snapshots"].([]any)[0].(object)["created_at"]
	_, viewBytes := parquetUnder(t, s, "views/orders")
	equal(t, "the dataset after a run", valuesOf(entry("/v1/datasets/orders"), "snapshot_at", "view_bytes"), toJSON([]any{made, viewBytes}))
	equal(t, "the views after a run", valuesOfEach(entry("/v1/views")["views"], "rows", "snapshot", "snapshot_at"), fmt.Sprintf(`[3,1,%q] [4,1,%[1]q]`, made))

	s.restart(strings.NewReplacer("One for each", "A", "Paid orders", "Sales", "In euros", "Money", "Before refunds", "Gross", "Of the plan", "Tier", "finance", "x").Replace(yaml))
	equal(t, "the id under other descriptions", valuesOf(entry("/v1/views/sales"), "id", "owner"), toJSON([]any{sales["id"], "x"}))
	schemas, err := os.ReadDir(filepath.Join(s.dir, "store", "schemas", "orders"))
	must(t, err)
	equal(t, "stored schemas", len(schemas), 1)
}

// parquetUnder measures the data files in a folder of the store.
func parquetUnder(t *testing.T, s *server, folder string) (files, size int64) {
	must(t, filepath.Walk(filepath.Join(s.dir, "store", folder), func(path string, info fs.FileInfo, err error) error {
		if err == nil && strings.HasSuffix(path, ".parquet") && !strings.Contains(path, "_delta_log") {
			files, size = files+1, size+info.Size()
		}
		return err
	}))
	return files, size
}

func TestDatasetsAreListedWhileOneCannotBeCounted(t *testing.T) {
	t.Parallel()
	yaml, _ := describedWithPlans(t)
	layers := startServer(t, yaml)
	layers.ingest("orders", describedOrders)
	layers.ingest("clicks", `{"at":"2024-03-01"}`)
	layers.run("orders")
	peer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Body = io.NopCloser(bytes.NewReader(body)); strings.Contains(r.URL.Path, "speed") && bytes.Contains(body, []byte("orders")) {
			http.Error(w, "down", http.StatusServiceUnavailable)
		} else {
			layers.node.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(peer.Close)
	query := newServer(t)
	query.roles = []node.Role{node.Query}
	must(t, query.start(yaml+fmt.Sprintf("roles: {speed: %q, serving: %[1]q, batch: %[1]q}", peer.URL)))

	datasets := read[object](query.get("/v1/datasets"), http.StatusOK)["datasets"]
	equal(t, "the list", valuesOfEach(datasets, "name", "owner", "snapshot", "speed_events"), `["orders","payments",1,null] ["clicks",null,0,1]`)
	if missing := valuesOfEach(datasets, "missing"); !strings.Contains(missing, "503") || !strings.HasSuffix(missing, " [null]") {
		t.Errorf("missing: %s", missing)
	}
	query.get("/v1/datasets/orders").problem(http.StatusServiceUnavailable)
	equal(t, "the views", valuesOfEach(read[object](query.get("/v1/views"), http.StatusOK)["views"], "name", "rows"), `["sales",null] ["largest",null]`)
}

func TestStatsCountNullsAndMisfitsWhereverEventsAre(t *testing.T) {
	t.Parallel()
	const yaml = `
datasets:
  e: {time: at, fields: {name: string, tags: "string[]"%s}}
views:
  v: {dataset: e, metrics: {n: count(*)}}
batch: {schedule: manual, archive: {max_age: 1d}}
`
	old := []string{
		`{"at":"2024-03-01","name":"7","tags":[],"box":{"size":1}}`,
		`{"at":"2024-03-01","name":"seven","tags":[null,null],"box":{"size":"large"}}`,
		`{"at":"2024-03-01","box":{"size":{"cm":1}}}`,
		`{"at":"2024-03-02","box.size":1.5}`,
		`{"at":"2024-03-02","name":"","box":{"size":null},"size":"elsewhere"}`,
	}
	s := startServer(t, fmt.Sprintf(yaml, ""))
	expect := func(when string, events int, fields string) object {
		t.Helper()
		stats := read[object](s.get("/v1/datasets/e/stats"), http.StatusOK)
		equal(t, when, valuesOf(stats, "events")+valuesOfEach(stats["fields"], "name", "nulls", "misfits"), fmt.Sprintf("[%d]%s", events, fields))
		return stats
	}
	expect("with no events", 0, `["name",0,0] ["tags",0,0]`)
	s.ingest("e", old...)
	s.post("/v1/datasets/e/events?on_error=skip", `{"at":"never"}`).expect(http.StatusOK)
	expect("in the log", 5, `["name",2,0] ["tags",3,0]`)
	s.run("e")
	stats := expect("in master data", 5, `["name",2,0] ["tags",3,0]`)
	for folder, got := range map[string]any{"master": stats["master"], "rejects": stats["rejects"], "views": stats["views"].([]any)[0]} {
		files, size := parquetUnder(t, s, folder+"/e")
		equal(t, folder, valuesOf(got, "files", "bytes", "rows"), toJSON([]int64{files, size, map[string]int64{"master": 5, "rejects": 1, "views": 2}[folder]}))
	}

	s.ingest("e", old...)
	s.restart(fmt.Sprintf(yaml, ", size: {type: int, path: box.size}, number: {type: int, path: name}"))
	s.ingest("e", `{"at":"2024-03-01","name":"1","tags":["a"]}`)
	const grown = `["name",4,0] ["tags",6,0] ["size",9,6] ["number",8,4]`
	expect("with new fields", 11, grown)
	s.run("e")
	expect("once old events are archived under new fields", 11, grown)
	s.post("/v1/datasets/e/housekeeping", "").expect(http.StatusOK)
	expect("after housekeeping", 11, grown)
}

// checkForm posts a form, whose parts are names and contents in turn.
func (s *server) checkForm(query string, parts ...string) reply {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for i := 0; i < len(parts); i += 2 {
		must(s.t, form.WriteField(parts[i], parts[i+1]))
	}
	must(s.t, form.Close())
	return s.post("/v1/config/check"+query, body.String(), "Content-Type", form.FormDataContentType())
}

func TestConfigurationIsCheckedWithNothingOfTheServer(t *testing.T) {
	t.Parallel()
	yaml, plans := describedWithPlans(t)
	s := startServer(t, yaml)
	must(t, os.WriteFile(plans, []byte("a file that is no such table"), 0o600))

	report := read[object](s.post("/v1/config/check", yaml), http.StatusOK)
	equal(t, "the report", valuesOf(report, "datasets", "views", "notes"),
		`[["orders","clicks"],["sales","largest"],["the file of the lookup plans was not checked: send it as the part lookup.plans"]]`)
	s.post("/v1/config/check", strings.Replace(yaml, "max(amount)", "max(amuont)", 1)).problem(http.StatusBadRequest, "millrace.yaml:20", "amuont")
	const variable = `datasets: {e: {time: "${PATH}"}}`
	s.post("/v1/config/check", variable).problem(http.StatusBadRequest, "PATH is not set", "env.NAME")
	s.checkForm("", "config", variable, "env.PATH", "at").expect(http.StatusOK)
	s.checkForm("", "sample", describedOrders).problem(http.StatusBadRequest, "no part named config")
	s.checkForm("", "config", yaml, "sample", describedOrders).problem(http.StatusBadRequest, "--dataset orders")
	s.checkForm("?dataset=orders", "config", yaml, "sample", describedOrders).problem(http.StatusBadRequest, "lookup.plans")

	sample := read[object](s.checkForm("?dataset=orders", "config", yaml, "lookup.plans", describedPlans,
		"sample", describedOrders, "sample", `{"at":"2024-03-02","amount":1.5}`+"\n"+`{"at":"2024-03-02","id":3,"amount":99}`), http.StatusOK)["sample"].(object)
	equal(t, "the sample", valuesOf(sample, "accepted", "rejected", "duplicates"), `[6,1,2]`)
	equal(t, "its rejects", valuesOfEach(sample["rejects"], "line", "field"), `[1,"amount"]`)
	equal(t, "its null fields", valuesOfEach(sample["always_null"], "name", "nearest_key"), `["unread","unraed"]`)
	equal(t, "its undeclared keys", valuesOfEach(sample["undeclared"], "path", "events"), `["geo.city",1] ["unraed",1]`)
	views := sample["views"].([]any)
	equal(t, "its rows", valuesOfEach(views[0].(object)["rows"], "time", "tier", "n", "revenue"),
		`["2024-03-01T00:00:00Z","free",1,5] ["2024-03-01T00:00:00Z","gold",1,7] ["2024-03-02T00:00:00Z","gold",1,11]`)
	equal(t, "its totals", valuesOfEach(views, "total"), `[{"n":3,"revenue":23}] [{"most":13}]`)
	equal(t, "the events stored", s.dataset("orders").Speed, 0)
}

func TestProposedConfigurationServesItsSample(t *testing.T) {
	t.Parallel()
	s := startServer(t, "datasets: {other: {time: at}}")
	s.post("/v1/config/propose", "day,n\n01/02/2024,1\n").problem(http.StatusBadRequest, "%d/%m/%Y", "%m/%d/%Y")
	s.restart(read[struct{ Config string }](s.post("/v1/config/propose?dataset=shop", describedOrders), http.StatusOK).Config)
	s.ingest("shop", describedOrders)
	equal(t, "the answer", s.rows(`{"view":"shop_summary","group_by":["status"],"metrics":["events","total_amount"]}`),
		`[{"events":1,"status":"open","total_amount":13.00},{"events":4,"status":"paid","total_amount":923.00}]`)
}
