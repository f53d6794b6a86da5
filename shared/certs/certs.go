// Package certs makes TLS configurations of the files that a configuration names. Every one verifies its peer.
package certs

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"

	"github.com/millrace/millrace/shared/config"
)

// Client trusts the authorities in CAFile, or else the system's, and shows the certificate if there is one.
func Client(c config.TLS) (*tls.Config, error) {
	out := &tls.Config{ServerName: c.ServerName, MinVersion: tls.VersionTLS12}
	if c.CAFile != "" {
		pem, err := os.ReadFile(c.CAFile)
		if err != nil {
			return nil, fmt.Errorf("cannot read the certificate authority: %w", err)
		}
		if out.RootCAs = x509.NewCertPool(); !out.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no certificate in PEM form", c.CAFile)
		}
	}
	if c.CertFile == "" {
		return out, nil
	}
	pair := keyPair{files: c}
	if err := pair.read(); err != nil {
		return nil, err
	}
	out.Certificates = []tls.Certificate{*pair.certificate}
	return out, nil
}

// Server shows each new connection the certificate that the files hold then.
// While they hold none, as in the middle of a renewal, it keeps the last and warns.
func Server(c config.TLS, logger *slog.Logger) (*tls.Config, error) {
	pair := &keyPair{files: c}
	if err := pair.read(); err != nil {
		return nil, err
	}
	var mu sync.Mutex
	var warned bool
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		before := pair.certificate
		err := pair.read()
		if err != nil && !warned {
			logger.Warn("the last certificate stays in use", "error", err)
		} else if pair.certificate != before {
			logger.Info("took up a new certificate", "file", c.CertFile, "expires", pair.certificate.Leaf.NotAfter)
		}
		warned = err != nil
		return pair.certificate, nil
	}}, nil
}

type keyPair struct {
	files       config.TLS
	cert, key   []byte // of which certificate was made
	certificate *tls.Certificate
}

// read compares contents, which costs far less than a handshake and, unlike a file's time, cannot mislead.
func (p *keyPair) read() error {
	cert, certErr := os.ReadFile(p.files.CertFile)
	key, keyErr := os.ReadFile(p.files.KeyFile)
	if keyErr != nil {
		keyErr = fmt.Errorf("key_file: %w", errors.Unwrap(keyErr)) // less its name, in whose place the key itself may have been written
	}
	err := errors.Join(certErr, keyErr)
	if err == nil && (p.certificate == nil || !bytes.Equal(cert, p.cert) || !bytes.Equal(key, p.key)) {
		var certificate tls.Certificate
		if certificate, err = tls.X509KeyPair(cert, key); err == nil {
			p.cert, p.key, p.certificate = cert, key, &certificate
		}
	}
	if err != nil {
		return fmt.Errorf("cannot use the certificate %s: %w; cert_file and key_file must name a certificate and its key, in PEM form", p.files.CertFile, err)
	}
	return nil
}
