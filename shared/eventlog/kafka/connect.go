package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/millrace/millrace/shared/eventlog"
)

const epochPrefix = "kafka:"

// topic is one life of the topic, as last seen. It does not change.
type topic struct {
	layout
	client *client
	epoch  eventlog.Epoch
	newest int64 // the highest epoch that was registered when this one was found
}

func (t *topic) stream(partition int) eventlog.Stream {
	return eventlog.Stream{Epoch: t.epoch.Number, Partition: int64(partition)}
}

func (t *topic) cut(offsets []int64) eventlog.Cut {
	cut := eventlog.Cut{}
	for partition, offset := range offsets {
		if offset > 0 {
			cut[t.stream(partition)] = offset
		}
	}
	return cut
}

// written returns the end of all records, committed or not.
func (t *topic) written(ctx context.Context) (eventlog.Cut, error) {
	end, err := t.client.offsets(ctx, t.layout, latestOffset, uncommitted)
	return t.cut(end), err
}

func (l *Log) lastTopic() *topic {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.topic
}

// connect returns the topic as last seen, or as it is now on first contact.
func (l *Log) connect(ctx context.Context) (*topic, error) {
	if t := l.lastTopic(); t != nil {
		return t, nil
	}
	return l.refresh(ctx)
}

// refresh returns the topic as it is now.
func (l *Log) refresh(ctx context.Context) (*topic, error) {
	t, err := l.look(ctx)
	if errors.Is(err, kafkago.UnknownTopicOrPartition) {
		err = fmt.Errorf("%w; create it: Millrace creates only a dataset's first topic", err)
	}
	return t, err
}

func (l *Log) look(ctx context.Context) (*topic, error) {
	now, err := l.client.layout(ctx)
	if last := l.lastTopic(); last != nil && (err != nil || last.id == now.id && slices.Equal(last.leaders, now.leaders) && slices.Equal(last.terms, now.terms)) {
		return last, err
	}
	if err != nil && !errors.Is(err, kafkago.UnknownTopicOrPartition) {
		return nil, err
	}
	if err := l.connecting.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer l.connecting.Release(1)
	t, err := l.discover(ctx)
	if err != nil {
		return nil, err
	}
	if l.lastTopic() == nil {
		if err := l.firstContact(ctx, t); err != nil {
			return nil, err
		}
		l.Logger.Info("using the Kafka topic", "topic", l.Dataset.Topic, "epoch", t.epoch.Number, "partitions", len(t.leaders))
	}
	defer l.changed.Notify()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.topic != nil && l.topic.id != t.id {
		l.Logger.Warn("the topic was re-created, and is read from its start as a new epoch", "topic", l.Dataset.Topic, "epoch", t.epoch.Number)
	}
	l.topic = t
	return t, nil
}

func (l *Log) discover(ctx context.Context) (*topic, error) {
	now, layoutErr := l.client.layout(ctx)
	// Brokers learn of a change one by one, so a reply may be older than what is already known.
	last := l.lastTopic()
	switch {
	case last == nil:
	case layoutErr != nil || now.olderThan(last.layout):
		return last, layoutErr
	case last.id == now.id:
		same := *last
		same.layout = now
		return &same, nil
	}
	if layoutErr != nil && !errors.Is(layoutErr, kafkago.UnknownTopicOrPartition) {
		return nil, layoutErr
	}
	if err := l.client.awaitBrokers(ctx); err != nil {
		return nil, err
	}
	epochs, err := l.register().All(ctx)
	if err != nil {
		return nil, err
	}
	// Only a dataset's first topic is created: a later one is missing because someone is replacing it.
	if errors.Is(layoutErr, kafkago.UnknownTopicOrPartition) && !slices.ContainsFunc(epochs, isTopic) {
		if now, layoutErr = l.client.create(ctx); layoutErr == nil {
			l.Logger.Info("the Kafka topic was missing, and is now created", "topic", l.Dataset.Topic, "partitions", len(now.leaders))
		}
	}
	if layoutErr != nil {
		return nil, layoutErr
	}
	t := &topic{layout: now, client: l.client}
	if err := l.client.refuseCompacted(ctx); err != nil {
		return nil, err
	}
	for name := now.logName(); ; {
		if at := slices.IndexFunc(epochs, func(e eventlog.Epoch) bool { return e.Log == name }); at >= 0 {
			l.adoptEpochs(epochs)
			if t.epoch, t.newest = epochs[at], epochs[len(epochs)-1].Number; last != nil && t.epoch.Number < last.epoch.Number {
				return last, nil
			}
			return t, nil
		}
		t.epoch = eventlog.Epoch{Number: 1, Log: name, Topic: l.Dataset.Topic, Partitions: len(now.leaders)}
		if len(epochs) > 0 {
			t.epoch.Number = epochs[len(epochs)-1].Number + 1
		}
		// A topic that replaces one of its name is read whole, whatever `start` says.
		if !slices.ContainsFunc(epochs, func(e eventlog.Epoch) bool { return e.Topic == l.Dataset.Topic }) {
			if t.epoch.Start, err = l.startOf(ctx, t); err != nil {
				return nil, err
			}
		}
		holder, err := l.register().Claim(ctx, t.epoch)
		if err != nil {
			return nil, err
		}
		epochs = append(epochs, holder)
	}
}

func isTopic(e eventlog.Epoch) bool { return strings.HasPrefix(e.Log, epochPrefix) }

// startOf returns where the dataset's `start` lies in a topic.
func (l *Log) startOf(ctx context.Context, t *topic) (eventlog.Cut, error) {
	start, err := l.client.offsets(ctx, t.layout, latestOffset, committed)
	if err != nil || l.Dataset.Start.Latest {
		return t.cut(start), err
	}
	at := int64(earliestOffset)
	if !l.Dataset.Start.At.IsZero() {
		at = max(l.Dataset.Start.At.UnixMilli(), 0)
	}
	found, err := l.client.offsets(ctx, t.layout, at, committed)
	for partition, offset := range found {
		if offset >= 0 { // otherwise no record is that late
			start[partition] = offset
		}
	}
	return t.cut(start), err
}

func (l *Log) firstContact(ctx context.Context, t *topic) error {
	if err := l.declare(ctx, t); err != nil {
		return err
	}
	return l.readNotes(ctx, 0)
}
