package node

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/millrace/millrace/shared/problem"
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

// guarded keeps web pages away from a server without a token. A browser on this machine
// would let any page post to loopback, and read from it once the page's name resolves there.
func (n *Node) guarded() http.Handler {
	if n.options.Config.Token != "" {
		return n
	}
	origins := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !namesLoopback(r.Host):
			problem.Write(w, problem.New(http.StatusForbidden,
				"without a token, the server answers only as localhost or a loopback address, not as %.100q: use one of those, or give it a token from `millrace token`", r.Host))
		case origins.Check(r) != nil && !n.allows(r.Header.Get("Origin")):
			problem.Write(w, problem.New(http.StatusForbidden,
				"without a token, the server refuses this request from a web page of another origin: add its origin to http.cors_origins, or send it from a program that is not a browser"))
		default:
			n.ServeHTTP(w, r)
		}
	})
}

// namesLoopback looks no name up, since whoever owns a name decides what it resolves to.
func namesLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	return strings.EqualFold(name, "localhost") || net.ParseIP(name).IsLoopback()
}
