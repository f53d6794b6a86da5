package e2e

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/millrace/millrace/shared/store/storetest"
)

const (
	tillPath   = "/v1/datasets/till"
	tillConfig = `
datasets:
  till:
    time: at
    schedule: manual
    fields: {who: string, price: int}
views:
  takings: {dataset: till, grain: 1h, dimensions: [who], metrics: {sales: count(*), total: sum(price)}}
`
	promptHousekeeping = "housekeeping: {every: 1h, grace: 1ms, keep_snapshots: 0}\n"
)

type loadReport struct {
	ID, State                string
	Rows, Accepted, Rejected int
	Repeated                 bool
	ResumedAt                int `json:"resumed_at"`
}

type verdict struct {
	Faults []struct{ Day, View, File, Problem string }
}

func sale(at, who string, price any) string {
	return toJSON(object{"at": at, "who": who, "price": price})
}

func (s *server) put(path string, lines ...string) reply {
	return s.call(http.MethodPut, tillPath+path, []byte(strings.Join(lines, "\n")))
}

func (s *server) takings(sales, total int) {
	s.t.Helper()
	want := object{"sales": sales, "total": total}
	if sales == 0 {
		want["total"] = nil
	}
	equal(s.t, "the takings", s.rows(`{"view": "takings"}`), toJSON([]object{want}))
}

// files lists what is under a folder of the data folder, but for Delta logs.
func (s *server) files(folder string) (names []string) {
	must(s.t, filepath.WalkDir(filepath.Join(s.dir, folder), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.Contains(name, "_delta_log") {
			names = append(names, name)
		}
		return nil
	}))
	return names
}

// tidyUntil does housekeeping until a folder has so many files, as that waits for the grace to pass.
func (s *server) tidyUntil(folder string, files int) {
	s.t.Helper()
	eventually(s.t, fmt.Sprint(files, " files in ", folder), func() bool {
		s.post(tillPath+"/housekeeping", "").expect(http.StatusOK)
		return len(s.files(folder)) == files
	})
}

func TestALoadIsAllOrNothing(t *testing.T) {
	s := startServer(t, tillConfig)
	good, bad := sale("2024-05-01T10:00:00Z", "a", 5), sale("2024-05-01T11:00:00Z", "b", 1.5)
	equal(t, "the line", s.put("/loads/one", good, bad).problem(http.StatusBadRequest, "price", "Nothing was loaded").Line, 2)
	s.get(tillPath + "/loads/one").problem(http.StatusNotFound)
	equal(t, "a dry run", read[loadReport](s.put("/loads/one?on_error=skip&dry_run=true", good, bad), http.StatusOK), loadReport{"one", "checked", 2, 1, 1, false, 0})
	s.takings(0, 0)

	equal(t, "the load", read[loadReport](s.put("/loads/one?on_error=skip", good, bad), http.StatusOK), loadReport{"one", "loaded", 2, 1, 1, false, 0})
	entry := s.dataset("till")
	equal(t, "speed and rejected events", [2]int{entry.Speed, entry.Rejected}, [2]int{1, 1})
	s.call(http.MethodDelete, tillPath+"/loads/one", nil).expect(http.StatusOK)
	s.takings(0, 0)
	equal(t, "repeated after an undo", read[loadReport](s.put("/loads/one", good), http.StatusOK).Repeated, false)
	s.takings(1, 5)
	s.put("/loads/..", good).problem(http.StatusBadRequest, "id")
}

func TestAppendsCountEachRowOnce(t *testing.T) {
	s := startServer(t, tillConfig)
	row := func(price int) string { return sale("2024-05-01T10:00:00Z", "a", price) }
	s.put("/loads/tail?first_row=0", row(1), row(2)).expect(http.StatusOK)
	s.put("/loads/tail?first_row=3", row(8)).problem(http.StatusConflict, "gap")
	s.put("/loads/tail?first_row=1", row(2), row(4)).expect(http.StatusOK)
	s.run("till")
	equal(t, "repeated", read[loadReport](s.put("/loads/tail?first_row=1", row(2), row(4)), http.StatusOK).Repeated, true)
	s.put("/loads/tail?first_row=3", row(8)).expect(http.StatusOK)
	s.put("/loads/tail?first_row=4&on_error=skip", "{}", row(16)).expect(http.StatusOK)
	s.put("/loads/tail?first_row=3&on_error=skip", row(8), "{}", row(16), "{}", row(32)).expect(http.StatusOK)
	s.restart(tillConfig)
	s.takings(6, 63)
	equal(t, "the rejected events", s.dataset("till").Rejected, 2)
	s.call(http.MethodDelete, tillPath+"/loads/tail", nil).expect(http.StatusOK)
	s.takings(0, 0)
}

