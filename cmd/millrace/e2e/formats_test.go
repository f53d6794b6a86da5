package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/shared/eventlog/kafka/kafkatest"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/store/storetest"
)

func TestStoredFormats(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "fake")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "fake-secret")
	if setting(t, "MILLRACE_REMAKE", 0) == 1 {
		freshFixture(t).freeze(t)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("If a format has changed, raise its version, describe it in docs/formats.md, and run: %s", remakeFixture)
		}
	})
	frozen := frozenFixture(t)
	for name, test := range map[string]func(*testing.T, fixture){
		"today's files have the fixture's shapes": compareShapes,
		"data folder":      openFrozenFolder,
		"backup and cache": openFrozenBackup,
		"pending erasure":  openFrozenErasure,
		"lost log":         openFrozenWitness,
		"Kafka":            openFrozenKafka,
		"unknown versions": refuseUnknownVersions,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, frozen)
		})
	}
}

var (
	varyingName = regexp.MustCompile(`[0-9a-f-]*[0-9][0-9a-f-]*`)
	timedKeys   = regexp.MustCompile(`^\.value\.(firing|memory|sender|outbox|erasure|history\[\]\.(values|group))`) // of an alert, which come and go
	badgerFile  = regexp.MustCompile(`^(data/speed/\w+/\*/)[^/]+$`)
)

// fileKind is a path without its numbers and ids.
func fileKind(name string) string {
	return badgerFile.ReplaceAllString(varyingName.ReplaceAllString(name, "*"), "${1}Badger's")
}

// shapes describes each kind of file by what two writers of one format must agree on: the keys and types of
// JSON, the columns of Parquet, and all that is in views and dedupe keys, which depends on the events alone.
func (f fixture) shapes(t *testing.T) map[string]bool {
	shapes := map[string]bool{}
	for name, data := range f {
		kind := fileKind(name)
		note := func(detail any) {
			if text := fmt.Sprint(detail); !strings.HasPrefix(name, "data/store/alerts/") || !timedKeys.MatchString(text) {
				shapes[fmt.Sprintf("%s: %.300s", kind, text)] = true
			}
		}
		note("a kind of file")
		switch {
		case strings.HasPrefix(name, "data/store/keys/"):
			note(fmt.Sprintf("%x", data))
		case strings.HasSuffix(name, ".parquet"):
			file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)))
			must(t, err)
			for _, path := range file.Schema().Columns() {
				leaf, _ := file.Schema().Lookup(path...)
				note(fmt.Sprint(path, leaf.Node.Type()))
			}
			if strings.HasPrefix(name, "data/store/views/") {
				rows := make([]parquet.Row, file.NumRows())
				read, _ := parquet.NewReader(file).ReadRows(rows) // it may report the end with the last row
				equal(t, "the rows of "+name, read, len(rows))
				for _, value := range slices.Concat(rows...) {
					note(fmt.Sprintf("%s = %x", file.Schema().Columns()[value.Column()], value.Bytes()))
				}
			}
		case strings.HasSuffix(name, ".json"):
			for line := range bytes.Lines(data) {
				var value any
				must(t, json.Unmarshal(line, &value))
				noteKeys("", value, note)
			}
		}
	}
	return shapes
}

func noteKeys(path string, value any, note func(any)) {
	switch value := value.(type) {
	case object:
		for key, inner := range value {
			noteKeys(path+"."+varyingName.ReplaceAllString(key, "*"), inner, note)
		}
	case nil:
	case []any:
		for _, inner := range value {
			noteKeys(path+"[]", inner, note)
		}
	default:
		if strings.HasSuffix(path, ".format") {
			note(fmt.Sprint(path, " = ", value))
		}
		note(fmt.Sprintf("%s is a %T", path, value))
	}
}

func compareShapes(t *testing.T, frozen fixture) {
	then, now := frozen.shapes(t), freshFixture(t).shapes(t)
	for _, shape := range slices.Sorted(maps.Keys(now)) {
		if !then[shape] {
			t.Errorf("the fixture lacks %s", shape)
		}
	}
	for _, shape := range slices.Sorted(maps.Keys(then)) {
		if !now[shape] {
			t.Errorf("only the fixture has %s", shape)
		}
	}
}

