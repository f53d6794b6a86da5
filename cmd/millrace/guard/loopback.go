package guard

import (
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/millrace/millrace/shared/problem"
)

// KeepPagesAway refuses web pages, but for some origins, on a server without a token. A browser on this machine
// would let any page post to loopback, and read from it once the page's name resolves there.
func (g *Guard) KeepPagesAway(next http.Handler, allows func(origin string) bool) http.Handler {
	if g.hasToken {
		return next
	}
	origins := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !namesLoopback(r.Host):
			problem.Write(w, problem.New(http.StatusForbidden,
				"without a token, the server answers only as localhost or a loopback address, not as %.100q: use one of those, or give it a token from `millrace token`", r.Host))
		case origins.Check(r) != nil && !allows(r.Header.Get("Origin")):
			problem.Write(w, problem.New(http.StatusForbidden,
				"without a token, the server refuses this request from a web page of another origin: add its origin to http.cors_origins, or send it from a program that is not a browser"))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// namesLoopback looks no name up, since whoever owns a name decides what it resolves to.
func namesLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	return strings.EqualFold(name, "localhost") || net.ParseIP(name).IsLoopback()
}
