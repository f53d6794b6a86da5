package main

import (
	"bytes"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/shared/certs/certstest"
)

func TestCommandsVerifyTheServer(t *testing.T) {
	n := startNode(t, ordersConfig, nil)
	plain, secured, caFile := useServer(t, n), httptest.NewTLSServer(n), filepath.Join(t.TempDir(), "ca.pem")
	defer secured.Close()
	if err := os.WriteFile(caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secured.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ server, variable, flag, want string }{
		{secured.URL, caFile, "", "orders"},
		{secured.URL, "absent.pem", caFile, "orders"},
		{secured.URL, "", "", "--ca-file"},
		{secured.URL, caFile, certstest.New(t).File, "cannot trust"},
		{secured.URL, "", "absent.pem", "absent.pem"},
		{strings.Replace(plain.URL, "http", "https", 1), "", "", "speaks plain HTTP"},
	} {
		t.Setenv(caVariable, c.variable)
		var out bytes.Buffer
		status := run(t.Context(), []string{"status", "--server", c.server, "--ca-file", c.flag}, &out, &out)
		if !strings.Contains(out.String(), c.want) || (status == 0) != (c.want == "orders") {
			t.Errorf("%+v: got status %d and %s", c, status, &out)
		}
	}
}
