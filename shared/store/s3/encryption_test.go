package s3_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/millrace/millrace/shared/config"
)

const encryptionHeader = "X-Amz-Server-Side-Encryption"

func TestEveryWriteAsksForEncryption(t *testing.T) {
	for asked, want := range map[config.Encryption]string{
		{}:                                      " ",
		{Type: config.SSES3}:                    "AES256 ",
		{Type: config.SSEKMS}:                   "aws:kms ",
		{Type: config.SSEKMS, KeyID: "alias/a"}: "aws:kms alias/a",
	} {
		var writes atomic.Int64
		p := fake(t).behind(t, func(e exchange) {
			h := e.Request.Header
			got := h.Get(encryptionHeader) + " " + h.Get(encryptionHeader+"-Aws-Kms-Key-Id")
			if e.Method == http.MethodPut || e.Method == http.MethodPost {
				if writes.Add(1); got != want {
					t.Errorf("%s %s asks for %q, want %q", e.Method, e.URL, got, want)
				}
			} else if got != " " { // S3 refuses a read with these headers
				t.Errorf("%s %s asks for %q", e.Method, e.URL, got)
			}
			e.pass()
		})
		p.Encryption = asked
		s := p.open(t)
		must(t, s.Check(t.Context()))
		must(t, s.Put(t.Context(), "a", strings.NewReader("a"), 1))
		must(t, s.Create(t.Context(), "b", strings.NewReader("b"), 1))
		if writes.Load() < 5 {
			t.Errorf("saw %d writes, want 5", writes.Load())
		}
	}
}

func TestAServerThatIgnoresEncryptionIsRefused(t *testing.T) {
	p := fake(t).behind(t, func(e exchange) {
		e.Request.Header.Del(encryptionHeader)
		e.pass()
	})
	p.Encryption.Type = config.SSES3
	s := p.open(t)
	if err := s.Check(t.Context()); err == nil || !strings.Contains(err.Error(), "store.encryption") {
		t.Errorf("got %v, want a refusal that names store.encryption", err)
	}
	if left, err := s.List(t.Context(), "", ""); err != nil || len(left) > 0 {
		t.Errorf("the check left %v, %v", left, err)
	}
}
