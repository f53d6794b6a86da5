package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/millrace/millrace/shared/store/storetest"
)

func TestTheStoreLevelsOff(t *testing.T) {
	s := startServer(t, tillConfig+promptHousekeeping)
	for hour := range 24 {
		s.ingest("till", sale(fmt.Sprintf("2024-05-01T%02d:00:00Z", 23-hour), "a", 1))
		s.run("till")
	}
	s.post(tillPath+"/housekeeping", "").expect(http.StatusOK)
	equal(t, "the days computed after compaction", s.run("till").DaysComputed, 0)
	s.tidyUntil("store/master", 1)
	s.tidyUntil("store/views", 1)
	s.takings(24, 24)

	rows, err := parquet.ReadFile[struct {
		At int64 `parquet:"at"`
	}](s.files("store/master")[0])
	must(t, err)
	equal(t, "the rows", len(rows), 24)
	for i := 1; i < len(rows); i++ {
		equal(t, "the step in time", rows[i].At-rows[i-1].At, time.Hour.Microseconds())
	}
	equal(t, "the snapshots listed", len(read[struct{ Snapshots []object }](s.get(tillPath+"/snapshots"), http.StatusOK).Snapshots), 1)
	s.get("/v1/query?view=takings&as_of=3").problem(http.StatusGone, "keep_snapshots")
}

func TestOnlyOldLeftoversAreDeleted(t *testing.T) {
	s := startServer(t, tillConfig+promptHousekeeping)
	s.ingest("till", sale("2024-05-01T10:00:00Z", "a", 1))
	s.run("till")
	s.put("/loads/held?hold=true", sale("2024-05-01T10:00:00Z", "a", 2)).expect(http.StatusOK)
	folder := filepath.Dir(s.files("store/master")[0])
	must(t, os.WriteFile(filepath.Join(folder, "old.parquet"), nil, 0o600))
	for _, name := range s.files("store/master") {
		must(t, os.Chtimes(name, time.Time{}, time.Now().Add(-2*time.Hour)))
	}
	must(t, os.WriteFile(filepath.Join(folder, "being-committed.parquet"), nil, 0o600))
	s.tidyUntil("store/master", 3)
	equal(t, "whether the new file is kept", slices.Contains(s.files("store/master"), filepath.Join(folder, "being-committed.parquet")), true)
	s.post(tillPath+"/loads", `{"loads": ["held"]}`).expect(http.StatusOK)
	s.takings(2, 3)
}

func TestADayWhoseEventsExpiredKeepsItsViews(t *testing.T) {
	config := strings.Replace(tillConfig, "    schedule:", "    dedupe_by: [who]\n    retention: {events: 10d, views: 30d}\n    schedule:", 1)
	s := startServer(t, config+promptHousekeeping)
	day := func(ago int) string { return time.Now().UTC().AddDate(0, 0, -ago).Format(time.DateOnly) }
	recent, old, ancient := day(1), day(20), day(40)
	s.ingest("till", sale(recent+"T10:00:00Z", "a", 1), sale(old+"T10:10:00Z", "a", 2), sale(old+"T10:50:00Z", "b", 4), sale(ancient+"T10:00:00Z", "a", 1000))
	s.run("till")
	s.tidyUntil("store/master", 1)
	s.takings(3, 7)

	for round, late := range []string{"c", "d"} {
		s.ingest("till", sale(old+"T11:00:00Z", "a", 1000), sale(old+"T11:00:00Z", "c", 8), sale(old+"T11:00:00Z", late, 8), sale(ancient+"T11:00:00Z", late, 1000))
		s.takings(4+round, 15+8*round)
		s.run("till", "full=true")
		s.takings(4+round, 15+8*round)
		s.run("till")
		s.tidyUntil("store/master", 1)
	}
	s.get("/v1/query?view=takings&from="+old+"T10:30:00Z").problem(http.StatusBadRequest, old, "expired", "align")
	s.post("/v1/sql", `{"sql": "select max(price) from till"}`).problem(http.StatusBadRequest, old, "expired")
	s.post("/v1/sql", `{"sql": "select max(price) from till where \"at\" >= '`+recent+`'"}`).expect(http.StatusOK)
	s.post(tillPath+"/rules", `{"where": "price = 2"}`).problem(http.StatusConflict, old)

	// An edit and its reversal lose nothing.
	s.restart(strings.Replace(config, "sum(price)", "max(price)", 1) + promptHousekeeping)
	s.run("till")
	s.post(tillPath+"/housekeeping", "").expect(http.StatusOK)
	s.get("/v1/query?view=takings").problem(http.StatusBadRequest, old, "came or changed later")
	s.restart(config + promptHousekeeping)
	s.takings(5, 23)
	entry := s.dataset("till")
	equal(t, "the events in the catalog", entry.Batch+entry.Speed, 5)
	equal(t, "the faults", len(read[verdict](s.post(tillPath+"/verify", ""), http.StatusOK).Faults), 0)
}

