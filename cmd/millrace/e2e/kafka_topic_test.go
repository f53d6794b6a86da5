package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/cmd/millrace/node"
)

const (
	acceptLossPath = "/v1/datasets/orders/accept-loss"
	staleQuery     = `{"view": "sales", "metrics": ["orders", "sold"], "allow_stale": true}`
)

// stale returns the rows of an answer that must say what it lacks in these words.
func (s *server) stale(words string) string {
	s.t.Helper()
	got := read[struct {
		Rows []object
		Meta struct{ Missing []string }
	}](s.post("/v1/query", staleQuery), http.StatusOK)
	if !strings.Contains(strings.Join(got.Meta.Missing, "\n"), words) {
		s.t.Errorf("the answer misses %q, want %q", got.Meta.Missing, words)
	}
	return toJSON(got.Rows)
}

// acceptLoss checks that queries fail for so many offsets, until they are accepted.
func (s *kafkaShop) acceptLoss(offsets int) {
	s.t.Helper()
	eventually(s.t, "the loss to be reported", func() bool { return s.kafkaEntry().Unaccepted == offsets })
	loss := fmt.Sprintf("up to %d events that were lost", offsets)
	s.post("/v1/query", tillQueries[0]).problem(http.StatusServiceUnavailable, loss, "millrace accept-loss orders")
	equal(s.t, "the stale answer", s.stale(loss), s.till.rows())
	equal(s.t, "the reply", toJSON(read[object](s.post(acceptLossPath, ""), http.StatusOK)), fmt.Sprintf(`{"accepted_offsets":%d}`, offsets))
}

func TestKafkaStartsAtTheLatestRecordOnce(t *testing.T) {
	s := newKafkaShop(t, 2)
	outsider := s.topic.Producer()
	outsider.Send(0, void(3)...)
	s.configure("    time:", "    start: latest\n    time:")
	s.reopen()
	s.check()
	s.wipe()
	outsider.Send(0, s.sell(2)...)
	outsider.Send(1, s.sell(2)...)
	s.reopen()
	s.checkEverywhere(kafkaEntry{})
}

func TestKafkaStartsAtATime(t *testing.T) {
	s := newKafkaShop(t, 3)
	start := time.Now().Add(-time.Hour).Truncate(time.Second)
	at := func(partition int32, after time.Duration, lines []string) *kgo.Record {
		return &kgo.Record{Partition: partition, Timestamp: start.Add(after), Value: []byte(lines[0])}
	}
	s.topic.Producer().Write(at(0, -time.Millisecond, void(1)), at(0, 0, s.sell(1)), at(0, time.Second, s.sell(1)),
		at(1, -time.Minute, void(1)), at(2, time.Minute, s.sell(1)))
	s.configure("    time:", "    start: "+start.Format(time.RFC3339)+"\n    time:")
	s.reopen()
	s.topic.Producer().Send(1, s.sell(1)...)
	s.checkEverywhere(kafkaEntry{})
}

func TestKafkaRecordsThatExpiredBeforeTheFirstStartAreNoLoss(t *testing.T) {
	s := newKafkaShop(t, 1)
	s.topic.Producer().Send(0, slices.Concat(void(3), s.sell(2))...)
	s.topic.Expire(0, 3)
	s.reopen()
	s.checkEverywhere(kafkaEntry{})
}

func TestKafkaPartitionsAreAddedWhileRunning(t *testing.T) {
	s := startKafkaShop(t, 1)
	for partitions := 2; partitions <= 3; partitions++ {
		s.ingest("orders", s.sell(2)...)
		s.check()
		s.topic.Grow(partitions)
		s.topic.Producer().Send(int32(partitions-1), s.sell(3)...)
		s.check()
	}
	s.checkEverywhere(kafkaEntry{})
}

func TestKafkaCountsOnlyCommittedTransactions(t *testing.T) {
	s := startKafkaShop(t, 2)
	producer := s.topic.Transactional()
	for range 2 {
		producer.Send(0, s.sell(3)...)
		producer.Send(1, s.sell(2)...)
		producer.End(kgo.TryCommit)
		s.topic.AwaitStable()
		producer.Send(0, void(2)...)
		producer.Send(1, void(2)...)
		s.check() // an open transaction holds nothing up
		producer.End(kgo.TryAbort)
	}
	s.topic.AwaitStable()
	s.checkEverywhere(kafkaEntry{})
}

