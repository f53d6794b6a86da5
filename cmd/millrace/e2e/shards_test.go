package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/millrace/millrace/cmd/millrace/node"
	"github.com/millrace/millrace/shared/eventlog/kafka/kafkatest"
	"github.com/millrace/millrace/shared/shard"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/store/storetest"
)

const shopPartitions, shopDays = 4, 9

// fleet is the shop with shards and replicas, and two batch processes.
type fleet struct {
	till
	t              *testing.T
	topic          *kafkatest.Topic
	store          store.Store
	shop           string
	front          member
	batch          []member
	speed, serving [][]member
}

func newFleet(t *testing.T, edits ...string) *fleet {
	t.Parallel()
	f := &fleet{t: t, topic: kafkatest.New(t, shopPartitions), store: storetest.NewMemory()}
	f.shop = rewrite(shopOn(f.topic.Name), edits...) + kafkaSection(f.topic) + "query: {max_lag: 30s}\n"
	f.front, f.batch = f.member(node.Ingest, node.Query), []member{f.member(node.Batch), f.member(node.Batch)}
	f.speed, f.serving = f.shards(node.Speed, 2, 2), f.shards(node.Serving, 2, 2)
	f.up(f.all()...)
	return f
}

func (f *fleet) member(roles ...node.Role) member {
	m := newMember(f.t, roles...)
	m.store = f.store
	return m
}

func (f *fleet) shards(role node.Role, count, replicas int) [][]member {
	all := make([][]member, count)
	for i := range count * replicas {
		m := f.member(role)
		m.shard = shard.Of(i/replicas, count)
		all[i/replicas] = append(all[i/replicas], m)
	}
	return all
}

func (f *fleet) all() []member {
	return append(slices.Concat(slices.Concat(f.speed, f.serving)...), f.batch[0], f.batch[1], f.front)
}

func (f *fleet) yaml() string {
	urls := func(shards ...[]member) string {
		lists := make([][]string, len(shards))
		for i, replicas := range shards {
			for _, m := range replicas {
				lists[i] = append(lists[i], m.door.URL)
			}
		}
		return toJSON(lists)
	}
	return f.shop + fmt.Sprintf("roles: {speed: %s, serving: %s, batch: %s}\n", urls(f.speed...), urls(f.serving...), urls(f.batch))
}

func (f *fleet) up(members ...member) {
	for _, m := range members {
		m.door.open(m.serveFile(f.yaml()).node)
	}
	for _, m := range members {
		m.awaitReady()
	}
}

// spread returns new orders, on every day.
func (f *fleet) spread() []string {
	lines := f.sell(shopDays)
	for day := range lines {
		lines[day] = strings.Replace(lines[day], "05-01", fmt.Sprintf("05-%02d", day+1), 1)
	}
	return lines
}

func (f *fleet) trade() {
	for partition := range int32(shopPartitions) {
		f.topic.Producer().Send(partition, f.spread()...)
	}
}

var fleetQueries = []string{`{"view": "sales", "metrics": ["orders", "sold"]}`, `{"view": "sales", "granularity": "1m", "metrics": ["orders"]}`}

// check allows no failure. It asks often enough to meet every replica.
func (f *fleet) check() {
	f.t.Helper()
	for range 2 {
		equal(f.t, "the view", f.front.rows(fleetQueries[0]), f.rows())
	}
	for range 2 {
		scanned := read[answer](f.front.post("/v1/query", fleetQueries[1]), http.StatusOK).Rows
		equal(f.t, "the days scanned", len(scanned), shopDays)
		for _, row := range scanned {
			equal(f.t, "a day's orders", fmt.Sprint(row["orders"]), fmt.Sprint(f.orders/shopDays))
		}
	}
	entry := f.front.dataset("orders")
	equal(f.t, "the catalog's events", entry.Batch+entry.Speed, f.orders)
}

func TestAnyOneShardsProcessMayBeDown(t *testing.T) {
	f := newFleet(t)
	for _, m := range f.all()[:9] {
		f.trade()
		m.down()
		f.check()
		f.front.run("orders")
		f.trade()
		f.check()
		f.up(m)
	}
	for _, replicas := range f.speed {
		eventually(t, "a shard to hold only its two partitions", func() bool {
			return replicas[0].metric(`millrace_events{dataset="orders",layer="speed"}`) == 2*shopDays
		})
	}

	f.serving[0][0].down()
	f.serving[0][1].down()
	f.check()
	f.speed[1][0].down()
	f.speed[1][1].down()
	f.front.post("/v1/query", fleetQueries[0]).problem(http.StatusServiceUnavailable, "speed role", "does not answer")
}

