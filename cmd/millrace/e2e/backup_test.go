package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/millrace/millrace/shared/backup"
	"github.com/millrace/millrace/shared/store/storetest"
)

// Each backup is taken while events, loads, runs and housekeeping go on, and has some whole prefix of them.
func TestABackupOfABusyStoreRestores(t *testing.T) {
	const config = tillConfig + "batch: {archive: {max_age: 2ms}}\nhousekeeping: {every: 10ms}\n"
	s, live := newServer(t), storetest.NewMemory()
	s.store = live
	must(t, s.start(config))
	round := func(i int) (load, event string) {
		return sale("2024-05-01T10:00:00Z", fmt.Sprint("load", i), 1), sale("2024-05-02T10:00:00Z", fmt.Sprint("event", i), 1)
	}
	// The backup's own reads drive the rounds, so that these fall between its passes on any machine.
	var (
		turn   sync.Mutex
		rounds int
	)
	work := func() {
		turn.Lock()
		defer turn.Unlock()
		load, event := round(rounds)
		s.put(fmt.Sprint("/loads/", rounds), load).expect(http.StatusOK)
		s.ingest("till", event)
		s.run("till")
		s.post(tillPath+"/housekeeping", "").expect(http.StatusOK)
		rounds++
	}
	work()
	busy := storetest.Faulty(live, func(op, _ string) storetest.Fault {
		if op == storetest.OpList {
			work()
		}
		return storetest.Pass
	})
	saved, quiet := storetest.NewMemory(), func(backup.Copied) {}
	_, err := backup.Save(t.Context(), busy, saved, quiet)
	must(t, err)
	if _, err := backup.Restore(t.Context(), saved, live, quiet); err == nil {
		t.Fatal("a restore overwrote a store")
	}

	restored := newServer(t)
	restored.store = storetest.NewMemory()
	failing := storetest.Faulty(restored.store, func(_, key string) storetest.Fault {
		if strings.HasPrefix(key, "views/") {
			return storetest.FailBefore
		}
		return storetest.Pass
	})
	if _, err := backup.Restore(t.Context(), saved, failing, quiet); err == nil {
		t.Fatal("the restore did not fail")
	}
	if err := restored.start(config); err == nil || !strings.Contains(err.Error(), "restore") {
		t.Fatalf("a start on half a store gave %v", err)
	}
	_, err = backup.Restore(t.Context(), saved, restored.store, quiet)
	must(t, err)
	must(t, restored.start(config))
	restored.takings(6, 6) // the rounds before the listing of master data's log
	for i := range rounds {
		load, _ := round(i)
		equal(t, "repeated", read[loadReport](restored.put(fmt.Sprint("/loads/", i), load), http.StatusOK).Repeated, i < 3)
	}
	restored.run("till")
	restored.takings(3+rounds, 3+rounds)
	equal(t, "the faults", len(read[verdict](restored.post(tillPath+"/verify", ""), http.StatusOK).Faults), 0)
}
