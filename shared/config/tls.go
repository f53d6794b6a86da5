package config

import (
	"slices"
	"strings"
)

// TLS is how connections are secured. Without a CAFile, the system's authorities are trusted.
// Files are resolved against the configuration's folder, and have not been opened.
type TLS struct {
	CAFile, CertFile, KeyFile string
	ServerName                string // that the other side's certificate must have; empty for its host
}

func readTLSFiles(n node, needsCertificate bool) *TLS {
	s := n.section("ca_file", "cert_file", "key_file", "server_name")
	t := &TLS{CAFile: s.get("ca_file").file()}
	t.ServerName, _ = s.get("server_name").text()
	if needsCertificate || !s.get("cert_file").absent() || !s.get("key_file").absent() {
		t.CertFile = s.need("cert_file", "cert_file: millrace.pem").file()
		t.KeyFile = s.need("key_file", "key_file: millrace.key").file()
	}
	return t
}

func readServerTLS(n node, roles Roles) *TLS {
	if n.absent() {
		return nil
	}
	for _, address := range slices.Concat(slices.Concat(roles.Speed, roles.Serving, roles.Batch)...) {
		if strings.HasPrefix(address, "http://") {
			n.fail("with it every role speaks only HTTPS: start the URLs under `roles` with https://")
			break
		}
	}
	return readTLSFiles(n, true)
}
