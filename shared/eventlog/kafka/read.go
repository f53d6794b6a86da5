package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/retry"
)

const (
	longPoll  = 500 * time.Millisecond
	lookEvery = time.Second // for new partitions, a new topic and other processes' notes
	// After a small fetch a follower pauses, so that a trickle of records does not keep a processor busy.
	smallFetch = 1000
	breather   = 2 * time.Millisecond
	noLimit    = math.MaxInt64
)

// Read implements eventlog.Log. It reads all partitions at once, and gives every column.
func (l *Log) Read(ctx context.Context, from, to eventlog.Cut, want eventlog.Selection, each func(*eventlog.Batch) error) error {
	if to != nil && from.Covers(to) {
		return nil
	}
	if _, err := l.connect(ctx); err != nil {
		return err
	}
	readers, ctx := errgroup.WithContext(ctx)
	var (
		turn   sync.Mutex
		failed error
	)
	deliver := func(batches []*eventlog.Batch) error { // in one turn, so that no other stream comes between a request's batches
		turn.Lock()
		defer turn.Unlock()
		if failed == nil && want.Columns == nil {
			failed = l.checkSchema(true)
		}
		for i := 0; i < len(batches) && failed == nil; i++ {
			failed = each(batches[i])
		}
		return failed
	}
	started := map[eventlog.Stream]bool{}
	start := func(stream eventlog.Stream, limit int64) {
		if !started[stream] && (want.Streams == nil || want.Streams(stream)) {
			started[stream] = true
			readers.Go(func() error { return l.readStream(ctx, position{stream, from[stream]}, limit, deliver) })
		}
	}
	if to == nil {
		l.shortcut.followers.Add(1)
		defer l.shortcut.followers.Add(-1)
		readers.Go(func() error { return l.watch(ctx, func(stream eventlog.Stream) { start(stream, noLimit) }) })
		return readers.Wait()
	}
	l.tryNotes(ctx)
	for stream, limit := range to {
		if from[stream] < limit {
			start(stream, limit)
		}
	}
	return readers.Wait()
}

// tryNotes does not fail, so that recent events stay readable while the store is down.
func (l *Log) tryNotes(ctx context.Context) {
	limited, cancel := context.WithTimeout(ctx, lookEvery)
	defer cancel()
	if err := l.readNotes(limited, lookEvery/2); err != nil && ctx.Err() == nil {
		l.Logger.Debug("cannot read the notes on the topic", "error", err)
	}
}

// watch names every stream, again and again, as they come to exist.
func (l *Log) watch(ctx context.Context, found func(eventlog.Stream)) error {
	look := time.NewTicker(lookEvery)
	defer look.Stop()
	for {
		changed := l.changed.Next()
		l.mu.Lock()
		t, others := l.topic, l.endedStreams()
		l.mu.Unlock()
		for partition := range t.leaders {
			found(t.stream(partition))
		}
		for stream := range others.Max(l.ledger.archived().Cut) {
			found(stream)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		case <-look.C:
			if _, err := l.refresh(ctx); err != nil {
				return err
			}
			if err := l.readNotes(ctx, lookEvery/2); err != nil && ctx.Err() == nil {
				l.Logger.Debug("cannot read the notes on the topic", "error", err)
			}
		}
	}
}

func (l *Log) readStream(ctx context.Context, p position, limit int64, deliver func([]*eventlog.Batch) error) error {
	for p.offset < limit {
		if err := ctx.Err(); err != nil {
			return err
		}
		batches, err := l.next(ctx, p, limit)
		if err != nil {
			return err
		}
		first := p.offset
		if len(batches) > 0 {
			if err := deliver(batches); err != nil {
				return err
			}
			p.offset = batches[len(batches)-1].Next
		}
		if limit == noLimit && p.offset-first < smallFetch {
			if held, _ := l.cache.get(p, limit); held == nil {
				retry.Sleep(ctx, breather)
			}
		}
	}
	return nil
}

// next returns the batches that follow p. After a wait it may return none.
func (l *Log) next(ctx context.Context, p position, limit int64) ([]*eventlog.Batch, error) {
	if _, err := l.frontiers.get(p.stream); err != nil {
		return nil, err
	}
	release, other := l.cache.claim(p)
	if other == nil {
		defer release()
	}
	held, nextHeld := l.cache.get(p, limit)
	if held != nil {
		return held, nil
	}
	if other != nil {
		return nil, wait(ctx, other)
	}
	changed := l.changed.Next()
	archived, _ := l.ledger.bounds(p.stream)
	t := l.lastTopic()
	switch {
	case p.offset < archived:
		return nil, eventlog.ErrTrimmed
	case p.stream.Epoch != t.epoch.Number || p.stream.Partition >= int64(len(t.leaders)):
		return l.afterTheEnd(ctx, p, min(limit, nextHeld), changed)
	}
	return l.readOn(ctx, t, p, min(limit, nextHeld))
}

