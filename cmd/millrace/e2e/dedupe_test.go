package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// payment is an event whose copies differ in all but their key. A user or seq of 0 is null.
type payment struct {
	at            time.Time
	user, seq, by int
}

func (p payment) line() string {
	user, seq := "null", "null"
	if p.user != 0 {
		user = fmt.Sprintf(`"%d"`, p.user) // so that "1" and 12 must not pass for "11" and 2
	}
	if p.seq != 0 {
		seq = fmt.Sprint(p.seq)
	}
	return fmt.Sprintf(`{"t":%d,"who":%s,"seq":%s,"x":%d}`, p.at.Unix(), user, seq, p.by)
}

// ledger is a server, and everything that was sent to it.
type ledger struct {
	*server
	random   *rand.Rand
	key      []string
	limits   string
	sent     []payment
	archived int // how many of sent the last run covered
}

func newLedger(t *testing.T, seed uint64, limits string, key ...string) *ledger {
	l := &ledger{server: newServer(t), random: rand.New(rand.NewPCG(seed, 0)), key: key, limits: limits}
	must(t, l.start(l.config()))
	return l
}

func (l *ledger) config() string {
	key := ""
	if len(l.key) > 0 {
		key = ", dedupe_by: " + toJSON(l.key)
	}
	return `
datasets: {e: {time: {field: t, format: epoch_s}, fields: {who: string, seq: int, x: int}` + key + `}}
views:
  v: {dataset: e, metrics: {n: count(*), sum: sum(x)}}
  odd: {dataset: e, grain: 1d, where: x % 2 = 1, metrics: {n: count(*), sum: sum(x)}}
batch: {schedule: manual, archive: {max_events: 50000}}
` + l.limits
}

func (l *ledger) pay(events, users, seqs, days int) {
	lines := make([]string, events)
	for i := range lines {
		at := time.Date(2024, 2, 28, 0, 0, l.random.IntN(days*86400), 0, time.UTC)
		p := payment{at, l.random.IntN(users), l.random.IntN(seqs), l.random.IntN(1_000_000)}
		l.sent, lines[i] = append(l.sent, p), p.line()
	}
	equal(l.t, "accepted", l.ingest("e", lines...).Accepted, events)
}

func (l *ledger) archive(options ...string) {
	l.run("e", options...)
	l.archived = len(l.sent)
}

// firsts returns the events that count, and how many of them the last run covered.
func (l *ledger) firsts() (counted []payment, archived int) {
	seen := map[[3]int]bool{}
	for i, p := range l.sent {
		key, null := [3]int{p.at.YearDay()}, len(l.key) == 0
		for j, name := range l.key {
			key[j+1] = map[string]int{"who": p.user, "seq": p.seq}[name]
			null = null || key[j+1] == 0
		}
		if null || !seen[key] {
			if seen[key], counted = true, append(counted, p); i < l.archived {
				archived++
			}
		}
	}
	return counted, archived
}

func (l *ledger) check(after string) {
	l.t.Helper()
	counted, archived := l.firsts()
	totals := func(events []payment, keep func(payment) bool) string {
		n, sum := 0, 0
		for _, p := range events {
			if keep == nil || keep(p) {
				n, sum = n+1, sum+p.by
			}
		}
		if n == 0 {
			return `[{"n":0,"sum":null}]`
		}
		return toJSON([]object{{"n": n, "sum": sum}})
	}
	sql := func(text string) string {
		return toJSON(read[answer](l.post("/v1/sql", toJSON(object{"sql": text})), http.StatusOK).Rows)
	}
	from := time.Date(2024, 2, 28, 0, 0, 1+l.random.IntN(86400), 0, time.UTC)
	equal(l.t, after+": the view", l.rows(`{"view":"v"}`), totals(counted, nil))
	equal(l.t, after+": a view with a condition", l.rows(`{"view":"odd"}`), totals(counted, func(p payment) bool { return p.by%2 == 1 }))
	equal(l.t, after+": a ragged range", l.rows(toJSON(object{"view": "v", "from": from})), totals(counted, func(p payment) bool { return !p.at.Before(from) }))
	equal(l.t, after+": a scan", sql("select count(*) as n, sum(x) as sum from e where x % 3 = 0"), totals(counted, func(p payment) bool { return p.by%3 == 0 }))
	equal(l.t, after+": the batch layer", l.rows(`{"view":"v","layer":"batch"}`), totals(counted[:archived], nil))
	equal(l.t, after+": the speed layer", l.rows(`{"view":"v","layer":"speed"}`), totals(counted[archived:], nil))
	largest := slices.MaxFunc(counted, func(a, b payment) int { return a.by - b.by })
	equal(l.t, after+": plain rows", sql("select x from e order by x desc limit 1"), toJSON([]object{{"x": largest.by}}))

	type counts struct {
		Batch      int `json:"batch_events"`
		Speed      int `json:"speed_events"`
		Duplicates int `json:"duplicate_events"`
	}
	equal(l.t, after+": the catalog", read[counts](l.get("/v1/datasets/e"), http.StatusOK), counts{archived, len(counted) - archived, len(l.sent) - len(counted)})
}

