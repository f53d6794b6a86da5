package main

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/cmd/millrace/client"
	"github.com/millrace/millrace/cmd/millrace/node"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/eventlog/kafka/kafkatest"
)

// useReloadable points the test's commands at a node that has the orders, and returns its folder and a way to edit its configuration.
func useReloadable(t *testing.T, yaml string) (dir string, edit func(string)) {
	t.Helper()
	dir = t.TempDir()
	file := filepath.Join(dir, "millrace.yaml")
	edit = func(yaml string) {
		if err := os.WriteFile(file, []byte(yaml), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	edit(yaml)
	n := must(node.Start(t.Context(), node.Options{Config: must(config.Load(file)), ConfigFile: file, DataDir: dir, Logger: slog.New(slog.DiscardHandler)}))
	t.Cleanup(func() {
		if err := n.Close(); err != nil {
			t.Error(err)
		}
	})
	if err := must(client.New(useServer(t, n).URL, "")).Send(t.Context(), "orders", "first", []byte(orders)); err != nil {
		t.Fatal(err)
	}
	return dir, edit
}

func TestReloadShowsItsPlanFirst(t *testing.T) {
	_, edit := useReloadable(t, ordersConfig)
	succeed(t, "recompute orders")
	edit(strings.Replace(ordersConfig, "count(*)", "sum(size)", 1))
	plan := succeed(t, "reload --dry-run")
	for _, want := range []string{"changed view sales (metric orders: count(*) -> sum(size))", "recompute sales of orders: 3 days, 5 events"} {
		if !strings.Contains(plan, want) {
			t.Errorf("the plan lacks %q:\n%s", want, plan)
		}
	}
	expectOutput(t, "query sales --metrics orders --format csv", "orders\n5\n")
	expectFailure(t, "reload --plan 0123", "has changed since")
	expectOutput(t, "reload --plan "+strings.Fields(plan)[1], plan+"reloaded\n")
	expectOutput(t, "query sales --metrics orders --format csv", "orders\n10\n")
	expectFailure(t, "replay orders again", "needs Kafka")
}

func TestJobReportsItsRuns(t *testing.T) {
	dir, _ := useReloadable(t, ordersConfig)
	succeed(t, "recompute orders")
	job := fmt.Sprintf("job orders --config %s/millrace.yaml --data-dir %[1]s", dir)
	var result struct{ Runs []node.JobRun }
	if err := json.Unmarshal([]byte(succeed(t, job+" --from 2024-03-02 --format json")), &result); err != nil {
		t.Fatal(err)
	}
	if run := result.Runs[0]; run.DaysComputed != 2 || run.EventsRead != 3 || *run.Snapshot != 2 {
		t.Errorf("the run is %+v", run)
	}
	expectFailure(t, job+"/elsewhere", "cannot find the store")
	expectFailure(t, job+" ordres", `did you mean "orders"`)

	for _, name := range must(filepath.Glob(dir + "/store/master/orders/*/*.parquet")) {
		if err := os.Truncate(name, 10); err != nil {
			t.Fatal(err)
		}
	}
	if stdout, stderr, status := millrace(t, job+" --full"); status != exitFailed || !strings.Contains(stdout, "failed") {
		t.Errorf("a job over damaged files gave status %d:\n%s%s", status, stdout, stderr)
	}
}

func TestReplayBuildsADatasetFromTheTopic(t *testing.T) {
	topic := kafkatest.New(t, 2)
	yaml := strings.Replace(ordersConfig, "    time:", "    topic: "+topic.Name+"\n    time:", 1) +
		fmt.Sprintf("kafka: {brokers: [%s], group: %s}\n", strings.Join(topic.Proxy.Brokers, ", "), topic.Name)
	_, edit := useReloadable(t, yaml)
	expectFailure(t, "replay orders again", "topic: "+topic.Name)
	declare := func(start string) {
		edit(strings.NewReplacer(
			"datasets:", fmt.Sprintf("datasets:\n  again: {topic: %s, start: %s, time: at, fields: {size: float}}", topic.Name, start),
			"views:", "views:\n  sizes: {dataset: again, metrics: {quarters: sum(size / 4)}}").Replace(yaml))
	}
	declare("latest")
	expectFailure(t, "replay orders again", "start: earliest")
	declare("earliest")
	if stdout, stderr, status := millrace(t, "replay orders again"); status != 0 || !strings.Contains(stderr, "added dataset again") {
		t.Fatalf("the replay gave status %d:\n%s%s", status, stdout, stderr)
	}
	expectOutput(t, "query sizes --layer batch --format csv", "quarters\n2.5\n")
}