func TestAnInterruptedLoadResumes(t *testing.T) {
	const rows = 120 // of 500 KB each, which is far more than is read ahead
	s := startServer(t, tillConfig)
	var file bytes.Buffer
	for i := range rows {
		fmt.Fprintf(&file, `{"at":"2024-05-01T10:00:00Z","price":1,"note":"%d%s"}`+"\n", i, strings.Repeat("x", 500_000))
	}
	broken := io.MultiReader(bytes.NewReader(file.Bytes()[:file.Len()-100]), iotest.ErrReader(io.ErrUnexpectedEOF))
	s.send(httptest.NewRequest(http.MethodPut, tillPath+"/loads/big", broken)).problem(http.StatusServiceUnavailable, "resume")
	s.takings(0, 0)
	s.restart(tillConfig)
	got := read[loadReport](s.call(http.MethodPut, tillPath+"/loads/big", file.Bytes()), http.StatusOK)
	if got.ResumedAt == 0 || got.Rows != rows {
		t.Errorf("got %+v, want %d rows, resumed at some", got, rows)
	}
	s.takings(rows, rows)
}

func TestRejectsAreReplayedOnce(t *testing.T) {
	s := startServer(t, tillConfig)
	s.post(tillPath+"/events?on_error=skip", sale("01/05/2024", "a", 1)+"\n{broken").expect(http.StatusOK)
	s.put("/loads/one?on_error=skip", sale("02/05/2024", "b", 2)).expect(http.StatusOK)
	type outcome struct {
		Replayed int
		Still    int `json:"still_rejected"`
	}
	replay := func(body string) outcome {
		return read[outcome](s.post(tillPath+"/rejects/replay", body), http.StatusOK)
	}
	equal(t, "with nothing fixed", replay(""), outcome{0, 3})
	equal(t, "a dry run", replay(`{"time_format": "%d/%m/%Y", "dry_run": true}`), outcome{2, 1})
	s.takings(0, 0)
	equal(t, "the replay", replay(`{"time_format": "%d/%m/%Y"}`), outcome{2, 1})
	s.post(tillPath+"/housekeeping", "").expect(http.StatusOK)
	equal(t, "the next one", replay(`{"time_format": "%d/%m/%Y"}`), outcome{0, 1})
	s.takings(2, 3)
	equal(t, "those marked", strings.Count(string(s.get(tillPath+"/rejects").body), `"replayed":true`), 2)
	s.call(http.MethodDelete, tillPath+"/loads/one", nil).problem(http.StatusConflict, "replay-1")
	s.call(http.MethodDelete, tillPath+"/loads/replay-1", nil).expect(http.StatusOK)
	s.takings(0, 0)
	equal(t, "after an undo", replay(`{"time_format": "%d/%m/%Y"}`), outcome{2, 1})
}

func TestRules(t *testing.T) {
	s := startServer(t, tillConfig)
	s.ingest("till", sale("2024-05-01T10:00:00Z", "7", 1), sale("2024-05-02T10:00:00Z", "8", 2))
	before := s.run("till").Snapshot
	master := fmt.Sprint(s.files("store/master"))
	for body, words := range map[string]string{
		`{}`: "every event", `{"where": "whom = 'a'"}`: "whom", `{"where": "price"}`: "true or false", `{"where": "at < now()"}`: "now",
		`{"from": "2024-05-01", "to": "2024-05-01"}`: "empty", `{"where": "cast(who as date) is null"}`: "fails on an event",
	} {
		s.post(tillPath+"/rules", body).problem(http.StatusBadRequest, words)
	}
	rule := read[struct {
		ID     string
		Events int
	}](s.post(tillPath+"/rules", `{"to": "2024-05-02", "where": "cast(who as int) = 7"}`), http.StatusOK)
	equal(t, "the events matched", rule.Events, 1)
	equal(t, "the files of master data", fmt.Sprint(s.files("store/master")), master)
	s.takings(1, 2)
	equal(t, "the days that differ", toJSON(read[struct{ Days []object }](s.get(fmt.Sprint(tillPath, "/diff?from=", before)), http.StatusOK).Days),
		`[{"day":"2024-05-01","events_after":0,"events_before":1}]`)

	// The condition fails on the second of these, which therefore counts.
	s.ingest("till", sale("2024-05-01T10:00:00Z", "7", 4), sale("2024-05-01T10:00:00Z", "seven", 8))
	s.takings(2, 10)
	s.run("till")
	s.takings(2, 10)
	s.call(http.MethodDelete, tillPath+"/rules/"+rule.ID, nil).expect(http.StatusOK)
	s.takings(4, 15)
}

