package kafka

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/google/uuid"
	kafkago "github.com/segmentio/kafka-go"

	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/retry"
)

const (
	sharedBatch    = 512 << 10 // bounds the data of several requests in one batch
	commitPatience = 15 * time.Second
)

var (
	errClosed    = errors.New("the log is closed")
	errRecreated = errors.New("it was re-created during the request")
)

// sender writes to one partition, a batch at a time: the requests that
// arrived while the last was in flight. It numbers keyless records under a key
// of its own, so that readers can drop what its retries wrote twice.
type sender struct {
	log      *Log
	stream   eventlog.Stream
	requests chan *request
	key      uuid.UUID
	sent     int64
}

func (l *Log) sender(stream eventlog.Stream) *sender {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.senders[stream]
	if s == nil {
		s = &sender{log: l, stream: stream, requests: make(chan *request), key: uuid.New()}
		if l.senders[stream] = s; l.life.Err() == nil {
			l.workers.Go(s.run)
		}
	}
	return s
}

func (s *sender) send(ctx context.Context, r *request) error {
	r.deadline, r.done = time.Now().Add(commitPatience), make(chan error, 1)
	select {
	case s.requests <- r:
	case <-s.log.life.Done():
		return errClosed
	case <-ctx.Done():
		return s.log.client.explain("write to", ctx.Err())
	case <-time.After(commitPatience):
		return s.log.client.explain("write to", errors.New("earlier writes are still waiting for it"))
	}
	select {
	case err := <-r.done:
		return err
	case <-ctx.Done():
		return s.log.client.explain("write to", ctx.Err())
	}
}

func (s *sender) run() {
	var waiting *request
	for {
		if waiting == nil {
			select {
			case waiting = <-s.requests:
			case <-s.log.life.Done():
				return
			}
		}
		var group []*request
		group, waiting = s.gather(waiting)
		s.complete(group)
		s.deliver(group)
	}
}

// gather returns the requests of one batch, and one that did not fit.
func (s *sender) gather(first *request) (group []*request, extra *request) {
	group = []*request{first}
	for size := first.size; ; {
		select {
		case r := <-s.requests:
			if size += r.size; size > sharedBatch {
				return group, r
			}
			group = append(group, r)
		default:
			return group, nil
		}
	}
}

// complete fills in the stamps of a batch.
func (s *sender) complete(group []*request) {
	now := time.Now().UnixMilli()
	for _, r := range group {
		r.stamp.Format, r.stamp.Count, r.stamp.Sent = format, int32(len(r.records)), now
		if r.key == "" {
			r.stamp.Key, r.stamp.First = s.key, s.sent
			s.sent += int64(len(r.records))
		}
		if r.offered == len(r.records) {
			s.log.shortcut.put(r.stamp, r.decoded)
		}
	}
}

// deliver gives each request its outcome. Only the brokers know the present limit of a batch, so they are left to judge.
func (s *sender) deliver(group []*request) {
	batch, err := encodeBatch(group)
	if err == nil {
		err = s.write(batch, group[len(group)-1].deadline)
	}
	if errors.Is(err, kafkago.MessageSizeTooLarge) || errors.Is(err, kafkago.RecordListTooLarge) {
		if half := len(group) / 2; half > 0 {
			s.deliver(group[:half])
			s.deliver(group[half:])
			return
		}
		err = problem.New(http.StatusRequestEntityTooLarge, "compressed, the events take %d bytes, which is too much for one record batch of the Kafka topic %s, "+
			"so nothing was stored: send fewer in a request, or raise the topic's max.message.bytes, up to %d", len(batch), s.log.client.topic, largestBatch)
	}
	for _, r := range group {
		r.done <- err
	}
}

func (s *sender) write(batch []byte, deadline time.Time) error {
	ctx, cancel := context.WithDeadline(s.log.life, deadline)
	defer cancel()
	var last error
	_ = retry.Until(ctx, s.log.Logger, "write to Kafka", func() (err error) { // last says more than that time ran out
		if last != nil {
			_, err = s.log.refresh(ctx) // the leader may have moved, or the topic be another
		}
		if err == nil {
			err = s.produce(ctx, batch)
		}
		if last == nil || err == nil || ctx.Err() == nil {
			last = err
		}
		if isFinal(err) {
			return nil
		}
		return err
	})
	return last
}

// isFinal reports whether another try would not mend an error. kafka-go's list of temporary ones lacks two that pass.
func isFinal(err error) bool {
	if refusal, refused := errors.AsType[kafkago.Error](err); refused {
		return !refusal.Temporary() && refusal != kafkago.BrokerNotAvailable && refusal != kafkago.ReplicaNotAvailable
	}
	return errors.Is(err, errRecreated)
}

func (s *sender) produce(ctx context.Context, batch []byte) error {
	t := s.log.lastTopic()
	if t.epoch.Number != s.stream.Epoch {
		return t.client.explain("write to", errRecreated)
	}
	next, err := t.client.produce(ctx, t.layout, s.stream.Partition, batch)
	if err != nil {
		return t.client.explain("write to", err)
	}
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	s.log.see(eventlog.Cut{s.stream: next})
	return nil
}