func TestCompactionDoesNotChangeWhichCopyCounts(t *testing.T) {
	s := startServer(t, tillConfig+promptHousekeeping)
	for i, at := range []string{"12", "10", "11"} {
		s.ingest("till", sale("2024-05-01T"+at+":00:00Z", "a", 1+i))
		s.run("till")
	}
	s.post(tillPath+"/housekeeping", "").expect(http.StatusOK)
	s.run("till")
	s.restart(strings.Replace(tillConfig, "    schedule:", "    dedupe_by: [who]\n    schedule:", 1))
	s.run("till")
	s.takings(1, 1)
	for i := range 6 {
		s.put(fmt.Sprint("/loads/", i), sale("2024-05-01T09:00:00Z", "b", 10+i)).expect(http.StatusOK)
		s.ingest("till", sale("2024-05-01T09:00:00Z", "a", 100))
		s.post(tillPath+"/housekeeping", "").expect(http.StatusOK)
	}
	s.run("till", "full=true")
	s.takings(2, 11)
}

func TestAFailedRunIsTriedAgain(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	var failures atomic.Int64
	s.store = storetest.Faulty(storetest.NewMemory(), func(op, key string) storetest.Fault {
		if op == storetest.OpPut && strings.HasPrefix(key, "views/") && failures.Add(1) == 1 {
			return storetest.FailBefore
		}
		return storetest.Pass
	})
	must(t, s.start(tillConfig))
	s.put("/loads/one?backfill=true", sale("2024-05-01T10:00:00Z", "a", 1)).problem(http.StatusServiceUnavailable, "recorded")
	eventually(t, "the second attempt", func() bool { return s.dataset("till").Batch == 1 })
	s.takings(1, 1)
}

func TestCompactionKeepsAFieldThatItsProcessDoesNotKnow(t *testing.T) {
	shared, grown := storetest.NewMemory(), strings.Replace(tillConfig, "price: int", "price: int, tip: int", 1)
	outdated, current := newServer(t), newServer(t)
	outdated.store, current.store = shared, shared
	must(t, outdated.start(tillConfig))
	must(t, current.start(grown))
	for range 2 {
		current.ingest("till", `{"at": "2024-05-01T10:00:00Z", "tip": 1}`)
		current.run("till")
	}
	outdated.post(tillPath+"/housekeeping", "").problem(http.StatusServiceUnavailable, "tip", "reload")
	current.run("till")
	equal(t, "the tips", toJSON(read[answer](current.post("/v1/sql", `{"sql": "select sum(tip) tips from till"}`), http.StatusOK).Rows), `[{"tips":2}]`)
}

func TestNothingSpoilsASealedDay(t *testing.T) {
	config := rewrite(tillConfig, "    schedule:", "    retention: {events: 10d}\n    schedule:", "sum(price)", "sum(price + cast(who as int) * 0)")
	s := startServer(t, config+promptHousekeeping)
	s.ingest("till", sale("2024-05-01T10:00:00Z", "1", 1), sale("2024-05-01T10:00:00Z", "2", 1000), sale("2024-05-02T10:00:00Z", "3", 2), sale("2024-05-02T10:00:00Z", "x", 1000))
	// The erasure's own runs must not seal the person in.
	s.post(tillPath+"/erasures", `{"field": "who", "values": ["2"]}`).expect(http.StatusOK)
	s.run("till")
	s.run("till")
	s.tidyUntil("store/master", 1) // the day on which the view fails
	s.post(tillPath+"/rules", `{"from": "2024-05-02", "where": "who = 'x'"}`).expect(http.StatusOK)
	s.takings(2, 3)

	s.ingest("till", sale("2024-05-01T10:00:00Z", "y", 1000), sale("2024-05-01T10:00:00Z", "4", 4))
	s.post(tillPath+"/runs?wait=true", "").problem(http.StatusInternalServerError, "2024-05-01", "--keep-sealed")
	s.post(tillPath+"/rules", `{"where": "who = 'y'"}`).problem(http.StatusConflict, "--keep-sealed")
	s.post(tillPath+"/rules", `{"where": "who = 'y'", "keep_sealed": true}`).expect(http.StatusOK)
	s.takings(3, 7)
}
