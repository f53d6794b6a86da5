package kafka_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/eventlog/kafka"
	"github.com/millrace/millrace/shared/eventlog/kafka/kafkatest"
	"github.com/millrace/millrace/shared/eventlog/logtest"
)

func opener(t *testing.T, topic *kafkatest.Topic) logtest.Opener {
	return openerAt(t, config.Kafka{Brokers: topic.Proxy.Brokers}, topic.Name)
}

func openerAt(t *testing.T, cluster config.Kafka, topic string) logtest.Opener {
	return func(s logtest.Surroundings) (logtest.Log, error) {
		s.Dataset.Topic = topic
		return kafka.Open(kafka.Options{
			Kafka: cluster, Dataset: s.Dataset, Store: s.Store, Archive: s.Archive,
			Logger: slog.New(slog.NewTextHandler(t.Output(), nil)),
		})
	}
}

func open(t *testing.T, partitions int) (*kafkatest.Topic, *logtest.Fixture) {
	t.Parallel()
	topic := kafkatest.New(t, partitions)
	return topic, logtest.New(t, opener(t, topic))
}

// beside opens the same log as another process does.
func beside(t *testing.T, topic *kafkatest.Topic, f *logtest.Fixture) *logtest.Fixture {
	return logtest.New(t, func(logtest.Surroundings) (logtest.Log, error) { return opener(t, topic)(f.Surroundings) })
}

func TestContract(t *testing.T) {
	logtest.Contract(t, func(t *testing.T) logtest.Opener { return opener(t, kafkatest.New(t, 3)) })
}