func (l *Log) readOn(ctx context.Context, t *topic, p position, limit int64) ([]*eventlog.Batch, error) {
	if _, known := l.ledger.bounds(p.stream); known < p.offset { // a reader that resumes past the archive must first learn the marks in between
		if _, err := l.fetchFrom(ctx, t, position{p.stream, known}, p.offset, onlyMarks); !errors.Is(err, eventlog.ErrTrimmed) {
			return nil, err
		}
		return nil, nil // the archive has those marks by now
	}
	return l.fetchFrom(ctx, t, p, limit, everything)
}

func wait(ctx context.Context, event <-chan struct{}) error {
	select {
	case <-event:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// afterTheEnd reads a stream that the topic does not have. What is known to
// have been in it is lost, unless a former topic still holds it.
func (l *Log) afterTheEnd(ctx context.Context, p position, limit int64, changed <-chan struct{}) ([]*eventlog.Batch, error) {
	before := l.lastTopic()
	if now, err := l.refresh(ctx); err != nil || now != before {
		return nil, err
	}
	l.mu.Lock()
	end, epoch := min(l.endedStreams()[p.stream], limit), l.epoch(p.stream)
	l.mu.Unlock()
	if end <= p.offset {
		return nil, wait(ctx, changed)
	}
	if l.isFormer(epoch) {
		former, err := l.formerTopic(ctx, epoch.Topic)
		switch {
		case err != nil:
			return nil, err
		case former == nil || former.epoch.Number != epoch.Number:
		case p.stream.Partition >= int64(len(former.leaders)):
			return nil, former.client.explain("read", fmt.Errorf("the broker does not know partition %d", p.stream.Partition))
		default:
			return l.readOn(ctx, former, p, end)
		}
	}
	return l.lose(ctx, p, end)
}

// lose returns a batch that counts the offsets up to next as lost, unless master data has them.
func (l *Log) lose(ctx context.Context, p position, next int64) ([]*eventlog.Batch, error) {
	if err := l.learnArchive(ctx); err != nil {
		return nil, err
	}
	if archived, _ := l.ledger.bounds(p.stream); p.offset < archived {
		return nil, eventlog.ErrTrimmed
	}
	l.Logger.Error("records left Kafka before they were archived", "stream", p.stream, "from", p.offset, "to", next)
	l.ledger.read(p.stream, next)
	return []*eventlog.Batch{{Stream: p.stream, Next: next, Counts: eventlog.Counts{Lost: next - p.offset}}}, nil
}

func (l *Log) fetchFrom(ctx context.Context, t *topic, p position, limit int64, want depth) ([]*eventlog.Batch, error) {
	if start := min(t.epoch.Start[p.stream], limit); p.offset < start {
		l.ledger.read(p.stream, start)
		return []*eventlog.Batch{{Stream: p.stream, Next: start}}, nil
	}
	fetched, err := t.client.fetch(ctx, t.layout, p.stream.Partition, p.offset, committed, longPoll)
	if errors.Is(err, kafkago.OffsetOutOfRange) {
		if first, listErr := t.client.offsets(ctx, t.layout, earliestOffset, committed); listErr == nil && first[p.stream.Partition] > p.offset {
			return l.lose(ctx, p, min(first[p.stream.Partition], limit))
		}
	}
	if err == nil {
		err = l.checkFetched(ctx, t, p.stream, fetched)
	}
	if err != nil {
		if now, refreshErr := l.refresh(ctx); refreshErr == nil && now != t && !l.isFormer(t.epoch) {
			return nil, nil // the leader has moved, or the topic is another
		}
		return nil, err
	}
	stretches, err := l.decode(p, limit, fetched, want)
	if errors.Is(err, errOutdated) {
		l.tryNotes(ctx) // the change may be rolled back
	}
	if id, ok := errors.AsType[unknownDecoding](err); ok {
		if err = l.readNotes(ctx, 0); err == nil {
			l.mu.Lock()
			l.foreign.Store(uint64(id), len(l.decodings))
			l.mu.Unlock()
		}
	}
	var batches []*eventlog.Batch
	for _, s := range stretches {
		if l.ledger.read(p.stream, s.next); want == everything {
			l.cache.put(p.stream, s)
		}
		batches = append(batches, s.batches...)
	}
	if len(batches) > 0 {
		l.mu.Lock()
		l.see(eventlog.Cut{p.stream: batches[len(batches)-1].Next})
		l.mu.Unlock()
	}
	return batches, err
}
