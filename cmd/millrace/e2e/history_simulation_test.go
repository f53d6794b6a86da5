package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace/millrace/cmd/millrace/node"
	"github.com/millrace/millrace/shared/eventlog/kafka/kafkatest"
	"github.com/millrace/millrace/shared/store/storetest"
)

// TestHistorySimulation changes history in every way, kills the server at some write of each
// change, and repeats the call. Answers are as before the change or as after it, and never between.
func TestHistorySimulation(t *testing.T) {
	first, seeds := setting(t, "MILLRACE_SEED", 1), 6
	if os.Getenv("MILLRACE_SEED") != "" {
		seeds = 1
	}
	for seed := range setting(t, "MILLRACE_SEEDS", seeds) {
		t.Run(fmt.Sprint("seed=", first+seed), func(t *testing.T) {
			t.Parallel()
			h := newHistory(t, uint64(first+seed))
			for range stepsPerSeed {
				pick(h.dice, h.send, h.send, h.send, h.load, h.load, h.loadAgain, h.undo, h.exclude, h.withdraw, h.replace,
					h.erase, h.tidy, h.tidy, h.remember, h.remember, h.lookBack, h.restartAll, h.redefine)()
				h.audit()
			}
			h.remember()
			equal(t, "the faults", toJSON(read[verdict](h.post(datasetPath+"/verify", ""), http.StatusOK).Faults), "[]")
		})
	}
}

const datasetPath = "/v1/datasets/events"

// history is a simulation that knows where each event came from, and what hides it.
type history struct {
	*simulation
	members map[node.Role]member // none if one process runs every role
	fuse    fuse
	dedupes bool

	stored    []*storedEvent
	loads     []*simulatedLoad
	rules     map[string]condition
	snapshots map[int][]event
}

type storedEvent struct {
	event
	load       *simulatedLoad   // or nil
	replacedBy []*simulatedLoad // it counts again once they are all undone
}

type simulatedLoad struct {
	id, body string
	undone   bool
}

// fuse fails every call of the store from some write on, as if the process had died there.
type fuse struct {
	mu    sync.Mutex
	left  int // writes; 0 if it is not lit
	last  storetest.Fault
	blown bool
	blow  func()
}

func (f *fuse) inject(op, _ string) storetest.Fault {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.blown {
		return storetest.FailBefore
	}
	if f.left == 0 || op == storetest.OpOpen || op == storetest.OpList {
		return storetest.Pass
	}
	if f.left--; f.left > 0 {
		return storetest.Pass
	}
	f.blown = true
	f.blow()
	return f.last
}

func (f *fuse) set(left int, last storetest.Fault, blow func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.left, f.last, f.blow = left, last, blow
}

// putOut reports whether the fuse has blown. If so, it stays so until mend.
func (f *fuse) putOut() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.left = 0
	return f.blown
}

func (f *fuse) mend() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.blown = false
}

func newHistory(t *testing.T, seed uint64) *history {
	h := &history{rules: map[string]condition{}, snapshots: map[int][]event{}, members: map[node.Role]member{}, dedupes: seed%2 == 0}
	h.simulation = &simulation{server: newServer(t), dice: dice{rand.New(rand.NewPCG(seed, 2))}, faults: &faults{}}
	h.views = []simulatedView{h.view("v0", false), h.view("v1", false)}
	h.views[0].metrics = metrics()
	h.limits = fmt.Sprintf("query: {max_lag: 30s}\nbatch: {archive: {max_age: %s}}\nhousekeeping: {every: %s, grace: %s, keep_snapshots: %s}\n",
		pick(h.dice, "5ms", "1h"), pick(h.dice, "20ms", "1h"), "1ms", pick(h.dice, "0", "1h"))
	shared := storetest.Faulty(storetest.NewMemory(), h.fuse.inject)
	if seed%6 == 5 {
		topic := kafkatest.New(t, 1)
		for _, role := range []node.Role{node.Batch, node.Speed, node.Serving} {
			h.members[role] = newMember(t, role)
			h.members[role].store = shared
		}
		h.roles, h.topicName = []node.Role{node.Ingest, node.Query}, topic.Name
		h.limits += kafkaSection(topic) + rolesSection(h.members)
	}
	h.store = shared
	h.up()
	return h
}

