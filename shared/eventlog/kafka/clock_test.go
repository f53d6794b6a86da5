package kafka_test

import (
	"encoding/binary"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/shared/eventlog/logtest"
	"github.com/millrace/millrace/shared/store"
)

const year = 365 * 24 * time.Hour

// sentAt is the record of a request of one number, from an ingest process whose clock is off by so much.
func sentAt(off time.Duration, key byte, n int64) *kgo.Record {
	stamp, _ := binary.Append(nil, binary.LittleEndian, struct {
		Format        uint8
		Key           [16]byte
		Digest, First int64
		Count         int32
		Sent, Schema  int64
	}{Format: 1, Key: [16]byte{key}, Digest: n, Count: 1, Sent: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).Add(off).UnixMilli()})
	return &kgo.Record{Value: []byte(logtest.Event(n)), Headers: []kgo.RecordHeader{{Key: "millrace", Value: stamp}}}
}

func TestARepeatCountsOnceWhateverItsSendersClockSays(t *testing.T) {
	topic, f := open(t, 1)
	producer := topic.Producer()
	for round, off := range []time.Duration{-year, 0, year, time.Second, year, 23 * time.Hour / 2, -year, year, -time.Second} {
		for n := range int64(round + 1) { // all requests so far, and a new one
			producer.Write(sentAt(off, byte(n+1), n))
		}
		f.Expect(f.Archive(), int64(round))
		f.Reopen()
	}
}

func TestKeysExpireAlsoAfterAClockWasAhead(t *testing.T) {
	topic, f := open(t, 1)
	producer := topic.Producer()
	producer.Write(sentAt(0, 100, 100), sentAt(year, 101, 101))
	for hour := range int64(60) {
		producer.Write(sentAt(time.Duration(hour)*time.Hour, byte(hour+1), hour))
	}
	f.Expect(f.Archive(), append(logtest.Numbers(0, 60), 100, 101)...)
	f.Reopen()
	// Only the second is a repeat within a day. The third has another body under a key whose day has passed.
	producer.Write(sentAt(60*time.Hour, 1, 0), sentAt(60*time.Hour, 38, 37), sentAt(60*time.Hour, 35, 200))
	f.Expect(f.Archive(), 0, 200)
}

func TestTidyingGoesByNoOrderOfTimes(t *testing.T) {
	_, f := open(t, 1)
	f.MustSend("first", 1)
	base := f.Archive().Cut
	archive, _ := f.Surroundings.Archive(t.Context())
	f.MustSend("second", 2)
	if _, err := f.Prepare(t.Context(), archive, f.Between(base, f.Now()).Cut); err != nil {
		t.Fatal(err)
	}
	// The marks in force are written again, so that those of the commit under way look older.
	s := f.Surroundings.Store
	files, _ := s.List(t.Context(), "kafka/numbers/marks/", "")
	data, err := store.ReadAll(t.Context(), s, files[0].Key)
	if err == nil {
		err = store.PutBytes(t.Context(), s, files[0].Key, data)
	}
	if err == nil {
		err = f.Tidy(t.Context(), 0)
	}
	if files, _ = s.List(t.Context(), "kafka/numbers/marks/", ""); err != nil || len(files) != 2 {
		t.Errorf("%d files of marks are left, want 2 (%v)", len(files), err)
	}
}
