package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

const (
	ordersPath = "/v1/datasets/orders/events"
	totalQuery = `{"view": "sales"}`
)

// shop configures the dataset orders and its view sales.
func shop(schedule string) string {
	return fmt.Sprintf(`
datasets:
  orders:
    time: placed_at
    schedule: %q
    fields: {country: string, items: int}
views:
  sales:
    dataset: orders
    grain: 1h
    dimensions: [country]
    metrics: {orders: count(*), sold: sum(items)}
`, schedule)
}

// order is an event on a day of May 2024.
func order(day int, items string) string {
	return fmt.Sprintf(`{"placed_at": "2024-05-%02dT12:00:00Z", "country": "DE", "items": %s}`, day, items)
}

func TestOneBadEventStoresNone(t *testing.T) {
	s := startServer(t, shop("manual"))
	for _, c := range []struct {
		body  string
		line  int
		field string
	}{
		{order(1, "1") + "\n\n" + order(1, "12.5"), 3, "items"},
		{"[\n" + order(1, "1") + ",\n" + `{"items": 1}]`, 3, "placed_at"},
		{order(1, "1") + "\n" + `{"placed_at": ` + "\n" + order(1, "1"), 2, ""},
		{strings.Repeat(order(1, "1")+"\n", 70_000) + order(1, `"many"`), 70_001, "items"},
	} {
		p := s.post(ordersPath, c.body, "Idempotency-Key", "first").problem(http.StatusBadRequest, fmt.Sprint("line ", c.line), c.field)
		equal(t, "the line", p.Line, c.line)
		if c.field != "" {
			equal(t, "the field", p.Field, c.field)
		}
	}
	equal(t, "the catalog", s.dataset("orders"), datasetEntry{})
	equal(t, "the answer", s.rows(totalQuery), `[{"orders":0,"sold":null}]`)

	s.post(ordersPath, order(1, "2"), "Idempotency-Key", "first").expect(http.StatusOK)
	equal(t, "the answer to the corrected request", s.rows(totalQuery), `[{"orders":1,"sold":2}]`)
}

type rejectsPage struct {
	Rejects []struct {
		Number, Line       int
		Field, Reason, Raw string
		Exact              []byte `json:"raw_base64"`
	}
	Next string
}

func TestRejectsKeepTheirBytesAndReason(t *testing.T) {
	s := startServer(t, shop("manual"))
	var bad []string
	for i := range 7 {
		bad = append(bad, order(1, fmt.Sprint(i, ".5")))
		equal(t, "the receipt", read[receipt](s.post(ordersPath+"?on_error=skip", order(1, "1")+"\n"+bad[i]), http.StatusOK), receipt{1, 1})
		switch i {
		case 1:
			s.run("orders")
		case 4:
			s.restart(shop("manual"))
		}
	}
	var listed []string
	pages := 0
	for path := "/v1/datasets/orders/rejects?limit=3"; path != "" && pages < 10; pages++ {
		page := read[rejectsPage](s.get(path), http.StatusOK)
		for _, r := range page.Rejects {
			if listed = append(listed, r.Raw); r.Line != 2 || r.Field != "items" || !strings.Contains(r.Reason, ".5") {
				t.Errorf("got %+v, want line 2, the field items and its value in the reason", r)
			}
		}
		path = page.Next
	}
	slices.Reverse(bad)
	equal(t, "the rejects", toJSON(listed), toJSON(bad))
	equal(t, "pages", pages, 3)

	const notText = "{\"placed_at\": \xff\xfe}"
	s.post(ordersPath+"?on_error=skip", notText+"\n"+order(1, "1")).expect(http.StatusOK)
	equal(t, "the bytes", string(read[rejectsPage](s.get("/v1/datasets/orders/rejects"), http.StatusOK).Rejects[0].Exact), notText)
	equal(t, "rejected_events", s.dataset("orders").Rejected, 8)
	equal(t, "the answer", s.rows(totalQuery), `[{"orders":8,"sold":8}]`)
}

func TestABodyMayHave128MiB(t *testing.T) {
	const most = 128 << 20
	s := startServer(t, shop("manual"))
	body := bytes.Repeat([]byte(strings.Repeat(" ", 1023)+"\n"), most/1024+1)[:most+1]
	copy(body, order(1, "1"))
	for _, encoding := range []string{"", "gzip", "zstd"} {
		s.call(http.MethodPost, ordersPath, compress(t, encoding, body), "Content-Encoding", encoding).problem(http.StatusRequestEntityTooLarge, "128 MiB")
	}
	ofUnknownLength := io.MultiReader(bytes.NewReader(body))
	s.send(httptest.NewRequest(http.MethodPost, ordersPath, ofUnknownLength)).problem(http.StatusRequestEntityTooLarge, "128 MiB")
	equal(t, "the catalog", s.dataset("orders"), datasetEntry{})

	equal(t, "the receipt at the limit", read[receipt](s.call(http.MethodPost, ordersPath, body[:most]), http.StatusOK), receipt{Accepted: 1})
}

func TestABodyCutShortStoresNothing(t *testing.T) {
	s := startServer(t, shop("manual"))
	for _, encoding := range []string{"gzip", "zstd"} {
		packed := compress(t, encoding, []byte(strings.Repeat(order(1, "1")+"\n", 5000)))
		s.call(http.MethodPost, ordersPath+"?on_error=skip", packed[:len(packed)-3], "Content-Encoding", encoding).problem(http.StatusBadRequest)
	}
	equal(t, "the catalog", s.dataset("orders"), datasetEntry{})
}

func TestAKeyNamesOneBody(t *testing.T) {
	s := startServer(t, shop("manual"))
	restart := func() { s.restart(shop("manual")) }
	for _, then := range []func(){func() {}, restart, func() { s.run("orders") }, restart, func() {}} {
		equal(t, "the receipt", read[receipt](s.post(ordersPath, order(1, "5"), "Idempotency-Key", "k1"), http.StatusOK), receipt{Accepted: 1})
		s.post(ordersPath, order(1, "6"), "Idempotency-Key", "k1").problem(http.StatusUnprocessableEntity, "k1", "different body")
		equal(t, "the answer", s.rows(totalQuery), `[{"orders":1,"sold":5}]`)
		then()
	}
	s.post(ordersPath, order(1, "5"), "Idempotency-Key", "k2").expect(http.StatusOK)
	equal(t, "the answer after another key", s.rows(totalQuery), `[{"orders":2,"sold":10}]`)
}