func (h *history) config() string {
	if h.dedupes {
		return strings.Replace(h.yaml(), "    schedule:", "    dedupe_by: [visitor]\n    schedule:", 1)
	}
	return h.yaml()
}

func (h *history) up() {
	h.serveFile(h.config())
	for _, m := range h.members {
		m.serveFile(h.config())
		m.door.open(m.node)
	}
}

func (h *history) down() {
	h.stop()
	for _, m := range h.members {
		m.down()
	}
}

func (h *history) restartAll() {
	h.t.Log("restart")
	h.down()
	h.up()
}

// counted returns the events that answers must count.
func (h *history) counted() (events []event) {
	seen := map[string]bool{}
	for _, e := range h.stored {
		hidden := e.load != nil && e.load.undone || slices.ContainsFunc(e.replacedBy, func(l *simulatedLoad) bool { return !l.undone })
		for _, rule := range h.rules {
			hidden = hidden || rule.matches(e.event)
		}
		key := fmt.Sprint(e.seen.Format(time.DateOnly), e.visitor)
		if !hidden && (!h.dedupes || e.visitor == nil || !seen[key]) {
			events, seen[key] = append(events, e.event), true
		}
	}
	return events
}

func (h *history) audit() {
	h.events = h.counted()
	for _, q := range []query{{view: h.views[0]}, h.randomQuery(), h.randomQuery()} {
		h.checkQuery(q)
	}
	entry := h.dataset("events")
	equal(h.t, "the events in the catalog", entry.Batch+entry.Speed, len(h.events))
}

// change makes a call until it has succeeded, and may kill the server during the first. effect updates the model.
func (h *history) change(method, path, body string, atomic bool, effect func()) reply {
	h.t.Helper()
	h.t.Logf("%s %s %.150s", method, path, body)
	if path != reloadPath {
		path = datasetPath + path
	}
	before := h.counted()
	effect()
	ctx, leave := withPatience(h.t)
	defer leave()
	if h.oneIn(2) {
		h.fuse.set(1+h.IntN(pick(h.dice, 4, 12, 40)), pick(h.dice, storetest.FailBefore, storetest.FailAfter), leave)
	}
	recorder := httptest.NewRecorder()
	h.node.ServeHTTP(recorder, httptest.NewRequestWithContext(ctx, method, path, strings.NewReader(body)))
	if !h.fuse.putOut() {
		return reply{h.t, recorder.Code, recorder.Header(), recorder.Body.Bytes()}.expect(http.StatusOK)
	}
	h.t.Log("the server has died")
	h.down()
	h.fuse.mend()
	h.up()
	if q := (query{view: h.views[0]}); atomic {
		got, _ := h.answer(q)
		if err := compareRows(got.Rows, q.evaluate(before)); err != nil {
			h.verify(q, got, h.counted())
		}
	}
	r := h.call(method, path, []byte(body))
	if method == http.MethodDelete && r.status == http.StatusNotFound { // the first call did it all
		return r
	}
	return r.expect(http.StatusOK)
}

func (h *history) invent(l *simulatedLoad) (events []*storedEvent, body string) {
	for range 1 + h.IntN(pick(h.dice, 3, 40, 200)) {
		e := h.event()
		events, body = append(events, &storedEvent{event: e, load: l}), body+h.spell(e, false)+"\n"
	}
	return events, body
}

func (h *history) send() {
	events, body := h.invent(nil)
	h.t.Logf("send %d events", len(events))
	h.ingest("events", body)
	h.stored = append(h.stored, events...)
}

func (h *history) newLoad() (*simulatedLoad, []*storedEvent) {
	l := &simulatedLoad{id: fmt.Sprint("load", len(h.loads))}
	events, body := h.invent(l)
	l.body, h.loads = body, append(h.loads, l)
	return l, events
}

func (h *history) load() {
	l, events := h.newLoad()
	h.change(http.MethodPut, "/loads/"+l.id+pick(h.dice, "", "", "?backfill=true"), l.body, true, func() { h.stored = append(h.stored, events...) })
}

func (h *history) someLoad() *simulatedLoad {
	if loads := slices.DeleteFunc(slices.Clone(h.loads), func(l *simulatedLoad) bool { return l.undone }); len(loads) > 0 {
		return pick(h.dice, loads...)
	}
	return nil
}

