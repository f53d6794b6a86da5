package e2e

import (
	"net/http"
	"testing"

	"github.com/millrace/millrace/cmd/millrace/node"
	"github.com/millrace/millrace/shared/eventlog/kafka/kafkatest"
)

func TestAnotherIngestProcessCompletesARequestThatFailedHalfway(t *testing.T) {
	s := startKafkaShop(t, 2)
	doomed := newServer(t)
	doomed.roles = []node.Role{node.Ingest}
	must(t, doomed.start(s.yaml))
	doomed.awaitReady()
	lines, replies := s.sell(severalChunks), make(chan reply)
	s.topic.Proxy.Plan(kafkatest.Delivered, kafkatest.Outage)
	go func(doomed server) { replies <- doomed.sendKeyed("key", lines) }(*doomed)
	eventually(t, "the outage", func() bool { return s.topic.Proxy.Planned() == 0 })
	doomed.stop()
	(<-replies).problem(http.StatusServiceUnavailable, "may or may not be stored")
	s.topic.Proxy.Up()
	s.reopen()
	if read := s.run("orders").EventsRead; read == 0 || read >= len(lines) {
		t.Fatalf("%d of %d events were stored, want some", read, len(lines))
	}
	s.sendKeyed("key", lines).expect(http.StatusOK)
	s.check()
	s.run("orders")
	s.check()
}
