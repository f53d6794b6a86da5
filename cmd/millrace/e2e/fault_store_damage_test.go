package e2e

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/shared/eventlog/kafka/kafkatest"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/store/storetest"
)

// storePromise is what the manual promises when a kind of file is damaged. No kind may give a wrong answer.
type storePromise int

const (
	namesIt   storePromise = iota // whatever needs the file fails with its name
	answersOn                     // every answer stays right
	runMends                      // a full run makes every answer right, and leaves no fault
)

func storePromises() map[string]storePromise {
	return map[string]storePromise{
		"master": namesIt, "rejects": answersOn, "views": answersOn, "keys": runMends,
		"master commit": answersOn, "covered commit": answersOn, "rejects commit": answersOn, "spare commit": answersOn, "checkpoint": answersOn, "hint": answersOn,
		"newest snapshot": answersOn, "older snapshot": namesIt, "snapshots": answersOn, "replaced": answersOn, "stub": answersOn, "spare": answersOn,
		"schemas": namesIt, "epochs": namesIt, "rules": answersOn, "loads": answersOn, "erasures": answersOn,
		"alerts": answersOn, "runs": answersOn, "losses": answersOn, "schedules": answersOn, "clocks": answersOn,
		"marks": namesIt, "decodings": namesIt, "ends.json": namesIt,
	}
}

// storeSpecimen is a small store with every kind of file, and the right rows for some queries.
type storeSpecimen struct {
	yaml          string
	files         map[string][]byte
	older, newest int // snapshots; the older is asked for
	want          map[string]string
}

func newStoreSpecimen(t *testing.T) storeSpecimen {
	const orders = "/v1/datasets/orders"
	topic := kafkatest.Absent(t)
	topic.Create(1, nil)
	yaml := rewrite(shopOn(topic.Name), "    time:", "    dedupe_by: [items]\n    time:") + kafkaSection(topic) +
		"alerts: {bad: {dataset: orders, rejects: 1, window: 1h}}\n"
	s, b := newServer(t), new(till)
	s.store = storetest.NewMemory()
	must(t, s.start(yaml))
	s.awaitReady()
	s.post(orders+"/erasures", `{"field": "country", "values": ["XX"]}`).expect(http.StatusOK)
	s.post(orders+"/rules", `{"where": "items = 1000000000"}`).expect(http.StatusOK)
	s.post(orders+"/erasures", `{"field": "country", "values": ["YY"]}`).expect(http.StatusOK) // which leaves stubs
	first := b.sell(3)
	s.sendKeyed("a key, for a file of marks", slices.Concat(first, first[:1], void(1))).expect(http.StatusOK)
	s.post(ordersPath+"?on_error=skip", order(1, `"many"`)).expect(http.StatusOK)
	older := s.run("orders").Snapshot
	want := map[string]string{fmt.Sprintf(`{"view": "sales", "metrics": ["orders", "sold"], "as_of": "%d"}`, older): b.rows()}
	for i := range 21 { // enough commits for a checkpoint
		line := rewrite(b.sell(1)[0], "05-01T", "04-30T")
		s.call(http.MethodPut, fmt.Sprint(orders, "/loads/", i), []byte(line)).expect(http.StatusOK)
	}
	p := storeSpecimen{yaml: yaml + "query: {max_lag: 20ms}\n", files: map[string][]byte{}, older: older, newest: s.run("orders").Snapshot, want: want}
	s.ingest("orders", append(b.sell(1), first[1])...) // the speed layer needs the day's keys for these
	want[tillQueries[0]] = b.rows()
	want[`{"view": "sales", "metrics": ["orders", "sold"], "from": "2024-04-30T11:59:59.5Z", "to": "2024-05-01T12:00:00.5Z"}`] = b.rows()
	s.rows(tillQueries[0])
	eventually(t, "an alert's state", func() bool {
		states, err := s.store.List(t.Context(), "alerts/", "")
		return err == nil && len(states) > 0
	})
	s.stop()
	must(t, store.PutJSON(t.Context(), s.store, "losses/orders.json", 1, object{}))
	infos, err := s.store.List(t.Context(), "", "")
	must(t, err)
	for _, info := range infos {
		p.files[info.Key], err = store.ReadAll(t.Context(), s.store, info.Key)
		must(t, err)
	}
	return p
}

