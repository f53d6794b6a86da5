package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/cmd/millrace/node"
	"github.com/millrace/millrace/shared/eventlog/kafka/kafkatest"
)

// manyOrders take more than the topic's max.message.bytes until they are compressed.
const manyOrders = 14_000

func TestKafkaTopicIsCreatedOnFirstUse(t *testing.T) {
	s := newKafkaShop(t, 0)
	must(t, s.start(s.yaml))
	s.ingest("orders", s.sell(3)...)
	s.checkEverywhere(kafkaEntry{})
}

func TestKafkaTakesOutsideProducersInEveryCodec(t *testing.T) {
	s := startKafkaShop(t, 3)
	for i, codec := range []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		s.topic.Producer(kgo.ProducerBatchCompression(codec)).Send(int32(i%3), s.sell(2000)...)
		s.ingest("orders", s.sell(5)...)
		s.check()
	}
	s.checkEverywhere(kafkaEntry{})
}

func TestKafkaProduceWhoseReplyIsLostCountsOnce(t *testing.T) {
	s := startKafkaShop(t, 1)
	for _, key := range []string{"", "key"} {
		s.topic.Proxy.Plan(kafkatest.ReplyLost, kafkatest.ReplyLost)
		s.sendKeyed(key, s.sell(manyOrders)).expect(http.StatusOK)
		equal(t, "replies left to lose", s.topic.Proxy.Planned(), 0)
		s.check()
	}
	if records := s.topic.Ends()[0]; records <= int64(s.orders) {
		t.Fatalf("the topic has %d records, so none of %d was written twice", records, s.orders)
	}
	s.checkEverywhere(kafkaEntry{})
}

func TestKafkaRequestThatFailsCountsWholeOrNotAtAll(t *testing.T) {
	s := startKafkaShop(t, 2)
	for i, fates := range [][]kafkatest.Fate{{kafkatest.Outage}, {kafkatest.ReplyLost, kafkatest.Outage}} {
		doomed := newServer(t)
		doomed.roles = []node.Role{node.Ingest}
		must(t, doomed.start(s.yaml))
		doomed.awaitReady()
		before, key := s.till, fmt.Sprint("key", i)
		lines, replies := s.sell(manyOrders), make(chan reply)
		s.topic.Proxy.Plan(fates...)
		go func(doomed server) { replies <- doomed.sendKeyed(key, lines) }(*doomed)
		eventually(t, "the outage", func() bool { return s.topic.Proxy.Planned() == 0 })
		doomed.stop()
		(<-replies).problem(http.StatusServiceUnavailable, "may or may not be stored")
		s.topic.Proxy.Up()
		if s.reopen(); fates[0] == kafkatest.ReplyLost {
			s.check()
		} else {
			before.audit(s.server)
		}
		s.run("orders")
		s.sendKeyed(key, lines).expect(http.StatusOK)
		s.check()
	}
	s.checkEverywhere(kafkaEntry{})
}

func TestKafkaRepeatsCountOnce(t *testing.T) {
	s := startKafkaShop(t, 2)
	second := newServer(t)
	second.roles = []node.Role{node.Ingest}
	must(t, second.start(s.yaml))
	requests := map[string][]string{"long": s.sell(manyOrders)}
	for round, change := range []func(){
		func() {},
		s.reopen,
		func() { s.run("orders") },
		func() { s.wipe(); s.reopen() },
		func() { s.topic.Grow(5) },
		func() { s.run("orders"); s.wipe(); s.reopen(); second.restart(s.yaml) },
	} {
		change()
		for i := range 4 {
			requests[fmt.Sprint(round, "-", i)] = s.sell(1 + i)
		}
		for key, lines := range requests {
			rival := make(chan reply, 1)
			go func() { rival <- second.sendKeyed(key, lines) }()
			for _, r := range []reply{s.sendKeyed(key, lines), <-rival} {
				equal(t, "the receipt", read[receipt](r, http.StatusOK), receipt{Accepted: len(lines)})
			}
		}
		s.check()
	}
	s.checkEverywhere(kafkaEntry{})
}

func TestKafkaKeyWithAnotherBodyGoesToTheRejects(t *testing.T) {
	s := startKafkaShop(t, 2)
	s.sendKeyed("key", s.sell(1)).expect(http.StatusOK)
	s.sendKeyed("key", void(2)).expect(http.StatusOK)
	s.checkEverywhere(kafkaEntry{Rejected: 2})
	raw, reasons := s.rejected()
	if !slices.Equal(raw, void(2)) || !strings.Contains(reasons[0], "Idempotency-Key") {
		t.Errorf("the rejects are %q, for %q", raw, reasons)
	}
}

