package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/millrace/millrace/shared/eventlog/kafka/kafkatest"
)

func newFolderStore(t *testing.T) string {
	return fmt.Sprintf("store: {url: %q}\n", "file://"+t.TempDir())
}

func TestAnIndexOfAnotherTopicIsRebuilt(t *testing.T) {
	s := startKafkaShop(t, 1)
	s.topic.Producer().Send(0, s.sell(3)...)
	s.check()

	other := kafkatest.New(t, 1)
	s.till = till{}
	other.Producer().Send(0, append([]string{order(1, "100")}, s.sell(5)...)...)
	s.orders, s.sold = s.orders+1, s.sold+100
	s.yaml = shopOn(other.Name) + kafkaSection(other) + newFolderStore(t)
	s.reopen()
	s.check()
}

func TestAnIndexFromAnotherStartOfTheTopicIsRebuilt(t *testing.T) {
	s := startKafkaShop(t, 1)
	s.topic.Producer().Send(0, s.sell(3)...)
	s.check()

	s.till = till{}
	s.yaml = shopOn(s.topic.Name) + kafkaSection(s.topic) + newFolderStore(t)
	s.configure("    time:", "    start: latest\n    time:")
	s.reopen()
	s.check()
}

func TestAnIndexOfAnotherEmbeddedLogIsRebuilt(t *testing.T) {
	first, second := startServer(t, shop("manual")), startServer(t, shop("manual"))
	first.ingest("orders", void(3)...)
	equal(t, "speed_events", first.dataset("orders").Speed, 3)
	var sales till
	second.ingest("orders", sales.sell(3)...)
	second.ingest("orders", sales.sell(2)...)
	first.stop()
	second.stop()

	must(t, os.RemoveAll(filepath.Join(second.dir, "speed")))
	must(t, os.Rename(filepath.Join(first.dir, "speed"), filepath.Join(second.dir, "speed")))
	second.restart(shop("manual"))
	sales.audit(second)
}

// The topic no longer has the records, so only the saved index can answer.
func TestAnIndexOfTheSameTopicIsKept(t *testing.T) {
	s := startKafkaShop(t, 1)
	s.topic.Producer().Send(0, s.sell(3)...)
	s.check()
	s.stop()
	s.topic.Expire(0, 3)
	s.roles = []string{"speed", "serving", "query"}
	s.yaml += fmt.Sprintf("roles: {batch: %q}\n", newDoor(t).URL)
	s.reopen()
	equal(t, "the answer", s.server.rows(tillQueries[0]), s.till.rows())
}
