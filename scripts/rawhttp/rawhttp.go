// Package rawhttp writes prepared requests to sockets. The programs that make load use it,
// as they share their cores with the server that they measure.
package rawhttp

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"time"
)

// Post prepares a request with a JSON body, and the token in MILLRACE_TOKEN.
func Post(address, path string, body []byte) []byte {
	request := fmt.Appendf(nil, "POST %s HTTP/1.1\r\nHost: %s\r\n", path, address)
	if token := os.Getenv("MILLRACE_TOKEN"); token != "" {
		request = fmt.Appendf(request, "Authorization: Bearer %s\r\n", token)
	}
	return fmt.Appendf(request, "Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
}

// StatusError is a reply other than 200. The connection can still be used.
type StatusError struct {
	Status  int
	Problem []byte
}

func (e *StatusError) Error() string { return fmt.Sprintf("status %d: %s", e.Status, e.Problem) }

// Conn is a kept-alive connection with one request under way.
type Conn struct {
	conn    net.Conn
	replies *bufio.Reader
}

// Dial connects to host:port. Every exchange fails after the deadline, so that a stuck server ends the load.
func Dial(address string, deadline time.Time) (*Conn, error) {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	if err := conn.SetDeadline(deadline); err != nil {
		conn.Close()
		return nil, err
	}
	return &Conn{conn, bufio.NewReader(conn)}, nil
}

// Close ends the connection.
func (c *Conn) Close() error { return c.conn.Close() }

// Exchange sends a prepared request, and returns the time until the last byte of its reply.
func (c *Conn) Exchange(request []byte) (time.Duration, error) {
	began := time.Now()
	if _, err := c.conn.Write(request); err != nil {
		return 0, err
	}
	reply, err := http.ReadResponse(c.replies, nil)
	if err != nil {
		return 0, err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		problem, _ := io.ReadAll(reply.Body) // the status is the error; the body only explains it
		return time.Since(began), &StatusError{reply.StatusCode, problem}
	}
	_, err = io.Copy(io.Discard, reply.Body)
	return time.Since(began), err
}

// P99 sorts one or more latencies, and returns their 99th percentile.
func P99(latencies []time.Duration) time.Duration {
	slices.Sort(latencies)
	return latencies[len(latencies)*99/100]
}
