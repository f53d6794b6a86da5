package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace/millrace/shared/eventlog"
)

// frontiers finds out when a new leader lacks records that this process has read, as after an unclean election.
type frontiers struct {
	mu        sync.Mutex
	byStream  map[eventlog.Stream]frontier
	truncated error // lasts, since the ledger, the cache and every reader hold records that are gone
}

// frontier is where the furthest batch read ends. Kafka calls a term a leader epoch.
type frontier struct {
	next    int64
	term    int32 // in which that batch was written
	checked int32 // the last term whose leader is known to have it
}

func (f *frontiers) get(stream eventlog.Stream) (frontier, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.byStream[stream], f.truncated
}

func (f *frontiers) reach(stream eventlog.Stream, to frontier) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if had := f.byStream[stream]; to.next > had.next || to.next == had.next && to.checked > had.checked {
		f.byStream[stream] = to
	}
}

// checkTerm asks the leader of a term, unless it has before, whether it has all that was read of a stream.
func (l *Log) checkTerm(ctx context.Context, t *topic, stream eventlog.Stream, term int32) error {
	read, err := l.frontiers.get(stream)
	if err != nil || read.next == 0 || term <= read.checked {
		return err
	}
	end, err := t.client.endOfTerm(ctx, t.layout, int32(stream.Partition), read.term, max(term, t.terms[stream.Partition]))
	if err != nil {
		return t.client.explain("check the new leader of", err)
	}
	if end < 0 || end >= read.next { // below 0, it does not know the term
		l.frontiers.reach(stream, frontier{read.next, read.term, term})
		return nil
	}
	remedy := "restart the speed and batch roles, which then go on without them"
	if err := l.learnArchive(ctx); err != nil {
		return err
	} else if archived, _ := l.ledger.bounds(stream); archived > end {
		remedy = "master data has some of them, and would hide new records at their offsets: re-create the topic, and restart the speed and batch roles"
	}
	err = t.client.explain("use", fmt.Errorf("%w: offsets %d to %d of partition %d, as after an unclean election; %s",
		eventlog.ErrTruncated, end, read.next-1, stream.Partition, remedy))
	l.Logger.Error("Kafka has lost acknowledged records", "error", err)
	l.frontiers.mu.Lock()
	defer l.frontiers.mu.Unlock()
	l.frontiers.truncated = err
	return err
}

// checkFetched refuses batches that do not go on from those read before.
func (l *Log) checkFetched(ctx context.Context, t *topic, stream eventlog.Stream, batches []recordBatch) error {
	if len(batches) == 0 {
		return nil
	}
	last := &batches[len(batches)-1]
	err := l.checkTerm(ctx, t, stream, last.PartitionLeaderEpoch)
	if err == nil {
		l.frontiers.reach(stream, frontier{last.next(), last.PartitionLeaderEpoch, last.PartitionLeaderEpoch})
	}
	return err
}

// endOfTerm returns the offset at which the records of a term end, in the log of the present term's leader.
func (c *client) endOfTerm(ctx context.Context, l layout, partition, term, present int32) (int64, error) {
	reply, err := call[*kmsg.OffsetForLeaderEpochResponse](ctx, c, l.leaders[partition], &kmsg.OffsetForLeaderEpochRequest{
		Version: 3, ReplicaID: -1, Topics: []kmsg.OffsetForLeaderEpochRequestTopic{{
			Topic: c.topic, Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{{Partition: partition, CurrentLeaderEpoch: present, LeaderEpoch: term}},
		}},
	})
	if err != nil {
		return 0, err
	}
	if len(reply.Topics) != 1 || len(reply.Topics[0].Partitions) != 1 {
		return 0, errors.New("the reply lacks the partition")
	}
	return reply.Topics[0].Partitions[0].EndOffset, codeError(reply.Topics[0].Partitions[0].ErrorCode)
}
