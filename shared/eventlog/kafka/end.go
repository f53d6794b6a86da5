package kafka

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/shared/eventlog"
)

// End returns the last stable offsets: an open transaction is not in the log yet.
//
// Plain records behind an open transaction are acknowledged, though they cannot
// be read in order until it ends. End covers them, so a query waits for them or
// fails, and never silently lacks them.
func (l *Log) End(ctx context.Context) (eventlog.Cut, error) {
	end, err := l.endTurns.do(ctx, func() (eventlog.Cut, error) { return l.findEnd(l.life) })
	if err != nil && ctx.Err() != nil {
		err = l.client.explain("find the end of", ctx.Err())
	}
	return end, err
}

func (l *Log) findEnd(ctx context.Context) (eventlog.Cut, error) {
	t, err := l.connect(ctx)
	if err == nil {
		err = l.comeIntoForce(ctx, t)
	}
	if err != nil {
		return nil, err
	}
	var stable, written []int64
	for asked := (*topic)(nil); asked != t; {
		var calls errgroup.Group
		asked = t
		calls.Go(func() (err error) { // in this order, only an open transaction leaves stable behind written
			written, err = l.client.offsets(ctx, asked.layout, latestOffset, uncommitted)
			if stable = slices.Clone(written); err == nil && !maps.Equal(asked.cut(written), l.lastStable) { // or nothing has come since
				stable, err = l.client.offsets(ctx, asked.layout, latestOffset, committed)
			}
			return err
		})
		t, err = l.refresh(ctx)
		if callsErr := calls.Wait(); err == nil && asked == t {
			err = callsErr
		}
		if err != nil {
			return nil, err
		}
	}
	l.lastStable = t.cut(stable)
	archived := l.ledger.archived().Cut
	for partition := range stable {
		if err := l.checkTerm(ctx, t, t.stream(partition), t.terms[partition]); err != nil {
			return nil, err
		}
		if stream := t.stream(partition); written[partition] < archived[stream] {
			// The offsets may be older than an archive commit, so only a second look tells.
			if again, err := l.client.offsets(ctx, t.layout, latestOffset, uncommitted); err != nil {
				return nil, err
			} else if again[partition] < archived[stream] {
				return nil, l.client.explain("use", fmt.Errorf("partition %d ends at offset %d, before the %d already archived, so the brokers have "+
					"lost records: re-create the topic to start a new epoch", partition, again[partition], archived[stream]))
			}
		}
		if stable[partition], err = l.pastPlainRecords(ctx, t, partition, stable[partition], written[partition]); err != nil {
			return nil, err
		}
	}
	end := t.cut(stable).Max(t.epoch.Start)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.see(end)
	return end.Max(archived).Max(l.endedStreams()), nil
}

// peeked is how far a stream was searched for records outside transactions, and where the last one ends.
type peeked struct{ searched, plainEnd int64 }

// pastPlainRecords is called by one goroutine at a time.
func (l *Log) pastPlainRecords(ctx context.Context, t *topic, partition int, stable, written int64) (int64, error) {
	p := l.plain[t.stream(partition)]
	for p.searched = max(p.searched, stable); p.searched < written; {
		batches, err := l.client.fetch(ctx, t.layout, int64(partition), p.searched, uncommitted, longPoll)
		if err != nil {
			return 0, err
		}
		if len(batches) == 0 {
			return 0, l.client.explain("read", fmt.Errorf("partition %d has nothing at offset %d of %d", partition, p.searched, written))
		}
		for i := range batches {
			if p.searched = batches[i].next(); batches[i].Attributes&transactionalBit == 0 {
				p.plainEnd = p.searched
			}
		}
		l.plain[t.stream(partition)] = p
	}
	return max(stable, p.plainEnd), nil
}

// sharedCall lets many callers share one call, but only one that starts after they ask.
type sharedCall[T any] struct {
	mu      sync.Mutex
	running bool
	next    *outcome[T]
}

type outcome[T any] struct {
	done  chan struct{}
	value T
	err   error
}

func (s *sharedCall[T]) do(ctx context.Context, call func() (T, error)) (value T, err error) {
	s.mu.Lock()
	if s.next == nil {
		s.next = &outcome[T]{done: make(chan struct{})}
	}
	o := s.next
	if !s.running {
		s.running = true
		go s.serve(call)
	}
	s.mu.Unlock()
	select {
	case <-o.done:
		return o.value, o.err
	case <-ctx.Done():
		return value, ctx.Err()
	}
}

func (s *sharedCall[T]) serve(call func() (T, error)) {
	for {
		s.mu.Lock()
		o := s.next
		s.next, s.running = nil, o != nil
		s.mu.Unlock()
		if o == nil {
			return
		}
		o.value, o.err = call()
		close(o.done)
	}
}
