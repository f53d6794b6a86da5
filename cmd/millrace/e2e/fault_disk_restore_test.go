package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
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

// The copy has three orders. Two more follow, and are kept if what was not restored has them.
func TestAnOldCopyOfTheDataFolderCountsNothingTwice(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		folder                  string
		outside, archived, kept bool
	}{
		{folder: ".", outside: true, archived: true, kept: true},
		{folder: ".", outside: true},
		{folder: ".", archived: true},
		{folder: "log", archived: true, kept: true},
		{folder: "log"},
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
			s.ingest("orders", books.sell(2)...)
			if books.audit(s); c.archived {
				s.run("orders")
			}
			if restore(); !c.kept {
				*books = copied
			}
			s.restart(yaml)
			books.audit(s)
			s.sendKeyed("first", first).expect(http.StatusOK)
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
