package logtest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/shared/eventlog"
)

// Contract tests a kind of log. Each call of empty gives the way to a new, empty one.
func Contract(t *testing.T, empty func(*testing.T) Opener) {
	for name, clause := range map[string]func(*Fixture){
		"an empty request stores nothing":     emptyRequest,
		"cuts divide requests exactly":        cutsDivide,
		"rejects keep their bytes":            rejectsKept,
		"racing requests count once":          racingRequests,
		"keys outlive archives and restarts":  keysOutlive,
		"a key names one body":                oneBody,
		"a reader may resume anywhere":        resume,
		"archived events are trimmed":         trimmed,
		"a follower gets what comes later":    follow,
		"a reader stops with its own failure": readerFails,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			clause(New(t, empty(t)))
		})
	}
}

func emptyRequest(f *Fixture) {
	if receipt := f.MustSend("key"); receipt != (eventlog.Receipt{}) {
		f.t.Errorf("the receipt is %+v", receipt)
	}
	f.Expect(f.Unarchived())
}

func cutsDivide(f *Fixture) {
	bounds, cuts := []int64{0, 1, 3, 30_000, 30_005, 30_006}, []eventlog.Cut{f.Now()}
	for i := range bounds[1:] {
		f.MustSend("", Numbers(bounds[i], bounds[i+1])...)
		cuts = append(cuts, f.Now())
	}
	for range 2 {
		for from := range cuts {
			for to := len(cuts) - 1; to >= from; to-- {
				f.Expect(f.Between(cuts[from], cuts[to]), Numbers(bounds[from], bounds[to])...)
			}
		}
		f.Reopen()
	}
}

func rejectsKept(f *Fixture) {
	for range 2 {
		if receipt := f.MustSend("key", -1, 1, -2, 2, 3); receipt != (eventlog.Receipt{Accepted: 3, Rejected: 2}) {
			f.t.Errorf("the receipt is %+v", receipt)
		}
	}
	c := f.Unarchived()
	if f.Expect(c, 1, 2, 3); !slices.Equal(c.Rejects, []string{Event(-1), Event(-2)}) || c.Total().Tombstones != 0 {
		f.t.Errorf("the rejects are %q, and the counts %+v", c.Rejects, c.Total())
	}
}

func racingRequests(f *Fixture) {
	const senders, requests = 8, 25
	var sending errgroup.Group
	for sender := range int64(senders) {
		sending.Go(func() (err error) {
			for i := int64(0); i < requests && err == nil; i++ {
				if _, err = f.Send(fmt.Sprint("key", i), i); err == nil {
					_, err = f.Send("", (sender+1)*requests+i)
				}
			}
			return err
		})
	}
	f.must(sending.Wait())
	f.Expect(f.Unarchived(), Numbers(0, (senders+1)*requests)...)
}

// keysOutlive has so many keys that a log may prefer to save only the changes to them.
func keysOutlive(f *Fixture) {
	const many, all = 1100, 1104
	sendKeys := func(first, next int64) {
		var sending errgroup.Group
		sending.SetLimit(64)
		for _, n := range Numbers(first, next) {
			sending.Go(func() error {
				_, err := f.Send(fmt.Sprint("key", n), n)
				return err
			})
		}
		f.must(sending.Wait())
	}
	sendKeys(0, many)
	f.Expect(f.Archive(), Numbers(0, many)...)
	for n := int64(many); n < all; n++ {
		sendKeys(n-3, n+1)
		if f.Expect(f.Archive(), n); n%2 == 1 {
			f.Reopen()
		}
	}
	sendKeys(0, all+1)
	f.Expect(f.Unarchived(), all)
}

// oneBody allows a log that cannot refuse at once to keep the events among the rejects.
func oneBody(f *Fixture) {
	f.MustSend("key", 1)
	_, err := f.Send("key", 2, 3)
	c := f.Unarchived()
	refused, rejected := errors.Is(err, eventlog.ErrKeyReused) && c.Rejects == nil, err == nil && slices.Equal(c.Rejects, []string{Event(2), Event(3)})
	if f.Expect(c, 1); !refused && !rejected {
		f.t.Errorf("another body gave the error %v and the rejects %q", err, c.Rejects)
	}
}

func resume(f *Fixture) {
	f.MustSend("key", 1, 2)
	middle := f.Now()
	f.MustSend("key", 1, 2)
	f.MustSend("", 3)
	f.Reopen()
	f.Expect(f.Between(middle, f.Now()), 3)
	f.Expect(f.Unarchived(), 1, 2, 3)
}

func trimmed(f *Fixture) {
	f.MustSend("", 1)
	cut := f.Archive().Cut
	for range 2 {
		if err := f.Read(f.ctx, nil, f.Now(), eventlog.Selection{}, func(*eventlog.Batch) error { return nil }); !errors.Is(err, eventlog.ErrTrimmed) {
			f.t.Errorf("reading archived events gave %v", err)
		}
		if end := f.Now(); !end.Covers(cut) {
			f.t.Errorf("the log ends at %v, before the archive's %v", end, cut)
		}
		f.Reopen()
	}
	f.MustSend("", 2)
	f.Expect(f.Unarchived(), 2)
}

func follow(f *Fixture) {
	const last = 20
	f.MustSend("", 0)
	ctx, cancel := context.WithCancel(f.ctx)
	defer cancel()
	c := Contents{Progress: eventlog.Progress{}.Clone()}
	err := f.Read(ctx, nil, nil, eventlog.Selection{}, func(b *eventlog.Batch) error {
		if err := c.add(b); err != nil {
			return err
		}
		if len(c.Numbers) > last {
			cancel()
			return nil
		}
		_, err := f.Send("", int64(len(c.Numbers)))
		return err
	})
	if f.Expect(c, Numbers(0, last+1)...); !errors.Is(err, context.Canceled) {
		f.t.Errorf("following ended with %v", err)
	}
}

func readerFails(f *Fixture) {
	for n := range int64(10) {
		f.MustSend("", n)
	}
	for _, to := range []eventlog.Cut{f.Now(), nil} {
		failure, calls := errors.New("enough"), 0
		err := f.Read(f.ctx, nil, to, eventlog.Selection{}, func(*eventlog.Batch) error {
			calls++
			return failure
		})
		if !errors.Is(err, failure) || calls != 1 {
			f.t.Errorf("reading to %v gave %v after %d calls", to, err, calls)
		}
	}
}
