package node

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/problem"
)

// authorize asks for a token, if the server has one, on all but the probes and what is the same on every server.
func (n *Node) authorize(c *gin.Context) {
	public := []string{"/healthz", "/readyz", "/openapi.json", "/"}
	if slices.Contains(public, c.FullPath()) || strings.HasPrefix(c.FullPath(), "/assets/") {
		return
	}
	switch grant, known := n.grantOf(c.Request); {
	case !known:
		c.Header("WWW-Authenticate", "Bearer")
		problem.Write(c.Writer, problem.New(http.StatusUnauthorized,
			"the request has no token, or one that is unknown or revoked: send the header Authorization: Bearer TOKEN, or set MILLRACE_TOKEN for the millrace command"))
	case c.FullPath() == "": // it gets a 404 or a 405
		return
	default:
		needed := scopeOf(c.Request.Method, c.FullPath())
		if grant.Allows(needed) {
			return
		}
		problem.Write(c.Writer, problem.New(http.StatusForbidden, "the token %s lacks the scope %s: use one that has it", grant.Name, needed))
	}
	c.Abort()
}

// scopeOf returns what a route needs. One that is not listed needs the most, so that a new one is closed.
func scopeOf(method, route string) config.Scope {
	switch route {
	case "/v1/datasets/:name/events":
		return config.IngestScope
	case "/v1/query", "/v1/sql":
		return config.ReadScope
	case "/metrics", "/v1/live", "/v1/views", "/v1/views/:name", "/v1/views/:name/values/:dimension", "/v1/alerts", "/v1/alerts/:name",
		"/v1/datasets", "/v1/datasets/:name", "/v1/datasets/:name/stats", "/v1/datasets/:name/snapshots", "/v1/datasets/:name/rejects",
		"/v1/datasets/:name/runs", "/v1/datasets/:name/runs/:id":
		if method == http.MethodGet {
			return config.ReadScope
		}
	}
	return config.AdminScope
}

// grantOf returns what the request's token may do, and whether it is one that the server knows now.
func (n *Node) grantOf(r *http.Request) (config.Grant, bool) {
	cfg, everything := n.options.Config, config.Grant{Scopes: []config.Scope{config.AdminScope}}
	if cfg.Token == "" {
		return everything, true
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") || token == "" {
		return config.Grant{}, false
	}
	given, own := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(cfg.Token))
	if subtle.ConstantTimeCompare(given[:], own[:]) == 1 {
		return everything, true
	}
	if e := n.currentEdition(); e != nil {
		cfg = e.Config
	}
	for _, grant := range cfg.Grants {
		if subtle.ConstantTimeCompare(given[:], grant.Hash[:]) == 1 {
			return grant, true
		}
	}
	return config.Grant{}, false
}

// administers reports whether the request may do everything.
func (n *Node) administers(r *http.Request) bool {
	grant, _ := n.grantOf(r)
	return grant.Allows(config.AdminScope)
}