func TestKafkaBadRecordsAreCountedOnceAndBlockNothing(t *testing.T) {
	s := startKafkaShop(t, 1)
	bad, outsider := []string{"", "not JSON", `{"placed_at": "2024`, order(1, "1.5"), order(1, "1") + order(1, "1"), "[]"}, s.topic.Producer()
	outsider.Send(0, slices.Concat(s.sell(1), bad, s.sell(1))...)
	outsider.Write(&kgo.Record{Key: []byte("gone")}, &kgo.Record{},
		&kgo.Record{Value: []byte(s.sell(1)[0]), Headers: []kgo.RecordHeader{{Key: "millrace", Value: []byte("\x01 another's")}}})
	bad = append(bad, order(1, "2.5"))
	equal(t, "the receipt", read[receipt](s.post(ordersPath+"?on_error=skip", order(1, "2.5")+"\n"+s.sell(1)[0]), http.StatusOK), receipt{1, 1})
	outsider.Write(&kgo.Record{})
	s.checkEverywhere(kafkaEntry{Rejected: len(bad), Tombstones: 3})
	raw, _ := s.rejected()
	equal(t, "the rejects", toJSON(raw), toJSON(slices.Sorted(slices.Values(bad))))
}

func TestKafkaEventOutlivesAStricterSchema(t *testing.T) {
	s := startKafkaShop(t, 2)
	s.ingest("orders", s.sell(2)...)
	s.topic.Producer().Send(1, s.sell(2)...)
	s.check()
	s.stop()
	s.configure("items: int}", "items: int, coupon: {type: string, required: true}}")
	s.reopen()
	s.topic.Producer().Send(1, void(1)[0], strings.Replace(s.sell(1)[0], "{", `{"coupon": "x", `, 1))
	s.post(ordersPath, void(1)[0]).problem(http.StatusBadRequest, "coupon")
	s.checkEverywhere(kafkaEntry{Rejected: 1})
}

func TestKafkaProcessWithAnOutdatedSchemaDoesNotAnswer(t *testing.T) {
	s := newKafkaShop(t, 1)
	s.yaml += "query: {max_lag: 300ms}\n"
	s.reopen()
	s.check()
	newer := startServer(t, strings.Replace(s.yaml, "items: int}", "items: int, coupon: string}", 1))
	newer.ingest("orders", s.sell(2)...)
	eventually(t, "the cause to be named", func() bool {
		return strings.Contains(s.post("/v1/query", tillQueries[0]).problem(http.StatusServiceUnavailable).Detail, "different schema")
	})
	newer.restart(s.yaml) // the change is rolled back
	newer.ingest("orders", s.sell(2)...)
	s.check()
}

func TestKafkaGroupHasTheArchivedOffsets(t *testing.T) {
	s := startKafkaShop(t, 3)
	outsider := s.topic.Producer()
	outsider.Send(0, s.sell(3)...)
	outsider.Send(2, s.sell(5)...)
	for _, want := range []map[int32]int64{{0: 0, 1: 0, 2: 0}, {0: 3, 1: 0, 2: 5}} {
		s.check()
		eventually(t, fmt.Sprint("the offsets ", want), func() bool { return maps.Equal(s.topic.GroupOffsets(s.topic.Name), want) })
		s.run("orders")
	}
}

func TestKafkaOverTLSWithEachLogin(t *testing.T) {
	t.Parallel()
	listener := kafkatest.Secure(t)
	trust := fmt.Sprintf(", tls: {ca_file: %q}", listener.CAFile)
	login := func(mechanism, password string) string {
		return fmt.Sprintf(", sasl: {mechanism: %s, username: %s, password: %s}", mechanism, kafkatest.User, password)
	}
	start := func(settings string) *server {
		return startServer(t, shopOn(kafkatest.NewName())+fmt.Sprintf("kafka: {brokers: [%q]%s}\n", listener.Address, settings))
	}
	for _, mechanism := range []string{"plain", "scram-sha-256", "scram-sha-512"} {
		var sold till
		s := start(trust + login(mechanism, listener.Password))
		s.ingest("orders", sold.sell(3)...)
		sold.audit(s)
		s.stop()
	}
	for settings, word := range map[string]string{
		trust + login("plain", "wrong-secret"):            "sasl",
		trust + login("scram-sha-256", "wrong-secret"):    "sasl",
		", tls: true" + login("plain", listener.Password): "certificate",
		login("plain", listener.Password):                 "kafka.tls",
		trust:                                             "kafka.sasl",
	} {
		s := start(settings)
		detail := s.post(ordersPath, void(1)[0]).problem(http.StatusServiceUnavailable).Detail
		if !strings.Contains(strings.ToLower(detail), word) || strings.Contains(detail, "wrong-secret") || strings.Contains(detail, listener.Password) {
			t.Errorf("%q lacks %q, or shows the password", detail, word)
		}
		s.stop()
	}
}
