// Package certstest makes certificates for tests.
package certstest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Authority signs certificates.
type Authority struct {
	File string // its own certificate

	t           *testing.T
	certificate *x509.Certificate
	key         ed25519.PrivateKey
}

// New returns an authority that nothing else trusts.
func New(t *testing.T) *Authority {
	a := &Authority{t: t, File: filepath.Join(t.TempDir(), "ca.pem")}
	a.certificate, a.key = a.sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: "test authority"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, a.File)
	return a
}

// Issue writes a certificate for 127.0.0.1 with the given common name, and its key.
func (a *Authority) Issue(name, certFile, keyFile string) {
	_, key := a.sign(&x509.Certificate{Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{{127, 0, 0, 1}}}, certFile)
	der, err := x509.MarshalPKCS8PrivateKey(key)
	a.must(err)
	a.write(keyFile, "PRIVATE KEY", der)
}

func (a *Authority) sign(template *x509.Certificate, file string) (*x509.Certificate, ed25519.PrivateKey) {
	public, key, err := ed25519.GenerateKey(rand.Reader)
	a.must(err)
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	parent, signer := a.certificate, a.key
	if parent == nil {
		parent, signer = template, key
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, public, signer)
	a.must(err)
	a.write(file, "CERTIFICATE", der)
	certificate, err := x509.ParseCertificate(der)
	a.must(err)
	return certificate, key
}

func (a *Authority) write(file, kind string, der []byte) {
	a.must(os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
}

func (a *Authority) must(err error) {
	a.t.Helper()
	if err != nil {
		a.t.Fatal(err)
	}
}
