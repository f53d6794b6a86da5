package node

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// drainPatience is how long requests may go on once the process is told to stop.
const drainPatience = 10 * time.Second

// Serve answers requests on listener until ctx ends, lets those under way finish, and closes the node.
func (n *Node) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler: n.guarded(), ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 10 * time.Minute, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(n.options.Logger.Handler(), slog.LevelWarn),
	}
	server.RegisterOnShutdown(func() {
		for _, e := range n.aliveEditions() {
			e.endStreams()
		}
	})
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	n.options.Logger.Info("serving", "address", "http://"+listener.Addr().String(), "data_dir", n.options.DataDir)
	var err error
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
