package e2e

import (
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/millrace/millrace/cmd/millrace/node"
)

// The port is taken, so an attempt to bind would give another error, and opens nothing.
func TestWithoutATokenOnlyLoopbackIsServed(t *testing.T) {
	listener, err := node.Listen("127.0.0.1:0", "")
	must(t, err)
	defer listener.Close()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	must(t, err)
	for _, host := range []string{"", "0.0.0.0", "::"} {
		if _, err := node.Listen(net.JoinHostPort(host, port), ""); err == nil || !strings.Contains(err.Error(), "millrace token") {
			t.Errorf("listening on %q gave %v", host, err)
		}
	}
}

func needTheToken(t *testing.T, c *cluster) {
	const token, other = "the-token-of-this-test", "the-token-of-another-test"
	open := c.yaml
	c.yaml += "auth: {token: " + token + "}\n"
	c.topic.Proxy.Down()
	c.up(allRoles...)
	if detail := c.ingest.get("/readyz").problem(http.StatusServiceUnavailable).Detail; strings.Contains(detail, c.topic.Name) {
		t.Errorf("without the token, the probe says %q", detail)
	}
	c.topic.Proxy.Up()
	for role, m := range c.members {
		m.get("/healthz").expect(http.StatusOK)
		m.awaitReady()
		for _, path := range []string{
			"/metrics", "/v1/query", "/v1/datasets", "/v1/views", ordersPath, ordersRuns, acceptLossPath, "/nothing",
			"/internal/v1/speed/status", "/internal/v1/serving/partial", "/internal/v1/batch/start-run",
		} {
			for _, given := range []string{"", "Bearer", "Bearer " + other, "Basic " + token, token} {
				for _, method := range []string{http.MethodGet, http.MethodPost} {
					if r := m.call(method, path, []byte(void(1)[0]), "Authorization", given); r.status != http.StatusUnauthorized {
						t.Fatalf("%s %s of the %s role, with %q: %v", method, path, role, given, r)
					}
				}
			}
		}
	}
	post := func(s *server, path, body, token string) reply {
		return s.insist(func() reply { return s.post(path, body, "Authorization", "Bearer "+token) })
	}
	post(c.ingest, ordersPath, c.sell(1)[0], token).expect(http.StatusOK)
	post(c.query, ordersRuns, `{"wait": true}`, token).expect(http.StatusOK)
	equal(t, "the answer", toJSON(read[answer](post(c.query, "/v1/query", tillQueries[0], token), http.StatusOK).Rows), c.rows())

	for _, yaml := range []string{open, open + "auth: {token: " + other + "}\n"} {
		c.query.restart(yaml)
		c.query.post("/v1/query", tillQueries[0], "Authorization", "Bearer "+other).problem(http.StatusServiceUnavailable, "speed role", "token")
	}
}
