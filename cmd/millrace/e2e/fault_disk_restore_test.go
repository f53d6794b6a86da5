package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// keepCopy copies a folder of a server that it stops, and returns what stops it again and puts the copy back.
func (s *server) keepCopy(folder string) (restore func()) {
	s.stop()
	dir, kept := filepath.Join(s.dir, folder), s.t.TempDir()
	must(s.t, os.CopyFS(kept, os.DirFS(dir)))
	return func() {
		s.stop()
		must(s.t, os.RemoveAll(dir))
		must(s.t, os.CopyFS(dir, os.DirFS(kept)))
	}
}

// auditAcrossRun checks the answers before and after a run, and the views against master data.
func (b *till) auditAcrossRun(s *server) {
	s.t.Helper()
	b.audit(s)
	equal(s.t, "the run", s.run("orders").State, "succeeded")
	b.audit(s)
	equal(s.t, "the faults", len(read[verdict](s.post("/v1/datasets/orders/verify", ""), http.StatusOK).Faults), 0)
}

// salvage demands that a start names some lost orders, and goes on without them as the manual says.
func (s *server) salvage(yaml string, lost int) {
	s.t.Helper()
	consent := filepath.Join(s.dir, "log", "orders", "salvage")
	if err := s.start(yaml); err == nil || !strings.Contains(err.Error(), fmt.Sprint(lost, " acknowledged events")) || !strings.Contains(err.Error(), consent) {
		s.t.Fatalf("the start gave %v", err)
	}
	must(s.t, os.WriteFile(consent, nil, 0o600))
	must(s.t, s.start(yaml))
	eventually(s.t, "the loss to be known", func() bool { return s.kafkaEntry().Unaccepted == lost })
	s.post("/v1/query", tillQueries[0]).problem(http.StatusServiceUnavailable, fmt.Sprint(lost, " events"), "accept-loss")
	s.post("/v1/datasets/orders/accept-loss", "").expect(http.StatusOK)
}

// The copy has three orders. Two more follow, and are kept if what was not restored has them, or reported if it knows of them.
func TestAnOldCopyOfTheDataFolderCountsNothingTwice(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		folder                            string
		outside, archived, kept, reported bool
	}{
		{folder: ".", outside: true, archived: true, kept: true},
		{folder: ".", outside: true, reported: true},
		{folder: ".", archived: true},
		{folder: "log", archived: true, kept: true},
		{folder: "log", reported: true},
		{folder: "speed", archived: true, kept: true},
		{folder: "speed", kept: true},
		{folder: "store", kept: true},
	} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			t.Parallel()
			yaml := shop("manual") + "batch: {archive: {max_age: 1h}}\n"
			if c.outside {
				yaml += fmt.Sprintf("store: {url: %q}\n", "file://"+t.TempDir())
			}
			s, books := startServer(t, yaml), new(till)
			first := books.sell(3)
			s.sendKeyed("first", first).expect(http.StatusOK)
			books.audit(s)
			restore, copied := s.keepCopy(c.folder), *books
			s.restart(yaml)
			second := books.sell(2)
			s.sendKeyed("second", second).expect(http.StatusOK)
			if books.audit(s); c.archived {
				s.run("orders")
			}
			if restore(); !c.kept {
				*books = copied
			}
			if c.reported {
				s.salvage(yaml, 2)
			}
			s.restart(yaml)
			if books.audit(s); !c.kept {
				books.sell(2)
			}
			s.sendKeyed("first", first).expect(http.StatusOK)
			s.sendKeyed("second", second).expect(http.StatusOK)
			s.ingest("orders", books.sell(4)...) // which would be passed over, if they had old positions
			books.auditAcrossRun(s)
		})
	}
}

func TestAnOldCopyOfTheDataFolderCatchesUpWithKafka(t *testing.T) {
	t.Parallel()
	for _, archived := range []bool{false, true} {
		t.Run(fmt.Sprint("archived ", archived), func(t *testing.T) {
			s := startKafkaShop(t, 1)
			requests := [][]string{s.sell(3)}
			send := func() {
				for i, lines := range requests {
					s.insist(func() reply { return s.sendKeyed(fmt.Sprint(i), lines) }).expect(http.StatusOK)
				}
				s.check()
			}
			send()
			restore := s.keepCopy(".")
			s.reopen()
			requests = append(requests, s.sell(2))
			if send(); archived {
				s.run("orders")
			}
			restore()
			s.reopen()
			s.check()
			requests = append(requests, s.sell(4))
			send()
			s.auditAcrossRun(s.server)
		})
	}
}
