//go:build !integration

package kafkatest

import (
	"crypto/tls"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
)

func startFake(t *testing.T, options ...kfake.Opt) []string {
	cluster, err := kfake.NewCluster(append(options, kfake.NumBrokers(3), kfake.DefaultNumPartitions(2))...)
	must(t, err)
	t.Cleanup(cluster.Close)
	return cluster.ListenAddrs()
}

func brokers(t *testing.T) []string { return startFake(t) }

// Secure returns a listener that needs TLS and a login.
func Secure(t *testing.T) SecureListener {
	s := SecureListener{CAFile: filepath.Join(t.TempDir(), "ca.pem"), Password: "fake-secret"}
	lender := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1
	lender.Close()
	must(t, os.WriteFile(s.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}), 0o600))
	options := []kfake.Opt{kfake.EnableSASL(), kfake.TLS(&tls.Config{Certificates: lender.TLS.Certificates, MinVersion: tls.VersionTLS12})}
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		options = append(options, kfake.Superuser(mechanism, User, s.Password))
	}
	s.Address = startFake(t, options...)[0]
	return s
}