func TestOtherConsumersReadOneEventFromEachValue(t *testing.T) {
	topic, f := open(t, 1)
	f.MustSend("", 1, -1, 2)
	var got []string
	for _, r := range topic.Consume(3) {
		text := string(r.Value)
		for _, h := range r.Headers {
			text += " " + h.Key
		}
		got = append(got, text)
	}
	if want := []string{logtest.Event(1) + " millrace", " millrace-reject", logtest.Event(2)}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAWriterFollowsTheTopicToItsNextLife(t *testing.T) {
	topic, f := open(t, 5)
	f.MustSend("", 100)
	f.Archive()
	for _, partitions := range []int{7, 2} {
		topic.Recreate(partitions)
		fresh := beside(t, topic, f)
		for n := range int64(12) {
			f.MustSend(fmt.Sprint("key", n), n)
			fresh.MustSend(fmt.Sprint("key", n), n)
		}
		f.Expect(f.Archive(), logtest.Numbers(0, 12)...)
	}
}

func TestAWriterUsesAddedPartitions(t *testing.T) {
	topic, f := open(t, 1)
	f.MustSend("", 0)
	topic.Grow(2)
	for n := range int64(40) {
		f.MustSend("", n+1)
	}
	if ends := topic.Ends(); ends[1] == 0 {
		t.Errorf("the partitions end at %v", ends)
	}
	f.Expect(f.Unarchived(), logtest.Numbers(0, 41)...)
}

func TestWhatOnlyAWriterKnewOfADeletedTopicIsReportedLost(t *testing.T) {
	topic, writer := open(t, 1)
	writer.MustSend("", 1, 2, 3)
	topic.Recreate(1)
	reader := beside(t, topic, writer)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	var lost int64
	err := reader.Read(ctx, nil, nil, eventlog.Selection{}, func(b *eventlog.Batch) error {
		lost += b.Counts.Lost
		cancel()
		return nil
	})
	if lost != 3 {
		t.Errorf("%d offsets are lost, want 3; reading ended with %v", lost, err)
	}
}

func TestARepeatThatPartlyExpiredIsStillARepeat(t *testing.T) {
	topic, f := open(t, 1)
	f.MustSend("key", 1, 2, 3, -1)
	f.Archive()
	f.MustSend("key", 1, 2, 3, -1)
	f.MustSend("other", 4, 5, 6, -2)
	topic.Expire(0, 5)
	c := f.Unarchived()
	if f.Expect(c, 4, 5, 6); c.Total() != (eventlog.Counts{Events: 3, Rejected: 1, Lost: 1}) {
		t.Errorf("the counts are %+v", c.Total())
	}
}

func TestAReaderResumesPastWhatAnotherProcessArchived(t *testing.T) {
	topic, f := open(t, 1)
	f.MustSend("key", 1, 2)
	var late atomic.Bool // the news of the archive
	surroundings := f.Surroundings
	surroundings.Archive = func(ctx context.Context) (eventlog.Archive, error) {
		if !late.Load() {
			return eventlog.Archive{}, nil
		}
		return f.Surroundings.Archive(ctx)
	}
	cut := f.Archive().Cut
	topic.Expire(0, 2)
	f.MustSend("key", 1, 2)
	f.MustSend("", 3)
	reader := logtest.New(t, func(logtest.Surroundings) (logtest.Log, error) { return opener(t, topic)(surroundings) })
	end := reader.Now()
	late.Store(true)
	reader.Expect(reader.Between(cut, end), 3)
}

// Each new reader starts at another offset, and so at each place in every transaction.
func TestEveryCutThroughTransactionsGivesTheCommittedEvents(t *testing.T) {
	topic, f := open(t, 1)
	first, second, plain := topic.Transactional(), topic.Transactional(), topic.Producer()
	first.Send(0, logtest.Event(100), logtest.Event(101))
	second.Send(0, logtest.Event(1))
	plain.Send(0, logtest.Event(2))
	first.Send(0, logtest.Event(102))
	first.End(kgo.TryAbort)
	first.Send(0, logtest.Event(3))
	second.End(kgo.TryCommit)
	second.Send(0, logtest.Event(103))
	first.End(kgo.TryCommit)
	second.End(kgo.TryAbort)
	topic.AwaitStable()
	end := f.Now()
	stream := slices.Collect(maps.Keys(end))[0]
	for offset := range end[stream] {
		f.Reopen()
		cut := eventlog.Cut{stream: offset}
		after := f.Between(cut, end)
		after.Numbers = append(f.Between(nil, cut).Numbers, after.Numbers...)
		f.Expect(after, 1, 2, 3)
	}
}

func TestAClosedLogRefusesWork(t *testing.T) {
	_, f := open(t, 1)
	f.MustSend("", 1)
	closeErr := f.Close()
	_, sendErr := f.Send("", 2)
	if _, endErr := f.End(t.Context()); closeErr != nil || sendErr == nil || endErr == nil || errors.Is(sendErr, context.DeadlineExceeded) {
		t.Errorf("closing gave %v, then sending %v, and asking for the end %v", closeErr, sendErr, endErr)
	}
}

func TestALogWorksAsSoonAsKafkaFirstAnswers(t *testing.T) {
	topic, f := open(t, 2)
	topic.Proxy.Down()
	if _, err := f.End(t.Context()); err == nil {
		t.Fatal("the log has an end while Kafka is down")
	}
	topic.Proxy.Up()
	f.Expect(f.Unarchived())
}

func TestConnectionsThatBrokeWhileIdleFailNothing(t *testing.T) {
	topic, f := open(t, 3)
	f.MustSend("", 1, 2)
	for range 3 {
		if _, err := f.End(t.Context()); err != nil {
			t.Fatal(err)
		}
		topic.Proxy.Down()
		topic.Proxy.Up()
	}
}

func TestTidyingKeepsTheMarksThatAreInForce(t *testing.T) {
	topic, f := open(t, 1)
	var cut eventlog.Cut
	for n := range int64(3) {
		f.MustSend(fmt.Sprint("key", n), n)
		cut = f.Archive().Cut
	}
	for _, step := range []struct {
		age   time.Duration
		files int
	}{{time.Hour, 3}, {0, 1}} {
		err := f.Tidy(t.Context(), step.age)
		if files, _ := f.Surroundings.Store.List(t.Context(), "kafka/"+f.Surroundings.Dataset.Name+"/marks/", ""); err != nil || len(files) != step.files {
			t.Fatalf("at an age of %s, %d files are left, want %d (%v)", step.age, len(files), step.files, err)
		}
	}
	fresh := beside(t, topic, f)
	fresh.MustSend("key0", 0)
	fresh.MustSend("key3", 3)
	fresh.Expect(fresh.Between(cut, fresh.Now()), 3)
}
