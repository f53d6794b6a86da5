package kafka

import (
	"bytes"
	"log/slog"
	"testing"

	"github.com/segmentio/kafka-go/compress"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace/millrace/shared/eventlog/logtest"
	"github.com/millrace/millrace/shared/fuzztest"
)

// FuzzRecordBatch reads a batch whose checksum is right, and demands that no offset counts twice.
func FuzzRecordBatch(f *testing.F) {
	var records []byte
	for i, r := range []kmsg.Record{
		{Value: []byte(logtest.Event(1)), Headers: []kmsg.Header{{Key: stampHeader, Value: stamp{Key: [16]byte{1}, Count: 2, Sent: 1}.encode()}}},
		{Headers: []kmsg.Header{{Key: rejectHeader, Value: []byte(`{"line":1,"reason":"r","raw":"eA=="}`)}}},
		{Key: []byte("k"), Value: []byte("{")},
	} {
		r.OffsetDelta = int32(i)
		r.Length = int32(len(r.AppendTo(nil)) - 1)
		records = r.AppendTo(records)
	}
	f.Add(int16(0), int32(3), uint8(2), records)
	for _, compression := range []compress.Compression{compress.Gzip, compress.Snappy, compress.Lz4, compress.Zstd} {
		var packed bytes.Buffer
		w := compression.Codec().NewWriter(&packed)
		if _, err := w.Write(records); err != nil || w.Close() != nil {
			f.Fatal(err)
		}
		f.Add(int16(compression), int32(3), uint8(2), packed.Bytes())
	}
	f.Fuzz(func(t *testing.T, attributes int16, count int32, last uint8, records []byte) {
		fuzztest.LimitMemory(t, len(records))
		batch := kmsg.RecordBatch{Magic: 2, Attributes: attributes, NumRecords: count, LastOffsetDelta: int32(last), Records: records}
		data := seal(batch.AppendTo(nil))
		batches, err := splitBatches(kmsg.FetchResponseTopicPartition{RecordBatches: data})
		if err != nil {
			return
		}
		l := decodingLog(t)
		l.Logger, l.ledger = slog.New(slog.DiscardHandler), newLedger()
		got, _ := decodeAll(l, position{}, batches)
		var next int64
		for _, s := range got {
			if c := s.Counts; s.Next > int64(last)+1 || c.Events+c.Rejected+c.Tombstones > s.Next-next {
				t.Fatalf("offsets %d to %d, of 0 to %d, count as %+v", next, s.Next, last, c)
			}
			next = s.Next
		}
	})
}
