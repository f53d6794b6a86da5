package e2e

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/cmd/millrace/node"
	"github.com/millrace/millrace/shared/config"
)

func doJob(t *testing.T, yaml string) ([]node.JobRun, error) {
	t.Helper()
	cfg, err := config.Parse("millrace.yaml", []byte(yaml), nil)
	must(t, err)
	return node.Job{Config: cfg, Logger: slog.New(slog.NewTextHandler(t.Output(), nil))}.Run(t.Context(), []string{"orders"})
}

func (s *server) awaitJob(yaml string, wantKafka bool) {
	s.t.Helper()
	done, err := doJob(s.t, yaml)
	must(s.t, err)
	equal(s.t, "the job", fmt.Sprintf("%s%s %t", done[0].State, done[0].Error, done[0].ReadKafka), fmt.Sprint("succeeded ", wantKafka))
	eventually(s.t, "the handoff to the job's snapshot", func() bool { return int64(s.dataset("orders").Snapshot) == *done[0].Snapshot })
}

func TestAJobBesideAServerWithTheEmbeddedLog(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	yaml := shop("manual") + fmt.Sprintf("batch: {archive: {max_events: 3, max_age: 1h}}\nstore: {url: %q}\n", "file://"+dir)
	s, b := startServer(t, yaml), new(till)
	s.ingest("orders", b.sell(3)...)
	eventually(t, "the archiver", func() bool { return s.metric("millrace_archived_events_total") == 3 })
	s.ingest("orders", b.sell(2)...)

	s.awaitJob(yaml, false)
	entry := s.dataset("orders")
	equal(t, "the events in each layer", [2]int{entry.Batch, entry.Speed}, [2]int{3, 2})
	epochs, err := os.ReadDir(filepath.Join(dir, "epochs", "orders"))
	must(t, err)
	equal(t, "the epochs", len(epochs), 1)
	s.ingest("orders", b.sell(2)...)
	b.audit(s)
	s.run("orders")
	b.audit(s)
}

func TestAJobArchivesKafka(t *testing.T) {
	s := startKafkaShop(t, 2)
	s.ingest("orders", s.sell(3)...)
	s.topic.Producer().Send(1, s.sell(2)...)
	if _, err := doJob(t, weighted(s.yaml, 2)); err == nil || !strings.Contains(err.Error(), "reload them") {
		t.Fatalf("a job with other fields gave %v", err)
	}
	s.awaitJob(s.yaml, true)
	equal(t, "batch_events", s.dataset("orders").Batch, 5)
	s.ingest("orders", s.sell(1)...)
	s.check()

	s.stop()
	s.topic.Proxy.Down()
	done, err := doJob(t, s.yaml)
	must(t, err)
	equal(t, "the job without Kafka", fmt.Sprintf("%s %t", done[0].State, done[0].ReadKafka), "succeeded false")
}