// watchOpens has the server's store note what is opened. The function returned demands that each kind of file was.
func (s *server) watchOpens(files fixture) (demandAll func()) {
	var opened sync.Map
	s.store = storetest.Faulty(s.store, func(op, key string) storetest.Fault {
		if op == storetest.OpOpen && files[key] != nil {
			opened.Store(fileKind(key), true)
		}
		return storetest.Pass
	})
	return func() {
		for key := range files {
			if _, ok := opened.Load(fileKind(key)); !ok {
				s.t.Errorf("nothing has opened %s, or another of its kind", key)
			}
		}
	}
}

// expectFromViews demands rows that took no scan, and that no run has computed since the fixture's snapshot.
func (s *server) expectFromViews(query, want string) {
	s.t.Helper()
	got := read[struct {
		Rows []object
		Meta struct {
			Batch struct{ Rows int }
			Scan  struct{ Events int }
		}
	}](s.insist(func() reply { return s.post("/v1/query", query) }), http.StatusOK)
	equal(s.t, query, toJSON(got.Rows), want)
	equal(s.t, "whether view files, and no scan, answered", got.Meta.Batch.Rows > 0 && got.Meta.Scan.Events == 0, true)
}

func (r reply) mentions(texts ...string) {
	r.t.Helper()
	for _, text := range texts {
		if !bytes.Contains(r.expect(http.StatusOK).body, []byte(text)) {
			r.t.Errorf("%v lacks %s", r, text)
		}
	}
}

// The sales that count are 1 (ann), 2 (bob) and 4 (cat) in the store, and 5 (dan) in the log.
const frozenTotals = `[{"about":4,"best":"dan","buyers":4,"first":"ann","last_shipped":"2024-05-03T08:00:00Z","lightest":"ann",` +
	`"median":2,"orders":4,"revenue":100.75,"second":["bob"],"spread":3.5,"weighed":12}]`

func (f fixture) dataServer(t *testing.T) *server {
	s := newServer(t)
	local := f.under("data/")
	maps.DeleteFunc(local, func(name string, _ []byte) bool { return strings.HasPrefix(name, "store/") })
	local.writeTo(t, s.dir)
	s.store = f.under("data/store/").asStore(t)
	return s
}