func TestAsOfATime(t *testing.T) {
	s := startServer(t, tillConfig)
	moments := []time.Time{time.Now()}
	for range 3 {
		s.ingest("till", sale("2024-05-01T10:00:00Z", "a", 1))
		s.run("till")
		moments = append(moments, time.Now())
	}
	s.ingest("till", sale("2024-05-01T10:00:00Z", "a", 1))
	for sales, at := range moments {
		got := read[answer](s.post("/v1/sql", toJSON(object{"sql": "select count(*) n from till where price > 0", "as_of": at})), http.StatusOK)
		equal(t, "the rows", toJSON(got.Rows), fmt.Sprintf(`[{"n":%d}]`, sales))
	}
	s.get("/v1/query?view=takings&as_of=4").problem(http.StatusNotFound, "the newest is 3")
}

func TestAnErasureLeavesNoTraceInTheDataFolder(t *testing.T) {
	const person = "q7Zr-Xw92-kTb5-Ym3e" // too irregular for compression to hide
	s := startServer(t, tillConfig)
	traces := func() (found []string) {
		for _, name := range s.files(".") {
			if file, err := os.Open(name); err == nil { // the speed layer's files come and go, and are sparse
				if data, _ := io.ReadAll(io.LimitReader(file, 1<<20)); bytes.Contains(data, []byte(person)) {
					found = append(found, name)
				}
				must(t, file.Close())
			}
		}
		return found
	}
	for day := range 3 {
		at := fmt.Sprintf("2024-05-0%dT10:00:00Z", 1+day%2)
		s.post(tillPath+"/events?on_error=skip", strings.Join([]string{sale(at, person, 100), sale(at, "b", 1), sale(at, person, 0.5), sale(at, "b", 0.5)}, "\n")).expect(http.StatusOK)
		s.run("till")
		s.post(tillPath+"/housekeeping", "").expect(http.StatusOK)
	}
	s.put("/loads/one", sale("2024-05-03T10:00:00Z", person, 100)).expect(http.StatusOK)
	s.ingest("till", sale("2024-05-03T10:00:00Z", person, 100))
	if len(traces()) < 6 {
		t.Fatalf("the person is only in %v", traces())
	}
	type report struct {
		State           string
		Events, Rejects int
	}
	equal(t, "a dry run", read[report](s.post(tillPath+"/erasures", `{"field": "who", "values": ["`+person+`"], "dry_run": true}`), http.StatusOK), report{"checked", 5, 3})
	s.takings(8, 503)
	equal(t, "the report", read[report](s.post(tillPath+"/erasures", `{"field": "who", "values": ["`+person+`"]}`), http.StatusOK), report{"done", 5, 3})
	s.takings(3, 3)
	equal(t, "the traces", fmt.Sprint(traces()), "[]")
	equal(t, "the rejects left", len(read[rejectsPage](s.get(tillPath+"/rejects"), http.StatusOK).Rejects), 3)
}

func TestVerifyNamesWhatDiffersOrIsDamaged(t *testing.T) {
	s := startServer(t, tillConfig)
	s.ingest("till", sale("2024-05-01T10:00:00Z", "a", 1), sale("2024-05-02T10:00:00Z", "a", 2), sale("2024-05-03T10:00:00Z", "a", 4))
	s.run("till")
	outdated := s.files("store/views")[0]
	s.ingest("till", sale("2024-05-01T10:00:00Z", "a", 8))
	s.run("till")
	equal(t, "the faults", len(read[verdict](s.post(tillPath+"/verify", ""), http.StatusOK).Faults), 0)

	views, master := slices.DeleteFunc(s.files("store/views"), func(name string) bool { return name == outdated }), s.files("store/master")
	must(t, os.Rename(outdated, views[0]))
	must(t, os.Remove(views[1]))
	data, err := os.ReadFile(master[3])
	must(t, err)
	data[len(data)/20] ^= 1
	must(t, os.WriteFile(master[3], data, 0o600))

	faults := read[verdict](s.post(tillPath+"/verify", ""), http.StatusOK).Faults
	equal(t, "the faults", len(faults), 3)
	for i, want := range [][]string{{"2024-05-01 takings", "is 1, and master data gives 2"}, {"2024-05-02 takings", filepath.Base(views[1]), "gone"}, {"2024-05-03", filepath.Base(master[3]), "damaged"}} {
		for _, words := range want {
			if !strings.Contains(fmt.Sprint(faults[i]), words) {
				t.Errorf("the fault %v lacks %q", faults[i], words)
			}
		}
	}
}

