//go:build integration

package s3_test

import (
	"os"
	"testing"
)

func TestMinIO(t *testing.T)     { testRealServer(t, "MILLRACE_TEST_MINIO") }
func TestSeaweedFS(t *testing.T) { testRealServer(t, "MILLRACE_TEST_SEAWEEDFS") }

func testRealServer(t *testing.T, variable string) {
	endpoint := os.Getenv(variable)
	if endpoint == "" {
		t.Fatalf("%s is not set; start the servers with `eval \"$(scripts/services start)\"`", variable)
	}
	testServer(t, func(*testing.T) place { return emptyPlace(endpoint, os.Getenv) })
	t.Run("wrong keys", func(t *testing.T) {
		expectFailures(t, emptyPlace(endpoint, fakeKeys).open(t), false, "AWS_ACCESS_KEY_ID")
	})
}
