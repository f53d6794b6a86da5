package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/millrace/millrace/cmd/millrace/node"
)

func TestRoles(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "fake")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "fake-secret")
	scenarios := map[string]func(*testing.T, *cluster){
		"before Kafka and the store": startBeforeKafkaAndTheStore,
		"through outages":            outlastOutages,
		"two batch processes":        twoBatchProcesses,
		"a re-created topic":         recreateUnderRoles,
		"a token":                    needTheToken,
	}
	for i, role := range allRoles {
		scenarios["start with "+role] = func(_ *testing.T, c *cluster) { startWith(c, i) }
		scenarios["without "+role] = func(t *testing.T, c *cluster) { goWithout(t, c, role) }
	}
	var running sync.WaitGroup // Setenv rules out Parallel, and these mostly wait
	for name, scenario := range scenarios {
		running.Go(func() { t.Run(name, func(t *testing.T) { scenario(t, newCluster(t)) }) })
	}
	running.Wait()
}

func startWith(c *cluster, first int) {
	c.topic.Producer().Send(0, c.sell(2)...)
	others := slices.Delete(slices.Clone(allRoles), first, first+1)
	c.up(allRoles[first])
	c.up(some(dice{rand.New(rand.NewPCG(uint64(first), 0))}, others, len(others), len(others))...)
	c.work()
}

func startBeforeKafkaAndTheStore(t *testing.T, c *cluster) {
	c.bucket.shut()
	c.topic.Proxy.Down()
	c.up(allRoles...)
	for _, role := range []node.Role{node.Ingest, node.Batch, node.Speed, node.Serving} {
		c.members[role].get("/healthz").expect(http.StatusOK)
		c.members[role].get("/readyz").problem(http.StatusServiceUnavailable, "s3://millrace/shop")
	}
	c.query.post("/v1/query", tillQueries[0]).problem(http.StatusServiceUnavailable, "speed role", "s3://millrace/shop")
	c.ingest.post(ordersPath, void(1)[0]).problem(http.StatusServiceUnavailable, "s3://millrace/shop")

	c.bucket.open(c.s3)
	eventually(t, "Kafka to be what is missing", func() bool {
		return strings.Contains(c.query.post("/v1/query", tillQueries[0]).problem(http.StatusServiceUnavailable).Detail, "Kafka topic "+c.topic.Name)
	})
	c.topic.Proxy.Up()
	c.work()
}

func outlastOutages(t *testing.T, c *cluster) {
	c.up(allRoles...)
	c.work()
	c.topic.Proxy.Down()
	c.query.post("/v1/query", tillQueries[0]).problem(http.StatusServiceUnavailable, "Kafka topic "+c.topic.Name)
	equal(t, "the stale answer", c.query.stale("Kafka topic"), c.rows())
	c.ingest.get("/readyz").problem(http.StatusServiceUnavailable, "Kafka topic")
	c.topic.Proxy.Up()
	c.work()

	c.bucket.shut()
	c.trade()
	equal(t, "the answer without the store", c.query.rows(tillQueries[0]), c.rows())
	c.bucket.open(c.s3)
	c.work()
}

func goWithout(t *testing.T, c *cluster, role node.Role) {
	c.up(allRoles...)
	c.work()
	for _, wiped := range []bool{false, true} {
		if c.members[role].down(); wiped {
			c.members[role].wipe()
		}
		c.topic.Producer().Send(1, c.sell(2)...)
		switch role {
		case node.Ingest:
			c.audit(c.query)
		case node.Batch:
			c.trade()
			c.audit(c.query)
			c.query.post(ordersRuns, "").problem(http.StatusServiceUnavailable, "batch role")
			equal(t, "speed_events", c.query.dataset("orders").Speed > 0, true)
		case node.Speed, node.Serving:
			c.trade()
			c.members[node.Query].post("/v1/query", tillQueries[0]).problem(http.StatusServiceUnavailable, role+" role", c.members[role].door.URL)
			if role == node.Speed {
				c.query.stale("speed role")
				c.query.get("/v1/query?view=sales&granularity=auto&allow_stale=true").expect(http.StatusOK)
				c.query.get("/v1/query?view=sales&granularity=auto&layer=batch").expect(http.StatusOK)
			}
			// A snapshot is published meanwhile.
			location := c.query.post(ordersRuns, "").expect(http.StatusAccepted).header.Get("Location")
			eventually(t, "the run", func() bool { return read[batchRun](c.query.get(location), http.StatusOK).State == "succeeded" })
		}
		c.up(role)
		c.audit(c.query)
		c.work()
	}
}

func twoBatchProcesses(t *testing.T, c *cluster) {
	c.yaml = strings.Replace(c.yaml, "max_age: 1h", "max_age: 5ms", 1)
	c.up(allRoles...)
	rival := newMember(t, node.Batch, node.Query)
	rival.up(c.yaml)
	var bad []string
	for round := range 8 {
		c.trade()
		c.ingest.sendKeyed("0", new(till).sell(3)).expect(http.StatusOK) // the first request again
		bad = append(bad, fmt.Sprint("bad ", round))
		c.topic.Producer().Send(2, bad[round])
		other := make(chan reply, 1)
		go func() { other <- rival.post(ordersRuns, `{"wait": true}`) }()
		for _, r := range []reply{c.query.post(ordersRuns, `{"wait": true}`), <-other} {
			equal(t, "the run", read[batchRun](r, http.StatusOK).State, "succeeded")
		}
		c.audit(c.query)
		equal(t, "batch_events", c.query.dataset("orders").Batch, c.orders)
	}
	raw, _ := c.query.rejected()
	equal(t, "the rejects", toJSON(raw), toJSON(bad))
}

// recreateUnderRoles loses events that only the speed role had read.
func recreateUnderRoles(t *testing.T, c *cluster) {
	c.up(allRoles...)
	c.work()
	c.query.run("orders")
	c.topic.Producer().Send(0, void(4)...)
	equal(t, "speed_events", c.query.dataset("orders").Speed, 4)
	c.topic.Recreate(3)
	c.trade()
	eventually(t, "the loss to be reported", func() bool {
		c.query.insist(func() reply { return c.query.post(ordersRuns, `{"wait": true}`) })
		entry := c.query.dataset("orders")
		if entry.Batch+entry.Speed != c.orders+4 && c.query.kafkaEntry().Unaccepted != 4 {
			t.Fatalf("the catalog has %+v and no loss, of %d events", entry, c.orders+4)
		}
		return entry.Speed == 0
	})
	c.query.post("/v1/query", tillQueries[0]).problem(http.StatusServiceUnavailable, "up to 4 events")
	c.query.post(acceptLossPath, "").expect(http.StatusOK)
	c.work()
}

func TestRolesThatCannotWorkApartAreRefused(t *testing.T) {
	const kafka, store = "kafka: {brokers: [127.0.0.1:9092]}\n", "store: {url: file:///nowhere}\n"
	for _, c := range []struct{ role, settings, words string }{
		{"sped", "", "speed"},
		{node.Speed, store, "add `kafka`"},
		{node.Batch, kafka, "add `store`"},
		{node.Query, kafka + store, "roles.speed"},
	} {
		s := newServer(t)
		s.roles = []node.Role{c.role}
		if err := s.start(shop("manual") + c.settings); err == nil || !strings.Contains(err.Error(), c.words) {
			t.Errorf("the role %s gave %v, want %q", c.role, err, c.words)
		}
	}
}
