package kafka

import (
	"bytes"
	"encoding/binary"
	"log/slog"
	"runtime"
	"strings"
	"testing"

	"github.com/segmentio/kafka-go/compress"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/eventlog/logtest"
)

// These tests make their own batches: a producer, and the fake broker, would hold them unpacked.

// filled is a record with a key of so many bytes, and a value of a text so many times.
type filled struct {
	key    int
	text   string
	copies int
}

func packedBatch(t *testing.T, compression compress.Compression, records ...filled) []recordBatch {
	var packed bytes.Buffer
	w := compression.Codec().NewWriter(&packed)
	write := func(data []byte) {
		if _, err := w.Write(data); err != nil {
			t.Fatal(err)
		}
	}
	for i, r := range records {
		head := binary.AppendVarint(binary.AppendVarint([]byte{0, 0}, int64(i)), int64(r.key))
		head = binary.AppendVarint(append(head, make([]byte, r.key)...), int64(len(r.text)*r.copies))
		write(append(binary.AppendVarint(nil, int64(len(head)+len(r.text)*r.copies+1)), head...))
		for text, n := []byte(r.text), 0; n < r.copies; n++ {
			write(text)
		}
		write([]byte{0})
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	count := int32(len(records))
	return []recordBatch{{RecordBatch: kmsg.RecordBatch{Attributes: int16(compression), NumRecords: count, LastOffsetDelta: count - 1, Records: packed.Bytes()}}}
}

func decodingLog(t *testing.T) *Log {
	cfg, err := config.Parse("millrace.yaml", []byte("datasets: {numbers: {time: seen, fields: {n: int}}}"), nil)
	if err != nil {
		t.Fatal(err)
	}
	l := &Log{Options: Options{Dataset: cfg.Datasets[0], Logger: slog.Default()}}
	l.adopt([]decoding{{Schema: l.Dataset.Schema}})
	return l
}

func decodeAll(l *Log, p position, fetched []recordBatch) (batches []*eventlog.Batch, err error) {
	stretches, err := l.decode(p, noLimit, fetched, everything)
	for _, s := range stretches {
		batches = append(batches, s.batches...)
	}
	return batches, err
}

func TestAHugeRecordIsRejectedInLittleMemory(t *testing.T) {
	mebibyte := strings.Repeat("x", 1<<20)
	for compression, size := range map[compress.Compression]int{compress.Zstd: 1100, compress.Gzip: 3, compress.Snappy: 3, compress.Lz4: 3} {
		fetched := packedBatch(t, compression, filled{0, logtest.Event(1), 1}, filled{5, mebibyte, size},
			filled{3 << 20, logtest.Event(2), 1}, filled{0, mebibyte[:300<<10], 1}, filled{100 << 10, logtest.Event(3), 1})
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got, err := decodeAll(decodingLog(t), position{}, fetched)
		runtime.ReadMemStats(&after)
		if err != nil || len(got) != 1 || got[0].Next != 5 || got[0].Counts != (eventlog.Counts{Events: 3, Rejected: 2}) {
			t.Fatalf("%v gave %+v, %v", compression, got, err)
		}
		for row, want := range []string{"larger than 1 MiB", "first 256 KiB"} {
			raw, reason := got[0].Rejects.Column(eventlog.RejectRaw).Bytes(row), got[0].Rejects.Column(eventlog.RejectReason).Bytes(row)
			if string(raw) != mebibyte[:256<<10] || !strings.Contains(string(reason), want) {
				t.Errorf("%v kept %d bytes, because %s", compression, len(raw), reason)
			}
		}
		if used := after.TotalAlloc - before.TotalAlloc; used > 64<<20 {
			t.Errorf("%v took %d MiB", compression, used>>20)
		}
	}
}

func TestAHugeBatchIsReadInParts(t *testing.T) {
	records, text := make([]filled, 400), strings.Repeat("x", 256<<10)
	for i := range records {
		records[i] = filled{0, text, 1}
	}
	l, fetched := decodingLog(t), packedBatch(t, compress.Zstd, records...)
	var (
		p              position
		rejects, parts int64
	)
	for ; p.offset < 400; parts++ {
		got, err := decodeAll(l, p, fetched)
		if err != nil || len(got) == 0 {
			t.Fatalf("at %d: %v", p.offset, err)
		}
		for _, s := range got {
			p.offset, rejects = s.Next, rejects+s.Counts.Rejected
		}
	}
	if rejects != 400 || parts < 2 {
		t.Errorf("%d rejects came in %d parts", rejects, parts)
	}
}
