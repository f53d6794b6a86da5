package kafka

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// Fetches are held in memory, one for each partition.
	fetchBudget   = 16 << 20
	smallestFetch = 512 << 10
	largestFetch  = 4 << 20
)

// The bits of a record batch's attributes.
const (
	compressionBits  = 0x07
	transactionalBit = 0x10
	controlBit       = 0x20
)

// Places in a record batch's header.
const (
	sizeAt, sizeEnd         = 8, 12
	magicAt                 = 16
	checksumAt, checksumEnd = 17, 21
	countAt                 = 57
)

const batchMagic = 2

func checksum(batch []byte) uint32 {
	return crc32.Checksum(batch[checksumEnd:], crc32.MakeTable(crc32.Castagnoli))
}

// recordBatch is what a producer wrote at once, which Kafka keeps whole.
type recordBatch struct {
	kmsg.RecordBatch
	void bool // it holds no events: it is a transaction's marker, or was aborted
}

func (b *recordBatch) next() int64 { return b.FirstOffset + int64(b.LastOffsetDelta) + 1 }

// fetch returns the whole batches from the one that holds offset, waiting a while if there are none.
func (c *client) fetch(ctx context.Context, l layout, partition, offset int64, isolation int8, wait time.Duration) ([]recordBatch, error) {
	size := int32(min(max(fetchBudget/len(l.leaders), smallestFetch), largestFetch))
	wanted := kmsg.NewFetchRequestTopicPartition()
	wanted.Partition, wanted.CurrentLeaderEpoch, wanted.FetchOffset, wanted.PartitionMaxBytes = int32(partition), l.terms[partition], offset, size
	request := kmsg.NewPtrFetchRequest()
	request.Version, request.IsolationLevel, request.ReplicaID, request.SessionEpoch = fetchVersion, isolation, -1, -1
	request.MaxWaitMillis, request.MinBytes, request.MaxBytes = int32(wait.Milliseconds()), 1, size
	request.Topics = []kmsg.FetchRequestTopic{{TopicID: l.id, Partitions: []kmsg.FetchRequestTopicPartition{wanted}}}

	reply, err := call[*kmsg.FetchResponse](ctx, c, l.leaders[partition], request)
	if err == nil {
		err = codeError(reply.ErrorCode)
	}
	var batches []recordBatch
	if err == nil && len(reply.Topics) > 0 && len(reply.Topics[0].Partitions) > 0 { // a throttled reply is empty
		batches, err = splitBatches(reply.Topics[0].Partitions[0])
	}
	if err != nil {
		return nil, c.explain(fmt.Sprintf("read partition %d, offset %d, of", partition, offset), err)
	}
	return batches, nil
}

func splitBatches(p kmsg.FetchResponseTopicPartition) (batches []recordBatch, err error) {
	if p.ErrorCode != 0 {
		return nil, codeError(p.ErrorCode)
	}
	for data := p.RecordBatches; len(data) > magicAt; {
		size := sizeEnd + int(binary.BigEndian.Uint32(data[sizeAt:]))
		if size > len(data) {
			break // the reply ends inside a batch
		}
		if data[magicAt] != batchMagic {
			return nil, fmt.Errorf("the records have format %d, from before Kafka 0.11", data[magicAt])
		}
		var b recordBatch
		if b.ReadFrom(data[:size]) != nil || uint32(b.CRC) != checksum(data[:size]) {
			return nil, fmt.Errorf("the record batch at offset %d is damaged", b.FirstOffset)
		}
		batches, data = append(batches, b), data[size:]
	}
	return batches, markVoid(batches, p.AbortedTransactions)
}

// markVoid applies read-committed isolation, which brokers leave to the reader:
// a producer's batches are aborted from an aborted transaction's first offset to its marker.
func markVoid(batches []recordBatch, aborted []kmsg.FetchResponseTopicPartitionAbortedTransaction) error {
	slices.SortFunc(aborted, func(a, b kmsg.FetchResponseTopicPartitionAbortedTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	})
	aborting := map[int64]bool{}
	for i := range batches {
		b := &batches[i]
		for ; len(aborted) > 0 && aborted[0].FirstOffset < b.next(); aborted = aborted[1:] {
			aborting[aborted[0].ProducerID] = true
		}
		if b.Attributes&controlBit == 0 {
			b.void = b.Attributes&transactionalBit != 0 && aborting[b.ProducerID]
			continue
		}
		b.void = true
		for marker, err := range b.records() {
			if err != nil {
				return err
			}
			if len(marker.Key) == 4 && binary.BigEndian.Uint16(marker.Key[2:]) == 0 { // an abort
				delete(aborting, b.ProducerID)
			}
		}
	}
	return nil
}
