package remote

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/gin-gonic/gin"
	"golang.org/x/sync/singleflight"

	"github.com/millrace/millrace/shared/certs"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/problem"
)

const (
	// A peer that owes a reply is probed after each probeAfter.
	probeAfter = time.Second
	// probeLimit is far more than a process that is merely short of cores needs.
	probeLimit = 5 * time.Second
	keepAlive  = 5 * time.Second

	storeHeader = "Millrace-Store"
)

var errHung = fmt.Errorf("even /healthz was silent for %s: restart it, or check the network", probeLimit)

// Peer is the process that runs a role.
type Peer struct {
	role, url, token, store string
	client                  *http.Client
	probes                  *singleflight.Group
}

// NewPeer returns the process of a role at a base URL. It must have the same token and store as c.
func NewPeer(role, url string, c *config.Config) Peer {
	transport := &http.Transport{
		DialContext:         (&net.Dialer{Timeout: 3 * time.Second, KeepAlive: keepAlive}).DialContext,
		MaxIdleConnsPerHost: 128, IdleConnTimeout: time.Minute, DisableCompression: true,
	}
	if c.TLS != nil {
		transport.DialTLSContext = dialTLS(config.TLS{CAFile: c.TLS.CAFile, ServerName: c.TLS.ServerName})
	}
	return Peer{
		role: role, url: strings.TrimRight(url, "/"), token: c.Token, store: storeName(c.Store), probes: new(singleflight.Group),
		// A redirect could lead the token to plain HTTP.
		client: &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	}
}

// dialTLS reads the authorities for each connection, so that they can be replaced without a restart.
func dialTLS(trust config.TLS) func(ctx context.Context, network, address string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		verifying, err := certs.Client(trust)
		if err != nil {
			return nil, err
		}
		dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: probeLimit, KeepAlive: keepAlive}, Config: verifying}
		conn, err := dialer.DialContext(ctx, network, address)
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
			err = fmt.Errorf("%w; check its certificate, and tls.ca_file", err)
		}
		return conn, err
	}
}

// Post sends a call that is safe to repeat to a path of the peer.
func (p Peer) Post(ctx context.Context, path string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header["Idempotency-Key"] = nil // lets net/http resend on a connection that a restarted peer has closed
	request.Header.Set(storeHeader, p.store)
	if p.token != "" {
		request.Header.Set("Authorization", "Bearer "+p.token)
	}
	reply, err := p.client.Do(request)
	return reply, errors.Unwrap(err) // less the URL
}

// String names the process.
func (p Peer) String() string { return "the " + p.role + " role at " + p.url }

// URL returns the base URL of the process.
func (p Peer) URL() string { return p.url }

// Close ends idle connections.
func (p Peer) Close() error {
	p.client.CloseIdleConnections()
	return nil
}

// alive shares one probe between all the calls that wait. Only silence counts against
// the peer: one that is stopping refuses connections while it finishes its calls.
func (p Peer) alive(ctx context.Context) bool {
	select {
	case probed := <-p.probes.DoChan("", func() (any, error) { return nil, p.probe() }):
		failure, ok := errors.AsType[net.Error](probed.Err)
		return !ok || !failure.Timeout()
	case <-ctx.Done():
		return true
	}
}

func (p Peer) probe() error {
	ctx, cancel := context.WithTimeout(context.Background(), probeLimit)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.url+"/healthz", nil)
	if err != nil {
		return err
	}
	reply, err := p.client.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	_, err = io.Copy(io.Discard, reply.Body) // so that the connection is used again
	return err
}

func storeName(s config.Store) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.TrimRight(s.URL, "/")+"\n"+strings.TrimRight(s.Endpoint, "/"))))
}

// RequireStore refuses calls from a process that is configured with another store.
// Roles name snapshots by number, so their answers would be merged unnoticed.
func RequireStore(s config.Store) gin.HandlerFunc {
	name := storeName(s)
	return func(c *gin.Context) {
		if c.GetHeader(storeHeader) != name {
			problem.Write(c.Writer, problem.Unavailable("its store.url or store.endpoint is not its caller's: restart all roles with one configuration"))
			c.Abort()
		}
	}
}