func TestRulesAndErasuresFollowAKeyIntoItsField(t *testing.T) {
	s := startServer(t, tillConfig)
	events := []string{
		`{"at": "2024-05-01T10:00:00Z", "price": 1}`, `{"at": "2024-05-01T10:00:00Z", "price": 10, "client": {"bot": true}}`,
		`{"at": "2024-05-01T10:00:00Z", "price": 100, "mail": "a@example.com"}`,
	}
	s.ingest("till", events...)
	s.post(tillPath+"/rules", `{"where": "_extra->'client'->>'bot' = 'true'"}`).expect(http.StatusOK)
	s.restart(rewrite(tillConfig, "price: int", "price: int, email: {type: string, path: mail}, bot: {type: bool, path: client.bot}"))
	s.ingest("till", events...)
	s.takings(4, 202)
	rule := read[struct{ ID string }](s.post(tillPath+"/rules", `{"where": "email = 'a@example.com'"}`), http.StatusOK)
	s.call(http.MethodDelete, tillPath+"/rules/"+rule.ID, nil).expect(http.StatusOK)
	s.post(tillPath+"/erasures", `{"field": "_extra->>'$.mail'", "values": ["a@example.com"]}`).expect(http.StatusOK)
	s.takings(2, 2)
	for _, name := range s.files("store/rules") {
		if data, err := os.ReadFile(name); err != nil || bytes.Contains(data, []byte("example.com")) {
			t.Errorf("%s holds %s (%v)", name, data, err)
		}
	}
}

func TestAFieldCannotTakeAColumnFromARule(t *testing.T) {
	const file = "at,price,Tier\n2024-05-01T10:00:00Z,100,test\n2024-05-01T10:00:00Z,1,gold\n"
	s := startServer(t, tillConfig)
	s.post(tillPath+"/events?missing=who", file, "Content-Type", "text/csv").expect(http.StatusOK)
	s.post(tillPath+"/rules", `{"where": "_extra->>'Tier' = 'test'"}`).expect(http.StatusOK)
	s.stop()
	if err := s.start(rewrite(tillConfig, "price: int", "price: int, tier: string")); err == nil || !strings.Contains(err.Error(), "the rule's key as its path") {
		t.Fatalf("the start gave %v", err)
	}
	s.restart(rewrite(tillConfig, "price: int", "price: int, tier: {type: string, path: Tier}"))
	s.post(tillPath+"/events?missing=who", file, "Content-Type", "text/csv").expect(http.StatusOK)
	s.takings(2, 2)
}

func TestAnErasureNamesAFieldThatItsKeyResembles(t *testing.T) {
	const file = "at,price,Email\n2024-05-01T10:00:00Z,100,a@example.com\n2024-05-01T10:00:00Z,1,b@example.com\n"
	s := startServer(t, tillConfig)
	s.post(tillPath+"/events?missing=who", file, "Content-Type", "text/csv").expect(http.StatusOK)
	s.restart(rewrite(tillConfig, "price: int", "price: int, email: string"))
	s.post(tillPath+"/events?missing=who", file, "Content-Type", "text/csv").expect(http.StatusOK)
	report := s.post(tillPath+"/erasures", `{"field": "_extra->>'Email'", "values": ["a@example.com"]}`)
	if remains := fmt.Sprint(read[struct{ Remains []string }](report, http.StatusOK).Remains); !strings.Contains(remains, "erase by email too") {
		t.Errorf("what remains is %s", remains)
	}
	s.takings(3, 102) // in JSON, `email` could be someone else's
	s.post(tillPath+"/erasures", `{"field": "email", "values": ["a@example.com"]}`).expect(http.StatusOK)
	s.takings(2, 2)
}

