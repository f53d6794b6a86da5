package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/runs"
	"github.com/millrace/millrace/shared/store/storetest"
)

// sized returns events whose sizes count from first to last.
func sized(first, last int) string {
	var events strings.Builder
	for size := first; size <= last; size++ {
		fmt.Fprintf(&events, `{"at":"2024-03-01T10:00:00Z","country":"DE","amount":1,"size":%d}`+"\n", size)
	}
	return events.String()
}

// sizeTotals returns what the dataset holds, and what it would if it had each size from 1 to last once.
func sizeTotals(t *testing.T, last int) (got, want string) {
	t.Helper()
	got, err := runSQL(t, "", "select count(*) as n, count(distinct size) as sizes, coalesce(sum(size), 0) as total from orders", "--format", "csv")
	if err != nil {
		t.Fatal(err)
	}
	return got, fmt.Sprintf("n,sizes,total\n%d,%[1]d,%d\n", last, last*(last+1)/2)
}

func expectSizes(t *testing.T, last int) {
	t.Helper()
	if got, want := sizeTotals(t, last); got != want {
		t.Fatalf("the dataset holds\n%swant\n%s", got, want)
	}
}

// inFolderWith moves the test to a new folder that holds the given files.
func inFolderWith(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range files {
		appendTo(t, name, content)
	}
}

func appendTo(t *testing.T, name, content string) {
	t.Helper()
	must(0, os.MkdirAll(filepath.Dir(name), 0o750))
	file := must(os.OpenFile(name, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600))
	must(file.WriteString(content))
	must(0, file.Close())
}

// behindProxy points the test's commands at an empty node, by way of a function that may interfere.
func behindProxy(t *testing.T, handle func(node http.Handler, w http.ResponseWriter, r *http.Request)) {
	t.Helper()
	node := startNode(t, ordersConfig, storetest.NewMemory())
	useServer(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(node, w, r) }))
}

func countUploads(t *testing.T) *atomic.Int64 {
	t.Helper()
	var uploads atomic.Int64
	behindProxy(t, func(node http.Handler, w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut {
			uploads.Add(1)
		}
		node.ServeHTTP(w, r)
	})
	return &uploads
}

// withInput runs a command line with some standard input, and returns all that it printed.
func withInput(t *testing.T, input, line string) (string, error) {
	t.Helper()
	var out bytes.Buffer
	root := rootCommand()
	root.SetArgs(strings.Fields(line))
	root.SetIn(strings.NewReader(input))
	root.SetOut(&out)
	root.SetErr(&out)
	err := root.ExecuteContext(t.Context())
	return out.String(), err
}

func loadFiles(t *testing.T, args string) (loads []runs.Load, stderr string) {
	t.Helper()
	stdout, stderr, status := millrace(t, "load orders --output json "+args)
	var result runs.Committed
	if err := json.Unmarshal([]byte(stdout), &result); err != nil || status != 0 {
		t.Fatalf("load %s: status %d: %s", args, status, stderr)
	}
	return result.Loads, stderr
}

func TestLoadedFileIsNotSentAgain(t *testing.T) {
	uploads := countUploads(t)
	inFolderWith(t, map[string]string{"a.ndjson": sized(1, 3), "copy.ndjson": sized(1, 3)})
	loadFiles(t, "a.ndjson --dry-run")
	expectSizes(t, 0)
	loads, _ := loadFiles(t, "a.ndjson copy.ndjson")
	if loads[0].Repeated || !loads[1].Repeated || loads[0].ID != loads[1].ID {
		t.Errorf("the loads are %+v", loads)
	}
	undo := "undo orders " + loads[0].ID
	if loads, stderr := loadFiles(t, "copy.ndjson"); !loads[0].Repeated || stderr != "" {
		t.Errorf("the repeat is %+v, with %q", loads, stderr)
	}
	if _, stderr := loadFiles(t, "a.ndjson --map size=amount"); !strings.Contains(stderr, "other options") || !strings.Contains(stderr, undo) {
		t.Errorf("a repeat with other options said %q", stderr)
	}
	if got, err := withInput(t, sized(1, 3), "load orders -"); err != nil || !strings.Contains(got, "repeated") || uploads.Load() != 2 {
		t.Errorf("after %d uploads, standard input gave %v and\n%s", uploads.Load(), err, got)
	}
	expectFailure(t, "load orders a.ndjson --replace --from 2024-03-01", undo)
	expectSizes(t, 3)
	succeed(t, undo)
	expectSizes(t, 0)
	loadFiles(t, "a.ndjson")
	for _, input := range []string{sized(4, 5), sized(6, 7)} {
		must(withInput(t, input, "load orders - --id today"))
	}
	must(withInput(t, sized(6, 6), "load orders -"))
	expectSizes(t, 6)
}

