package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/millrace/millrace/cmd/millrace/node"
	"github.com/millrace/millrace/shared/eventlog/kafka/kafkatest"
)

var allRoles = []node.Role{node.Ingest, node.Batch, node.Speed, node.Serving, node.Query}

// door is an address that hangs up on its callers while nothing is behind it.
type door struct {
	*httptest.Server
	handler atomic.Pointer[http.Handler]
	inside  sync.RWMutex
}

func newDoor(t *testing.T) *door {
	d := &door{}
	d.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d.inside.RLock()
		defer d.inside.RUnlock()
		handler := d.handler.Load()
		if handler == nil {
			panic(http.ErrAbortHandler)
		}
		(*handler).ServeHTTP(w, r)
	}))
	t.Cleanup(d.Close)
	return d
}

func (d *door) open(handler http.Handler) { d.handler.Store(&handler) }

// shut returns once the requests under way have ended.
func (d *door) shut() {
	d.handler.Store(nil)
	d.CloseClientConnections()
	d.inside.Lock()
	defer d.inside.Unlock()
}

// member is a process of some roles, which others reach over HTTP.
type member struct {
	*server
	door *door
}

func newMember(t *testing.T, roles ...node.Role) member {
	m := member{door: newDoor(t), server: newServer(t)}
	m.roles = roles
	t.Cleanup(m.door.shut)
	return m
}

func (m member) up(yaml string) {
	m.t.Helper()
	must(m.t, m.start(yaml))
	m.door.open(m.node)
}

func (m member) down() {
	m.door.shut()
	m.stop()
}

func rolesSection(members map[node.Role]member) string {
	return fmt.Sprintf("roles: {speed: %q, serving: %q, batch: %q}\n", members[node.Speed].door.URL, members[node.Serving].door.URL, members[node.Batch].door.URL)
}

// cluster is the shop as five processes with one configuration, on Kafka and S3.
type cluster struct {
	till
	members       map[node.Role]member
	ingest, query *server
	topic         *kafkatest.Topic
	bucket        *door
	s3            http.Handler
	yaml          string
}

// newCluster returns a cluster of which only Kafka and the store run. The store's keys must be in the environment.
func newCluster(t *testing.T) *cluster {
	backend := s3mem.New()
	must(t, backend.CreateBucket("millrace"))
	c := &cluster{members: map[node.Role]member{}, topic: kafkatest.New(t, 3), bucket: newDoor(t), s3: gofakes3.New(backend).Server()}
	c.bucket.open(c.s3)
	for _, role := range allRoles {
		c.members[role] = newMember(t, role)
	}
	c.ingest, c.query = c.members[node.Ingest].server, c.members[node.Query].server
	c.yaml = shopOn(c.topic.Name) + kafkaSection(c.topic) + rolesSection(c.members) +
		fmt.Sprintf("store: {url: s3://millrace/shop, endpoint: %q}\n", c.bucket.URL)
	return c
}

func (c *cluster) up(roles ...node.Role) {
	for _, role := range roles {
		c.members[role].up(c.yaml)
	}
}

// trade sends orders through ingest and through Kafka.
func (c *cluster) trade() {
	c.ingest.t.Helper()
	key, lines := fmt.Sprint(c.orders), c.sell(3)
	c.ingest.insist(func() reply { return c.ingest.sendKeyed(key, lines) }).expect(http.StatusOK)
	c.topic.Producer().Send(int32(c.orders%3), c.sell(2)...)
}

// work checks that all five roles do theirs.
func (c *cluster) work() {
	s := c.query
	s.t.Helper()
	c.trade()
	c.audit(s)
	run := s.insist(func() reply { return s.post(ordersRuns, `{"wait": true}`) })
	equal(s.t, "the run", read[batchRun](run, http.StatusOK).State, "succeeded")
	equal(s.t, "batch_events", s.dataset("orders").Batch, c.orders)
	c.trade()
	c.audit(s)
}
