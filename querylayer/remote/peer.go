package remote

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/gin-gonic/gin"
	"golang.org/x/sync/singleflight"

	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/problem"
)

const (
	// A peer that owes a reply is probed after each probeAfter.
	probeAfter = time.Second
	// probeLimit is far more than a process that is merely short of cores needs.
	probeLimit = 5 * time.Second

	storeHeader = "Millrace-Store"
)

var errHung = fmt.Errorf("even /healthz was silent for %s: restart it, or check the network", probeLimit)

// Peer is the process that runs a role.
type Peer struct {
	role, url, token, store string
	client                  *http.Client
	probes                  *singleflight.Group
}

// NewPeer returns the process of a role at a base URL. It must have the same token and store.
func NewPeer(role, url, token string, store config.Store) Peer {
	return Peer{
		role: role, url: strings.TrimRight(url, "/"), token: token, store: storeName(store), probes: new(singleflight.Group),
		client: &http.Client{Transport: &http.Transport{
			DialContext:         (&net.Dialer{Timeout: 3 * time.Second, KeepAlive: 5 * time.Second}).DialContext,
			MaxIdleConnsPerHost: 128, IdleConnTimeout: time.Minute, DisableCompression: true,
		}},
	}
}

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
