package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/millrace/millrace/cmd/millrace/node"
)

func TestAnErasureEmptiesOtherProcessesCaches(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "fake")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "fake-secret")
	c := newCluster(t)
	yaml := shop("manual") + fmt.Sprintf("store: {url: s3://millrace/shop, endpoint: %q}\n", c.bucket.URL)
	s := startServer(t, yaml)
	s.ingest("orders", order(1, "1"), order(1, "2"))
	s.run("orders")

	// withCopies starts a serving role, and returns it and a test of whether any of its first copies is left.
	withCopies := func() (*server, func() bool) {
		serving := newServer(t)
		serving.roles = []node.Role{node.Serving}
		must(t, serving.start(yaml))
		var copies []string
		eventually(t, "a view file to be copied", func() bool {
			copies, _ = filepath.Glob(filepath.Join(serving.dir, "cache", "*.copy"))
			return len(copies) > 0
		})
		return serving, func() bool {
			return slices.ContainsFunc(copies, func(name string) bool {
				_, err := os.Stat(name)
				return err == nil
			})
		}
	}
	_, runningHasCopies := withCopies()
	stopped, stoppedHasCopies := withCopies()
	stopped.stop()

	s.post("/v1/datasets/orders/erasures", `{"field": "items", "values": ["1"]}`).expect(http.StatusOK)
	eventually(t, "a running process to drop its copies", func() bool { return !runningHasCopies() })
	equal(t, "whether a stopped process has its copies", stoppedHasCopies(), true)
	stopped.restart(yaml)
	equal(t, "whether it has them once started", stoppedHasCopies(), false)
}
