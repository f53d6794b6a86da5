package e2e

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/shared/eventlog/kafka/kafkatest"
)

// tillQueries ask for every order: from the view alone, and with a scan of the events, as the range is ragged.
var tillQueries = []string{
	`{"view": "sales", "metrics": ["orders", "sold"]}`,
	`{"view": "sales", "metrics": ["orders", "sold"], "from": "2024-05-01T11:59:59.5Z", "to": "2024-05-01T12:00:00.5Z"}`,
}

// till makes up orders, each of a different size, and knows what they add up to.
type till struct{ orders, sold int }

// sell returns orders that must count once.
func (b *till) sell(n int) []string {
	lines := make([]string, n)
	for i := range lines {
		b.orders++
		b.sold += b.orders
		lines[i] = order(1, fmt.Sprint(b.orders))
	}
	return lines
}

// void returns orders that must not count.
func void(n int) []string { return slices.Repeat([]string{order(1, "1000000000")}, n) }

func (b *till) rows() string {
	if b.orders == 0 {
		return `[{"orders":0,"sold":null}]`
	}
	return fmt.Sprintf(`[{"orders":%d,"sold":%d}]`, b.orders, b.sold)
}

// audit allows 503 for a while, but no answer that is not exact.
func (b *till) audit(s *server) {
	s.t.Helper()
	for _, query := range tillQueries {
		equal(s.t, query, toJSON(read[answer](s.insist(func() reply { return s.post("/v1/query", query) }), http.StatusOK).Rows), b.rows())
	}
}

// insist repeats a request while the reply is 503.
func (s *server) insist(send func() reply) (r reply) {
	s.t.Helper()
	var last string
	eventually(s.t, "a reply other than 503", func() bool {
		if r = send(); r.status == http.StatusServiceUnavailable && r.String() != last {
			last = r.String()
			s.t.Log(last)
		}
		return r.status != http.StatusServiceUnavailable
	})
	return r
}

func (s *server) awaitReady() {
	s.t.Helper()
	s.insist(func() reply { return s.get("/readyz") }).expect(http.StatusOK)
}

func (s *server) sendKeyed(key string, lines []string) reply {
	return s.post(ordersPath, strings.Join(lines, "\n"), "Idempotency-Key", key)
}

func (s *server) wipe() {
	s.stop()
	must(s.t, os.RemoveAll(s.dir))
}

type kafkaEntry struct {
	Tombstones, Lag int
	Rejected        int `json:"rejected_events"`
	Lost            int `json:"lost_offsets"`
	Unaccepted      int `json:"unaccepted_lost_offsets"`
}

func (s *server) kafkaEntry() kafkaEntry {
	s.t.Helper()
	return read[kafkaEntry](s.insist(func() reply { return s.get("/v1/datasets/orders") }), http.StatusOK)
}

func (s *server) rejected() (raw, reasons []string) {
	s.t.Helper()
	for _, r := range read[rejectsPage](s.get("/v1/datasets/orders/rejects"), http.StatusOK).Rejects {
		raw, reasons = append(raw, r.Raw), append(reasons, r.Reason)
	}
	slices.Sort(raw)
	return raw, reasons
}

func kafkaSection(topic *kafkatest.Topic) string {
	return fmt.Sprintf("kafka: {brokers: %s, group: %s}\n", toJSON(topic.Proxy.Brokers), topic.Name)
}

// shopOn is the shop, reading a topic. Nothing is archived but by a run.
func shopOn(topic string) string {
	return strings.Replace(shop("manual"), "    time:", "    topic: "+topic+"\n    time:", 1) + "batch: {archive: {max_age: 1h}}\n"
}

// kafkaShop is a process of all roles, on Kafka and a store outside its data folder.
type kafkaShop struct {
	*server
	till
	topic *kafkatest.Topic
	yaml  string
}

// newKafkaShop returns a shop that is stopped. With no partitions, its topic does not exist.
func newKafkaShop(t *testing.T, partitions int) *kafkaShop {
	t.Parallel()
	topic := kafkatest.Absent(t)
	if partitions > 0 {
		topic.Create(partitions, nil)
	}
	yaml := shopOn(topic.Name) + kafkaSection(topic) + fmt.Sprintf("store: {url: %q}\n", "file://"+t.TempDir())
	return &kafkaShop{server: newServer(t), topic: topic, yaml: yaml}
}

func startKafkaShop(t *testing.T, partitions int) *kafkaShop {
	s := newKafkaShop(t, partitions)
	s.reopen()
	return s
}

func (s *kafkaShop) configure(old, replacement string) {
	s.t.Helper()
	if !strings.Contains(s.yaml, old) {
		s.t.Fatalf("the configuration lacks %q", old)
	}
	s.yaml = strings.Replace(s.yaml, old, replacement, 1)
}

func (s *kafkaShop) reopen() {
	s.t.Helper()
	s.restart(s.yaml)
	s.awaitReady()
}

func (s *kafkaShop) check() {
	s.t.Helper()
	s.audit(s.server)
}

// checkEverywhere checks the answers now, after a replay of the topic, after a run, and from the store.
func (s *kafkaShop) checkEverywhere(want kafkaEntry) {
	s.t.Helper()
	rebuild := func() {
		s.wipe()
		s.reopen()
	}
	for _, change := range []func(){func() {}, rebuild, func() { equal(s.t, "the run", s.run("orders").State, "succeeded") }, rebuild} {
		change()
		s.check()
		equal(s.t, "the catalog", s.kafkaEntry(), want)
	}
}
