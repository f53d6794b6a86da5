package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/millrace/millrace/cmd/millrace/node"
	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/config"
)

const tieredTill = `
datasets:
  till: {time: at, schedule: manual, fields: {who: string, price: int}, dedupe_by: [price]}
lookups:
  tiers: {file: tiers.csv, key: who, columns: {who: string, tier: string}}
views:
  takings:
    dataset: till
    dimensions: [{tier: "lookup('tiers', who, 'tier')"}]
    metrics: {sales: count(*), total: sum(price), people: count(distinct who)}
  numbered: {dataset: till, metrics: {total: sum(cast(who as int))}}
notify:
  desk: {webhook: "http://127.0.0.1:1/hook", secret: for-the-webhook-alone}
`

const byTier = `{"view": "takings", "group_by": ["tier"], "order_by": ["tier"]}`

func TestSparkGivesTheRowsOfALocalRun(t *testing.T) {
	t.Parallel()
	s := startSparkShop(t, tieredTill, "tiers.csv", "who,tier\n1,gold\n2,tin\n")
	// Two days get three files each, which repeat a price of the one before. On the second, numbered fails in the middle.
	for round, who := range []string{"1", "x", "2"} {
		s.ingest("till",
			sale("2024-05-01T10:00:00Z", "1", round), sale("2024-05-01T10:00:00Z", "2", round+1), sale("2024-05-01T11:00:00Z", "3", 100+round),
			sale("2024-05-02T10:00:00Z", "1", 10+round), sale("2024-05-02T10:00:00Z", who, 11+round))
		s.run("till")
	}
	s.ingest("till", sale("2024-05-03T10:00:00Z", "2", 1000))
	s.post(tillPath+"/rules", `{"where": "who = '3' and price > 100"}`).expect(http.StatusOK)
	local, rows := s.run("till", "full=true"), s.rows(byTier)
	equal(t, "the local rows", rows, `[{"people":1,"sales":3,"tier":"gold","total":21},{"people":1,"sales":5,"tier":"tin","total":1019},{"people":2,"sales":2,"tier":null,"total":112}]`)
	days := s.daysOf(local.Snapshot)

	s.reloadWith(s.onSpark("thorough"))
	s.write("tiers.csv", "who,tier\n1,iron\n") // which no reload has read yet
	run := s.run("till", "full=true")
	s.expectStages("keys:2 map:7 reduce:3")
	equal(t, "the progress", [2]int{run.DaysComputed, run.EventsRead}, [2]int{local.DaysComputed, local.EventsRead})
	equal(t, "the rows", s.rows(byTier), rows)
	equal(t, "the snapshot's days", s.daysOf(run.Snapshot), days)
	equal(t, "the faults", len(read[struct{ Faults []object }](s.post(tillPath+"/verify", ""), http.StatusOK).Faults), 0)

	got := s.submitted()
	equal(t, "the property with a secret in it", got.Opening.Conf["spark.executor.extraJavaOptions"], "-DkeyStorePassword=between-spark-nodes")
	equal(t, "the secret property", got.Opening.Conf["spark.authenticate.secret"], "between-spark-nodes")
	equal(t, "whether the other is an argument", slices.Contains(got.Args, "spark.executor.cores=2"), true)
	equal(t, "whether a secret is an argument", strings.Contains(fmt.Sprint(got.Args), "between-spark-nodes"), false)
	equal(t, "whether keys are inherited", strings.Contains(fmt.Sprint(got.Env), "AWS_SESSION_TOKEN"), false)
	equal(t, "whether the webhook's secret is sent", strings.Contains(toJSON(got), "for-the-webhook-alone"), false)

	s.reloadWith(s.onSpark("thorough"))
	s.expectStages("map:7 reduce:2") // of the new lookup's view, with the keys that the days have
	equal(t, "the rows by the new lookup", s.rows(byTier), `[{"people":1,"sales":3,"tier":"iron","total":21},{"people":3,"sales":7,"tier":null,"total":1131}]`)

	s.reloadWith(s.yaml)
	s.run("till", "full=true")
	s.tidyUntil("store/views", 5)
	s.tidyUntil("store/keys", 3)
}

// daysOf spells the days of a stored snapshot, without the names and sizes of files.
func (s sparkShop) daysOf(number int) string {
	s.t.Helper()
	type day struct {
		Start, Events, Duplicates, Excluded int64
		Inputs                              string
		Sealed                              bool
		Keys                                []struct{}
		Views                               map[string]struct {
			Failure string
			Files   []struct{ Rows int }
		}
	}
	var manifest struct{ Value struct{ Days []day } }
	data, err := os.ReadFile(filepath.Join(s.dir, "store", "snapshots", "till", fmt.Sprintf("%020d.json", number)))
	must(s.t, errors.Join(err, decodeJSON(data, &manifest)))
	equal(s.t, "whether the snapshot has days", len(manifest.Value.Days) > 0, true)
	return toJSON(manifest.Value.Days)
}

