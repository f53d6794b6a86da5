package kafka

import (
	"context"
	"errors"
	"slices"

	kafkago "github.com/segmentio/kafka-go"

	"github.com/millrace/millrace/shared/eventlog"
)

// learnEpochs reads the register again if ends has a stream that is newer than all it knows.
func (l *Log) learnEpochs(ctx context.Context, ends eventlog.Cut) error {
	streams := ends.Streams()
	l.mu.Lock()
	known := len(streams) == 0 || l.epoch(streams[len(streams)-1]).Number != 0
	l.mu.Unlock()
	if known {
		return nil
	}
	epochs, err := l.register().All(ctx)
	if err == nil {
		l.adoptEpochs(epochs)
	}
	return err
}

func (l *Log) register() eventlog.Epochs {
	return eventlog.Epochs{Store: l.Store, Dataset: l.Dataset.Name}
}

func (l *Log) adoptEpochs(epochs []eventlog.Epoch) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(epochs) > len(l.epochs) {
		l.epochs = epochs
	}
}

// epoch returns a stream's epoch, or the zero value. The caller holds mu.
func (l *Log) epoch(stream eventlog.Stream) eventlog.Epoch {
	if at := slices.IndexFunc(l.epochs, func(e eventlog.Epoch) bool { return e.Number == stream.Epoch }); at >= 0 {
		return l.epochs[at]
	}
	return eventlog.Epoch{}
}

// isFormer reports whether an epoch is of a topic with another name.
func (l *Log) isFormer(e eventlog.Epoch) bool { return isTopic(e) && e.Topic != l.Dataset.Topic }

// formerTopic returns a topic that the dataset had under another name, or nil if it is gone.
func (l *Log) formerTopic(ctx context.Context, name string) (*topic, error) {
	c := *l.client
	c.topic = name
	now, err := c.layout(ctx)
	if errors.Is(err, kafkago.UnknownTopicOrPartition) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	at := slices.IndexFunc(l.epochs, func(e eventlog.Epoch) bool { return e.Log == now.logName() })
	if at < 0 {
		return nil, nil
	}
	return &topic{layout: now, client: &c, epoch: l.epochs[at]}, nil
}

// leave returns how far the topics reach when t comes into force after the named one,
// and records that one's end, up to which it is still read.
func (l *Log) leave(ctx context.Context, name string, t *topic) (eventlog.Cut, error) {
	var left eventlog.Cut
	if name != l.Dataset.Topic {
		former, err := l.formerTopic(ctx, name)
		if former != nil {
			left, err = former.written(ctx)
		}
		if errors.Is(err, kafkago.TopicAuthorizationFailed) {
			l.Logger.Warn("the former topic is read only as far as it was seen to reach", "error", err)
		} else if err != nil {
			return nil, err
		}
	}
	ends, sharingErr := l.notes.shareEnds(ctx, left)
	end, err := t.written(ctx)
	return ends.Max(end), errors.Join(sharingErr, err)
}
