package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// following is a running millrace load --follow.
type following struct {
	t      *testing.T
	cancel context.CancelFunc
	ended  chan struct{}
	status int
	stderr bytes.Buffer
}

func startFollowing(t *testing.T, args string) *following {
	ctx, cancel := context.WithCancel(t.Context())
	f := &following{t: t, cancel: cancel, ended: make(chan struct{})}
	go func() {
		defer close(f.ended)
		f.status = run(ctx, strings.Fields("load orders --follow --interval 2ms "+args), io.Discard, &f.stderr)
	}()
	t.Cleanup(func() { <-f.ended })
	return f
}

// await returns once the dataset has each size from 1 to last once.
func (f *following) await(last int) {
	f.t.Helper()
	for deadline := time.After(time.Minute); ; {
		got, want := sizeTotals(f.t, last)
		if got == want {
			return
		}
		select {
		case <-time.After(2 * time.Millisecond):
		case <-f.ended:
			f.t.Fatalf("the command ended: %s", &f.stderr)
		case <-deadline:
			f.t.Fatalf("the dataset holds\n%swant\n%s", got, want)
		}
	}
}

func (f *following) stop() {
	f.t.Helper()
	f.cancel()
	if <-f.ended; f.status != 0 {
		f.t.Fatalf("status %d: %s", f.status, &f.stderr)
	}
}

func (f *following) expectFailure(want string) {
	f.t.Helper()
	select {
	case <-f.ended:
	case <-time.After(time.Minute):
		f.t.Fatal("the command goes on")
	}
	if f.status != 1 || !strings.Contains(f.stderr.String(), want) {
		f.t.Errorf("status %d and %q, want 1 and %q", f.status, &f.stderr, want)
	}
}

// sizedCSV is sized as rows with quoted line breaks, and lines between them that are no rows.
func sizedCSV(first, last int) (rows string) {
	for size := first; size <= last; size++ {
		rows += fmt.Sprintf(";;;\r\n\r\n2024-03-01 10:00;\"a\n\"\"b\"\";\n\";1;%d\r\n", size)
	}
	return rows
}

func TestFollowOutlastsRotationsAndRestarts(t *testing.T) {
	for _, format := range []struct {
		name, header, bad string
		rows              func(first, last int) string
	}{
		{"orders.log", "", "{\"at\":\"never\"}\n", sized},
		{"orders.csv", "Orders, all\r\nat;country;amount;size\r\n", "never;\"5 disk;1;0\r\n", sizedCSV},
	} {
		t.Run(format.name, func(t *testing.T) {
			var appends atomic.Int64
			behindProxy(t, func(node http.Handler, w http.ResponseWriter, r *http.Request) {
				if r.URL.Query().Has("first_row") && appends.Add(1)%3 == 0 { // its reply is lost
					node.ServeHTTP(httptest.NewRecorder(), r)
					panic(http.ErrAbortHandler)
				}
				node.ServeHTTP(w, r)
			})
			name, header, rows := format.name, format.header, format.rows
			inFolderWith(t, map[string]string{name + ".9": header + rows(90, 90)}) // from before it was followed
			must(0, os.Chtimes(name+".9", time.Time{}, time.Now().Add(-time.Hour)))
			rename := func(to string) { must(0, os.Rename(name, to)) }

			f := startFollowing(t, name+" --on-error skip")
			third := rows(3, 3)
			cut := len(third) - 10 // in CSV, after a line break within quotes
			appendTo(t, name, header+rows(1, 1)+format.bad+rows(2, 2)+third[:cut])
			f.await(2)
			appendTo(t, name, third[cut:])
			f.await(3)

			rename(name + ".1")
			appendTo(t, name+".1", strings.TrimSpace(rows(4, 4))) // the writer has yet to reopen
			appendTo(t, name, header+rows(5, 5))
			f.await(5)

			appendTo(t, name+".2", string(must(os.ReadFile(name)))+rows(6, 6)) // 6 came just before the copy
			must(0, os.Truncate(name, 0))
			appendTo(t, name, header+rows(7, 8)+format.bad+rows(9, 9))
			f.await(9)
			f.stop()

			appendTo(t, name, rows(10, 10))
			f = startFollowing(t, name+" --on-error skip")
			f.await(10)
			f.stop()

			var compressed bytes.Buffer
			compressor := gzip.NewWriter(&compressed)
			must(compressor.Write(append(must(os.ReadFile(name)), rows(11, 11)...)))
			must(0, compressor.Close())
			appendTo(t, name+".3.gz", compressed.String())
			must(0, os.WriteFile(name, []byte(header+rows(12, 12)), 0o600))
			rename(name + "-20240301")
			appendTo(t, name, header+rows(13, 13))
			f = startFollowing(t, name+" --on-error skip")
			f.await(13)
			f.stop()
			if got := succeed(t, "rejects orders --raw"); strings.Count(got, "\n") != 2 {
				t.Errorf("the rejects are\n%s", got)
			}
			expectSizes(t, 13)
		})
	}
}

func TestFollowStopsRatherThanLoseRows(t *testing.T) {
	countUploads(t)
	inFolderWith(t, map[string]string{"a.ndjson": sized(1, 3), "b.ndjson": sized(4, 5)})
	f := startFollowing(t, "a.ndjson")
	f.await(3)
	appendTo(t, "a.ndjson", "{}\n")
	f.expectFailure("a.ndjson: line 4,")

	must(0, os.WriteFile("a.ndjson", []byte(sized(1, 1)+sized(7, 7)), 0o600))
	startFollowing(t, "a.ndjson").expectFailure("cannot be told apart")

	f = startFollowing(t, "b.ndjson")
	f.await(5)
	must(0, os.WriteFile("b.ndjson", []byte(sized(4, 4)+sized(6, 9)), 0o600))
	f.expectFailure("cannot be told apart")
	expectSizes(t, 5)
}

func TestAFileIsNotBothLoadedAndFollowed(t *testing.T) {
	countUploads(t)
	inFolderWith(t, map[string]string{"a.ndjson": sized(1, 3)})
	loads, _ := loadFiles(t, "a.ndjson")
	appendTo(t, "a.ndjson", sized(4, 5))
	startFollowing(t, "a.ndjson").expectFailure("millrace undo orders " + loads[0].ID)
	expectSizes(t, 3)

	succeed(t, "undo orders "+loads[0].ID)
	f := startFollowing(t, "a.ndjson")
	f.await(5)
	f.stop()
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	must(io.WriteString(zipper, sized(1, 5)))
	must(0, zipper.Close())
	appendTo(t, "old.gz", packed.String())
	appendTo(t, "b.ndjson", sized(6, 7))
	expectFailure(t, "load orders a.ndjson", "would count twice")
	expectFailure(t, "load orders old.gz", "would count twice")
	loadFiles(t, "b.ndjson")
	expectSizes(t, 7)
}