func TestSparkSealsADayAndAddsItsLateEvents(t *testing.T) {
	t.Parallel()
	s := startSparkShop(t, rewrite(tillConfig, "    schedule:", "    dedupe_by: [who]\n    schedule:"))
	for price, who := range []string{"a", "b"} {
		s.ingest("till", sale("2024-05-01T10:00:00Z", who, price+1), sale("2024-05-01T10:00:00Z", "a", 1000))
		s.run("till")
	}
	s.yaml = rewrite(s.yaml, "    schedule:", "    retention: {events: 10d}\n    schedule:")
	s.reloadWith(s.onSpark("thorough"))
	equal(t, "whether the day is sealed", strings.Contains(s.daysOf(s.run("till").Snapshot), `"Sealed":true`), true)
	s.expectStages("keys:1 map:2 reduce:1")
	s.ingest("till", sale("2024-05-01T10:00:00Z", "b", 1000), sale("2024-05-01T10:00:00Z", "c", 4))
	s.run("till")
	s.expectStages("map:1")
	s.takings(3, 7)
}

func TestARunOnSparkThatGoesWrong(t *testing.T) {
	t.Parallel()
	s := startSparkShop(t, tillConfig)
	s.ingest("till", sale("2024-05-01T10:00:00Z", "a", 1), sale("2024-05-02T10:00:00Z", "a", 2))
	before := s.run("till").Snapshot
	fail := func(words ...string) string {
		return s.post(tillPath+"/runs?wait=true&full=true", "").problem(http.StatusInternalServerError, words...).Detail
	}

	s.reloadWith(s.onSpark("stuck"))
	run := tillPath + "/runs/" + read[batchRun](s.post(tillPath+"/runs?full=true", ""), http.StatusAccepted).ID
	eventually(t, "the first day", func() bool { return read[batchRun](s.get(run), http.StatusOK).DaysComputed == 1 })
	equal(t, "the state", read[batchRun](s.call(http.MethodDelete, run, nil), http.StatusOK).State, "canceled")
	got := s.submitted()
	equal(t, "whether spark-submit has ended", errors.Is(syscall.Kill(got.PID, 0), syscall.ESRCH), true)
	_, err := os.Stat(got.Args[len(got.Args)-1])
	equal(t, "whether its folder is gone", errors.Is(err, fs.ErrNotExist), true)

	s.reloadWith(s.onSpark("broken"))
	equal(t, "whether the error has a trace", strings.Contains(fail("exit status 1", "no such master"), "at org."), false)

	s.reloadWith(rewrite(s.onSpark("thorough"), `"submit":"`, `"submit":"/absent`))
	fail("cannot start spark-submit", "batch.spark.submit")

	lost := s.files("store/master")[0]
	must(t, os.Rename(lost, lost+".away"))
	cfg, err := config.Parse("millrace.yaml", []byte(s.onSpark("thorough")), nil)
	must(t, err)
	done, err := node.Job{Config: cfg, Force: calendar.AllTime(), Logger: slog.New(slog.DiscardHandler)}.Run(t.Context(), []string{"till"})
	must(t, err)
	if message := done[0].Error; !strings.HasPrefix(message, "cannot read master data") || !strings.Contains(message, filepath.Base(lost)) {
		t.Errorf("a job that lacks a file ended with %q", message)
	}
	s.expectStages("map:2")
	equal(t, "the snapshot", s.dataset("till").Snapshot, before)
	s.takings(2, 3)
}

func TestTheKeysOfSparkAreChecked(t *testing.T) {
	const store = "\nstore: {url: 's3://bucket'}"
	for batch, want := range map[string]string{
		"{executor: spark, spark: {master: yarn}}":                                  "cannot reach the default store, which is the folder `store`",
		"{executor: spark}" + store:                                                 `"spark" is missing`,
		"{executor: flink}":                                                         "write local or spark",
		"{executor: spark, spark: {split_above: 1GiB}}" + store:                     `"master" is missing`,
		"{spark: {master: yarn, submit: bin/spark-submit}}":                         "relative path",
		"{spark: {master: yarn, conf: {executor.cores: 2}}}":                        "starts with `spark.`",
		"{spark: {master: yarn, conf: {spark.submit.deployMode: cluster}}}" + store: "always client",
	} {
		if _, err := config.Parse("millrace.yaml", []byte(tillConfig+"batch: "+batch), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", batch, err, want)
		}
	}
}
