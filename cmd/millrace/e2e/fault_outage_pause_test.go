package e2e

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/millrace/millrace/cmd/millrace/node"
	"github.com/millrace/millrace/shared/eventlog/kafka/kafkatest"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/store/storetest"
)

// pauser stops all of a process's calls to the store, from a chosen one on.
type pauser struct {
	mu           sync.Mutex
	counts       func(op string) bool
	left         int
	paused, woke chan struct{}
}

func (p *pauser) inject(op, _ string) storetest.Fault {
	p.mu.Lock()
	if p.left > 0 && p.counts(op) {
		if p.left--; p.left == 0 {
			close(p.paused)
		}
	}
	woke, held := p.woke, p.woke != nil && p.left == 0
	p.mu.Unlock()
	if held {
		<-woke
	}
	return storetest.Pass
}

// during does meanwhile while work is paused before the nth call that counts. It reports false if work has fewer.
func (p *pauser) during(n int, counts func(op string) bool, work, meanwhile func()) bool {
	paused, woke, done := make(chan struct{}), make(chan struct{}), make(chan struct{})
	p.mu.Lock()
	p.counts, p.left, p.paused, p.woke = counts, n, paused, woke
	p.mu.Unlock()
	go func() {
		defer close(done)
		work()
	}()
	defer func() {
		p.mu.Lock()
		p.left = 0
		p.mu.Unlock()
		close(woke)
		<-done
	}()
	select {
	case <-paused:
		meanwhile()
		return true
	case <-done:
		return false
	}
}

// takeover is two processes of one dataset. To the heir, whose clock is ahead, whatever the sleeper has written looks long abandoned.
type takeover struct {
	pauser
	sleeper, heir *server
	sales, total  int
}

func newTakeover(t *testing.T) *takeover {
	topic, clock := kafkatest.New(t, 1), new(wrongClock)
	yaml := rewrite(tillConfig, "    time:", "    topic: "+topic.Name+"\n    time:") + promptHousekeeping + kafkaSection(topic) + "batch: {archive: {max_age: 1h}}\n"
	k := &takeover{sleeper: newServer(t), heir: newServer(t)}
	k.heir.store = storetest.NewMemory()
	k.sleeper.store = storetest.Faulty(k.heir.store, k.inject)
	clock.set(2 * time.Hour)
	k.heir.startWithOptions(yaml, node.Options{Now: clock.now})
	k.heir.awaitReady()
	k.sleeper.startWithOptions(yaml, node.Options{})
	k.sleeper.awaitReady()
	return k
}

// sale returns an event that must count once.
func (k *takeover) sale(who string) string {
	k.sales++
	k.total += k.sales
	return sale("2024-05-01T10:00:00Z", who, k.sales)
}

func (k *takeover) tidy() { k.heir.post(tillPath+"/housekeeping", "").expect(http.StatusOK) }

func (k *takeover) check() {
	s := k.heir
	s.t.Helper()
	equal(s.t, "the faults", toJSON(read[verdict](s.post(tillPath+"/verify", ""), http.StatusOK).Faults), "[]")
	s.takings(k.sales, k.total)
}

// A chore readies some work, and returns the request for it. Unless nil, then follows its success, and last the sleeper's waking.
type chore func(k *takeover, id int) (request func(*server) reply, then, last func())

func archiveAndRun(k *takeover, _ int) (request func(*server) reply, then, last func()) {
	k.heir.post(tillPath+"/events?on_error=skip", k.sale("a")+"\nbad").expect(http.StatusOK)
	return func(s *server) reply { return s.post(tillPath+"/runs?wait=true", "") }, nil, nil
}

func compactAndSweep(k *takeover, _ int) (request func(*server) reply, then, last func()) {
	for range 2 {
		k.heir.ingest("till", k.sale("a"))
		k.heir.run("till")
	}
	return func(s *server) reply { return s.post(tillPath+"/housekeeping", "") }, nil, nil
}

