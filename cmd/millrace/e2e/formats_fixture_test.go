package e2e

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dgraph-io/badger/v4"
	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
	"github.com/klauspost/compress/zstd"
	"github.com/zeebo/xxh3"

	"github.com/millrace/millrace/cmd/millrace/node"
	"github.com/millrace/millrace/shared/backup"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/eventlog/kafka/kafkatest"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/store/storetest"
)

const (
	fixtureFile   = "testdata/formats.tar.zst"
	remakeFixture = "MILLRACE_REMAKE=1 go test ./cmd/millrace/e2e -run TestStoredFormats"

	salesPath, crowdPath = "/v1/datasets/sales", "/v1/datasets/crowd"
)

// fixtureConfig has every type of field, and every kind of state.
const fixtureConfig = `
datasets:
  sales:
    time: at
    dedupe_by: [id]
    fields: {id: int, buyer: string, amount: "decimal(18,2)", weight: float, gift: bool, shipped: timestamp, tags: "string[]"}
  crowd:
    time: at
    retention: {events: 30d, views: 730d}
    fields: {visitor: int}
views:
  totals:
    dataset: sales
    grain: 1h
    dimensions: [gift]
    metrics:
      orders: count(*)
      revenue: sum(amount)
      weighed: sum(weight)
      first: min(buyer)
      last_shipped: max(shipped)
      lightest: arg_min(buyer, weight)
      best: arg_max(buyer, amount)
      buyers: count(distinct buyer)
      spread: var_pop(weight)
      second: sample(buyer, 5) filter (where id = 2)
      about: approx_count_distinct(buyer)
      median: approx_quantile(id, 0.5)
  reach: {dataset: crowd, grain: 1d, metrics: {visits: count(*), visitors: approx_count_distinct(visitor)}}
alerts:
  bad: {dataset: sales, rejects: 1, window: 10s}
batch: {schedule: manual, archive: {max_age: 1h}}
`

// The bodies of two requests with an Idempotency-Key: one is archived, and one is still in the log.
const (
	archivedSales = `{"at": "2024-05-01T10:00:00Z", "id": 1, "buyer": "ann", "amount": 10.50, "weight": 1, "gift": true, "shipped": "2024-05-03T08:00:00Z", "tags": ["a", "b"]}
{"at": "2024-05-01T10:01:00Z", "id": 2, "buyer": "bob", "amount": 20.25, "weight": 2, "gift": true, "tags": [], "note": "fragile"}
{"at": "2024-05-01T10:02:00Z", "id": 2, "buyer": "repeat", "amount": 999}
{"at": "2024-05-01T10:03:00Z", "id": 3, "buyer": "erased", "amount": 999}
{"at": "2024-05-01T10:04:00Z", "id": 9, "buyer": "robot", "amount": 999}
archived nonsense`
	loggedSales = `{"at": "2024-05-01T11:00:00Z", "id": 5, "buyer": "dan", "amount": 40, "weight": 6, "gift": false, "tags": ["c"]}
{"at": "2024-05-01T11:01:00Z", "id": 1, "buyer": "repeat", "amount": 999}
logged nonsense`
)

// fixture is files by their paths:
//
//	data/      a data folder: store/, log/ and speed/
//	backup/    a backup of its store
//	cache/     the disk cache of a server on that backup, in S3
//	pending/   the record of its erasure before that was done
//	witness.json  what its store knew of the log's end
//	kafka/     the store of a shop on Kafka
//	seen/      as JSON, that topic's records and the speed layer's state
type fixture map[string][]byte

func frozenFixture(t *testing.T) fixture {
	packed, err := os.ReadFile(fixtureFile)
	must(t, err)
	unpacked, err := zstd.NewReader(bytes.NewReader(packed))
	must(t, err)
	defer unpacked.Close()
	for f, archive := (fixture{}), tar.NewReader(unpacked); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return f
		}
		must(t, err)
		f[header.Name], err = io.ReadAll(archive)
		must(t, err)
	}
}

func (f fixture) freeze(t *testing.T) {
	var plain bytes.Buffer
	archive := tar.NewWriter(&plain)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		must(t, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(f[name]))}))
		_, err := archive.Write(f[name])
		must(t, err)
	}
	must(t, archive.Close())
	must(t, os.WriteFile(fixtureFile, compress(t, "zstd", plain.Bytes()), 0o600))
}

// under returns the files of a folder, by their paths within it.
func (f fixture) under(folder string) fixture {
	some := fixture{}
	for name, data := range f {
		if rest, ok := strings.CutPrefix(name, folder); ok {
			some[rest] = data
		}
	}
	return some
}