func (l *ledger) loseSpeed() {
	l.stop()
	must(l.t, os.RemoveAll(filepath.Join(l.dir, "speed")))
	l.restart(l.config())
}

func TestOnlyTheFirstCopyCounts(t *testing.T) {
	t.Parallel()
	for seed, key := range [][]string{{"who"}, {"who", "seq"}, {"seq", "who"}} {
		t.Run(strings.Join(key, ","), func(t *testing.T) {
			t.Parallel()
			users := map[int]int{1: 200, 2: 14}[len(key)]
			l := newLedger(t, uint64(seed), "", key...)
			for step := range 20 {
				l.pay(1+l.random.IntN(80), users, 14, 3)
				action := l.random.IntN(6)
				switch action {
				case 0, 1:
					l.archive()
				case 2:
					l.restart(l.config())
				case 3:
					l.loseSpeed()
				}
				l.check(fmt.Sprintf("step %d, action %d", step, action))
			}
			l.archive("full=true")
			l.check("a full run")
		})
	}
}

func TestMoreKeysThanFitInMemory(t *testing.T) {
	t.Parallel()
	l := newLedger(t, 1, "memory: {recompute: 4MiB, speed: 4MiB}", "who")
	l.pay(260_000, 600_000, 2, 1)
	l.check("the first events")
	l.restart(l.config())
	l.pay(40_000, 600_000, 2, 1)
	l.archive()
	if files := l.keyFiles("store/keys/e/*"); len(files) < 2 {
		t.Errorf("the run wrote %q, want it to have taken several passes", files)
	}
	l.pay(40_000, 600_000, 2, 1)
	l.check("a run and more events")
}

func TestDedupeByChangesAtARestart(t *testing.T) {
	t.Parallel()
	l := newLedger(t, 1, "")
	for _, key := range [][]string{{"who"}, {"who", "seq"}, nil, {"seq"}} {
		l.pay(100, 12, 6, 2)
		l.archive()
		l.pay(50, 12, 6, 2)
		before := l.dataset("e").Snapshot
		l.key = key
		l.restart(l.config())
		// Until history is recomputed a query may be refused, but not wrong.
		counted, _ := l.firsts()
		if r := l.post("/v1/query", `{"view":"v","metrics":["n"]}`); r.status != http.StatusServiceUnavailable {
			equal(t, fmt.Sprint("at once under ", key), toJSON(read[answer](r, http.StatusOK).Rows), toJSON([]object{{"n": len(counted)}}))
		}
		eventually(t, "the run that the change starts", func() bool {
			r := l.get("/v1/datasets/e")
			return r.status == http.StatusOK && read[datasetEntry](r, http.StatusOK).Snapshot > before
		})
		l.check(fmt.Sprint("a change to ", key))
	}
}

func (l *ledger) keyFiles(pattern string) []string {
	files, err := filepath.Glob(filepath.Join(l.dir, pattern))
	must(l.t, err)
	equal(l.t, "there are files "+pattern, len(files) > 0, true)
	return files
}

// damage changes a byte of each file, so many from its start or, if negative, from its end.
func (l *ledger) damage(pattern string, at int) {
	l.stop()
	for _, file := range l.keyFiles(pattern) {
		data, err := os.ReadFile(file)
		must(l.t, err)
		data[(at+len(data))%len(data)] ^= 1
		must(l.t, os.WriteFile(file, data, 0o600))
	}
	l.restart(l.config())
}

func TestDamagedKeysOfTheSpeedLayerAreRebuilt(t *testing.T) {
	t.Parallel()
	l := newLedger(t, 1, "", "who")
	for _, at := range []int{0, 20, -10} {
		l.pay(100, 100, 2, 2)
		l.check("more events")
		l.damage("speed/e/*/keys/*", at)
		l.pay(100, 100, 2, 2)
		l.check(fmt.Sprint("damage at ", at))
	}
}

func TestDamagedKeysInTheStoreFailAScanAndAreReplaced(t *testing.T) {
	t.Parallel()
	l := newLedger(t, 1, "", "who")
	l.pay(200, 100, 2, 1)
	l.archive()
	l.damage("store/keys/e/*", 20)
	if r := l.post("/v1/sql", `{"sql":"select max(x) from e"}`); r.status < http.StatusInternalServerError || !strings.Contains(string(r.body), "keys/e/2024-02-28") {
		t.Errorf("a scan gave %v, want a failure that names the file", r)
	}
	l.pay(50, 100, 2, 1)
	l.restart(l.config()) // which looks for reports at once
	eventually(t, "a scan to succeed", func() bool { return l.post("/v1/sql", `{"sql":"select max(x) from e"}`).status == http.StatusOK })
	l.check("the keys were replaced")
}
