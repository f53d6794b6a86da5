package kafka_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/eventlog/kafka/kafkatest"
	"github.com/millrace/millrace/shared/eventlog/logtest"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/retry"
)

// twoTopics returns a log on the topic "numbers", and a way to start another process of its dataset.
func twoTopics(t *testing.T) (first *logtest.Fixture, start func(topic string) *logtest.Fixture, brokers []string) {
	brokers = fakeCluster(t, kfake.SeedTopics(2, "other")).ListenAddrs()
	first = logtest.New(t, openerAt(t, config.Kafka{Brokers: brokers}, "numbers"))
	return first, func(topic string) *logtest.Fixture {
		return logtest.New(t, func(logtest.Surroundings) (logtest.Log, error) {
			return openerAt(t, config.Kafka{Brokers: brokers}, topic)(first.Surroundings)
		})
	}, brokers
}

// awaitEnd waits until End's error, or "<nil>", contains want.
func awaitEnd(t *testing.T, f *logtest.Fixture, want string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	for {
		_, err := f.End(t.Context())
		if strings.Contains(fmt.Sprint(err), want) {
			return
		}
		if !retry.Sleep(ctx, 20*time.Millisecond) {
			t.Fatalf("the end gives %v, want %s", err, want)
		}
	}
}

func TestAProcessWithAnotherTopicStopsUntilTheRollback(t *testing.T) {
	const restart = "restart this one with the current configuration"
	reader, start, _ := twoTopics(t)
	reader.MustSend("", 1)
	stray := start("other")
	stray.MustSend("key", 2, 3)
	stray.MustSend("key", 2, 3)
	if _, err := reader.End(t.Context()); !strings.Contains(fmt.Sprint(err), restart) {
		t.Errorf("with events in another topic, the end gave %v", err)
	}
	if _, err := reader.Send("", 100); !strings.Contains(fmt.Sprint(err), restart+"; nothing was stored") {
		t.Errorf("writing to the topic that was left gave %v", err)
	}

	back := start("numbers")
	back.MustSend("", 4)
	if _, err := stray.Send("", 200); !strings.Contains(fmt.Sprint(err), restart) {
		t.Errorf("writing after the rollback gave %v", err)
	}
	awaitEnd(t, reader, "<nil>")
	back.Expect(back.Unarchived(), 1, 2, 3, 4)
	reader.Expect(reader.Archive(), 1, 2, 3, 4)
}

func TestAFormerTopicIsReadWhileItExists(t *testing.T) {
	old, start, brokers := twoTopics(t)
	old.MustSend("", 1, 2)
	next := start("other")
	next.MustSend("", 3)
	next.Expect(next.Unarchived(), 1, 2, 3)

	admin, err := kgo.NewClient(kgo.SeedBrokers(brokers...))
	if err != nil {
		t.Fatal(err)
	}
	defer admin.Close()
	if _, err := kadm.NewClient(admin).DeleteTopic(t.Context(), "numbers"); err != nil {
		t.Fatal(err)
	}
	next.Reopen()
	c := next.Unarchived()
	if next.Expect(c, 3); c.Total().Lost != 2 {
		t.Errorf("the counts are %+v", c.Total())
	}
}

func TestALaterTopicThatIsMissingNamesTheRemedy(t *testing.T) {
	first, start, _ := twoTopics(t)
	first.MustSend("", 1)
	_, err := start("missing").Send("", 2)
	if _, refused := errors.AsType[*problem.Problem](err); !refused || !strings.Contains(err.Error(), "create it: Millrace creates only a dataset's first topic; nothing was stored") {
		t.Errorf("got %v", err)
	}
}

func TestAnEndThatTakesTooLongNamesTheBrokers(t *testing.T) {
	t.Parallel()
	topic := kafkatest.New(t, 1)
	ctx, cancel := context.WithDeadline(t.Context(), time.Now())
	defer cancel()
	f := logtest.New(t, opener(t, topic))
	f.Now()
	if _, err := f.End(ctx); !strings.Contains(fmt.Sprint(err), "Kafka topic "+topic.Name+" at "+topic.Proxy.Brokers[0]) {
		t.Errorf("got %v", err)
	}
}

func TestARequestThatMeetsAChangeOfTopicIsNotSentTwice(t *testing.T) {
	old, start, _ := twoTopics(t)
	old.MustSend("", 0)
	var (
		sent    atomic.Int64
		writers sync.WaitGroup
		refused [2]int64
		inDoubt atomic.Int64
	)
	for w := range refused {
		writers.Go(func() {
			for {
				n, began := sent.Add(1), time.Now()
				if _, err := old.Send(fmt.Sprint(n), n); err != nil {
					if refused[w] = n; time.Since(began) > 100*time.Millisecond { // it may have outlasted its lease
						inDoubt.Add(1)
					}
					return
				}
			}
		})
	}
	fresh := start("other")
	fresh.Now()
	writers.Wait()
	for _, n := range refused {
		fresh.MustSend(fmt.Sprint(n), n)
	}
	if extra := fresh.Unarchived().Total().Events - sent.Load() - 1; extra < 0 || extra > inDoubt.Load() {
		t.Errorf("%d events count beyond the %d that were sent", extra, sent.Load()+1)
	}
}
