package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/millrace/millrace/shared/store/storetest"
)

const (
	defaultSeeds = 12
	stepsPerSeed = 40
)

// TestSimulation checks every answer after every step. A seed fixes the steps,
// but not how background work interleaves with them: repeat a rare failure with -count.
func TestSimulation(t *testing.T) {
	first, seeds := setting(t, "MILLRACE_SEED", 1), defaultSeeds
	if os.Getenv("MILLRACE_SEED") != "" {
		seeds = 1
	}
	for seed := range setting(t, "MILLRACE_SEEDS", seeds) {
		t.Run(fmt.Sprint("seed=", first+seed), func(t *testing.T) {
			t.Parallel()
			s := newSimulation(t, uint64(first+seed))
			for range stepsPerSeed {
				s.step()
				s.check()
			}
			s.calm()
			s.check()
			s.waitedRun()
			s.check()
			s.checkRejects()
		})
	}
}

// simulation is a server, and all that its client has been told.
type simulation struct {
	*server
	dice
	faults *faults
	// recovering allows errors from work that began under faults, so long as an answer follows.
	recovering bool

	views         []simulatedView
	tierDeclared  bool
	limits        string
	topicName     string // with Kafka
	archivesOften bool

	events   []event // acknowledged, in order
	rejected []string
	keyed    []request // whose keys the log must know
	requests int

	covered     int    // events that a finished run has covered
	runsPending bool   // a run may be queued or under way
	backup      string // a copy of log/
}

func newSimulation(t *testing.T, seed uint64) *simulation {
	s := &simulation{server: newServer(t), dice: dice{rand.New(rand.NewPCG(seed, 0))}, faults: &faults{}}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("repeat with: MILLRACE_SEED=%d go test ./cmd/millrace/e2e -run TestSimulation\n%s", seed, s.yaml())
		}
	})
	s.store = storetest.Faulty(storetest.NewMemory(), s.faults.inject)
	s.views = []simulatedView{s.view("v0", false), s.view("v1", false)}
	s.views[0].metrics = metrics()
	s.limits = "query: {max_lag: 30s}\n"
	if seed%2 == 0 {
		s.limits += fmt.Sprintf("memory: {serving: %dKiB, speed: %dKiB, recompute: %dKiB}\n", pick(s.dice, 1, 200), pick(s.dice, 8, 256), pick(s.dice, 16, 128))
	}
	if s.archivesOften = seed%3 != 0; s.archivesOften {
		s.limits += fmt.Sprintf("batch: {archive: {max_events: %d, max_age: %dms}}\n", pick(s.dice, 1, 500), pick(s.dice, 2, 20, 100))
	}
	s.boot()
	return s
}

func (s *simulation) yaml() string {
	var text strings.Builder
	if text.WriteString(simulatedDataset); s.tierDeclared {
		text.WriteString(tierDeclaration)
	}
	if s.topicName != "" {
		text.WriteString("    topic: " + s.topicName + "\n")
	}
	text.WriteString("views:\n")
	for _, v := range s.views {
		text.WriteString(v.yaml())
	}
	return text.String() + s.limits
}

// faults fails some of the store's calls, up to a number that keeps the product's pauses short.
type faults struct {
	mu     sync.Mutex
	active bool
	dice   dice
	left   int
	oneIn  int
	// first is the operation that must fail before any other does, or reads, being many, would use up the faults.
	first string
}

func (f *faults) inject(op, _ string) storetest.Fault {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.active || f.left == 0 || f.first != "" && op != f.first || !f.dice.oneIn(f.oneIn) {
		return storetest.Pass
	}
	f.left, f.first = f.left-1, ""
	return pick(f.dice, storetest.FailBefore, storetest.FailAfter)
}

