// Package kafka is the event log on a Kafka topic: one JSON event per record,
// so that any producer can write to it and any consumer can read it.
//
// Connections, authentication and codecs are kafka-go's. Reading and writing are
// not: its readers deliver aborted records and cannot name a topic by its id, its
// writers follow a new leader seconds late, and both take a 64 KiB page for every
// record batch. Those requests are encoded with kmsg and sent over its connections.
package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/millrace/millrace/shared/broadcast"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/retry"
	"github.com/millrace/millrace/shared/schema"
	"github.com/millrace/millrace/shared/store"
)

// Options configures a Log.
type Options struct {
	Kafka   config.Kafka
	Dataset config.Dataset
	Store   store.Store
	// Archive returns how far master data reaches now.
	Archive func(context.Context) (eventlog.Archive, error)
	// Archiver is set in the process that archives: it reports its progress to the consumer group.
	Archiver bool
	Logger   *slog.Logger
}

// Log is the topic of one dataset.
type Log struct {
	Options
	client *client
	notes  notes
	ledger *ledger
	cache  *cache

	frontiers frontiers
	shortcut  shortcut
	lease     lease
	writers   atomic.Int32 // requests that are being committed
	lastLook  atomic.Pointer[writersLook]

	mu         sync.Mutex
	topic      *topic       // as last seen; nil until the first contact
	seen       eventlog.Cut // the furthest end of each stream, in any epoch
	epochs     []eventlog.Epoch
	decodings  []decoding
	later      []schema.Schema // this process's, after the one that it started with
	declared   int             // how many of those it has brought into force
	expected   []schema.Schema
	notesRead  time.Time
	unshared   bool // the last call of shareEnds failed; its calls never overlap
	senders    map[eventlog.Stream]*sender
	decoders   []*sync.Pool     // by decoding
	changed    broadcast.Signal // with a new topic, partition or archive
	endTurns   sharedCall[eventlog.Cut]
	lookTurns  sharedCall[*topic]
	foreign    sync.Map // ids of decodings that were unknown, each with how many the store then had
	plain      map[eventlog.Stream]peeked
	lastStable eventlog.Cut // what findEnd last found committed
	connecting *semaphore.Weighted
	archiving  *semaphore.Weighted

	life    context.Context // of the background goroutines
	stop    context.CancelFunc
	workers sync.WaitGroup
}

var _ eventlog.Log = (*Log)(nil)

// Open returns a log that contacts Kafka when it is first used, so Kafka may start later.
func Open(o Options) (*Log, error) {
	life, stop := context.WithCancel(context.Background())
	c, err := newClient(life, o.Kafka, o.Dataset.Topic)
	if err != nil {
		stop()
		return nil, err
	}
	l := &Log{
		Options: o, client: c, notes: notesOf(o.Store, o.Dataset.Name), ledger: newLedger(), cache: newCache(),
		senders: map[eventlog.Stream]*sender{}, plain: map[eventlog.Stream]peeked{}, connecting: semaphore.NewWeighted(1), archiving: semaphore.NewWeighted(1),
		frontiers: frontiers{byStream: map[eventlog.Stream]frontier{}}, shortcut: shortcut{byStamp: map[stamp]offer{}}, life: life, stop: stop,
	}
	l.workers.Go(l.keepSharingEnds)
	l.workers.Go(l.keepLease)
	if o.Archiver {
		l.workers.Go(l.reportToGroup)
	}
	return l, nil
}

// Close ends the log's connections.
func (l *Log) Close() error {
	l.mu.Lock()
	l.stop()
	l.mu.Unlock()
	l.workers.Wait()
	l.client.transport.CloseIdleConnections()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	l.shareEnds(ctx)
	return nil
}

// keepSharingEnds bounds what a deleted topic can take with it unreported, also after a crash.
func (l *Log) keepSharingEnds() {
	const shareEvery = 5 * time.Second // each time may cost a write to the store
	for pause := lookEvery; retry.Sleep(l.life, pause); {
		if pause = lookEvery; l.shareEnds(l.life) {
			pause = shareEvery
		}
		if l.Archiver && l.lastTopic() != nil {
			l.tryNotes(l.life) // it must record what others know to be lost, though the new topic is quiet
		}
	}
}

// shareEnds records the ends seen, and reports false if master data reaches them anyway.
func (l *Log) shareEnds(ctx context.Context) bool {
	l.mu.Lock()
	seen := l.seen
	l.mu.Unlock()
	if l.ledger.archived().Cut.Covers(seen) {
		return false
	}
	_, err := l.notes.shareEnds(ctx, seen)
	if err != nil && !l.unshared && !errors.Is(ctx.Err(), context.Canceled) {
		l.Logger.Warn("cannot record how far the topic reaches", "error", err)
	}
	l.unshared = err != nil
	return true
}

