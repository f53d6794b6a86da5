// Package httpserver serves a handler within limits on connections, headers and
// slow clients. They bound only the time spent waiting for a client, so a reply
// may take as long as it needs, and a stream may stay open.
//
// It speaks HTTP/1.1 alone, where a connection has one request at a time.
package httpserver

import (
	"context"
	"crypto/tls"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/millrace/millrace/shared/problem"
)

const (
	mostHeaderBytes = 64 << 10
	headerLimit     = 10 * time.Second // also for the TLS handshake
	idleLimit       = 2 * time.Minute
	// stallLimit is how long a client may keep a body or a reply waiting.
	stallLimit = 30 * time.Second
	// timePerByte is what each byte of a body wins back of stallLimit: one that is slower runs out.
	timePerByte = time.Second / 1024
)

// Options configures a Server.
type Options struct {
	Handler     http.Handler
	TLS         *tls.Config // nil for plain HTTP
	Connections int         // the most that are served at once
	Logger      *slog.Logger
	// OwnPace picks the requests whose handlers set the deadlines of their bodies.
	OwnPace func(*http.Request) bool
}

// Server is an http.Server whose Serve applies the limits.
type Server struct {
	*http.Server
	options Options
}

type excessKey struct{}

// New returns a server that is not serving.
func New(o Options) *Server {
	s := &Server{options: o}
	s.Server = &http.Server{
		Handler: http.HandlerFunc(s.handle), MaxHeaderBytes: mostHeaderBytes, ReadHeaderTimeout: headerLimit, IdleTimeout: idleLimit,
		ErrorLog: slog.NewLogLogger(o.Logger.Handler(), slog.LevelWarn),
		ConnContext: func(ctx context.Context, c net.Conn) context.Context {
			if secured, ok := c.(*tls.Conn); ok {
				c = secured.NetConn()
			}
			if limited, ok := c.(*conn); ok && limited.excess {
				return context.WithValue(ctx, excessKey{}, true)
			}
			return ctx
		},
	}
	return s
}

// Serve answers the connections of a listener until the server is closed.
func (s *Server) Serve(l net.Listener) error {
	l = limit(l, s.options.Connections)
	if s.options.TLS != nil {
		l = tls.NewListener(l, s.options.TLS)
	}
	return s.Server.Serve(l)
}

func (s *Server) handle(w http.ResponseWriter, r *http.Request) {
	if r.Body != http.NoBody {
		body := &pacedBody{ReadCloser: r.Body, connection: http.NewResponseController(w), left: stallLimit}
		body.await() // net/http reads what the handler leaves
		if !s.options.OwnPace(r) {
			r = r.WithContext(r.Context()) // a copy: net/http looks at the type of the body that it made
			r.Body = body
		}
	}
	if r.Context().Value(excessKey{}) != nil {
		w.Header().Set("Connection", "close")
		if r.URL.Path != "/healthz" { // a full server is alive
			problem.Write(w, problem.Unavailable("the server has %d open connections, which is its limit: try again, and use connections for more than one request", s.options.Connections))
			return
		}
	}
	s.options.Handler.ServeHTTP(w, r)
}

// pacedBody fails once it has kept its reader waiting for too long.
type pacedBody struct {
	io.ReadCloser
	connection *http.ResponseController
	left       time.Duration
	ended      error
}

func (b *pacedBody) await() time.Time {
	now := time.Now()
	_ = b.connection.SetReadDeadline(now.Add(b.left)) // if the connection is closed, the read says so
	return now
}

func (b *pacedBody) Read(p []byte) (int, error) {
	if b.ended != nil { // net/http has lifted the deadline, and a new one would cancel the request
		return 0, b.ended
	}
	began := b.await()
	n, err := b.ReadCloser.Read(p)
	b.left, b.ended = min(b.left-time.Since(began)+time.Duration(n)*timePerByte, stallLimit), err
	return n, err
}