// storm starts faults, or renews them.
func (s *simulation) storm() {
	f := s.faults
	f.mu.Lock()
	defer f.mu.Unlock()
	f.active, f.dice = true, dice{rand.New(rand.NewPCG(s.Uint64(), 1))}
	f.left, f.oneIn, f.first = 1+s.IntN(6), pick(s.dice, 1, 1, 2, 4, 10), pick(s.dice, "", storetest.OpPut, storetest.OpCreate, storetest.OpCreate)
	s.t.Logf("fail 1 in %d store calls, %d at most, from the first %q", f.oneIn, f.left, f.first)
}

func (s *simulation) calm() {
	s.faults.mu.Lock()
	defer s.faults.mu.Unlock()
	if s.faults.active {
		s.t.Log("end the faults")
		s.faults.active, s.recovering = false, true
	}
}

// ask returns a reply, or false if it was an error that faults excuse.
func (s *simulation) ask(send func() reply) (r reply, answered bool) {
	s.t.Helper()
	eventually(s.t, "an answer after the faults", func() bool {
		r = send()
		return r.status < http.StatusInternalServerError || s.faults.active || !s.recovering
	})
	if r.status >= http.StatusInternalServerError && s.faults.active {
		s.t.Logf("excused: %v", r.problem(r.status).Detail)
		return r, false
	}
	return r, true
}

func (s *simulation) answer(q query) (a answer, answered bool) {
	s.t.Helper()
	r, answered := s.ask(func() reply { return s.post("/v1/query", q.json()) })
	if !answered {
		return a, false
	}
	if r.status != http.StatusOK {
		s.t.Fatalf("%s: %v", q.json(), r)
	}
	return read[answer](r, http.StatusOK), true
}

func (s *simulation) verify(q query, got answer, events []event) {
	s.t.Helper()
	if err := compareRows(got.Rows, q.evaluate(events)); err != nil {
		s.t.Fatalf("%s at snapshot %d, over %d events: %v", q.json(), got.Meta.Snapshot, len(events), err)
	}
}

func (s *simulation) checkQuery(q query) {
	s.t.Helper()
	if got, answered := s.answer(q); answered {
		s.verify(q, got, s.events)
	}
}

func (s *simulation) randomQuery() query { return s.query(pick(s.dice, s.views...), s.events) }

// check holds answers and the catalog against the oracle.
func (s *simulation) check() {
	total := query{view: pick(s.dice, s.views...)}
	questions, shared := []query{total, s.randomQuery(), s.randomQuery()}, s.randomQuery()
	s.Shuffle(len(questions), func(i, j int) { questions[i], questions[j] = questions[j], questions[i] })
	for _, q := range questions {
		s.checkQuery(q)
	}
	eventually(s.t, "both layers at the catalog's snapshot", func() bool { return s.checkShares(shared) })
	s.recovering = false
}

// checkShares reports false if a handoff came between its requests. Events are
// sent one request at a time, so those before a cut are the first ones sent.
func (s *simulation) checkShares(q query) bool {
	r, answered := s.ask(func() reply { return s.get("/v1/datasets/events") })
	if !answered {
		return true
	}
	entry := read[datasetEntry](r, http.StatusOK)
	if entry.Batch+entry.Speed != len(s.events) || entry.Speed < 0 || entry.Batch < s.covered || entry.Rejected != len(s.rejected) {
		s.t.Fatalf("the catalog has %+v, want %d events, at least %d of them in batch, and %d rejected", entry, len(s.events), s.covered, len(s.rejected))
	}
	for layer, share := range map[string][]event{"batch": s.events[:entry.Batch], "speed": s.events[entry.Batch:]} {
		q.layer = layer
		got, answered := s.answer(q)
		if !answered {
			continue
		}
		if got.Meta.Snapshot != entry.Snapshot {
			return false
		}
		s.verify(q, got, share)
	}
	return true
}

func (s *simulation) checkRejects() {
	var listed []string
	for _, r := range slices.Backward(read[rejectsPage](s.get("/v1/datasets/events/rejects?limit=1000"), http.StatusOK).Rejects) {
		listed = append(listed, strings.TrimSuffix(r.Raw, "\r"))
	}
	equal(s.t, "the rejects", strings.Join(listed, "\n"), strings.Join(s.rejected, "\n"))
}
