package httpserver

import (
	"net"
	"sync"
	"time"
)

// replyPiece is how much of a reply a client must take within stallLimit.
const replyPiece = 256 << 10

// listener accepts some connections beyond its limit, so that they can be told so. Further ones wait in the kernel.
type listener struct {
	net.Listener
	served, refused chan struct{} // one for each open connection
	closed          chan struct{}
	close           func() error
}

func limit(inner net.Listener, most int) *listener {
	l := &listener{Listener: inner, served: make(chan struct{}, most), refused: make(chan struct{}, most/16+1), closed: make(chan struct{})}
	l.close = sync.OnceValue(func() error {
		close(l.closed)
		return inner.Close()
	})
	return l
}

func (l *listener) Close() error { return l.close() }

func (l *listener) Accept() (net.Conn, error) {
	inner, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	place := l.served
	select {
	case l.served <- struct{}{}:
	default:
		select {
		case l.served <- struct{}{}:
		case l.refused <- struct{}{}:
			place = l.refused
		case <-l.closed:
			_ = inner.Close() // nothing was written to it
			return nil, net.ErrClosed
		}
	}
	return &conn{Conn: inner, excess: place == l.refused, leave: sync.OnceFunc(func() { <-place })}, nil
}

// conn gives each write a deadline, unless its user has set one.
type conn struct {
	net.Conn
	excess bool
	leave  func()

	mu          sync.Mutex
	ownDeadline bool
}

func (c *conn) Close() error {
	c.leave()
	return c.Conn.Close()
}

// CloseWrite lets net/http get a refusal to a client that is still sending.
func (c *conn) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return nil
}

func (c *conn) SetWriteDeadline(t time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ownDeadline = !t.IsZero()
	return c.Conn.SetWriteDeadline(t)
}

func (c *conn) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		c.mu.Lock()
		if !c.ownDeadline {
			_ = c.Conn.SetWriteDeadline(time.Now().Add(stallLimit)) // if the connection is closed, the write says so
		}
		c.mu.Unlock()
		var n int
		n, err = c.Conn.Write(p[written:min(written+replyPiece, len(p))])
		written += n
	}
	return written, err
}
