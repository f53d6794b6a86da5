package kafka

import (
	"bytes"
	"context"
	"errors"
	"io"
	"time"

	"github.com/google/uuid"
	kafkago "github.com/segmentio/kafka-go"

	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/retry"
)

var (
	errClosed    = errors.New("the log is closed")
	errRecreated = errors.New("it was re-created during the request")
)

// chunk is some records of one request, which go into one batch under one stamp.
type chunk struct {
	stamp    stamp // with no key if the request has none
	records  []record
	size     int
	limit    int // of the batch
	deadline time.Time
	done     chan error
}

// sender writes to one partition, a batch at a time: all the chunks that
// arrived while the last was in flight. It numbers keyless records under a key
// of its own, so that readers can drop what its retries wrote twice.
type sender struct {
	log    *Log
	stream eventlog.Stream
	chunks chan *chunk
	key    uuid.UUID
	sent   int64
}

func (l *Log) sender(stream eventlog.Stream) *sender {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.senders[stream]
	if s == nil {
		s = &sender{log: l, stream: stream, chunks: make(chan *chunk), key: uuid.New()}
		if l.senders[stream] = s; l.life.Err() == nil {
			l.workers.Go(s.run)
		}
	}
	return s
}

func (s *sender) send(ctx context.Context, c *chunk) error {
	select {
	case s.chunks <- c:
	case <-s.log.life.Done():
		return errClosed
	case <-ctx.Done():
		return s.log.client.explain("write to", ctx.Err())
	case <-time.After(time.Until(c.deadline)):
		return s.log.client.explain("write to", errors.New("earlier writes are still waiting for it"))
	}
	select {
	case err := <-c.done:
		return err
	case <-ctx.Done():
		return s.log.client.explain("write to", ctx.Err())
	}
}

func (s *sender) run() {
	var waiting *chunk
	for {
		if waiting == nil {
			select {
			case waiting = <-s.chunks:
			case <-s.log.life.Done():
				return
			}
		}
		var group []*chunk
		group, waiting = s.gather(waiting)
		err := s.write(group)
		for _, c := range group {
			c.done <- err
		}
	}
}

// gather returns the chunks of one batch, and one that did not fit.
func (s *sender) gather(first *chunk) (group []*chunk, extra *chunk) {
	group = []*chunk{first}
	for size := first.size; ; {
		select {
		case c := <-s.chunks:
			if size += c.size; size > first.limit {
				return group, c
			}
			group = append(group, c)
		default:
			return group, nil
		}
	}
}

func (s *sender) write(group []*chunk) error {
	now, deadline := time.Now(), group[0].deadline
	for _, c := range group {
		c.stamp.Count, c.stamp.Sent = int32(len(c.records)), now.UnixMilli()
		if c.stamp.Key == [16]byte{} {
			c.stamp.Key, c.stamp.First = s.key, s.sent
			s.sent += int64(len(c.records))
		}
		if c.deadline.After(deadline) {
			deadline = c.deadline
		}
	}
	compression := kafkago.Snappy
	if group[0].size > group[0].limit*3/4 && len(group[0].records) == 1 {
		compression = 0 // which could take a record that only just fits past the limit
	}
	ctx, cancel := context.WithDeadline(s.log.life, deadline)
	defer cancel()
	var last error
	_ = retry.Until(ctx, s.log.Logger, "write to Kafka", func() (err error) { // last says more than that time ran out
		if last != nil {
			_, err = s.log.refresh(ctx) // the failure may be that of a deleted topic
		}
		if err == nil {
			err = s.produce(ctx, compression, &recordReader{chunks: group, time: now})
		}
		if last == nil || err == nil || ctx.Err() == nil {
			last = err
		}
		refusal, refused := errors.AsType[kafkago.Error](err)
		if errors.Is(err, errRecreated) || refused && !refusal.Temporary() && refusal != kafkago.BrokerNotAvailable {
			return nil //nolint:nilerr // another try would not mend it, and last holds it
		}
		return err
	})
	return last
}

func (s *sender) produce(ctx context.Context, compression kafkago.Compression, records *recordReader) error {
	c, count := s.log.client, 0
	if s.log.lastTopic().epoch.Number != s.stream.Epoch {
		return c.explain("write to", errRecreated)
	}
	for _, chunk := range records.chunks {
		count += len(chunk.records)
	}
	reply, err := c.Produce(ctx, &kafkago.ProduceRequest{
		Topic: c.topic, Partition: int(s.stream.Partition), RequiredAcks: kafkago.RequireAll, Compression: compression, Records: records,
	})
	if err == nil {
		err = reply.Error
	}
	if err != nil {
		return c.explain("write to", err)
	}
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	s.log.see(eventlog.Cut{s.stream: reply.BaseOffset + int64(count)})
	return nil
}

// recordReader gives kafka-go the records of some chunks, without an allocation for each.
type recordReader struct {
	chunks []*chunk
	time   time.Time
	index  int
	record kafkago.Record
	value  value
}

func (r *recordReader) ReadRecord() (*kafkago.Record, error) {
	if len(r.chunks) == 0 {
		return nil, io.EOF
	}
	c := r.chunks[0]
	r.record = kafkago.Record{Time: r.time}
	if r.index == 0 {
		r.record.Headers = []kafkago.Header{{Key: stampHeader, Value: c.stamp.encode()}}
	}
	if next := c.records[r.index]; next.rejected {
		r.record.Headers = append(r.record.Headers, kafkago.Header{Key: rejectHeader, Value: next.data})
	} else {
		r.value.Reset(next.data)
		r.record.Value = &r.value
	}
	if r.index++; r.index == len(c.records) {
		r.chunks, r.index = r.chunks[1:], 0
	}
	return &r.record, nil
}

type value struct{ bytes.Reader }

func (*value) Close() error { return nil }
