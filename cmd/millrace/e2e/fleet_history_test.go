package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

func TestAHistoryLargerThanMemoryAndDiskCache(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "fake")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "fake-secret")
	const days, perDay, memory, disk = 24, 300, 24 << 10, 32 << 10
	c := newCluster(t)
	var viewReads, viewBytes atomic.Int64
	c.bucket.open(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/views/") && r.Method == http.MethodPut {
			viewBytes.Add(r.ContentLength)
		} else if strings.Contains(r.URL.Path, "/views/") {
			viewReads.Add(1)
		}
		c.s3.ServeHTTP(w, r)
	}))
	s := startServer(t, shop("manual")+fmt.Sprintf("store: {url: s3://millrace/shop, endpoint: %q}\nmemory: {serving: %dKiB}\ncache: {disk: %dKiB}\n",
		c.bucket.URL, memory>>10, disk>>10))
	draw := rand.New(rand.NewPCG(1, 2))
	var lines []string
	var want []object
	for day := 1; day <= days; day++ {
		var sold int64
		for range perDay {
			items := draw.Int64N(1 << 40)
			sold += items
			lines = append(lines, rewrite(order(day, fmt.Sprint(items)), "DE", fmt.Sprintf("%016x", draw.Uint64())))
		}
		want = append(want, object{"orders": perDay, "sold": sold})
	}
	s.ingest("orders", lines...)
	s.run("orders")
	if viewBytes.Load() < 3*max(memory, disk) {
		t.Fatalf("the view has only %d bytes", viewBytes.Load())
	}

	ask := func(query string, want []object) {
		t.Helper()
		rows := read[answer](s.post("/v1/query", query, "Cache-Control", "no-cache"), http.StatusOK).Rows
		for _, row := range rows {
			delete(row, "time")
		}
		equal(t, query, toJSON(rows), toJSON(want))
		eventually(t, "memory to be within its budget", func() bool { return s.metric("millrace_serving_memory_bytes") <= memory })
		if size := sizeOfCopies(t, s.dir); size == 0 || size > disk {
			t.Fatalf("the cache has %d bytes, with a budget of %d", size, disk)
		}
	}
	const filtered = `"view": "sales", "metrics": ["orders", "sold"], "where": "country <> 'none'"` // which needs every row
	for range 2 {
		before := viewReads.Load()
		ask(`{`+filtered+`, "granularity": "1d"}`, want)
		equal(t, "whether the view was read from the store", viewReads.Load() > before, true)
		ask(`{`+filtered+`, "granularity": "1m"}`, want) // from the events
	}

	// A few days fit the disk cache, and not the memory.
	few := `{` + filtered + `, "granularity": "1d", "to": "2024-05-04T00:00:00Z"}`
	eventually(t, "an answer from the disk cache alone", func() bool {
		reads, loads := viewReads.Load(), s.metric("millrace_serving_files_loaded_total")
		ask(few, want[:3])
		return viewReads.Load() == reads && s.metric("millrace_serving_files_loaded_total") > loads
	})
}

func sizeOfCopies(t *testing.T, dataDir string) (size int64) {
	copies, err := filepath.Glob(filepath.Join(dataDir, "cache", "*.copy"))
	must(t, err)
	for _, name := range copies {
		if info, err := os.Stat(name); err == nil { // it may have been dropped since
			size += info.Size()
		}
	}
	return size
}
