package e2e

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/millrace/millrace/cmd/millrace/node"
)

// listen serves on loopback. Its requests all go there, whichever Host they name.
func listen(t *testing.T, yaml string) (send func(method, path, host string, headers ...string) reply) {
	s := startServer(t, yaml)
	listener, err := node.Listen("127.0.0.1:0", "")
	must(t, err)
	n, served, client := s.node, make(chan error, 1), &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	s.node = nil // Serve closes it
	ctx, stop := context.WithCancel(t.Context())
	go func() { served <- n.Serve(ctx, listener) }()
	t.Cleanup(func() {
		stop()
		must(t, <-served)
	})
	return func(method, path, host string, headers ...string) reply {
		var body io.Reader
		if method == http.MethodPost {
			body = strings.NewReader(order(1, "1"))
		}
		request, err := http.NewRequestWithContext(ctx, method, "http://"+listener.Addr().String()+path, body)
		must(t, err)
		request.Host = host
		for i := 0; i < len(headers); i += 2 {
			request.Header.Set(headers[i], headers[i+1])
		}
		response, err := client.Do(request)
		must(t, err)
		defer func() { _ = response.Body.Close() }()
		data, err := io.ReadAll(response.Body)
		must(t, err)
		return reply{t, response.StatusCode, response.Header, data}
	}
}

func TestWithoutATokenWebPagesAreRefused(t *testing.T) {
	send := listen(t, shop("manual"))
	for _, host := range []string{"other.test", "other.test:8080", "localhost.other.test", "127.0.0.1.other.test", "0.0.0.0:8080"} {
		send(http.MethodGet, "/v1/query?view=sales", host).problem(http.StatusForbidden, host, "token")
		send(http.MethodPost, ordersPath, host, "Sec-Fetch-Site", "same-origin").problem(http.StatusForbidden, host)
	}
	for _, headers := range [][]string{
		{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "http://other.test"}, {"Origin", "null"}, {"Origin", "http://localhost:3000"},
	} {
		send(http.MethodPost, ordersPath, "localhost:8080", headers...).problem(http.StatusForbidden, "another origin")
	}
	local := []string{"localhost", "LOCALHOST:8080", "127.0.0.1:8080", "127.0.0.2", "[::1]:8080", "[::1]"}
	for _, host := range local {
		send(http.MethodPost, ordersPath, host).expect(http.StatusOK)
	}
	equal(t, "the events stored", read[datasetEntry](send(http.MethodGet, "/v1/datasets/orders", "localhost"), http.StatusOK).Speed, len(local))
}

func TestWithATokenAnyHostIsServed(t *testing.T) {
	const token = "the-token-of-this-test"
	send := listen(t, shop("manual")+"auth: {token: "+token+"}\n")
	send(http.MethodPost, ordersPath, "other.test", "Origin", "http://app.test").expect(http.StatusUnauthorized)
	send(http.MethodPost, ordersPath, "other.test", "Origin", "http://app.test", "Authorization", "Bearer "+token).expect(http.StatusOK)
}
