package main

import (
	"bytes"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/millrace/millrace/cmd/millrace/client"
	"github.com/millrace/millrace/cmd/millrace/node"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/store"
)

// asProgram is the variable that makes the test binary act as millrace.
const asProgram = "MILLRACE_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
	}
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func startNode(t *testing.T, yaml string, s store.Store) *node.Node {
	t.Helper()
	cfg := must(config.Parse("millrace.yaml", []byte(yaml), os.LookupEnv))
	n := must(node.Start(t.Context(), node.Options{Config: cfg, DataDir: t.TempDir(), Store: s, Logger: slog.New(slog.DiscardHandler)}))
	t.Cleanup(func() {
		if err := n.Close(); err != nil {
			t.Error(err)
		}
	})
	return n
}

// useServer serves handler, and points the test's commands at it.
func useServer(t *testing.T, handler http.Handler) *httptest.Server {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	t.Setenv(serverVariable, server.URL)
	t.Setenv(tokenVariable, "")
	return server
}

const ordersConfig = `
datasets:
  orders:
    time: at
    fields: {country: string, amount: "decimal(18,2)", size: int}
views:
  sales:
    dataset: orders
    dimensions: [country, size]
    metrics: {revenue: sum(amount), orders: count(*)}
batch: {schedule: manual}
`

const orders = `{"at":"2024-03-01T10:00:00Z","country":"DE","amount":9999999999999999.99,"size":1}
{"at":"2024-03-01T11:00:00Z","country":"DE","amount":0.11,"size":2}
{"at":"2024-03-02T10:00:00Z","country":"日本","amount":5,"size":2}
{"at":"2024-03-02T10:00:00Z","country":"null","amount":7,"size":2}
{"at":"2024-03-03T10:00:00Z","amount":-1.5,"size":3}
`

// useOrders points the test's commands at a node that holds the given events.
func useOrders(t *testing.T, events string, s store.Store) {
	t.Helper()
	server := useServer(t, startNode(t, ordersConfig, s))
	if err := must(client.New(server.URL, "")).Send(t.Context(), "orders", "first", []byte(events)); err != nil {
		t.Fatal(err)
	}
}

// millrace runs a command line, which is split at spaces.
func millrace(t *testing.T, line string) (stdout, stderr string, status int) {
	t.Helper()
	var out, errs bytes.Buffer
	status = run(t.Context(), strings.Fields(line), &out, &errs)
	return out.String(), errs.String(), status
}

func succeed(t *testing.T, line string) string {
	t.Helper()
	stdout, stderr, status := millrace(t, line)
	if status != 0 || stderr != "" {
		t.Fatalf("%s: status %d: %s", line, status, stderr)
	}
	return stdout
}

func expectOutput(t *testing.T, line, want string) {
	t.Helper()
	if got := succeed(t, line); got != strings.TrimPrefix(want, "\n") {
		t.Errorf("%s printed\n%s\nwant\n%s", line, got, want)
	}
}

func expectFailure(t *testing.T, line, want string) {
	t.Helper()
	expectExit(t, line, 1, want)
}

func expectExit(t *testing.T, line string, wantStatus int, want string) {
	t.Helper()
	if _, stderr, status := millrace(t, line); status != wantStatus || !strings.Contains(stderr, want) {
		t.Errorf("%s: status %d and %q, want %d and %q", line, status, stderr, wantStatus, want)
	}
}
