package ingest_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/klauspost/compress/zstd"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/millrace/millrace/ingest"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/event"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/view"
)

// These tests run on synctest's clock, so their waits take no time, and their order is exact.

const (
	mib  = 1 << 20
	line = `{"t":"2024-01-01"}` + "\n"
)

func TestMain(m *testing.M) {
	gin.SetMode(gin.ReleaseMode)
	m.Run()
}

// countingLog stores nothing. Its commits wait until open is closed.
type countingLog struct {
	eventlog.Log
	open   chan struct{}
	queued atomic.Int64
}

type countingRequest struct {
	eventlog.Request
	log     *countingLog
	receipt eventlog.Receipt
}

func (l *countingLog) Begin(string, uint64) eventlog.Request { return &countingRequest{log: l} }

func (*countingRequest) StoresJSON() bool                  { return true }
func (*countingRequest) JSON([]byte)                       {}
func (*countingRequest) Earlier() (eventlog.Receipt, bool) { return eventlog.Receipt{}, false }
func (r *countingRequest) Reject(*event.Reject)            { r.receipt.Rejected++ }
func (r *countingRequest) Block(events *column.Block)      { r.receipt.Accepted += int64(events.Rows) }

func (r *countingRequest) Commit(context.Context) (eventlog.Receipt, error) {
	r.log.queued.Add(1)
	<-r.log.open
	return r.receipt, nil
}

// inlets has the dataset free, and the dataset stuck, whose log hangs.
type inlets struct {
	t      *testing.T
	budget ingest.Budget
	stuck  *countingLog
	router http.Handler
}

func newInlets(t *testing.T) *inlets {
	in := &inlets{t: t, stuck: &countingLog{open: make(chan struct{})}}
	in.reload()
	return in
}

func (in *inlets) reload() {
	cfg, err := config.Parse("millrace.yaml", []byte("datasets: {free: {time: t}, stuck: {time: t}}"), nil)
	must(in.t, err)
	catalog, err := view.Compile(cfg)
	must(in.t, err)
	free, router := &countingLog{open: make(chan struct{})}, gin.New()
	close(free.open)
	ingest.New(catalog, map[string]eventlog.Log{"free": free, "stuck": in.stuck}, &in.budget, prometheus.NewRegistry()).Routes(router)
	in.router = router
}

// call is a request that may be under way.
type call struct {
	*httptest.ResponseRecorder
	t    *testing.T
	body io.Reader
	done atomic.Bool
}

func (c *call) SetReadDeadline(time.Time) error {
	return c.body.(*trickle).writer.CloseWithError(os.ErrDeadlineExceeded)
}

// trickle is a body that a test writes bit by bit.
type trickle struct {
	io.Reader
	writer *io.PipeWriter
}

// start returns once the request has ended, or waits.
func (in *inlets) start(dataset string, body io.Reader, declared int, headers ...string) *call {
	request := httptest.NewRequest(http.MethodPost, "/v1/datasets/"+dataset+"/events", body)
	request.ContentLength = int64(declared)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	c, router := &call{ResponseRecorder: httptest.NewRecorder(), t: in.t, body: body}, in.router
	go func() {
		router.ServeHTTP(c, request)
		c.done.Store(true)
	}()
	synctest.Wait()
	return c
}

func (in *inlets) post(dataset string, body []byte, headers ...string) *call {
	return in.start(dataset, bytes.NewReader(body), len(body), headers...)
}

// begin sends the start of a body of the largest size.
func (in *inlets) begin(start []byte) (*call, *io.PipeWriter) {
	rest, writer := io.Pipe()
	in.t.Cleanup(func() { _ = writer.CloseWithError(io.ErrUnexpectedEOF) })
	return in.start("free", &trickle{io.MultiReader(bytes.NewReader(start), rest), writer}, ingest.MaxBody), writer
}

// expect takes 0 for a request that is under way.
func (c *call) expect(status int, words ...string) {
	c.t.Helper()
	synctest.Wait()
	if !c.done.Load() {
		if status != 0 {
			c.t.Fatalf("the request waits, want status %d", status)
		}
		return
	}
	if c.Code != status || status == http.StatusServiceUnavailable && c.Header().Get("Retry-After") == "" {
		c.t.Fatalf("got %d %v %s, want status %d", c.Code, c.Header(), c.Body, status)
	}
	for _, word := range words {
		if !strings.Contains(c.Body.String(), word) {
			c.t.Errorf("%s lacks %q", c.Body, word)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// padded returns one event in a body of some size.
func padded(size int) []byte {
	return append([]byte(line), bytes.Repeat([]byte{' '}, size-len(line))...)
}

// frame returns one event in a zstd frame.
func frame(t *testing.T, h zstd.Header) []byte {
	header, err := h.AppendTo(nil)
	must(t, err)
	return append(append(header, byte(len(line)<<3|1), 0, 0), line...) // one last, raw block
}

func TestADeclaredSizeHoldsNoMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := newInlets(t)
		for range 100 {
			in.begin([]byte(line))
		}
		in.post("free", padded(2*mib)).expect(http.StatusOK, `"accepted":1`)
	})
}

func TestAStalledBodyGivesWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in, start := newInlets(t), padded(8*mib+2) // enough to be given all 128 MiB
		stalled, _ := in.begin(start)
		steady, feed := in.begin(start)
		time.Sleep(20 * time.Second)
		stalled.expect(0) // it is in nobody's way

		in.begin(start)
		in.reload()
		large := in.post("free", frame(t, zstd.Header{WindowSize: 32 * mib}), "Content-Encoding", "zstd")
		large.expect(0)
		in.post("free", padded(mib)).expect(http.StatusOK)
		_, err := feed.Write(start[:3*mib])
		must(t, err)
		time.Sleep(3 * time.Second)
		stalled.expect(http.StatusRequestTimeout, "too slowly")
		steady.expect(0)
		large.expect(http.StatusOK)
	})
}

func TestAHungLogHoldsOnlyItsShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := newInlets(t)
		const size, requests = 900_000, 70
		body := fmt.Appendf(nil, `{"t":"2024-01-01","text":%q}`, strings.Repeat("x", size))
		var calls []*call
		for range requests {
			calls = append(calls, in.post("stuck", body))
		}
		queued := int(in.stuck.queued.Load())
		if queued*size > 49*mib || queued*size < 24*mib {
			t.Fatalf("the log holds %d requests of %d bytes, want most of 48 MiB", queued, size)
		}
		in.post("free", body).expect(http.StatusOK)
		time.Sleep(11 * time.Second)
		synctest.Wait()
		refused := 0
		for _, c := range calls {
			if c.done.Load() {
				c.expect(http.StatusServiceUnavailable, "nothing was stored")
				refused++
			}
		}
		if queued = int(in.stuck.queued.Load()); refused == 0 || refused+queued != requests {
			t.Errorf("of %d requests, %d are in the log and %d were refused", requests, queued, refused)
		}

		last := in.post("stuck", body)
		close(in.stuck.open)
		last.expect(http.StatusOK)
	})
}

func TestAZstdWindowIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := newInlets(t)
		growing := append(frame(t, zstd.Header{WindowSize: 1 << 10}), frame(t, zstd.Header{WindowSize: 128 * mib})...)
		in.post("free", growing, "Content-Encoding", "zstd").expect(http.StatusOK, `"accepted":2`)
		for _, h := range []zstd.Header{{WindowSize: 256 * mib}, {SingleSegment: true, HasFCS: true, FrameContentSize: 60 << 30}} {
			in.post("free", frame(t, h), "Content-Encoding", "zstd").expect(http.StatusRequestEntityTooLarge, "window")
		}
	})
}

func TestABodyOfAnySizeArrivesWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := newInlets(t)
		for _, size := range []int{len(line), 4095, 4096, 4097, 4098, 8192, 8193, 65536, 65537, 81921, 300_000} {
			body := append(bytes.Repeat([]byte{' '}, size-len(line)+1), line[:len(line)-1]...)
			in.post("free", body).expect(http.StatusOK, `"accepted":1`)
			in.start("free", bytes.NewReader(body), -1).expect(http.StatusOK, `"accepted":1`)
		}
	})
}

func TestARequestMayTouch4000Days(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := newInlets(t)
		for kind, form := range map[string][2]string{"application/json": {"", `{"t":%q}` + "\n"}, "text/csv": {"t\n", "%s\n"}} {
			body := []byte(form[0])
			add := func(day, hour int) {
				body = fmt.Appendf(body, form[1], time.Date(1900, 1, 1+day, hour, 0, 0, 0, time.UTC).Format(time.RFC3339))
			}
			for i := range 4000 {
				add(27*i, 0)
				add(27*i, 23)
			}
			in.post("free", body, "Content-Type", kind).expect(http.StatusOK, `"accepted":8000`)
			add(1, 0)
			in.post("free", body, "Content-Type", kind).expect(http.StatusRequestEntityTooLarge, "4,000", "millrace load --backfill")
		}
	})
}
