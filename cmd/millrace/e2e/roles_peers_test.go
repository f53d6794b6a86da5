package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/millrace/millrace/cmd/millrace/node"
	"github.com/millrace/millrace/shared/eventlog/kafka/kafkatest"
	"github.com/millrace/millrace/shared/store/storetest"
)

func TestRolesWatchTheirPeers(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "fake")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "fake-secret")
	var running sync.WaitGroup // Setenv rules out Parallel, and these mostly wait
	for name, scenario := range map[string]func(*testing.T, *cluster){
		"hung": hangSpeedAndBatch, "busy": keepSpeedBusy, "on another store": serveAnotherStore,
	} {
		running.Go(func() {
			t.Run(name, func(t *testing.T) {
				c := newCluster(t)
				c.up(allRoles...)
				c.work()
				scenario(t, c)
			})
		})
	}
	running.Wait()
}

func hangSpeedAndBatch(t *testing.T, c *cluster) {
	thawed := make(chan struct{})
	thaw := sync.OnceFunc(func() { close(thawed) })
	defer thaw()
	for _, role := range []node.Role{node.Speed, node.Batch} {
		m := c.members[role]
		m.door.open(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			<-thawed
			m.node.ServeHTTP(w, r)
		}))
	}
	var exact, stale, runs reply
	var asking sync.WaitGroup
	asking.Go(func() { exact = c.query.post("/v1/query", tillQueries[0]) })
	asking.Go(func() { stale = c.query.post("/v1/query", staleQuery) })
	asking.Go(func() { runs = c.query.get(ordersRuns) })
	asking.Wait()
	exact.problem(http.StatusServiceUnavailable, "speed role", "/healthz")
	runs.problem(http.StatusServiceUnavailable, "batch role", "/healthz")
	if !strings.Contains(string(stale.expect(http.StatusOK).body), "speed role") {
		t.Errorf("the stale answer does not say what it lacks: %v", stale)
	}
	thaw()
	c.work()
}

// keepSpeedBusy holds a call until three probes have been answered.
func keepSpeedBusy(t *testing.T, c *cluster) {
	m, probed := c.members[node.Speed], make(chan struct{}, 100)
	m.door.open(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/healthz" {
			probed <- struct{}{}
		} else {
			for range 3 {
				select {
				case <-probed:
				case <-t.Context().Done():
				}
			}
		}
		m.node.ServeHTTP(w, r)
	}))
	equal(t, "the answer", c.query.rows(tillQueries[0]), c.rows())
}

// serveAnotherStore gives the serving role a store whose snapshot has the same number, and other events.
func serveAnotherStore(t *testing.T, c *cluster) {
	other := newCluster(t)
	other.sell(7)
	other.up(allRoles...)
	other.trade()
	other.query.insist(func() reply { return other.query.post(ordersRuns, `{"wait": true}`) }).expect(http.StatusOK)
	for _, yaml := range []string{
		strings.Replace(c.yaml, c.bucket.URL, other.bucket.URL, 1),
		strings.Replace(c.yaml, "s3://millrace/shop", "s3://millrace/other", 1),
	} {
		c.members[node.Serving].down()
		c.members[node.Serving].up(yaml)
		c.query.post("/v1/query", tillQueries[0]).problem(http.StatusServiceUnavailable, "serving role", "store.url", "one configuration")
	}
}

func TestIngestOnAnotherStoreTakesNoEvents(t *testing.T) {
	t.Parallel()
	topic, batch := kafkatest.New(t, 1), newMember(t, node.Batch)
	yaml := shopOn(topic.Name) + kafkaSection(topic) + fmt.Sprintf("roles: {batch: %q}\n", batch.door.URL)
	on := func(dir string) string { return yaml + fmt.Sprintf("store: {url: %q}\n", "file://"+dir) }
	own, ingest := on(t.TempDir()), newServer(t)
	ingest.roles = []node.Role{node.Ingest}
	must(t, ingest.start(own))
	ingest.ingest("orders", order(1, "1")) // a batch role that is down holds nothing up

	batch.up(on(t.TempDir()))
	eventually(t, "ingest to notice", func() bool { return ingest.get("/readyz").status != http.StatusOK })
	for _, r := range []reply{ingest.get("/readyz"), ingest.post(ordersPath, order(1, "2"))} {
		r.problem(http.StatusServiceUnavailable, "batch role", "store.url", "one configuration")
	}
	equal(t, "records in the topic", topic.Ends()[0], 1)

	batch.down()
	batch.up(own)
	ingest.awaitReady()
	ingest.ingest("orders", order(1, "3"))
}

func TestTwoStoresUnderOneNameAreNotMerged(t *testing.T) {
	serving := newMember(t, node.Serving)
	yaml := tillConfig + fmt.Sprintf("roles: {serving: %q}\n", serving.door.URL)
	for price, s := range []*server{newServer(t), newServer(t)} {
		s.store = storetest.NewMemory()
		must(t, s.start(tillConfig))
		s.ingest("till", sale("2024-05-01T10:00:00Z", "a", price))
		s.run("till")
		if s.stop(); price == 0 {
			serving.store = s.store
			serving.up(yaml)
			continue
		}
		s.roles = []node.Role{node.Ingest, node.Batch, node.Speed, node.Query}
		must(t, s.start(yaml))
		s.get("/v1/query?view=takings").problem(http.StatusServiceUnavailable, "same store")
	}
}
