package node

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path"
	"time"

	"github.com/millrace/millrace/cmd/millrace/httpserver"
	"github.com/millrace/millrace/shared/certs"
)

const (
	// drainPatience is how long requests may go on once the process is told to stop.
	drainPatience = 10 * time.Second
	// mostConnections leaves room beside all the clients that live queries may have.
	mostConnections = 12_000
)

// Listen opens an address. Without a token it refuses any but a loopback one.
func Listen(address, token string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w: give --listen a host and a port, such as 127.0.0.1:8080", err)
	}
	if token == "" && !resolved.IP.IsLoopback() {
		return nil, fmt.Errorf("without a token, anyone who can reach %s could read and write every event: listen on 127.0.0.1, "+
			"or make a token with `export MILLRACE_TOKEN=$(millrace token)` and give it to the server and its clients", address)
	}
	listener, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, fmt.Errorf("%w: choose another address with --listen", err)
	}
	return listener, nil
}

// Serve answers requests on listener until ctx ends, lets those under way finish, and closes the node.
func (n *Node) Serve(ctx context.Context, listener net.Listener) error {
	secured, scheme, err := n.security()
	if err != nil {
		return errors.Join(err, listener.Close(), n.Close())
	}
	server := httpserver.New(httpserver.Options{
		Handler: n.guard.KeepPagesAway(n, n.allows), TLS: secured, Connections: mostConnections, OwnPace: uploadsLoad, Logger: n.options.Logger,
	})
	server.RegisterOnShutdown(func() {
		for _, e := range n.aliveEditions() {
			e.endStreams()
		}
	})
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	n.options.Logger.Info("serving", "address", scheme+"://"+listener.Addr().String(), "data_dir", n.options.DataDir)
	select {
	case err = <-failed:
	case err = <-n.failed:
		err = errors.Join(err, server.Close())
	case <-ctx.Done():
		draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainPatience)
		defer cancel()
		if server.Shutdown(draining) != nil {
			err = server.Close()
		}
	}
	if err = errors.Join(err, n.Close()); err == nil {
		n.options.Logger.Info("stopped")
	}
	return err
}

func (n *Node) security() (secured *tls.Config, scheme string, err error) {
	files := n.options.Config.TLS
	if files == nil {
		return nil, "http", nil
	}
	if _, err := certs.Client(*files); err != nil { // a bad ca_file would otherwise show only at the first call to a role
		return nil, "", err
	}
	secured, err = certs.Server(*files, n.options.Logger)
	return secured, "https", err
}

// uploadsLoad picks the requests whose bodies may come from a slow pipe.
func uploadsLoad(r *http.Request) bool {
	matched, _ := path.Match("/v1/datasets/*/loads/*", r.URL.Path) // the pattern is well-formed
	return matched
}
