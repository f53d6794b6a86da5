package s3_test

import (
	"crypto/rand"
	"errors"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/store/s3"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %v", err, want)
	}
}

// A place is a prefix in a bucket, and the way to it.
type place struct {
	config.Store
	getenv func(string) string
}

func emptyPlace(endpoint string, getenv func(string) string) place {
	return place{config.Store{URL: "s3://millrace/test/" + rand.Text(), Endpoint: endpoint}, getenv}
}

const fakeSecret = "fake-secret"

func fakeKeys(name string) string {
	return map[string]string{"AWS_ACCESS_KEY_ID": "fake", "AWS_SECRET_ACCESS_KEY": fakeSecret}[name]
}

func fake(t *testing.T) place {
	backend := s3mem.New()
	must(t, backend.CreateBucket("millrace"))
	server := httptest.NewServer(gofakes3.New(backend).Server())
	t.Cleanup(server.Close)
	return emptyPlace(server.URL, fakeKeys)
}

func (p place) open(t *testing.T) *s3.Store {
	t.Helper()
	s, err := s3.New(p.Store, p.getenv)
	must(t, err)
	return s
}

// An exchange is a request that has reached the proxy.
type exchange struct {
	http.ResponseWriter
	*http.Request
	server http.Handler
}

// behind returns the same place, reached through a proxy that hands each request to handle.
func (p place) behind(t *testing.T, handle func(exchange)) place {
	target, err := url.Parse(p.Endpoint)
	must(t, err)
	server := &httputil.ReverseProxy{ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Host = r.In.Host // it is signed
	}}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(exchange{w, r, server}) }))
	t.Cleanup(proxy.Close)
	p.Endpoint = proxy.URL
	return p
}

func (e exchange) pass() { e.server.ServeHTTP(e.ResponseWriter, e.Request) }

func (e exchange) ask() *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	e.server.ServeHTTP(reply, e.Request)
	return reply
}

func (e exchange) loseRequest() { panic(http.ErrAbortHandler) }

func (e exchange) loseReply() {
	e.ask()
	e.loseRequest()
}

func (e exchange) hang() { <-e.Context().Done() }

func (e exchange) sendHalf() {
	reply := e.ask()
	maps.Copy(e.ResponseWriter.Header(), reply.Header())
	e.WriteHeader(reply.Code)
	_, _ = e.ResponseWriter.Write(reply.Body.Next(reply.Body.Len() / 2))
	_ = http.NewResponseController(e.ResponseWriter).Flush()
}

func (e exchange) stall() {
	e.sendHalf()
	e.hang()
}

func (e exchange) cut() {
	e.sendHalf()
	e.loseRequest()
}

func answer(status int, code string) func(exchange) {
	return func(e exchange) {
		_, _ = io.Copy(io.Discard, e.Body)
		e.WriteHeader(status)
		_, _ = io.WriteString(e.ResponseWriter, "<Error><Code>"+code+"</Code><Message>from the proxy</Message></Error>")
	}
}

// script treats the first requests with that method as steps say, and passes all others.
func script(method string, steps ...func(exchange)) func(exchange) {
	next := make(chan func(exchange), len(steps))
	for _, step := range steps {
		next <- step
	}
	close(next)
	return func(e exchange) {
		if e.Method == method {
			if step, ok := <-next; ok {
				step(e)
				return
			}
		}
		e.pass()
	}
}