func (f fixture) writeTo(t *testing.T, dir string) {
	for name, data := range f {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
}

func (f fixture) asStore(t *testing.T) store.Store {
	s := storetest.NewMemory()
	for key, data := range f {
		must(t, store.PutBytes(t.Context(), s, key, data))
	}
	return s
}

func (f fixture) addFolder(t *testing.T, prefix, dir string) {
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && name != "lock" {
			f[prefix+name], err = os.ReadFile(filepath.Join(dir, name))
		}
		return err
	}))
}

func (f fixture) addStore(t *testing.T, prefix string, s store.Store) {
	infos, err := s.List(t.Context(), "", "")
	must(t, err)
	for _, info := range infos {
		f[prefix+info.Key], err = store.ReadAll(t.Context(), s, info.Key)
		must(t, err)
	}
}

// startOnFixtureDay starts with a batch layer whose clock stands so many days after the fixture's, so that nothing ages.
func (s *server) startOnFixtureDay(yaml string, days int) error {
	cfg, err := config.Parse("millrace.yaml", []byte(yaml), nil)
	must(s.t, err)
	logger := slog.New(slog.DiscardHandler)
	if s.log != nil {
		logger = slog.New(slog.NewTextHandler(s.log, nil))
	}
	s.node, err = node.Start(s.t.Context(), node.Options{Config: cfg, DataDir: s.dir, Store: s.store, Logger: logger,
		Now: func() time.Time { return time.Date(2024, 5, 10+days, 0, 0, 0, 0, time.UTC) }})
	return err
}

// aCrowd has more visitors than a sketch counts exactly, on a day that retention seals.
func aCrowd() (lines []string) {
	for visitor := range 2000 {
		lines = append(lines, fmt.Sprintf(`{"at": "2024-01-01T00:00:00Z", "visitor": %d}`, visitor))
	}
	return lines
}

// freshFixture has this build write every kind of file.
func freshFixture(t *testing.T) fixture {
	f, s, files := fixture{}, newServer(t), storetest.NewMemory()
	s.store = storetest.Faulty(files, func(op, key string) storetest.Fault {
		if op == storetest.OpDelete && strings.HasSuffix(key, ".pending.json") {
			if data, err := store.ReadAll(t.Context(), files, key); err == nil {
				f["pending/"+key] = data
			}
		}
		return storetest.Pass
	})
	must(t, s.startOnFixtureDay(fixtureConfig, 0))
	load := func(path, body string) { s.call(http.MethodPut, path, []byte(body)).expect(http.StatusOK) }

	s.ingest("crowd", aCrowd()...)
	for row := range 20 { // enough commits for a checkpoint
		load(fmt.Sprint(crowdPath, "/loads/trickle?first_row=", row), `{"at": "2024-05-01T00:00:00Z", "visitor": 1}`)
	}
	s.run("crowd")
	s.post(crowdPath+"/housekeeping", "").expect(http.StatusOK)

	s.alertOnce("bad", func(a alertStatus) bool { return a.Error == "" }) // so that it has counted the rejects before these
	s.post(salesPath+"/events?on_error=skip", archivedSales, "Idempotency-Key", "archived").expect(http.StatusOK)
	eventually(t, "the alert to be stored as firing", func() bool {
		states, err := files.List(t.Context(), "alerts/", "")
		must(t, err)
		return slices.ContainsFunc(states, func(state store.Info) bool {
			data, _ := store.ReadAll(t.Context(), files, state.Key) // the next look tries again
			return bytes.Contains(data, []byte(`"state":"firing"`))
		})
	})
	load(salesPath+"/loads/may?file=may.csv&format=csv&missing=shipped&missing=tags", "at,id,buyer,amount,weight,gift,shelf\n2024-05-02T10:00:00Z,4,cat,30.00,3,false,7\n")
	s.post(salesPath+"/rules", `{"from": "2024-05-01", "to": "2024-05-02", "where": "buyer = 'robot'", "reason": "a test"}`).expect(http.StatusOK)
	s.post(salesPath+"/erasures", `{"field": "buyer", "values": ["erased"], "reason": "asked"}`).expect(http.StatusOK)
	load(salesPath+"/loads/held?hold=true", `{"at": "2024-05-02T11:00:00Z", "id": 6, "buyer": "eva", "amount": 0.25}`)
	s.post(salesPath+"/events?on_error=skip", loggedSales, "Idempotency-Key", "logged").expect(http.StatusOK)
	s.rows(`{"view": "totals"}`)
	s.stop()
	witness, err := store.ReadAll(t.Context(), files, s.witnessKey())
	must(t, err)
	witnesses, err := files.List(t.Context(), "logs/", "")
	must(t, err)
	for _, info := range witnesses { // their names, and whether crowd has one, differ from machine to machine
		if strings.Contains(info.Key, "/ends/") {
			must(t, files.Delete(t.Context(), info.Key))
		}
	}
	f["witness.json"] = witness
	f.addFolder(t, "data/", s.dir)
	f.addStore(t, "data/store/", files)
	s.changeSpeedState(func(value []byte) []byte {
		f["seen/speed.json"] = value[8:]
		return value
	})

	saved := storetest.NewMemory()
	_, err = backup.Save(t.Context(), files, saved, func(backup.Copied) {})
	must(t, err)
	f.addStore(t, "backup/", saved)

	remote, yaml, _ := f.restoreToS3(t)
	must(t, remote.startOnFixtureDay(yaml, 0))
	remote.rows(`{"view": "totals"}`)
	remote.stop()
	f.addFolder(t, "cache/", filepath.Join(remote.dir, "cache"))

	f.addKafkaShop(t)
	owner := regexp.MustCompile(`"owner":"[^"]*"`) // of a run: this machine's name, and a path
	for name, data := range f {
		if owner.Match(data) {
			f[name] = store.SetChecksum(owner.ReplaceAll(data, []byte(`"owner":"fixture"`)))
		}
	}
	return f
}

