package e2e

import (
	"net/http"
	"testing"
)

func TestUnknownNamesAreRefusedWithTheNearest(t *testing.T) {
	s := startServer(t, shop("manual"))
	s.post("/v1/datasets/ordres/events", order(1, "1")).problem(http.StatusNotFound, "ordres", "orders")
	s.post("/v1/datasets/ordres/runs", "").problem(http.StatusNotFound, "ordres", "orders")
	s.get("/v1/datasets/ordres").problem(http.StatusNotFound, "ordres", "orders")
	s.get("/v1/views/salse").problem(http.StatusNotFound, "salse", "sales")
	s.get("/v1/query?view=salse").problem(http.StatusNotFound, "salse", "sales")
	s.get(ordersRuns+"/nothing").problem(http.StatusNotFound, "nothing")
	s.get("/v2").problem(http.StatusNotFound, "/v2")
	s.get(ordersPath).problem(http.StatusMethodNotAllowed, "POST")
	s.post(ordersPath+"?on_eror=skip", order(1, "1")).problem(http.StatusBadRequest, "on_eror", "on_error")
	s.post(ordersRuns, `{"ful": true}`).problem(http.StatusBadRequest, "ful", "full")
	for body, words := range map[string][]string{
		`{"view": "sales", "metrics": ["sodl"]}`:           {"sodl", "sold"},
		`{"view": "sales", "group_by": ["contry"]}`:        {"contry", "country"},
		`{"view": "sales", "filter": {"contry": ["DE"]}}`:  {"contry", "country"},
		`{"view": "sales", "filter_not": {"contry": []}}`:  {"contry", "country"},
		`{"view": "sales", "order_by": ["-sodl"]}`:         {"sodl", "sold"},
		`{"view": "sales", "granularty": "1h"}`:            {"granularty", "granularity"},
		`{"view": "sales", "layer": "serving"}`:            {"batch", "speed"},
		`{"view": "sales", "from": "the day before that"}`: {"from"},
	} {
		s.post("/v1/query", body).problem(http.StatusBadRequest, words...)
	}
	equal(t, "the catalog", s.dataset("orders"), datasetEntry{})
}

func TestAQueryFitsInAURL(t *testing.T) {
	s := startServer(t, shop("manual"))
	s.ingest("orders", order(1, "2"), order(2, "3"), `{"placed_at": "2024-05-01T00:00:00Z", "country": "FR", "items": 7}`,
		`{"placed_at": "2024-05-01T00:00:00Z", "country": "IT", "items": 9}`)
	got := read[answer](s.get("/v1/query?view=sales&metrics=orders,sold&group_by=country&filter.country=DE&filter.country=FR&order_by=-sold"), http.StatusOK)
	equal(t, "the rows", toJSON(got.Rows), `[{"country":"FR","orders":1,"sold":7},{"country":"DE","orders":2,"sold":5}]`)
}

func TestProbesAndMetrics(t *testing.T) {
	s := startServer(t, shop("manual"))
	s.get("/healthz").expect(http.StatusOK)
	eventually(t, "readiness", func() bool { return s.get("/readyz").status == http.StatusOK })
	s.ingest("orders", order(1, "1"), order(2, "1"))
	s.run("orders")
	s.get("/readyz").expect(http.StatusOK)
	for name, want := range map[string]float64{"millrace_ingest_events_total": 2, "millrace_archived_events_total": 2, "millrace_runs_total": 1} {
		equal(t, name, s.metric(name), want)
	}
}