func (p storeSpecimen) snapshotKey(number int) string {
	return fmt.Sprintf("snapshots/orders/%020d.json", number)
}

func (p storeSpecimen) kindOf(key string) string {
	switch parts := strings.Split(key, "/"); {
	case key == "snapshots/orders.json":
		return "spare"
	case key == p.snapshotKey(p.newest):
		return "newest snapshot"
	case parts[0] == "snapshots" && bytes.HasSuffix(p.files[key], []byte(`"value":null}`)):
		return "stub"
	case key == p.snapshotKey(p.older):
		return "older snapshot"
	case (parts[0] == "views" || parts[0] == "keys") && !bytes.Contains(p.files[p.snapshotKey(p.newest)], []byte(key)):
		return "replaced"
	case parts[0] == "kafka":
		return parts[2]
	case !strings.Contains(key, "/_delta_log/"):
		return parts[0]
	case path.Ext(key) == ".parquet":
		return "checkpoint"
	case strings.HasPrefix(parts[3], "_spare_"):
		return "spare commit"
	case path.Ext(key) == "":
		return "hint"
	case parts[0] == "master" && parts[3] > fmt.Sprintf("%020d.json", 0) && parts[3] <= fmt.Sprintf("%020d.json", 20):
		return "covered commit" // by the checkpoint; the older snapshot reads version 0
	default:
		return parts[0] + " commit"
	}
}

// serverWith returns a server that is stopped, on a copy of the store in which some files are replaced.
func (p storeSpecimen) serverWith(t *testing.T, replaced map[string][]byte) *server {
	s, files := newServer(t), maps.Clone(p.files)
	s.store = storetest.NewMemory()
	maps.Copy(files, replaced)
	for key, data := range files {
		must(t, store.PutBytes(t.Context(), s.store, key, data))
	}
	return s
}

// settleOn repeats a request while the reply is a 503 that does not name the file: the node may be starting.
func (s *server) settleOn(file, path, body string) (r reply, named bool) {
	s.t.Helper()
	defer func() {
		if s.t.Failed() {
			s.t.Logf("POST %s %s gave %v", path, body, r)
		}
	}()
	eventually(s.t, "an answer, or the name "+file, func() bool {
		r = s.post(path, body)
		named = bytes.Contains(r.body, []byte(file))
		return named || r.status != http.StatusServiceUnavailable
	})
	return r, named
}

// ask demands the right answers or, if that is allowed, an error that names the file.
func (p storeSpecimen) ask(s *server, file string, mayFail bool) {
	s.t.Helper()
	for query, want := range p.want {
		if r, named := s.settleOn(file, "/v1/query", query); !named || !mayFail || r.status == http.StatusOK {
			equal(s.t, query, toJSON(read[answer](r, http.StatusOK).Rows), want)
		}
	}
}

func (p storeSpecimen) startDamaged(t *testing.T, key string, damaged []byte) {
	kind := p.kindOf(key)
	s, promise := p.serverWith(t, map[string][]byte{key: damaged}), storePromises()[kind]
	if err := s.start(p.yaml); err != nil {
		if promise != namesIt || !strings.Contains(err.Error(), key) {
			t.Fatalf("the start failed with %v", err)
		}
		return
	}
	p.ask(s, key, promise == namesIt || promise == runMends)

	r, named := s.settleOn(key, "/v1/datasets/orders/verify", "")
	now, err := store.ReadAll(t.Context(), s.store, key)
	must(t, err)
	rebuilt := (kind == "views" || kind == "keys") && !named && read[struct{ Snapshot int }](r, http.StatusOK).Snapshot > p.newest
	if !named && !rebuilt && kind != "hint" && kind != "replaced" && bytes.Equal(now, damaged) {
		t.Errorf("verify does not name the file: %v", r)
	}
	switch kind {
	case "newest snapshot":
		equal(t, "the mended snapshot", string(now), string(p.files[key]))
	case "views", "keys":
		equal(t, "the full run", s.run("orders", "full=true").State, "succeeded")
		equal(t, "the faults after it", toJSON(read[verdict](s.post("/v1/datasets/orders/verify", ""), http.StatusOK).Faults), "[]")
		for query, want := range p.want {
			if !strings.Contains(query, "as_of") { // an older snapshot keeps its files
				equal(t, query, toJSON(read[answer](s.insist(func() reply { return s.post("/v1/query", query) }), http.StatusOK).Rows), want)
			}
		}
	}
}