func TestKafkaEventBehindAnOpenTransactionIsNeverSilentlyMissing(t *testing.T) {
	s := newKafkaShop(t, 1)
	s.yaml += "query: {max_lag: 500ms}\n"
	s.reopen()
	s.ingest("orders", s.sell(1)...)
	s.check()
	before, producer := s.till.rows(), s.topic.Transactional()
	producer.Send(0, void(2)...)
	s.ingest("orders", s.sell(2)...)
	producer.Send(0, void(3)...)
	location := s.post(ordersRuns, "").expect(http.StatusAccepted).header.Get("Location")
	s.post("/v1/query", tillQueries[0]).problem(http.StatusServiceUnavailable, "behind the log")
	equal(t, "the stale answer", s.stale("newest events"), before)

	producer.End(kgo.TryAbort)
	s.check()
	eventually(t, "the handoff", func() bool {
		return read[batchRun](s.get(location), http.StatusOK).State == "succeeded" && s.dataset("orders").Snapshot == 1
	})
	cut := read[struct{ Cut map[string]int }](s.get("/v1/datasets/orders"), http.StatusOK).Cut
	equal(t, "the cut, inside the aborted transaction", toJSON(cut), `{"1/0":5}`)
	s.topic.AwaitStable()
	s.checkEverywhere(kafkaEntry{})
}

func TestKafkaExpiredOffsetsFailQueriesUntilAccepted(t *testing.T) {
	s := startKafkaShop(t, 1)
	outsider := s.topic.Producer()
	outsider.Send(0, s.sell(2)...)
	s.run("orders")
	s.topic.Expire(0, 2)
	s.checkEverywhere(kafkaEntry{})

	lost := 0
	for _, archived := range []bool{false, true} {
		s.stop()
		outsider.Send(0, slices.Concat(void(3), s.sell(1))...)
		s.topic.Expire(0, s.topic.Ends()[0]-1)
		if s.reopen(); archived {
			s.run("orders")
			s.wipe()
			s.reopen()
		}
		s.acceptLoss(3)
		lost += 3
		s.checkEverywhere(kafkaEntry{Lost: lost})
	}
}

func TestKafkaTopicRecreatedWhileRunningKeepsWhatWasRead(t *testing.T) {
	s := startKafkaShop(t, 2)
	s.sendKeyed("first", s.sell(3)).expect(http.StatusOK)
	s.run("orders")
	s.topic.Producer().Send(0, s.sell(2)...)
	s.check()
	s.topic.Recreate(1)
	s.topic.Producer().Send(0, s.sell(9)...)
	s.ingest("orders", s.sell(2)...)
	s.check()
	s.run("orders")
	s.checkEverywhere(kafkaEntry{})
}

func TestKafkaTopicRecreatedWhileStoppedIsReportedLost(t *testing.T) {
	s := newKafkaShop(t, 1)
	s.configure("    time:", "    start: latest\n    time:")
	s.reopen()
	s.ingest("orders", s.sell(2)...)
	s.run("orders")
	s.stop()
	s.roles = []node.Role{node.Ingest}
	s.reopen()
	s.ingest("orders", void(3)...)
	s.stop()
	s.topic.Recreate(1)
	s.topic.Producer().Send(0, s.sell(9)...) // past the old topic's end
	s.roles = nil
	s.reopen()
	s.acceptLoss(3)
	s.checkEverywhere(kafkaEntry{Lost: 3})
}

func TestKafkaCompactedTopicIsRefused(t *testing.T) {
	s := newKafkaShop(t, 0)
	s.topic.Create(1, map[string]*string{"cleanup.policy": new("compact,delete")})
	must(t, s.start(s.yaml))
	for _, r := range []reply{s.post(ordersPath, void(1)[0]), s.post("/v1/query", tillQueries[0]), s.get("/readyz")} {
		r.problem(http.StatusServiceUnavailable, "compacted", "cleanup.policy")
	}
	equal(t, "records in the topic", s.topic.Ends()[0], 0)
}

func TestKafkaReplacesTheEmbeddedLogAndGivesWayToIt(t *testing.T) {
	s := newKafkaShop(t, 2)
	withKafka, without := s.yaml, strings.Replace(s.yaml, kafkaSection(s.topic), "", 1)
	s.yaml = without
	s.reopen()
	var firstOnKafka []string
	for _, next := range []string{withKafka, without, withKafka, without} {
		if s.ingest("orders", s.sell(3)...); s.yaml == withKafka {
			if firstOnKafka == nil {
				firstOnKafka = s.sell(2)
			}
			s.sendKeyed("key", firstOnKafka).expect(http.StatusOK)
		}
		s.check()
		s.stop()
		if err := s.start(next); err == nil || !strings.Contains(err.Error(), "millrace recompute orders") {
			t.Fatalf("a switch with events that are not archived gave %v", err)
		}
		s.reopen()
		s.run("orders")
		s.yaml = next
		s.reopen()
		s.check()
	}
}
