package e2e

import (
	"bytes"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/millrace/millrace/cmd/millrace/node"
	"github.com/millrace/millrace/shared/eventlog/kafka/kafkatest"
	"github.com/millrace/millrace/shared/store/storetest"
)

// warningLog keeps what a node logs.
type warningLog struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *warningLog) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *warningLog) count(words string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Count(l.text.String(), words)
}

func TestTheStoreAndKafkaLoseRepliesUntilFurtherNotice(t *testing.T) {
	s, log := newKafkaShop(t, 2), new(warningLog)
	var losing atomic.Bool
	var lost atomic.Int64
	s.store = storetest.Faulty(storetest.NewMemory(), func(op, key string) storetest.Fault {
		if !losing.Load() || op == storetest.OpOpen || op == storetest.OpList {
			return storetest.Pass
		}
		if strings.HasPrefix(key, "kafka/orders/marks/") || strings.HasPrefix(key, "master/") {
			lost.Add(1)
		}
		return storetest.FailAfter
	})
	s.configure("max_age: 1h", "max_age: 1ms")
	s.startWithOptions(s.yaml, node.Options{Logger: slog.New(slog.NewTextHandler(log, nil))})
	s.awaitReady()

	losing.Store(true)
	eventually(t, "ten lost replies to the archiver", func() bool {
		s.topic.Proxy.Plan(slices.Repeat([]kafkatest.Fate{kafkatest.ReplyLost}, 2)...)
		s.ingest("orders", s.sell(2)...)
		s.check()
		return lost.Load() >= 10
	})
	if warnings := log.count("cannot archive events"); warnings == 0 || warnings > 2 {
		t.Errorf("the archiver warned %d times, want once a minute", warnings)
	}
	losing.Store(false)
	eventually(t, "the archiver to go on", func() bool { return log.count("can archive events again") > 0 })
	s.run("orders")
	equal(t, "batch_events", s.dataset("orders").Batch, s.orders)
	s.check()
}

func TestAOneWayPartitionBetweenRoles(t *testing.T) {
	t.Parallel()
	topic, shared := kafkatest.New(t, 3), storetest.NewMemory()
	c := &cluster{members: map[node.Role]member{}, topic: topic}
	for _, role := range allRoles {
		c.members[role] = newMember(t, role)
		c.members[role].store = shared
	}
	c.ingest, c.query = c.members[node.Ingest].server, c.members[node.Query].server
	c.yaml = shopOn(topic.Name) + kafkaSection(topic) + rolesSection(c.members) + "store: {url: file:///unused}\n"
	c.up(allRoles...)
	c.work()
	for _, role := range []node.Role{node.Speed, node.Serving, node.Batch} {
		m := c.members[role]
		// Calls arrive and take effect, and their replies are lost.
		m.door.open(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			m.node.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}))
		if c.trade(); role == node.Batch {
			c.query.post(ordersRuns, "").problem(http.StatusServiceUnavailable, "batch role")
			c.audit(c.query)
		} else {
			c.query.post("/v1/query", tillQueries[1]).problem(http.StatusServiceUnavailable, role+" role")
			location := c.query.post(ordersRuns, "").expect(http.StatusAccepted).header.Get("Location")
			eventually(t, "a run meanwhile", func() bool { return read[batchRun](c.query.get(location), http.StatusOK).State == "succeeded" })
		}
		m.door.open(m.node)
		c.work()
	}
}
