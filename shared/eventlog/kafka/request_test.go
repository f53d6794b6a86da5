package kafka_test

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/eventlog/kafka/kafkatest"
	"github.com/millrace/millrace/shared/eventlog/logtest"
	"github.com/millrace/millrace/shared/problem"
)

// severalBlocks is a number of events that readers get in more than one batch.
const severalBlocks = 40_000

func TestOnlyARequestThatIsTooLargeForTheTopicIsRefused(t *testing.T) {
	t.Parallel()
	topic := kafkatest.Absent(t)
	topic.Create(1, map[string]*string{"max.message.bytes": new("2000")})
	f := logtest.New(t, opener(t, topic))
	var sending errgroup.Group
	for n := range int64(30) { // any few of which are too large together
		sending.Go(func() error {
			_, err := f.Send("", logtest.Numbers(50*n, 50*n+50)...)
			return err
		})
	}
	_, err := f.Send("key", logtest.Numbers(5000, 6000)...)
	if p, _ := errors.AsType[*problem.Problem](err); p == nil || p.Status != http.StatusRequestEntityTooLarge || !strings.Contains(p.Detail, "max.message.bytes") {
		t.Errorf("a large request gave %v", err)
	}
	if err := sending.Wait(); err != nil {
		t.Fatal(err)
	}
	f.Expect(f.Unarchived(), logtest.Numbers(0, 1500)...)
}

func TestATopicThatIsCreatedTakesLargeRequests(t *testing.T) {
	t.Parallel()
	f := logtest.New(t, opener(t, kafkatest.Absent(t)))
	numbers := logtest.Numbers(0, 100_000)
	for i := range numbers {
		numbers[i] = numbers[i] * 0x5DEECE66D1234567 & (1<<62 - 1) // so that they compress to well over Kafka's default limit
	}
	f.MustSend("", numbers...)
	if total := f.Unarchived().Total(); total.Events != int64(len(numbers)) {
		t.Errorf("the counts are %+v", total)
	}
}

func TestReadersCanStopOnlyBetweenRequests(t *testing.T) {
	_, f := open(t, 2)
	for n := range int64(3) {
		f.MustSend(fmt.Sprint("key", n), logtest.Numbers(n*severalBlocks, (n+1)*severalBlocks)...)
	}
	for range 2 { // from the topic, and from memory
		var events, unfinished int64
		err := f.Read(t.Context(), nil, f.Now(), eventlog.Selection{}, func(b *eventlog.Batch) error {
			if events += b.Counts.Events; b.Unfinished {
				unfinished++
			} else if events%severalBlocks != 0 {
				return fmt.Errorf("a reader may stop after %d events", events)
			}
			return nil
		})
		if err != nil || events != 3*severalBlocks || unfinished != 3 {
			t.Fatalf("%d events came with %d unfinished batches (%v)", events, unfinished, err)
		}
	}
}

func TestAReaderResumesInsideARequestAndItsRepeat(t *testing.T) {
	_, f := open(t, 1)
	f.MustSend("key", 1, 2, 3)
	f.MustSend("key", 1, 2, 3)
	end := f.Now()
	stream := end.Streams()[0]
	for offset := range end[stream] {
		f.Reopen()
		cut := eventlog.Cut{stream: offset}
		f.Expect(f.Between(cut, end), logtest.Numbers(offset+1, 4)...)
		f.Expect(f.Between(nil, cut), logtest.Numbers(1, min(offset+1, 4))...)
		f.Expect(f.Unarchived(), 1, 2, 3)
	}
}

func TestCopiesOfAnEventShareAPartition(t *testing.T) {
	topic, f := open(t, 3)
	f.Surroundings.Dataset.DedupeBy = []string{"n"}
	f.Reopen()
	for n := range 5 {
		f.MustSend(fmt.Sprint("key", n), 1, 2)
		f.MustSend("", 2, 1)
	}
	if ends := topic.Ends(); !maps.Equal(ends, map[int32]int64{0: 20, 1: 0, 2: 0}) {
		t.Errorf("the partitions end at %v", ends)
	}
}

// The follower gets what ingest decoded, and the other process decodes the topic.
func TestAFollowerOfItsOwnWritesReadsWhatOthersDo(t *testing.T) {
	topic, f := open(t, 1)
	f.MustSend("", 0)
	requests := []struct {
		key     string
		numbers []int64
	}{
		{"key", logtest.Numbers(1, 1000)}, {"key", logtest.Numbers(1, 1000)}, {"key", logtest.Numbers(5000, 5300)},
		{"", append([]int64{-1}, logtest.Numbers(1000, 1500)...)}, {"", logtest.Numbers(1500, 2000)}, {"", logtest.Numbers(2000, 2500)},
	}
	collect := func(into map[int64]int64, b *eventlog.Batch) {
		for row := 0; b.Events != nil && row < b.Events.Rows; row++ {
			_, offset := eventlog.PositionAt(b.Events, row)
			into[offset] = b.Events.Column("n").Int(row)
		}
	}
	own, others, enough := map[int64]int64{}, map[int64]int64{}, errors.New("enough")
	err := f.Read(t.Context(), nil, nil, eventlog.Selection{}, func(b *eventlog.Batch) error {
		if collect(own, b); len(own) >= 2500 {
			return enough
		}
		var sending errgroup.Group
		for _, r := range requests {
			sending.Go(func() error {
				_, err := f.Send(r.key, r.numbers...)
				return err
			})
			if r.key != "" { // the others may share a batch
				_ = sending.Wait() // the last call has its error too
			}
		}
		requests = nil
		return sending.Wait()
	})
	other := beside(t, topic, f)
	other.Expect(other.Unarchived(), logtest.Numbers(0, 2500)...)
	otherErr := other.Read(t.Context(), nil, other.Now(), eventlog.Selection{}, func(b *eventlog.Batch) error {
		collect(others, b)
		return nil
	})
	if !errors.Is(err, enough) || otherErr != nil || !maps.Equal(own, others) {
		t.Errorf("the follower has %d events (%v), and another process %d (%v), or they differ", len(own), err, len(others), otherErr)
	}
}