// restoreToS3 returns a server that is stopped, and the configuration and bucket in which the backup is restored.
func (f fixture) restoreToS3(t *testing.T) (s *server, yaml string, bucket store.Store) {
	backend, d := s3mem.New(), newDoor(t)
	must(t, backend.CreateBucket("millrace"))
	d.open(gofakes3.New(backend).Server())
	bucket, err := node.OpenStore(t.Context(), config.Store{URL: "s3://millrace", Endpoint: d.URL}, "")
	must(t, err)
	_, err = backup.Restore(t.Context(), f.under("backup/").asStore(t), bucket, func(backup.Copied) {})
	must(t, err)
	return newServer(t), fixtureConfig + fmt.Sprintf("store: {url: s3://millrace, endpoint: %q}\n", d.URL), bucket
}

// changeSpeedState replaces the value of the key state, in the one Badger database of a server that is stopped.
func (s *server) changeSpeedState(change func(value []byte) []byte) {
	db, err := badger.Open(badger.DefaultOptions(s.speedFolder()).WithLogger(nil).WithMemTableSize(8 << 20).WithValueLogFileSize(1 << 20))
	must(s.t, err)
	must(s.t, errors.Join(db.Update(func(txn *badger.Txn) error {
		item, err := txn.Get([]byte("state"))
		if err != nil {
			return err
		}
		value, err := item.ValueCopy(nil)
		return errors.Join(err, txn.Set([]byte("state"), change(value)))
	}), db.Close()))
}

// witnessKey is where the store says how far this server's log of sales has reached.
func (s *server) witnessKey() string {
	host, err := os.Hostname()
	must(s.t, err)
	return fmt.Sprintf("logs/sales/ends/%016x.json", xxh3.HashString(host+":"+filepath.Join(s.dir, "log", "sales")))
}

func (s *server) speedFolder() string {
	found, err := filepath.Glob(filepath.Join(s.dir, "speed", "sales", "*", "MANIFEST"))
	must(s.t, err)
	equal(s.t, "the speed layer's databases", len(found), 1)
	return filepath.Dir(found[0])
}

// frozenRecord is what Millrace wrote to a topic.
type frozenRecord struct {
	Value   []byte
	Headers map[string][]byte
}

// addKafkaShop has a topic of 7 records: 2 that were lost, 2 that are archived, and 2 orders and a reject that are not.
func (f fixture) addKafkaShop(t *testing.T) {
	topic := kafkatest.New(t, 1)
	s := &kafkaShop{server: newServer(t), topic: topic, yaml: shopOn(topic.Name) + kafkaSection(topic)}
	s.store = storetest.NewMemory()
	s.reopen()
	s.wipe()
	topic.Producer().Send(0, void(2)...)
	topic.Expire(0, 2)
	s.reopen()
	s.acceptLoss(2)
	s.sendKeyed("archived", s.sell(2)).expect(http.StatusOK)
	s.run("orders")
	s.post(ordersPath+"?on_error=skip", strings.Join(append(s.sell(2), "nonsense"), "\n"), "Idempotency-Key", "logged").expect(http.StatusOK)
	s.check()
	eventually(t, "the topic's ends to be shared", func() bool {
		_, err := store.ReadAll(t.Context(), s.store, "kafka/orders/ends.json")
		return err == nil
	})
	s.stop()
	f.addStore(t, "kafka/", s.store)

	var records []frozenRecord
	for _, r := range topic.Consume(5) {
		record := frozenRecord{Value: r.Value, Headers: map[string][]byte{}}
		for _, h := range r.Headers {
			record.Headers[h.Key] = h.Value
		}
		records = append(records, record)
	}
	var err error
	f["seen/records.json"], err = json.Marshal(records)
	must(t, err)
}