func loadAFile(k *takeover, id int) (request func(*server) reply, then, last func()) {
	line := k.sale("a")
	return func(s *server) reply { return s.put(fmt.Sprint("/loads/", id), line) }, nil, nil
}

func eraseTwoPeople(k *takeover, id int) (request func(*server) reply, then, last func()) {
	s, hash := k.heir, sha256.Sum256(fmt.Append(nil, id))
	gone, returning := fmt.Sprintf("%x", hash[:8]), fmt.Sprintf("%x", hash[8:16])
	s.ingest("till", k.sale("a"), sale("2024-05-01T10:00:00Z", gone, 1000000), sale("2024-05-01T10:00:00Z", returning, 1000000))
	body := toJSON(object{"id": fmt.Sprintf("%x", hash[16:]), "field": "who", "values": []string{gone, returning}})
	return func(s *server) reply { return s.post(tillPath+"/erasures", body) }, func() { s.ingest("till", k.sale(returning)) }, func() {
		k.tidy()
		infos, err := s.store.List(s.t.Context(), "", "")
		must(s.t, err)
		for _, info := range infos {
			if data, _ := store.ReadAll(s.t.Context(), s.store, info.Key); bytes.Contains(data, []byte(gone)) {
				s.t.Fatalf("%s names the person who was erased", info.Key)
			}
		}
	}
}

// With MILLRACE_PAUSE_READS=1, the sleeper is paused before each read too.
func TestAPausedBatchProcessWakesToATakeover(t *testing.T) {
	t.Parallel()
	reads := setting(t, "MILLRACE_PAUSE_READS", 0) > 0
	counts := func(op string) bool { return reads || op != storetest.OpOpen && op != storetest.OpList }
	for name, ready := range map[string]chore{"a run": archiveAndRun, "housekeeping": compactAndSweep, "a load": loadAFile, "an erasure": eraseTwoPeople} {
		// An heir that only sweeps leaves the sleeper's next version and snapshot free.
		for heirDoes, repeats := range map[string]bool{"sweeps": false, "does it all": true} {
			t.Run(name+", and the heir "+heirDoes, func(t *testing.T) {
				t.Parallel()
				k := newTakeover(t)
				for n, paused := 1, true; paused && n <= 150; n++ { // reads grow with the history, so they may have no end
					request, then, last := ready(k, n)
					paused = k.during(n, counts, func() { request(k.sleeper) }, func() {
						if k.tidy(); repeats {
							if request(k.heir).expect(http.StatusOK); then != nil {
								then()
							}
							k.heir.ingest("till", k.sale("b"))
							k.heir.runAndTidy()
						}
					})
					// Whatever the sleeper's request came to, its client sends it again.
					k.sleeper.insist(func() reply { return request(k.sleeper) }).expect(http.StatusOK)
					k.heir.run("till")
					if k.check(); last != nil {
						last()
					}
					if !paused && n < 3 {
						t.Fatalf("the work ended after %d calls", n-1)
					} else if !paused {
						t.Logf("paused at %d calls", n-1)
					}
				}
			})
		}
	}
}

func TestAPausedUndoSparesALoadThatWasCommittedMeanwhile(t *testing.T) {
	t.Parallel()
	k := newTakeover(t)
	k.heir.put("/loads/held?hold=true", k.sale("a")).expect(http.StatusOK)
	var undo reply
	k.during(1, func(op string) bool { return op == storetest.OpDelete }, func() { undo = k.sleeper.call(http.MethodDelete, tillPath+"/loads/held", nil) }, func() {
		k.heir.post(tillPath+"/loads", `{"loads": ["held"]}`).expect(http.StatusOK)
	})
	undo.problem(http.StatusConflict, "committed")
	k.heir.run("till")
	k.check()
	k.heir.call(http.MethodDelete, tillPath+"/loads/held", nil).expect(http.StatusOK)
	k.heir.takings(0, 0)
}
