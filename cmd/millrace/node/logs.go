package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/dataset"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/eventlog/embedded"
	"github.com/millrace/millrace/shared/eventlog/kafka"
)

// logs is the open logs of a process, by dataset.
type logs struct {
	mu   sync.Mutex
	open map[string]*sharedLog
}

// sharedLog is open for as long as some edition has its dataset.
type sharedLog struct {
	eventlog.Log
	close  func() error
	topic  *kafka.Log // nil for the embedded log
	users  int
	newest atomic.Pointer[dataset.Handle] // knows every field that the log's events may have
}

// editionLog is a log as one definition of its dataset uses it.
type editionLog struct {
	*sharedLog
	handle *dataset.Handle
}

func (l editionLog) Begin(key string, digest uint64) eventlog.Request {
	if l.topic != nil {
		return l.topic.BeginAs(l.handle.Schema, key, digest)
	}
	return l.Log.Begin(key, digest)
}

// Read fills a field that a later definition has dropped, since its values may have gone to one that only that knows.
func (l editionLog) Read(ctx context.Context, from, to eventlog.Cut, want eventlog.Selection, each func(*eventlog.Batch) error) error {
	return l.Log.Read(ctx, from, to, want, func(b *eventlog.Batch) (err error) {
		newest := l.newest.Load()
		if newest == l.handle || b.Events == nil || !slices.ContainsFunc(want.Columns, func(name string) bool { return b.Events.Column(name) == nil }) {
			return each(b)
		}
		filled := *b
		if filled.Events, err = newest.Master.Conform(b.Events, want.Columns); err != nil {
			return err
		}
		return each(&filled)
	})
}

// attachLog gives a dataset its log, and opens that unless another edition has.
func (n *Node) attachLog(ctx context.Context, h *dataset.Handle) (err error) {
	n.logs.mu.Lock()
	defer n.logs.mu.Unlock()
	l := n.logs.open[h.Name]
	if l == nil {
		l = new(sharedLog)
	}
	l.newest.Store(h)
	switch {
	case l.topic != nil:
		l.topic.Expect(h.Schema)
	case l.Log != nil:
	case n.options.Config.Kafka == nil:
		err = n.openEmbedded(ctx, l, h)
	default:
		err = n.openTopic(l, h)
	}
	if err == nil {
		l.users++
		h.Log, n.logs.open[h.Name] = editionLog{l, h}, l
	}
	return err
}

func (n *Node) openEmbedded(ctx context.Context, l *sharedLog, h *dataset.Handle) error {
	archive, err := h.Archive(ctx)
	if err == nil {
		err = kafka.CheckArchived(ctx, h.Store, h.Name, archive.Cut)
	}
	if err != nil {
		return err
	}
	log, err := embedded.Open(ctx, n.folder("log", h.Name), eventlog.Epochs{Store: h.Store, Dataset: h.Name}, archive.Cut, n.disks()...)
	if err != nil {
		return err
	}
	if log.Salvaging() {
		n.options.Logger.Warn("the log goes on without its damaged events, which count as lost", "dataset", h.Name)
		if err := os.RemoveAll(n.folder("speed", h.Name)); err != nil {
			return errors.Join(err, log.Close())
		}
	}
	l.Log, l.close = log, log.Close
	return nil
}

func (n *Node) openTopic(l *sharedLog, h *dataset.Handle) (err error) {
	if dir := n.folder("log", h.Name); embedded.HasEvents(dir) {
		return fmt.Errorf("%s holds events that are not archived, and Kafka would replace it: "+
			"start once more without `kafka`, run `millrace recompute %s`, and then switch", dir, h.Name)
	}
	cluster := *n.options.Config.Kafka
	for _, other := range n.logs.open {
		if other.topic.Dataset.Topic == h.Topic && other.topic.Kafka.Group == cluster.Group {
			cluster.Group = ownGroup(cluster, h.Name)
		}
	}
	l.topic, err = kafka.Open(kafka.Options{
		Kafka: cluster, Dataset: h.Dataset.Dataset, Store: h.Store, Archiver: n.runsAny(Batch), Logger: n.options.Logger.With("dataset", h.Name),
		Archive: func(ctx context.Context) (eventlog.Archive, error) { return l.newest.Load().Archive(ctx) },
	})
	if err == nil {
		l.Log, l.close = l.topic, l.topic.Close
	}
	return err
}

// ownGroup is for a dataset that shares its topic, as a group has one offset for each partition.
func ownGroup(cluster config.Kafka, dataset string) string { return cluster.Group + "." + dataset }

// useSchemas makes an edition's schemas those by which this process reads and writes Kafka.
func (e *edition) useSchemas() {
	for _, h := range e.datasets {
		if l, ok := h.Log.(editionLog); ok && l.topic != nil {
			l.topic.Use(h.Schema)
		}
	}
}

// releaseLogs closes those of an edition's logs that no other has.
func (n *Node) releaseLogs(e *edition) (err error) {
	n.logs.mu.Lock()
	defer n.logs.mu.Unlock()
	for _, h := range e.datasets {
		if l := n.logs.open[h.Name]; l != nil {
			if l.users--; l.users == 0 {
				delete(n.logs.open, h.Name)
				err = errors.Join(err, l.close())
			}
		}
	}
	return err
}
