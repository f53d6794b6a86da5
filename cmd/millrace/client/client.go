// Package client calls a Millrace server's HTTP API.
package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/shared/certs"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/problem"
)

// ErrNoAnswer marks a request that got no whole reply, and so may or may not have taken effect.
var ErrNoAnswer = errors.New("no server answers")

// Client talks to one server. When the server refuses a request, the error is a *problem.Problem.
type Client struct {
	Persistence
	server  *url.URL
	token   string
	http    *http.Client
	reached atomic.Bool // something has listened at the address
}

// New returns a client of the server at a URL. A token, unless empty, is sent as a bearer token.
func New(server, token string) (*Client, error) {
	parsed, err := url.Parse(server)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.RawQuery != "" {
		if strings.ContainsAny(server, "@?") { // it may hold a password or a token
			server = "that URL"
		}
		return nil, fmt.Errorf("cannot use %q as the server: give a URL such as http://127.0.0.1:8080", server)
	}
	token = strings.TrimSpace(token)
	if strings.ContainsFunc(token, func(r rune) bool { return r < ' ' || r > '~' }) {
		return nil, errors.New("cannot send the token: it must be one line of printable ASCII")
	}
	parsed.Path, parsed.RawPath, parsed.Fragment = strings.TrimRight(parsed.Path, "/"), "", ""
	return &Client{server: parsed, token: token, http: http.DefaultClient}, nil
}

// Trust makes the client verify the server by the authorities in a PEM file, and not by the system's.
func (c *Client) Trust(caFile string) error {
	verifying, err := certs.Client(config.TLS{CAFile: caFile})
	if err == nil {
		c.http = &http.Client{Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, TLSClientConfig: verifying, TLSHandshakeTimeout: 10 * time.Second, IdleConnTimeout: time.Minute,
		}}
	}
	return err
}

// do sends a request, and returns the body and the header of a successful reply.
func (c *Client) do(ctx context.Context, method, path string, header http.Header, body io.Reader) ([]byte, http.Header, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.server.String()+path, body)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot make a request for %s: %w", path, err)
	}
	request.Header = header
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	reply, err := c.http.Do(request)
	if failed, ok := errors.AsType[*net.OpError](err); !ok || failed.Op != "dial" {
		c.reached.Store(true)
	}
	if err != nil {
		return nil, nil, c.noAnswer(ctx, err)
	}
	defer reply.Body.Close()
	if reply.StatusCode == http.StatusBadRequest && reply.TLS == nil && len(reply.Header) == 0 { // as net/http answers what is no handshake
		return nil, nil, fmt.Errorf("cannot call %s: it seems to speak HTTPS; start the server's URL with https://", c.server.Redacted())
	}
	if reply.StatusCode/100 != 2 {
		return nil, nil, problem.Read(reply)
	}
	text, err := io.ReadAll(reply.Body)
	if err != nil {
		return nil, nil, c.noAnswer(ctx, err)
	}
	return text, reply.Header, nil
}

func (c *Client) noAnswer(ctx context.Context, cause error) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](cause); ok {
		return fmt.Errorf("cannot trust %s: %w; check the server's name, and give its authority's certificate with --ca-file", c.server.Redacted(), untrusted.Err)
	}
	if errors.Is(cause, http.ErrSchemeMismatch) {
		return fmt.Errorf("cannot call %s: it speaks plain HTTP; start the server's URL with http://, or give the server `tls`", c.server.Redacted())
	}
	if failed, ok := errors.AsType[*net.OpError](cause); ok {
		cause = failed.Err
	} else if failed, ok := errors.AsType[*url.Error](cause); ok {
		cause = failed.Err
	}
	return fmt.Errorf("%w at %s (%w)", ErrNoAnswer, c.server.Redacted(), cause)
}

// exchange sends request, unless it is nil, as JSON, and asks for a reply of the given media type.
func (c *Client) exchange(ctx context.Context, method, path, accept string, request any) ([]byte, http.Header, error) {
	header := http.Header{"Accept": {accept}}
	var body []byte
	if request != nil {
		var err error
		if body, err = json.Marshal(request); err != nil {
			return nil, nil, fmt.Errorf("cannot encode a request for %s: %w", path, err)
		}
		header.Set("Content-Type", "application/json")
	}
	body, header, err := c.do(ctx, method, path, header, bytes.NewReader(body))
	if err == nil && !strings.HasPrefix(header.Get("Content-Type"), accept) {
		err = c.foreign(fmt.Errorf("its type is %q, not %s", header.Get("Content-Type"), accept))
	}
	return body, header, err
}

// Reply is a decoded reply, with the JSON that it came as.
type Reply[T any] struct {
	Value T
	JSON  []byte
}

func call[T any](ctx context.Context, c *Client, method, path string, request any) (Reply[T], error) {
	text, _, err := c.exchange(ctx, method, path, "application/json", request)
	if err != nil {
		return Reply[T]{}, err
	}
	return decode[T](c, text)
}

func decode[T any](c *Client, text []byte) (Reply[T], error) {
	reply := Reply[T]{JSON: text}
	if err := json.Unmarshal(reply.JSON, &reply.Value); err != nil {
		return reply, c.foreign(err)
	}
	return reply, nil
}

func (c *Client) foreign(cause error) error {
	return fmt.Errorf("cannot read the reply of %s: %w; check that it is a Millrace server", c.server.Redacted(), cause)
}