func TestAnErasureFindsRejectsHoweverTheyAreSpelled(t *testing.T) {
	s := startServer(t, tillConfig)
	others := []string{`{"at": "2024-05-17", "who": "order 17", "price": "x"}`, `not 170`}
	theirs := []string{`{"who": "a\/b"}`, `{"WHO": " J\u00d6RG"}`, `{"who": "a\/b" broken`, "{\"who\": \"j\xf6rg\"}", `{"id": 17}`, `{"body": "{\"who\": \"jörg\"}"}`}
	for _, line := range slices.Concat(others, theirs) {
		s.post(tillPath+"/events?on_error=skip", line).expect(http.StatusOK)
	}
	for range 2 { // a repeat gets the same report
		report := s.post(tillPath+"/erasures", `{"id": "6f1e9f0e-8a53-4f3c-9d57-0d6c1f1b2a10", "field": "who", "values": ["a/b", "jörg", "17"]}`)
		equal(t, "the rejects erased", read[struct{ Rejects int }](report, http.StatusOK).Rejects, len(theirs))
	}
	left := read[rejectsPage](s.get(tillPath+"/rejects"), http.StatusOK).Rejects
	equal(t, "those left", len(left), 2)
	equal(t, "those left", left[1].Raw+left[0].Raw, others[0]+others[1])
}

func TestAReplayBringsBackNothingThatWasReplaced(t *testing.T) {
	s := startServer(t, tillConfig)
	s.put("/loads/wrong?on_error=skip", sale("2024-05-01T10:00:00Z", "a", 1000), sale("01/05/2024", "b", 1000), sale("02/05/2024", "c", 1)).expect(http.StatusOK)
	s.put("/loads/right?on_error=skip&hold=true", sale("2024-05-01T10:00:00Z", "a", 2), sale("01/05/2024", "b", 4)).expect(http.StatusOK)
	s.post(tillPath+"/loads", `{"loads": ["right"], "replace": {"from": "2024-05-01", "to": "2024-05-02"}}`).expect(http.StatusOK)
	s.post(tillPath+"/rejects/replay", `{"time_format": "%d/%m/%Y"}`).expect(http.StatusOK)
	s.takings(3, 7)
}

func TestLostRulesDoNotBringEventsBack(t *testing.T) {
	s := startServer(t, tillConfig)
	s.ingest("till", sale("2024-05-01T10:00:00Z", "a", 1))
	s.post(tillPath+"/rules", `{"where": "who = 'a'"}`).expect(http.StatusOK)
	must(t, os.Remove(s.files("store/rules")[0]))
	s.post(tillPath+"/runs?wait=true", "").problem(http.StatusInternalServerError, "rules/till/", "backup")
	s.takings(0, 0)
	equal(t, "the faults", len(read[verdict](s.post(tillPath+"/verify", ""), http.StatusOK).Faults), 1)
}

func TestAReloadKeepsAViewThatWorks(t *testing.T) {
	s := newServer(t).serveFile(tillConfig)
	s.ingest("till", sale("2024-05-01T10:00:00Z", "a", 1))
	s.run("till")
	s.edit(rewrite(tillConfig, "sum(price)", "sum(who::int)"))
	s.post(reloadPath, "").problem(http.StatusUnprocessableEntity, "takings", "2024-05-01", "try_cast")
	s.takings(1, 1)
}

func TestARunOfAnotherProcessIsNotTakenForDead(t *testing.T) {
	shared, reached, release := storetest.NewMemory(), make(chan struct{}), make(chan struct{})
	busy, other := newServer(t), newServer(t)
	hold := sync.OnceFunc(func() {
		close(reached)
		<-release
	})
	other.store, busy.store = shared, storetest.Faulty(shared, func(op, key string) storetest.Fault {
		if op == storetest.OpPut && strings.HasPrefix(key, "views/") {
			hold()
		}
		return storetest.Pass
	})
	must(t, busy.start(tillConfig))
	must(t, other.start(tillConfig))
	busy.ingest("till", sale("2024-05-01T10:00:00Z", "a", 1))
	run := busy.post(tillPath+"/runs", "").expect(http.StatusAccepted).header.Get("Location")
	<-reached
	state, canceled := other.get(run), other.call(http.MethodDelete, run, nil)
	close(release)
	equal(t, "the state", read[batchRun](state, http.StatusOK).State, "running")
	canceled.problem(http.StatusConflict, "another process")
	equal(t, "the state at its end", read[batchRun](other.get(run+"?wait=true"), http.StatusOK).State, "succeeded")
}