func (h *history) loadAgain() {
	if l := h.someLoad(); l != nil {
		equal(h.t, "repeated", read[loadReport](h.change(http.MethodPut, "/loads/"+l.id, l.body, true, func() {}), http.StatusOK).Repeated, true)
	}
}

func (h *history) undo() {
	if l := h.someLoad(); l != nil {
		h.change(http.MethodDelete, "/loads/"+l.id, "", true, func() { l.undone = true })
	}
}

// condition is a range and a test, for the server and for the model.
type condition struct {
	From  time.Time `json:"from"`
	To    time.Time `json:"to"`
	Where string    `json:"where"`
	test  func(event) bool
}

func (c condition) matches(e event) bool {
	return !e.seen.Before(c.From) && e.seen.Before(c.To) && c.test(e)
}

func (h *history) condition() condition {
	c := pick(h.dice,
		condition{test: func(event) bool { return true }},
		condition{Where: "kind = 'view'", test: func(e event) bool { return e.kind == "view" }},
		condition{Where: "not flag", test: func(e event) bool { return e.flag == false }},
		condition{Where: "country is null or country = 'DE'", test: func(e event) bool { return e.country == nil || e.country == "DE" }},
	)
	c.From = h.instant()
	c.To = c.From.Add(time.Duration(1+h.IntN(40*3600)) * time.Second)
	return c
}

func (h *history) exclude() {
	c := h.condition()
	id := read[struct{ ID string }](h.change(http.MethodPost, "/rules", toJSON(c), true, func() { h.rules["new"] = c }), http.StatusOK).ID
	delete(h.rules, "new")
	h.rules[id] = c
}

func (h *history) withdraw() {
	if ids := slices.Sorted(maps.Keys(h.rules)); len(ids) > 0 {
		id := pick(h.dice, ids...)
		h.change(http.MethodDelete, "/rules/"+id, "", true, func() { delete(h.rules, id) })
	}
}

func (h *history) replace() {
	l, events := h.newLoad()
	h.change(http.MethodPut, "/loads/"+l.id+"?hold=true", l.body, true, func() {})
	c := h.condition()
	h.change(http.MethodPost, "/loads", toJSON(object{"loads": []string{l.id}, "replace": c}), true, func() {
		for _, e := range h.stored {
			if c.matches(e.event) {
				e.replacedBy = append(e.replacedBy, l)
			}
		}
		h.stored = append(h.stored, events...)
	})
}

func (h *history) erase() {
	people := []string{fmt.Sprint("v", h.IntN(60)), fmt.Sprint("v", h.IntN(60))}
	h.change(http.MethodPost, "/erasures", toJSON(object{"field": "visitor", "values": people}), false, func() {
		h.stored = slices.DeleteFunc(h.stored, func(e *storedEvent) bool { return e.visitor == people[0] || e.visitor == people[1] })
	})
	for number := range h.snapshots {
		if number > 0 {
			h.post("/v1/query", toJSON(object{"view": "v0", "as_of": number})).problem(http.StatusGone, "erasure")
		}
	}
	clear(h.snapshots)
}

func (h *history) tidy() { h.change(http.MethodPost, "/housekeeping", "", true, func() {}) }

func (h *history) remember() {
	run := read[batchRun](h.change(http.MethodPost, "/runs", toJSON(object{"wait": true, "full": h.oneIn(4)}), true, func() {}), http.StatusOK)
	h.snapshots[run.Snapshot] = h.counted()
}

func (h *history) lookBack() {
	for _, number := range slices.Sorted(maps.Keys(h.snapshots)) {
		q := h.randomQuery()
		q.asOf = &number
		// Without keep_snapshots it may expire at any moment, also while it is read.
		if r := h.post("/v1/query", q.json()); r.status == http.StatusOK || !strings.Contains(h.limits, "keep_snapshots: 0") {
			h.verify(q, read[answer](r, http.StatusOK), h.snapshots[number])
		}
	}
}

// redefine declares a field and edits a view, by a reload.
func (h *history) redefine() {
	h.tierDeclared = true
	h.views[1] = h.view("v1", true)
	h.t.Logf("reload with\n%s", h.views[1].yaml())
	h.edit(h.config())
	for _, m := range h.members {
		m.edit(h.config())
	}
	h.change(http.MethodPost, reloadPath, "", true, func() {})
}