func openFrozenFolder(t *testing.T, f fixture) {
	s, files := newServer(t), f.under("data/store/")
	f.under("data/").writeTo(t, s.dir)
	folder, err := store.NewFolder(filepath.Join(s.dir, "store"))
	must(t, err)
	s.store = folder
	maps.DeleteFunc(files, func(key string, _ []byte) bool { return strings.HasPrefix(key, "logs/") }) // only an empty folder needs those
	demandAllOpened := s.watchOpens(files)
	witness := filepath.Join(s.speedFolder(), "witness") // which a rebuild would delete
	must(t, os.WriteFile(witness, nil, 0o600))
	must(t, s.startOnFixtureDay(fixtureConfig, 2))

	s.expectFromViews(`{"view": "totals"}`, frozenTotals)
	s.expectFromViews(`{"view": "reach", "from": "2024-05-01", "to": "2024-05-02"}`, `[{"visitors":1,"visits":20}]`)
	equal(t, "the raw events", toJSON(read[answer](s.statement("select id, buyer, amount, weight, gift, shipped, tags, _extra ->> 'note' as note, _extra ->> 'shelf' as shelf from sales order by id"), http.StatusOK).Rows),
		`[{"amount":10.50,"buyer":"ann","gift":true,"id":1,"note":null,"shelf":null,"shipped":"2024-05-03T08:00:00Z","tags":["a","b"],"weight":1},`+
			`{"amount":20.25,"buyer":"bob","gift":true,"id":2,"note":"fragile","shelf":null,"shipped":null,"tags":[],"weight":2},`+
			`{"amount":30.00,"buyer":"cat","gift":false,"id":4,"note":null,"shelf":"7","shipped":null,"tags":null,"weight":3},`+
			`{"amount":40.00,"buyer":"dan","gift":false,"id":5,"note":null,"shelf":null,"shipped":null,"tags":["c"],"weight":6}]`)
	s.get(salesPath+"/rejects").mentions("archived nonsense", "logged nonsense")
	s.get(salesPath+"/loads").mentions("may.csv", `"staged"`)
	s.get(salesPath + "/rules").mentions("a test")
	s.get(salesPath+"/erasures").mentions(`"asked"`, `"done"`)
	for _, path := range []string{salesPath, crowdPath} {
		s.get(path + "/runs").mentions(`"succeeded"`)
		equal(t, "the faults", toJSON(read[verdict](s.post(path+"/verify", ""), http.StatusOK).Faults), "[]")
	}
	eventually(t, "the clocks to be two days behind", func() bool { return s.metric("millrace_clock_offset_seconds") == 2*2*86400 })
	var alert struct {
		Value struct{ History []struct{ At string } }
	}
	states := files.under("alerts/")
	must(t, json.Unmarshal(states[slices.Max(slices.Collect(maps.Keys(states)))], &alert))
	eventually(t, "the alert's history", func() bool { return bytes.Contains(s.get("/v1/alerts/bad").body, []byte(alert.Value.History[0].At)) })

	// Keys and hashes must mean today what they did then, or these would count again.
	for key, body := range map[string]string{"archived": archivedSales, "logged": loggedSales} {
		s.post(salesPath+"/events?on_error=skip", body, "Idempotency-Key", key).expect(http.StatusOK)
	}
	s.ingest("sales", `{"at": "2024-05-01T12:00:00Z", "id": 5}`, `{"at": "2024-05-02T12:00:00Z", "id": 4}`)
	s.expectFromViews(`{"view": "totals"}`, frozenTotals)
	equal(t, "the rejects", s.dataset("sales").Rejected, 2)
	const sealedDay = `{"view": "reach", "metrics": ["visitors"], "from": "2024-01-01", "to": "2024-01-02"}`
	before := read[struct{ Rows []struct{ Visitors int } }](s.post("/v1/query", sealedDay), http.StatusOK).Rows[0].Visitors
	equal(t, fmt.Sprint("whether ", before, " is about 2000"), before > 1950 && before < 2050, true)
	s.ingest("crowd", aCrowd()...)
	s.expectFromViews(sealedDay, fmt.Sprintf(`[{"visitors":%d}]`, before))

	_, err = os.Stat(witness)
	must(t, err)
	after := fixture{}
	after.addStore(t, "", folder)
	for _, computed := range []string{"views/", "keys/", "snapshots/", "schemas/"} {
		equal(t, "whether "+computed+" is as it was", maps.EqualFunc(after.under(computed), files.under(computed), bytes.Equal), true)
	}
	s.post(salesPath+"/loads", `{"loads": ["held"]}`).expect(http.StatusOK)
	equal(t, "with the held load", s.rows(`{"view": "totals", "metrics": ["revenue"]}`), `[{"revenue":101.00}]`)
	demandAllOpened()
}

func openFrozenBackup(t *testing.T, f fixture) {
	s, yaml, bucket := f.restoreToS3(t)
	f.under("cache/").writeTo(t, filepath.Join(s.dir, "cache"))
	for key, data := range f.under("backup/views/sales/") { // so that only the cache has them
		must(t, store.PutBytes(t.Context(), bucket, "views/sales/"+key, make([]byte, len(data))))
	}
	must(t, s.startOnFixtureDay(yaml, 0))
	s.expectFromViews(`{"view": "totals", "metrics": ["orders", "revenue"]}`, `[{"orders":3,"revenue":60.75}]`)
	s.expectFromViews(`{"view": "reach", "metrics": ["visits"]}`, `[{"visits":2020}]`)
	s.post(salesPath+"/events?on_error=skip", archivedSales, "Idempotency-Key", "archived").expect(http.StatusOK)
	equal(t, "the rejects, after a repeat that only the store's keys tell", s.dataset("sales").Rejected, 1)
	equal(t, "the runs", len(read[runsPage](s.get(salesPath+"/runs"), http.StatusOK).Runs), len(f.under("backup/runs/sales/")))
}