// CheckArchived refuses to leave Kafka while a dataset's topic is known to reach past master data.
func CheckArchived(ctx context.Context, s store.Store, dataset string, archived eventlog.Cut) error {
	n := notesOf(s, dataset)
	ends, err := n.shareEnds(ctx, nil)
	if behind := archived.Behind(ends); err == nil && behind > 0 {
		err = fmt.Errorf("the Kafka topic of %s holds up to %d events that are not archived, and the embedded log would replace it: start once more with `kafka`, "+
			"run `millrace recompute %[1]s`, and then switch; or delete %[3]s from the store to go on without them", dataset, behind, n.endsKey())
	}
	return err
}

// Prepare saves the marks of repeats that a commit of master data is to record.
func (l *Log) Prepare(ctx context.Context, base eventlog.Archive, reached eventlog.Cut) (int64, error) {
	if _, err := l.frontiers.get(eventlog.Stream{}); err != nil {
		return 0, err
	}
	changed, err := l.ledger.changes(base, reached)
	if changed == nil {
		return base.Note, err
	}
	return l.notes.saveMarks(ctx, changed, base.Note)
}

// Archived moves the point that readers start from. Kafka's retention does the trimming.
func (l *Log) Archived(ctx context.Context, a eventlog.Archive) error {
	if err := l.archiving.Acquire(ctx, 1); err != nil {
		return err
	}
	defer l.archiving.Release(1)
	have := l.ledger.archived()
	if have.Cut.Covers(a.Cut) {
		return nil
	}
	files, err := l.notes.loadMarks(ctx, a.Note, have.Note)
	if err != nil {
		return fmt.Errorf("cannot load the marks of repeated records: %w", err)
	}
	l.ledger.advance(a, files)
	l.cache.dropBefore(a.Cut)
	l.changed.Notify()
	return nil
}

func (l *Log) learnArchive(ctx context.Context) error {
	a, err := l.Archive(ctx)
	if err != nil {
		return err
	}
	return l.Archived(ctx, a)
}

// readNotes learns what other processes have recorded, unless it has just done so.
func (l *Log) readNotes(ctx context.Context, maxAge time.Duration) error {
	l.mu.Lock()
	fresh, known, ended := time.Since(l.notesRead) < maxAge, l.decodings, l.endedStreams()
	l.mu.Unlock()
	if fresh {
		return nil
	}
	known, decodingsErr := l.notes.moreDecodings(ctx, known)
	shared, endsErr := l.notes.shareEnds(ctx, ended)
	if err := errors.Join(decodingsErr, endsErr, l.learnEpochs(ctx, shared), l.learnArchive(ctx)); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.notesRead = time.Now()
	l.adopt(known)
	l.see(shared)
	return nil
}

// see records ends. The caller holds mu.
func (l *Log) see(end eventlog.Cut) {
	if l.seen.Covers(end) {
		return
	}
	before := l.endedStreams()
	if l.seen = l.seen.Max(end); !before.Covers(l.endedStreams()) {
		l.changed.Notify()
	}
}

// endedStreams returns the ends of the streams of topics that are gone or were left, and
// not those of a new life of this one that another process has found first. The caller holds mu.
func (l *Log) endedStreams() eventlog.Cut {
	ended := eventlog.Cut{}
	for stream, next := range l.seen {
		if l.topic != nil && stream.Epoch != l.topic.epoch.Number && (stream.Epoch <= l.topic.newest || l.isFormer(l.epoch(stream))) {
			ended[stream] = next
		}
	}
	return ended
}

// reportToGroup commits the archived offsets, for lag monitors. Nothing reads them back.
func (l *Log) reportToGroup() {
	const refresh = time.Hour // well within the time for which Kafka keeps an idle group's offsets
	for {
		changed := l.changed.Next()
		err := retry.Until(l.life, l.Logger, "report to the consumer group", func() error {
			t, cut := l.lastTopic(), l.ledger.archived().Cut
			if t == nil {
				return nil
			}
			offsets := make([]int64, len(t.leaders))
			for p := range offsets {
				offsets[p] = max(cut[t.stream(p)], t.epoch.Start[t.stream(p)])
			}
			return l.client.commitOffsets(l.life, l.Kafka.Group, offsets)
		})
		if err != nil {
			return
		}
		select {
		case <-changed:
		case <-time.After(refresh):
		case <-l.life.Done():
			return
		}
	}
}
