package e2e

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
)

const (
	defaultKills = 25
	senders      = 4

	loadConfig = `
datasets:
  load:
    time: seen
    schedule: "@every 1s"
    fields: {sender: int, request: int, place: int}
views:
  requests:
    dataset: load
    grain: 1h
    dimensions: [sender, request]
    metrics: {events: count(*), places: sum(place)}
batch: {archive: {max_events: 5000, max_age: 40ms}}
memory: {speed: 64KiB}
query: {max_lag: 30s}
`
)

// sender numbers its requests from 0, and sends each until it is acknowledged.
type sender struct {
	id                 int
	sent, acknowledged atomic.Int64
}

// requestSize now and then spans several of the log's blocks.
func requestSize(request int64) int64 {
	if request%100 == 37 {
		return 40_000
	}
	return 1 + request*7919%300
}

// requestBody spreads a request over three days, and ends it with one bad event.
func (s *sender) requestBody(request int64) string {
	var body strings.Builder
	for place := range requestSize(request) {
		fmt.Fprintf(&body, `{"seen":"2024-05-%02dT%02d:30:00Z","sender":%d,"request":%d,"place":%d}`+"\n",
			1+(request/50+place%3)%9, place%2, s.id, request, place+1)
	}
	return body.String() + "{}"
}

var errNoReply = errors.New("no reply")

// exchange returns errNoReply if the process is gone, and another error for any reply but 200.
func exchange(p *process, path, body, key string, into any) error {
	r, err := p.call(http.MethodPost, path, body, key)
	switch {
	case err != nil:
		return fmt.Errorf("%w: %w", errNoReply, err)
	case r.status != http.StatusOK:
		return fmt.Errorf("%s: %v", path, r)
	}
	return decodeJSON(r.body, into)
}

func (s *sender) send(p *process, request int64) error {
	var got receipt
	err := exchange(p, "/v1/datasets/load/events?on_error=skip", s.requestBody(request), fmt.Sprint(s.id, "/", request), &got)
	if want := (receipt{int(requestSize(request)), 1}); err == nil && got != want {
		return fmt.Errorf("request %d of sender %d got the receipt %+v, want %+v", request, s.id, got, want)
	}
	return err
}

func (s *sender) sendNext(p *process) error {
	request := s.acknowledged.Load()
	s.sent.Store(request + 1)
	err := s.send(p, request)
	if err == nil {
		s.acknowledged.Add(1)
	}
	return err
}

type load [senders]sender

func (l *load) acknowledged() (total int64) {
	for i := range l {
		total += l[i].acknowledged.Load()
	}
	return total
}

// audit checks that an answer has each request whole or not at all, every one
// that was acknowledged before it was asked for, and none that was never sent.
func (l *load) audit(p *process) error {
	var due, found [senders]int64
	for i := range l {
		due[i] = l[i].acknowledged.Load()
	}
	var got struct {
		Rows []struct{ Sender, Request, Events, Places int64 }
	}
	if err := exchange(p, "/v1/query", `{"view": "requests", "group_by": ["sender", "request"]}`, "", &got); err != nil {
		return err
	}
	for _, row := range got.Rows {
		next := found[row.Sender]
		if size := requestSize(next); row.Request != next || row.Events != size || row.Places != size*(size+1)/2 {
			return fmt.Errorf("an answer has %+v, want request %d with %d events", row, next, size)
		}
		found[row.Sender]++
	}
	for i := range l {
		if sent := l[i].sent.Load(); found[i] < due[i] || found[i] > sent {
			return fmt.Errorf("an answer has %d requests of sender %d, want from %d to %d", found[i], i, due[i], sent)
		}
	}
	return nil
}

// endUnderLoad signals the process once it has acknowledged some more requests, and returns its exit code.
func (l *load) endUnderLoad(t *testing.T, p *process, requests int64, withRuns bool, signal os.Signal) int {
	var (
		clients sync.WaitGroup
		ending  atomic.Bool
	)
	repeat := func(work func() error) {
		clients.Go(func() {
			var err error
			for err == nil && !ending.Load() {
				err = work()
			}
			if err != nil && (!errors.Is(err, errNoReply) || !ending.Load()) {
				t.Error(err)
			}
		})
	}
	target := l.acknowledged() + requests
	for i := range l {
		repeat(func() error { return l[i].sendNext(p) })
	}
	repeat(func() error { return l.audit(p) })
	if withRuns {
		repeat(func() error { return exchange(p, "/v1/datasets/load/runs", `{"wait": true}`, "", new(batchRun)) })
	}
	defer clients.Wait()
	defer ending.Store(true)
	eventually(t, "acknowledgements", func() bool { return l.acknowledged() >= target || t.Failed() })
	ending.Store(true)
	return p.end(signal)
}

func TestTheRealProcess(t *testing.T) {
	in, d, l := install(t, loadConfig), dice{rand.New(rand.NewPCG(1, 0))}, new(load)
	for i := range l {
		l[i].id = i
	}
	for kill := range setting(t, "MILLRACE_KILLS", defaultKills) {
		p := in.launch()
		if d.oneIn(2) { // before any resend can make up for a loss
			must(t, l.audit(p))
		}
		if s := &l[d.IntN(senders)]; s.acknowledged.Load() > 0 && d.oneIn(2) { // as if an old reply had been lost
			must(t, s.send(p, d.Int64N(s.acknowledged.Load())))
		}
		equal(t, "the exit code after SIGKILL", l.endUnderLoad(t, p, d.Int64N(pick[int64](d, 5, 100, 400)), !d.oneIn(4), os.Kill), -1)
		if t.Failed() {
			t.Fatalf("that was before kill %d", kill+1)
		}
	}

	p := in.launch()
	output, err := in.serveCommand().CombinedOutput()
	if err == nil || !strings.Contains(string(output), "locked by another") {
		t.Errorf("a second process on the data folder ended with %v: %s", err, output)
	}
	equal(t, "the exit code after SIGTERM", l.endUnderLoad(t, p, 50, true, syscall.SIGTERM), 0)

	p = in.launch()
	var events int64
	for i := range l {
		must(t, l[i].sendNext(p))
		for request := range l[i].acknowledged.Load() {
			events += requestSize(request)
		}
	}
	must(t, l.audit(p))
	p.mustCall(http.MethodPost, "/v1/datasets/load/runs", `{"wait": true, "full": true}`).expect(http.StatusOK)
	must(t, l.audit(p))
	entry := read[datasetEntry](p.mustCall(http.MethodGet, "/v1/datasets/load", ""), http.StatusOK)
	equal(t, "batch, speed and rejected events", [3]int{entry.Batch, entry.Speed, entry.Rejected}, [3]int{int(events), 0, int(l.acknowledged())})
	newest := read[rejectsPage](p.mustCall(http.MethodGet, "/v1/datasets/load/rejects?limit=1", ""), http.StatusOK).Rejects[0]
	equal(t, "the number of the last reject", int64(newest.Number), l.acknowledged())
	t.Logf("%d requests, %d events, %d snapshots", l.acknowledged(), events, entry.Snapshot)
}