func openFrozenWitness(t *testing.T, f fixture) {
	s := newServer(t)
	s.store = f.under("data/store/").asStore(t)
	must(t, store.PutBytes(t.Context(), s.store, s.witnessKey(), f["witness.json"]))
	if err := s.startOnFixtureDay(fixtureConfig, 0); !strings.Contains(fmt.Sprint(err), "3 acknowledged events are gone") {
		t.Errorf("a start without the log gave %v", err)
	}
}

// withPendingErasure returns the fixture as if the server had died before it recorded the erasure's end.
func (f fixture) withPendingErasure() fixture {
	f = maps.Clone(f)
	maps.DeleteFunc(f, func(name string, _ []byte) bool { return strings.HasPrefix(name, "data/store/erasures/") })
	for key, data := range f.under("pending/") {
		f["data/store/"+key] = data
	}
	return f
}

func openFrozenErasure(t *testing.T, f fixture) {
	s := f.withPendingErasure().dataServer(t)
	must(t, s.startOnFixtureDay(fixtureConfig, 0))
	eventually(t, "the erasure's end", func() bool { return bytes.Contains(s.get(salesPath+"/erasures").body, []byte(`"state":"done"`)) })
	s.get(salesPath+"/erasures").mentions(`"asked"`, `"buyer"`)
	s.expectFromViews(`{"view": "totals"}`, frozenTotals)
}

// kafkaServer returns a server that is stopped, and a topic with the fixture's records, which the
// store is made to name: a new topic has a name and an id of its own.
func (f fixture) kafkaServer(t *testing.T) (s *server, yaml string, write func(from, to int)) {
	topic, s := kafkatest.New(t, 1), newServer(t)
	yaml, s.store = shopOn(topic.Name)+kafkaSection(topic), storetest.NewMemory()
	must(t, s.start(yaml))
	s.awaitReady()
	s.wipe()
	const firstEpoch = "epochs/orders/00000000000000000001.json"
	var then, now struct{ Value struct{ Log, Topic string } }
	registered, err := store.ReadAll(t.Context(), s.store, firstEpoch)
	must(t, err)
	must(t, json.Unmarshal(registered, &now))
	files := f.under("kafka/")
	must(t, json.Unmarshal(files[firstEpoch], &then))
	rename := strings.NewReplacer(then.Value.Log, now.Value.Log, then.Value.Topic, now.Value.Topic)
	for key, data := range files {
		if renamed := rename.Replace(string(data)); renamed != string(data) {
			files[key] = store.SetChecksum([]byte(renamed))
		}
	}
	s.store = files.asStore(t)

	var records []frozenRecord
	must(t, json.Unmarshal(f["seen/records.json"], &records))
	// A stamp covers only records of its own batch. Once the producer knows the topic, each Write is one, and does not linger.
	producer := topic.Producer(kgo.ProducerLinger(250 * time.Millisecond))
	producer.Send(0, void(2)...)
	write = func(from, to int) {
		var batch []*kgo.Record
		for _, frozen := range records[from:to] {
			r := &kgo.Record{Value: frozen.Value}
			for key, value := range frozen.Headers {
				r.Headers = append(r.Headers, kgo.RecordHeader{Key: key, Value: value})
			}
			batch = append(batch, r)
		}
		producer.Write(batch...)
	}
	write(0, 2)
	write(2, 5)
	return s, yaml, write
}

func openFrozenKafka(t *testing.T, f fixture) {
	s, yaml, write := f.kafkaServer(t)
	files := f.under("kafka/")
	maps.DeleteFunc(files, func(key string, _ []byte) bool {
		return !strings.HasPrefix(key, "kafka/") && !strings.HasPrefix(key, "losses/")
	})
	demandAllOpened := s.watchOpens(files)
	write(0, 2) // repeats, which only the marks tell
	write(2, 5) // and repeats that their headers tell
	must(t, s.start(yaml))
	s.expectFromViews(tillQueries[0], `[{"orders":4,"sold":10}]`)
	equal(t, "the catalog", s.kafkaEntry(), kafkaEntry{Rejected: 1, Lost: 2})
	raw, _ := s.rejected()
	equal(t, "the rejects", toJSON(raw), `["nonsense"]`)
	s.run("orders")
	demandAllOpened()
}