func TestFilesLoadTogetherOrNotAtAll(t *testing.T) {
	uploads := countUploads(t)
	inFolderWith(t, map[string]string{
		"in/a/1.ndjson": sized(1, 2), "in/b/c/2.ndjson": sized(3, 4), "in/b/[3].csv": "at,country,amount,size\n2024-03-02,DE,1,5\n", "in/z.ndjson": "{}\n",
		"in/_SUCCESS": "done", "in/b/.4.ndjson": sized(9, 9), "in/_temporary/5.ndjson": sized(8, 8),
	})
	expectFailure(t, "load orders in/**/*.ndjson", "in/z.ndjson: line 1")
	expectSizes(t, 0)
	must(0, os.Remove("in/z.ndjson"))
	if loads, _ := loadFiles(t, "in/**/*.ndjson --backfill"); len(loads) != 2 || uploads.Load() != 3 {
		t.Errorf("after %d uploads, the loads are %+v", uploads.Load(), loads)
	}
	expectSizes(t, 4)
	if got := succeed(t, "runs orders --format csv"); strings.Count(got, "succeeded") != 1 {
		t.Errorf("the runs are\n%s", got)
	}
	if loads, _ := loadFiles(t, "in/b/[3].csv in in/*"); len(loads) != 3 {
		t.Errorf("the loads are %+v", loads)
	}
	expectSizes(t, 5)
	for args, want := range map[string]string{
		"in none":                          "no such file",
		"in/*.tsv":                         "no file is there",
		"in --id one":                      "3 files one --id",
		"in --replace":                     "needs --from",
		"in --from 2024-03-01":             "belong to --replace",
		"in --follow":                      "one plain",
		"in --follow --dry-run":            "does not go with",
		"- --follow":                       "by its name",
		"ftp://127.0.0.1/a.ndjson":         "only s3://",
		os.DevNull + " --replace --to now": "with none",
	} {
		expectFailure(t, "load orders "+args, want)
	}
}

func TestLoadOutlastsCutConnections(t *testing.T) {
	const events = 1000
	inFolderWith(t, map[string]string{"a.ndjson": sized(1, events)})
	cut := must(os.Stat("a.ndjson")).Size() - 100
	var uploads, commits atomic.Int64
	behindProxy(t, func(node http.Handler, w http.ResponseWriter, r *http.Request) {
		var upload int64
		if r.Method == http.MethodPut {
			upload = uploads.Add(1)
		}
		switch {
		case upload == 1:
			r.Body = io.NopCloser(io.MultiReader(io.LimitReader(r.Body, cut), iotest.ErrReader(io.ErrUnexpectedEOF)))
		case upload == 2:
			must(io.Copy(io.Discard, r.Body))
			problem.Write(w, problem.New(http.StatusConflict, "it is being sent"))
			return
		case strings.HasSuffix(r.URL.Path, "/loads") && commits.Add(1) == 1: // only its reply is lost
		default:
			node.ServeHTTP(w, r)
			return
		}
		node.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	})
	loads, stderr := loadFiles(t, "a.ndjson")
	if load := loads[0]; load.Accepted != events || load.Repeated || uploads.Load() != 3 || !strings.Contains(stderr, "trying again") {
		t.Errorf("after %d uploads, the load is %+v, with %q", uploads.Load(), load, stderr)
	}
	expectSizes(t, events)
}

func TestFileThatChangesIsNotLoaded(t *testing.T) {
	inFolderWith(t, map[string]string{"a.ndjson": sized(1, 2)})
	var change sync.Once
	behindProxy(t, func(node http.Handler, w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/loads/") { // after the hash
			change.Do(func() { must(0, os.WriteFile("a.ndjson", []byte(sized(3, 4)), 0o600)) })
		}
		node.ServeHTTP(w, r)
	})
	expectFailure(t, "load orders a.ndjson", "changed while it was read")
	expectSizes(t, 0)
}

func TestLoadFromABucket(t *testing.T) {
	countUploads(t)
	backend := s3mem.New()
	must(0, backend.CreateBucket("exports"))
	for key, content := range map[string]string{
		"day/1.ndjson": sized(1, 1), "day/2.ndjson": sized(2, 2), "day/late/3": sized(3, 3), "day/_SUCCESS": "done", "days.ndjson": sized(9, 9),
	} {
		must(backend.PutObject("exports", key, map[string]string{"Last-Modified": "Fri, 01 Mar 2024 10:00:00 GMT"}, strings.NewReader(content), int64(len(content)), nil))
	}
	server := httptest.NewServer(gofakes3.New(backend).Server())
	t.Cleanup(server.Close)
	t.Setenv("AWS_ENDPOINT_URL", server.URL)
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	expectFailure(t, "load orders s3://exports/day", "set AWS_ACCESS_KEY_ID")
	t.Setenv("AWS_ACCESS_KEY_ID", "key")
	expectFailure(t, "load orders s3://exports/da", "no file is there")
	for i, address := range []string{"day/1.ndjson", "day/*.ndjson", "day"} {
		loadFiles(t, "s3://exports/"+address)
		expectSizes(t, i+1)
	}
}
