package e2e

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/millrace/millrace/cmd/millrace/node"
	"github.com/millrace/millrace/shared/config"
)

const (
	roomyDisk = 1 << 40
	// tightSpeed makes the speed layer write to its disk after a few thousand groups.
	tightSpeed = "memory: {speed: 1MiB}\n"
)

// gauge stands in for the system's measure of free space: that of the data folder, and that of any other.
type gauge struct{ data, store atomic.Int64 }

func newGauge() *gauge {
	g := new(gauge)
	g.data.Store(roomyDisk)
	g.store.Store(roomyDisk)
	return g
}

func (g *gauge) restart(s *server, yaml string) {
	s.t.Helper()
	s.stop()
	cfg, err := config.Parse("millrace.yaml", []byte(yaml), nil)
	must(s.t, err)
	s.node, err = node.Start(s.t.Context(), node.Options{
		Config: cfg, DataDir: s.dir, Logger: slog.New(slog.NewTextHandler(s.t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})),
		FreeSpace: func(dir string) (int64, error) {
			if dir == s.dir {
				return g.data.Load(), nil
			}
			return g.store.Load(), nil
		},
	})
	must(s.t, err)
}

// sellAbroad returns orders that each make a large group of their own.
func (b *till) sellAbroad(n int) []string {
	lines := b.sell(n)
	for i := range lines {
		lines[i] = strings.Replace(lines[i], "DE", fmt.Sprintf("%01000d", b.orders-i), 1)
	}
	return lines
}

func TestIngestAndLoadsPauseWhileADiskIsLow(t *testing.T) {
	t.Parallel()
	for _, folder := range []string{"the data folder", "the store"} {
		t.Run(folder, func(t *testing.T) {
			t.Parallel()
			s, disks, books := newServer(t), newGauge(), new(till)
			yaml, low := shop("manual")+"batch: {archive: {max_age: 1h}}\n", &disks.data
			if folder == "the store" {
				yaml, low = yaml+fmt.Sprintf("store: {url: %q}\n", "file://"+t.TempDir()), &disks.store
			}
			load := func(lines []string) reply {
				return s.call(http.MethodPut, "/v1/datasets/orders/loads/file", []byte(strings.Join(lines, "\n")))
			}
			disks.restart(s, yaml)
			first := books.sell(3)
			s.sendKeyed("first", first).expect(http.StatusOK)

			low.Store(1 << 20)
			paused := func() {
				for _, r := range []reply{s.sendKeyed("second", void(2)), load(void(2)), s.get("/readyz")} {
					r.problem(http.StatusServiceUnavailable, "the disk of "+folder, "1.0 MiB free")
					equal(t, "whether it has Retry-After", r.header.Get("Retry-After") != "", true)
				}
				s.sendKeyed("first", first).expect(http.StatusOK)
				books.audit(s)
			}
			paused()
			equal(t, "the free bytes", int64(s.metric("millrace_disk_free_bytes"))%roomyDisk, 1<<20)
			disks.restart(s, yaml)
			paused()
			equal(t, "the run", s.run("orders").State, "succeeded")
			equal(t, "whether the log is trimmed", strings.Contains(fmt.Sprint(s.files("log")), ".log"), false)
			paused()

			low.Store(roomyDisk)
			s.awaitReady()
			s.sendKeyed("second", books.sell(2)).expect(http.StatusOK)
			load(books.sell(2)).expect(http.StatusOK)
			books.audit(s)
		})
	}
}

// readerThen calls do after each read.
type readerThen struct {
	io.Reader
	do func()
}

func (r readerThen) Read(into []byte) (int, error) {
	defer r.do()
	return r.Reader.Read(into)
}

func TestALoadThatAFullDiskCutsOffShowsNothingAndResumes(t *testing.T) {
	t.Parallel()
	const path = "/v1/datasets/orders/loads/file?format=ndjson"
	s, disks, books := newServer(t), newGauge(), new(till)
	disks.restart(s, shop("manual"))
	s.ingest("orders", books.sell(1)...)
	before := *books
	file := strings.Join(books.sell(10), "\n")
	half := readerThen{strings.NewReader(file[:len(file)/2+3]), func() { disks.data.Store(1 << 20) }}
	s.send(httptest.NewRequest(http.MethodPut, path, io.MultiReader(half, strings.NewReader(file[len(file)/2+3:])))).
		problem(http.StatusServiceUnavailable, "the disk of the data folder", "send it again")
	before.audit(s)
	disks.data.Store(roomyDisk)
	s.call(http.MethodPut, path, []byte(file)).expect(http.StatusOK)
	books.auditAcrossRun(s)
}

func TestOutsideProducersCannotFillTheDisk(t *testing.T) {
	s, disks := newKafkaShop(t, 1), newGauge()
	disks.data.Store(0)
	disks.restart(s.server, s.yaml+tightSpeed+"query: {max_lag: 100ms}\n")
	producer := s.topic.Producer()
	producer.Send(0, s.sell(3)...)
	s.insist(func() reply { return s.sendKeyed("k", []string{order(1, "4")}) }).expect(http.StatusOK)
	s.sell(1)
	s.check() // from memory

	overflow := func() {
		eventually(t, "a query to name the disk", func() bool {
			r := s.post("/v1/query", tillQueries[0])
			if r.status == http.StatusOK {
				equal(t, "an answer", toJSON(read[answer](r, http.StatusOK).Rows), s.till.rows())
				producer.Send(0, s.sellAbroad(300)...)
			}
			return r.status == http.StatusServiceUnavailable && strings.Contains(string(r.body), "the disk of the data folder")
		})
		equal(t, "the speed layer's files", fmt.Sprint(s.files("speed")), "[]")
	}
	overflow()
	equal(t, "the run", s.run("orders").State, "succeeded") // which empties the speed layer
	s.check()
	overflow()
	disks.data.Store(roomyDisk)
	s.check()
	eventually(t, "the speed layer to be saved", func() bool { return len(s.files("speed")) > 0 })
}