func TestShardsAgreeDuringHandoffs(t *testing.T) {
	f := newFleet(t)
	f.trade()
	for range 3 {
		f.trade()
		f.front.post(ordersRuns, "").expect(http.StatusAccepted) // unwaited, so each process finds the snapshot at its own moment
		eventually(t, "the handoff", func() bool {
			f.check()
			return f.front.dataset("orders").Speed == 0
		})
	}
}

func TestShardsCountLoadsRulesAndReloadsOnce(t *testing.T) {
	f := newFleet(t)
	f.trade()
	f.front.call(http.MethodPut, "/v1/datasets/orders/loads/one?on_error=skip", []byte(strings.Join(append(f.spread(), "{}"), "\n"))).expect(http.StatusOK)
	f.topic.Producer().Send(1, "not JSON")
	f.check()
	equal(t, "rejects", f.front.dataset("orders").Rejected, 2)
	f.topic.Producer().Send(0, void(1)...)
	f.topic.Producer().Send(1, void(1)...)
	f.front.post("/v1/datasets/orders/rules", `{"where": "items > 100000"}`).expect(http.StatusOK)
	f.check()
	equal(t, "rejects", f.front.dataset("orders").Rejected, 2)

	f.trade()
	f.shop = rewrite(f.shop, "sold: sum(items)", "sold: sum(items + 0)")
	for _, m := range f.all() {
		m.edit(f.yaml())
	}
	f.front.post(reloadPath, "").expect(http.StatusOK)
	f.check()
}

func TestRepeatsInDifferentPartitionsCountOnce(t *testing.T) {
	f := newFleet(t, "    time:", "    dedupe_by: [items]\n    time:")
	lines := f.spread()
	for partition := range int32(shopPartitions) {
		f.topic.Producer().Send(partition, lines...)
		f.check()
	}
}

func TestTheNumberOfShardsMayChange(t *testing.T) {
	f := newFleet(t)
	f.trade()
	f.front.run("orders")
	f.trade()
	f.check()
	old, reused := f.front, f.speed[0][0]

	reused.down() // its index is of other partitions than it is about to have
	f.speed, f.serving, f.front = f.shards(node.Speed, 3, 1), f.shards(node.Serving, 3, 1), f.member(node.Query)
	f.speed[1][0].dir = reused.dir
	f.up(append(slices.Concat(slices.Concat(f.speed, f.serving)...), f.front)...)
	f.trade()
	f.check()
	equal(t, "the answer of the old shards", old.rows(fleetQueries[0]), f.rows())

	f.speed[0], f.speed[1] = f.speed[1], f.speed[0]
	f.up(f.front)
	f.front.post("/v1/query", fleetQueries[0]).problem(http.StatusServiceUnavailable, "runs as shard")
	f.speed = [][]member{f.speed[1], f.speed[0]}
	f.up(f.front)
	f.front.post("/v1/query", fleetQueries[0]).problem(http.StatusServiceUnavailable, "/2 that runs as shard")
}

func TestAReplicaThatWasPassedOverDoesNotAnswerAsBefore(t *testing.T) {
	f := newFleet(t)
	f.trade()
	f.topic.Producer().Send(0, void(1)...)
	cutOff, stalled, release := f.speed[0][0], make(chan struct{}), make(chan struct{})
	stall := sync.OnceFunc(func() { close(stalled) })
	serving := newDoor(t) // holds up the replica's handoff
	serving.open(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/healthz" {
			stall()
			<-release
			panic(http.ErrAbortHandler)
		}
	}))
	defer close(release)
	cutOff.down()
	own := rewrite(f.yaml(), "max_lag: 30s", "max_lag: 100ms", f.serving[0][0].door.URL, serving.URL)
	aside, front := newDoor(t), f.member(node.Query) // the batch role knows only the door that stays shut
	aside.open(cutOff.serveFile(own).node)
	defer aside.shut()
	front.serveFile(rewrite(f.yaml(), cutOff.door.URL, aside.URL, f.speed[0][1].door.URL, newDoor(t).URL))
	front.insist(func() reply { return front.post("/v1/query", fleetQueries[0]) }).expect(http.StatusOK)

	f.front.post("/v1/datasets/orders/rules", `{"where": "items > 100000"}`).expect(http.StatusOK)
	<-stalled
	front.post("/v1/query", fleetQueries[0]).problem(http.StatusServiceUnavailable, "catching up with the other replicas")
	f.check()
}