// It takes the last file of each kind or, with MILLRACE_EVERY_FILE=1, all.
func TestADamagedFileOfTheStoreIsMendedOrNamed(t *testing.T) {
	t.Parallel()
	p, random := newStoreSpecimen(t), rand.New(rand.NewPCG(uint64(setting(t, "MILLRACE_SEED", 1)), 0))
	untried := storePromises()
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(p.files))) {
		kind, sound := p.kindOf(key), p.files[key]
		if _, known := storePromises()[kind]; !known {
			t.Fatalf("nothing is promised for %s", key)
		}
		if _, first := untried[kind]; !first && setting(t, "MILLRACE_EVERY_FILE", 0) == 0 {
			continue
		}
		delete(untried, kind)
		at := int(random.Float64() * float64(len(sound)))
		if path.Ext(key) == ".parquet" {
			at = max(at, len("PAR1")) // nothing reads those
		}
		flipped := slices.Clone(sound)
		flipped[at] ^= 1 << random.IntN(8)
		for how, damaged := range map[string][]byte{"flipped": flipped, "torn": sound[:at]} {
			t.Run(kind+" "+how, func(t *testing.T) {
				t.Parallel()
				t.Logf("%s is %s at byte %d of %d", key, how, at, len(sound))
				p.startDamaged(t, key, damaged)
			})
		}
	}
	if len(untried) > 0 {
		t.Errorf("the store lacks the kinds %q", slices.Sorted(maps.Keys(untried)))
	}

	t.Run("both copies of the newest snapshot", func(t *testing.T) {
		t.Parallel()
		key := p.snapshotKey(p.newest)
		err := p.serverWith(t, map[string][]byte{key: nil, "snapshots/orders.json": nil}).start(p.yaml)
		if err == nil || !strings.Contains(err.Error(), key) || !strings.Contains(err.Error(), "move snapshots/orders/ out of the store and run `millrace job orders`") {
			t.Fatalf("the start gave %v", err)
		}
		dir := t.TempDir()
		for key, data := range p.files {
			if name := filepath.Join(dir, key); !strings.HasPrefix(key, "snapshots/orders/") {
				must(t, os.MkdirAll(filepath.Dir(name), 0o700))
				must(t, os.WriteFile(name, data, 0o600))
			}
		}
		yaml := p.yaml + fmt.Sprintf("store: {url: %q}\n", "file://"+dir)
		_, err = doJob(t, yaml)
		must(t, err)
		s := startServer(t, yaml)
		r := s.insist(func() reply { return s.post("/v1/query", tillQueries[0]) })
		equal(t, "the answer after the remedy", toJSON(read[answer](r, http.StatusOK).Rows), p.want[tillQueries[0]])
	})
}

func TestASealedDayOutlivesItsManifestAndNamesItsView(t *testing.T) {
	t.Parallel()
	yaml := rewrite(tillConfig, "    schedule:", "    retention: {events: 10d}\n    schedule:") + promptHousekeeping
	s := startServer(t, yaml)
	s.ingest("till", sale("2024-05-01T10:00:00Z", "a", 3))
	s.run("till")
	s.tidyUntil("store/master", 0)
	s.stop()
	must(t, os.Truncate(slices.Max(s.files("store/snapshots/till")), 100))
	must(t, s.start(yaml))
	s.takings(1, 3)

	s.stop()
	view := s.files("store/views")[0]
	must(t, os.Truncate(view, 100))
	must(t, s.start(yaml))
	s.post("/v1/query", `{"view": "takings"}`).problem(http.StatusBadRequest, filepath.Base(view), "restore")
}
