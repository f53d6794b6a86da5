package httpserver_test

import (
	"bufio"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/cmd/millrace/httpserver"
)

// These tests run over pipes on synctest's clock, so their waits take no time.

type pipes chan net.Conn

func (p pipes) Addr() net.Addr { return &net.TCPAddr{} }

func (p pipes) Close() error {
	close(p)
	return nil
}

func (p pipes) Accept() (net.Conn, error) {
	if c, open := <-p; open {
		return c, nil
	}
	return nil, net.ErrClosed
}

type client struct {
	net.Conn
	t *testing.T
}

// serve returns a function that connects and starts to send.
func serve(t *testing.T, handler http.HandlerFunc) func(request string) client {
	listener := make(pipes, 8)
	server := httpserver.New(httpserver.Options{
		Handler: handler, Connections: 2, Logger: slog.New(slog.DiscardHandler), OwnPace: func(*http.Request) bool { return false },
	})
	go server.Serve(listener) //nolint:errcheck // it ends when it is closed
	t.Cleanup(func() {
		_ = server.Close()
		time.Sleep(time.Minute) // net/http lingers over a connection that it has refused
	})
	return func(request string) client {
		near, far := net.Pipe()
		listener <- far
		go io.WriteString(near, request) //nolint:errcheck // the reply tells
		synctest.Wait()
		return client{near, t}
	}
}

// expect takes 0 for a connection that is closed without a reply.
func (c client) expect(status int) (http.Header, string) {
	c.t.Helper()
	reply, err := http.ReadResponse(bufio.NewReader(c), nil)
	if err != nil && status == 0 {
		return nil, ""
	} else if err != nil || reply.StatusCode != status {
		c.t.Fatalf("got %v, %v, want status %d", reply, err, status)
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil {
		c.t.Fatal(err)
	}
	return reply.Header, string(body)
}

func get(path string) string { return "GET " + path + " HTTP/1.1\r\nHost: a\r\n\r\n" }

func post(size int) string {
	return fmt.Sprintf("POST / HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n", size)
}

func drain(w http.ResponseWriter, r *http.Request) {
	if _, err := io.Copy(io.Discard, r.Body); err != nil {
		w.WriteHeader(http.StatusRequestTimeout)
	}
}

func TestHeadersAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dial := serve(t, drain)
		dial("GET / HTTP/1.1\r\nHost: a\r\n").expect(0)
		dial(get("/" + strings.Repeat("a", 60<<10))).expect(http.StatusOK)
		dial(get("/" + strings.Repeat("a", 80<<10))).expect(http.StatusRequestHeaderFieldsTooLarge)
	})
}

func TestABodyMustKeepComing(t *testing.T) {
	for perSecond, status := range map[int]int{0: http.StatusRequestTimeout, 500: http.StatusRequestTimeout, 1100: http.StatusOK} {
		synctest.Test(t, func(t *testing.T) {
			const seconds = 1000
			c := serve(t, drain)(post(max(perSecond, 1) * seconds))
			go func() {
				for i, err := 0, error(nil); i < seconds && perSecond > 0 && err == nil; i++ {
					time.Sleep(time.Second)
					_, err = c.Write(make([]byte, perSecond))
				}
			}()
			c.expect(status)
		})
	}
}

func TestABodyThatNobodyReadsFreesItsConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })(post(100))
		c.expect(http.StatusUnauthorized)
		c.expect(0)
	})
}

func TestAReplyMustBeReadButMayTakeLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		outcome := make(chan error, 1)
		dial := serve(t, func(w http.ResponseWriter, r *http.Request) {
			drain(w, r)
			drain(w, r)
			var err error
			for i := 0; i < 3 && err == nil && r.Context().Err() == nil; i++ {
				time.Sleep(time.Hour)
				_, _ = io.WriteString(w, "tick ")
				err = http.NewResponseController(w).Flush()
			}
			outcome <- err
		})
		if _, body := dial(post(2) + "{}").expect(http.StatusOK); body != "tick tick tick " || <-outcome != nil {
			t.Errorf("the stream ended after %q", body)
		}
		dial(get("/"))
		if <-outcome == nil {
			t.Error("a reply that nobody read was written")
		}
	})
}

func TestConnectionsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dial := serve(t, drain)
		first, second := dial(get("/")), dial(get("/"))
		first.expect(http.StatusOK)
		second.expect(http.StatusOK)
		if header, _ := dial(get("/")).expect(http.StatusServiceUnavailable); header.Get("Retry-After") == "" {
			t.Error("the refusal lacks Retry-After")
		}
		synctest.Wait()
		dial(get("/healthz")).expect(http.StatusOK)
		_ = first.Close()
		synctest.Wait()
		dial(get("/")).expect(http.StatusOK)
	})
}
