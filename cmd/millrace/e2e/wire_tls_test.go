package e2e

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/cmd/millrace/node"
	"github.com/millrace/millrace/shared/certs"
	"github.com/millrace/millrace/shared/certs/certstest"
	"github.com/millrace/millrace/shared/config"
)

// serveOn makes the server answer on a listener too, until the test ends.
func (s *server) serveOn(listener net.Listener) {
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- s.node.Serve(ctx, listener) }()
	s.t.Cleanup(func() {
		stop()
		must(s.t, <-served)
		s.node = nil // Serve has closed it
	})
}

func TestRolesSpeakVerifiedTLS(t *testing.T) {
	t.Parallel()
	authority, dir := certstest.New(t), t.TempDir()
	certFile, keyFile := filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	authority.Issue("first", certFile, keyFile)
	listener, err := node.Listen("127.0.0.1:0", "")
	must(t, err)
	address := listener.Addr().String()
	trusting := func(caFile string) string {
		return shop("manual") + fmt.Sprintf("tls: {cert_file: %q, key_file: %q, ca_file: %q}\nroles: {speed: %[4]q, serving: %[4]q, batch: %[4]q}\n",
			certFile, keyFile, caFile, "https://"+address)
	}
	yaml := trusting(authority.File)
	back, front := newServer(t), newServer(t)
	back.roles, front.roles = []node.Role{node.Ingest, node.Batch, node.Speed, node.Serving}, []node.Role{node.Query}
	back.serveFile(yaml).serveOn(listener)
	defer front.stop() // first, as a stop waits for connections that have made no request
	back.ingest("orders", order(1, "2"))

	// A layer's method, a forwarded request and the steps of a reload each take a way of their own.
	calls := func() []reply {
		return []reply{front.post("/v1/query", totalQuery), front.get("/v1/datasets/orders/loads"), front.post(reloadPath, "")}
	}
	front.serveFile(trusting(certstest.New(t).File))
	for _, r := range calls() {
		r.problem(http.StatusServiceUnavailable, "certificate", "tls.ca_file")
	}
	front.edit(yaml)
	front.post(reloadPath, "").problem(http.StatusUnprocessableEntity, "`tls`", "restart")
	front.serveFile(yaml)
	equal(t, "the answer", toJSON(read[answer](front.insist(func() reply { return front.post("/v1/query", totalQuery) }), http.StatusOK).Rows), `[{"orders":1,"sold":2}]`)
	for _, r := range calls() {
		r.expect(http.StatusOK)
	}

	shown := func(version uint16) string {
		verifying, err := certs.Client(config.TLS{CAFile: authority.File})
		must(t, err)
		verifying.MinVersion, verifying.MaxVersion = version, version
		conn, err := tls.Dial("tcp", address, verifying)
		if err != nil {
			return err.Error()
		}
		defer conn.Close()
		return conn.ConnectionState().PeerCertificates[0].Subject.CommonName
	}
	equal(t, "TLS 1.1", shown(tls.VersionTLS11), "remote error: tls: protocol version not supported")
	equal(t, "TLS 1.2", shown(tls.VersionTLS12), "first")
	authority.Issue("second", certFile, keyFile+".new")
	equal(t, "in the middle of a renewal", shown(tls.VersionTLS13), "first")
	must(t, os.Rename(keyFile+".new", keyFile))
	equal(t, "after it", shown(tls.VersionTLS13), "second")

	plain, err := net.Dial("tcp", address)
	must(t, err)
	defer plain.Close()
	_, err = io.WriteString(plain, "GET /healthz HTTP/1.0\r\n\r\n")
	must(t, err)
	if text, _ := io.ReadAll(plain); !strings.HasPrefix(string(text), "HTTP/1.0 400") {
		t.Errorf("plain HTTP got %q", text)
	}
}
