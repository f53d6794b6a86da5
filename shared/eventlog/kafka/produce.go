package kafka

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/compress/snappy"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// largestBatch is the max.message.bytes of a topic that Millrace creates. Brokers hang up on requests of 100 MiB.
	largestBatch = 64 << 20
	allReplicas  = -1
)

// encodeBatch returns one record batch, in which each request's first record has its stamp.
func encodeBatch(group []*request) ([]byte, error) {
	batch := kmsg.RecordBatch{
		PartitionLeaderEpoch: -1, Magic: batchMagic, Attributes: int16(kafkago.Snappy), ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1,
		FirstTimestamp: group[0].stamp.Sent, MaxTimestamp: group[0].stamp.Sent,
	}
	var (
		packed       bytes.Buffer
		body, framed []byte
	)
	packer := (&snappy.Codec{Compression: snappy.FasterCompression}).NewWriter(&packed)
	for _, r := range group {
		for i, rec := range r.records {
			one := kmsg.Record{OffsetDelta: batch.NumRecords, Value: rec.data}
			if i == 0 {
				one.Headers = []kmsg.Header{{Key: stampHeader, Value: r.stamp.encode()}}
			}
			if rec.rejected {
				one.Value, one.Headers = nil, append(one.Headers, kmsg.Header{Key: rejectHeader, Value: rec.data})
			}
			body = one.AppendTo(body[:0]) // which starts with a length of 0, in one byte
			framed = append(binary.AppendVarint(framed[:0], int64(len(body)-1)), body[1:]...)
			if _, err := packer.Write(framed); err != nil {
				return nil, err
			}
			batch.NumRecords++
		}
	}
	if err := packer.Close(); err != nil {
		return nil, err
	}
	batch.LastOffsetDelta, batch.Records = batch.NumRecords-1, packed.Bytes()
	return seal(batch.AppendTo(nil)), nil
}

// seal fills in the size and the checksum of a record batch.
func seal(batch []byte) []byte {
	binary.BigEndian.PutUint32(batch[sizeAt:], uint32(len(batch)-sizeEnd))
	binary.BigEndian.PutUint32(batch[checksumAt:], checksum(batch))
	return batch
}

// produce appends a record batch to a partition, and returns the offset after it.
func (c *client) produce(ctx context.Context, l layout, partition int64, batch []byte) (next int64, err error) {
	if len(batch) > largestBatch {
		return 0, kafkago.MessageSizeTooLarge
	}
	reply, err := call[*kmsg.ProduceResponse](ctx, c, l.leaders[partition], &kmsg.ProduceRequest{
		Version: produceVersion, Acks: allReplicas, TimeoutMillis: int32(callPatience.Milliseconds() / 2),
		Topics: []kmsg.ProduceRequestTopic{{Topic: c.topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: int32(partition), Records: batch}}}},
	})
	if err != nil {
		return 0, err
	}
	if len(reply.Topics) != 1 || len(reply.Topics[0].Partitions) != 1 {
		return 0, errors.New("the reply lacks the partition")
	}
	p := reply.Topics[0].Partitions[0]
	if err = codeError(p.ErrorCode); err != nil && p.ErrorMessage != nil {
		err = fmt.Errorf("%w: %s", err, *p.ErrorMessage)
	}
	return p.BaseOffset + int64(binary.BigEndian.Uint32(batch[countAt:])), err
}
