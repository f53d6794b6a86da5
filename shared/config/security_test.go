package config_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/shared/config"
)

func TestTLSAndEncryption(t *testing.T) {
	c := parse(t, minimal+"tls: {cert_file: a.pem, key_file: /a.key, ca_file: /ca.pem}\nstore: {url: s3://abc, encryption: SSE-S3}")
	same(t, c.TLS, &config.TLS{CertFile: filepath.Join("etc", "a.pem"), KeyFile: "/a.key", CAFile: "/ca.pem"})
	same(t, c.Store.Encryption, config.Encryption{Type: config.SSES3})
	c = parse(t, minimal+"store: {url: s3://abc, encryption: {type: sse-kms, key_id: alias/a}}")
	same(t, c.Store.Encryption, config.Encryption{Type: config.SSEKMS, KeyID: "alias/a"})

	for text, want := range map[string]string{
		"tls:":              `"cert_file" is missing`,
		"tls: true":         "expected keys",
		"tls: {ca_file: a}": `"key_file" is missing`,
		"tls: {cert_file: a, key_file: b}\nroles: {speed: 'http://a:1'}": "https://",
		"store: {url: s3://abc, encryption: aes}":                        "sse-s3 or sse-kms",
		"store: {url: s3://abc, encryption: }":                           "no value",
		"store: {url: s3://abc, encryption: {key_id: a}}":                `"type" is missing`,
		"store: {url: s3://abc, encryption: {type: sse-s3, key_id: a}}":  "takes no key",
		"store: {url: 'file:///a', encryption: sse-s3}":                  "only to an s3:// url",
		"batch: {archive: {max_age: '${TRICKY}'}}":                       `cannot read "${TRICKY}" as a duration`,
	} {
		_, err := config.Parse("millrace.yaml", []byte(minimal+text), func(string) (string, bool) { return `a "secret"`, true })
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
