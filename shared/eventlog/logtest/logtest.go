// Package logtest holds the contract that every eventlog.Log must keep.
package logtest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/event"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/store/storetest"
)

// Log is a log that can be closed.
type Log interface {
	eventlog.Log
	Close() error
}

// Surroundings is what outlives a log's process.
type Surroundings struct {
	Dataset config.Dataset
	Store   store.Store
	Archive func(context.Context) (eventlog.Archive, error)
}

// Opener opens one log, again after each time that it is closed.
type Opener func(Surroundings) (Log, error)

// Fixture is an open log of events that are numbers, and a stand-in for its master data.
type Fixture struct {
	Log
	Surroundings Surroundings

	t       *testing.T
	ctx     context.Context
	open    Opener
	mu      sync.Mutex
	archive eventlog.Archive
}

// New opens a log, which is closed when the test ends.
func New(t *testing.T, open Opener) *Fixture {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	f := &Fixture{t: t, ctx: ctx, open: open}
	cfg, err := config.Parse("millrace.yaml", []byte("datasets: {numbers: {time: seen, fields: {n: int}}}"), nil)
	f.must(err)
	f.Surroundings = Surroundings{Dataset: cfg.Datasets[0], Store: storetest.NewMemory(), Archive: func(context.Context) (eventlog.Archive, error) {
		return f.archived(), nil
	}}
	f.Reopen()
	t.Cleanup(func() {
		if f.Log != nil {
			f.must(f.Close())
		}
	})
	return f
}

func (f *Fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *Fixture) archived() eventlog.Archive {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.archive
}

// Reopen closes the log and opens it again.
func (f *Fixture) Reopen() {
	f.t.Helper()
	if old := f.Log; old != nil {
		f.Log = nil
		f.must(old.Close())
	}
	log, err := f.open(f.Surroundings)
	f.must(err)
	f.Log = log
}

// Event returns the JSON of a number. That of a negative one does not fit the schema.
func Event(n int64) string {
	if n < 0 {
		return fmt.Sprintf(`{"seen":"never","n":%d}`, n)
	}
	return fmt.Sprintf(`{"seen":"2024-05-01T12:00:00Z","n":%d}`, n)
}

// Numbers returns those from first up to next.
func Numbers(first, next int64) (numbers []int64) {
	for n := first; n < next; n++ {
		numbers = append(numbers, n)
	}
	return numbers
}

// Send commits one request, as ingest would.
func (f *Fixture) Send(key string, numbers ...int64) (eventlog.Receipt, error) {
	var body strings.Builder
	for _, n := range numbers {
		body.WriteString(Event(n) + "\n")
	}
	decoder, err := event.NewDecoder(f.Surroundings.Dataset.Schema)
	if err != nil {
		return eventlog.Receipt{}, err
	}
	request, data := f.Begin(key, xxh3.HashString(body.String())), []byte(body.String())
	if err := decoder.DecodeBody(data, func(raw []byte, bad *event.Reject) error {
		if bad == nil {
			request.JSON(raw)
		} else {
			request.Reject(bad)
		}
		return nil
	}); err != nil {
		return eventlog.Receipt{}, err
	}
	request.Block(decoder.Block())
	decoder.Reset()
	clear(data) // a request keeps none of its arguments
	return request.Commit(f.ctx)
}

// MustSend is Send, and ends the test on an error.
func (f *Fixture) MustSend(key string, numbers ...int64) eventlog.Receipt {
	f.t.Helper()
	receipt, err := f.Send(key, numbers...)
	f.must(err)
	return receipt
}

// Now returns the log's end.
func (f *Fixture) Now() eventlog.Cut {
	f.t.Helper()
	end, err := f.End(f.ctx)
	f.must(err)
	return end
}

// Contents is what a stretch of a log held.
type Contents struct {
	Numbers []int64 // sorted
	Rejects []string
	eventlog.Progress
}

func (c *Contents) add(b *eventlog.Batch) error {
	first, events, rejects := c.Cut[b.Stream], 0, 0
	if b.Next <= first {
		return fmt.Errorf("a batch of %v ends at %d, after one that ended at %d", b.Stream, b.Next, first)
	}
	if b.Events != nil {
		events = b.Events.Rows
		if inside := eventlog.Between(b.Events, c.Cut, eventlog.Cut{b.Stream: b.Next}).Rows; inside != events {
			return fmt.Errorf("of %d events, %d lie in %v from %d to %d", events, inside, b.Stream, first, b.Next)
		}
		c.Numbers = append(c.Numbers, b.Events.Column("n").Flat().Ints...)
	}
	for ; b.Rejects != nil && rejects < b.Rejects.Rows; rejects++ {
		c.Rejects = append(c.Rejects, string(b.Rejects.Column(eventlog.RejectRaw).Bytes(rejects)))
	}
	if b.Counts.Events != int64(events) || b.Counts.Rejected != int64(rejects) {
		return fmt.Errorf("a batch of %d events and %d rejects counts %+v", events, rejects, b.Counts)
	}
	c.Advance(b)
	return nil
}

// Between reads from one cut to another.
func (f *Fixture) Between(from, to eventlog.Cut) Contents {
	f.t.Helper()
	c := Contents{Progress: eventlog.Progress{Cut: from}.Clone()}
	f.must(f.Read(f.ctx, from, to, eventlog.Selection{}, c.add))
	if !c.Cut.Covers(to) || !to.Covers(c.Cut) {
		f.t.Fatalf("reading to %v reached %v", to, c.Cut)
	}
	slices.Sort(c.Numbers)
	return c
}

// Unarchived reads all that master data lacks.
func (f *Fixture) Unarchived() Contents {
	f.t.Helper()
	return f.Between(f.archived().Cut, f.Now())
}

// Archive moves all that is in the log to master data, and returns it.
func (f *Fixture) Archive() Contents {
	f.t.Helper()
	c := f.Unarchived()
	note, err := f.Prepare(f.ctx, f.archived(), c.Cut)
	f.must(err)
	f.mu.Lock()
	f.archive = eventlog.Archive{Cut: c.Cut, Note: note}
	f.mu.Unlock()
	f.must(f.Archived(f.ctx, f.archived()))
	return c
}

// Expect ends the test unless the events are exactly these.
func (f *Fixture) Expect(c Contents, want ...int64) {
	f.t.Helper()
	if !slices.Equal(c.Numbers, want) {
		f.t.Fatalf("got %d events, want %d:\n got %.300s\nwant %.300s", len(c.Numbers), len(want), fmt.Sprint(c.Numbers), fmt.Sprint(want))
	}
}
