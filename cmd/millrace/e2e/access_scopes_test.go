package e2e

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

const ownToken, readerToken, senderToken = "the-token-of-this-test", "the-token-of-a-reader", "the-token-of-a-sender"

func withTokens(entries ...string) string {
	return shop("manual") + "auth:\n  token: " + ownToken + "\n  tokens:\n    " + strings.Join(entries, "\n    ") + "\n"
}

func hashed(name, token, scopes string) string {
	return fmt.Sprintf("%s: {sha256: %x, scopes: [%s]}", name, sha256.Sum256([]byte(token)), scopes)
}

func TestScopesOpenOnlyTheirRoutes(t *testing.T) {
	s := startServer(t, withTokens(hashed("reader", readerToken, "read"), "sender: {token: "+senderToken+", scopes: [Ingest]}"))
	history := []string{"/loads", "/loads/{id}", "/rules", "/erasures", "/diff", "/plan"}
	names := []string{"POST /internal/v1/config/plan"}
	for name, operation := range theContract(t).operations {
		if operation.at("security").value == nil {
			names = append(names, name)
		}
	}
	for _, name := range names {
		method, path, _ := strings.Cut(name, " ")
		reads := path == "/v1/query" || path == "/v1/sql" ||
			method == http.MethodGet && !slices.ContainsFunc(history, func(end string) bool { return strings.HasSuffix(path, end) })
		for token, allowed := range map[string]bool{readerToken: reads, senderToken: strings.HasSuffix(path, "/events"), ownToken: true} {
			r := s.call(method, strings.NewReplacer("{", "", "}", "").Replace(path), nil, "Authorization", "Bearer "+token)
			if r.status == http.StatusUnauthorized || (r.status == http.StatusForbidden) == allowed {
				t.Errorf("%s with %s gave %v", name, token, r)
			}
		}
	}
}

func TestAReloadAddsAndRevokesTokens(t *testing.T) {
	s := newServer(t).serveFile(withTokens(hashed("reader", readerToken, "read")))
	ask := func(token string) reply {
		return s.post("/v1/query", `{"view": "sales"}`, "Authorization", "Bearer "+token)
	}
	ask(readerToken).expect(http.StatusOK)
	ask(senderToken).expect(http.StatusUnauthorized)
	s.post(reloadPath, "", "Authorization", "Bearer "+readerToken).problem(http.StatusForbidden, "reader", "admin")

	s.edit(withTokens(hashed("sender", senderToken, "ingest, read")))
	s.post(reloadPath, "", "Authorization", "Bearer "+ownToken).expect(http.StatusOK)
	ask(readerToken).expect(http.StatusUnauthorized)
	ask(senderToken).expect(http.StatusOK)
}

func TestTokensThatWouldNotHoldAreRefused(t *testing.T) {
	reader := hashed("reader", readerToken, "read")
	for yaml, words := range map[string]string{
		shop("manual") + "auth: {tokens: {" + reader + "}}":                 "lets everyone",
		withTokens(reader, hashed("twin", readerToken, "admin")):            "reader has the same token",
		withTokens(hashed("reader", ownToken, "read")):                      "the server has the same token",
		withTokens(hashed("reader", readerToken, "write")):                  "ingest, read, sensitive or admin",
		withTokens("reader: {sha256: " + readerToken + ", scopes: [read]}"): "64 hexadecimal digits",
		withTokens("reader: {token: " + readerToken + "}"):                  "scopes",
	} {
		if err := newServer(t).start(yaml); err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), readerToken) {
			t.Errorf("got %v, want %q and no token", err, words)
		}
	}
}

func TestALoadCannotHoldOffTheRevocationOfItsToken(t *testing.T) {
	t.Parallel()
	s := newServer(t).serveFile(withTokens(hashed("loader", senderToken, "admin"), hashed("reader", readerToken, "read")))
	body, sender := io.Pipe()
	defer sender.Close()
	var reading atomic.Bool
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{Got100Continue: func() { reading.Store(true) }})
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, overHTTP(t, s)+"/v1/datasets/orders/loads/endless", body)
	must(t, err)
	request.Header.Set("Authorization", "Bearer "+senderToken)
	request.Header.Set("Expect", "100-continue")
	go func() {
		if r, err := http.DefaultClient.Do(request); err == nil {
			_ = r.Body.Close()
		}
	}()
	eventually(t, "the load to wait for its body", reading.Load)

	s.edit(withTokens(hashed("reader", readerToken, "read")))
	s.postAs(ownToken, reloadPath).expect(http.StatusOK)
	s.getAs(senderToken, "/v1/views").expect(http.StatusUnauthorized)
	s.getAs(readerToken, "/v1/views").expect(http.StatusOK)
}
