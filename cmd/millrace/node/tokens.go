package node

import (
	"net/http"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/millrace/millrace/cmd/millrace/reload"
	"github.com/millrace/millrace/querylayer/access"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/problem"
)

// authorize asks for a token, if the server has one, on all but the probes and what is the same on every server.
func (n *Node) authorize(d *reload.Definition) gin.HandlerFunc {
	public := []string{"/healthz", "/readyz", "/openapi.json", "/"}
	return func(c *gin.Context) {
		if slices.Contains(public, c.FullPath()) || strings.HasPrefix(c.FullPath(), "/assets/") {
			return
		}
		caller, err := n.revoked.identify(d, c.Request)
		if err == nil {
			err = n.serveCaller(c, caller)
		}
		if err != nil {
			n.auditRefusal(c, caller, problem.From(err).Status)
			if problem.From(err).Status == http.StatusUnauthorized {
				c.Header("WWW-Authenticate", "Bearer")
			}
			problem.Write(c.Writer, err)
			c.Abort()
		}
	}
}

// serveCaller runs the route's handler, unless it returns why not.
func (n *Node) serveCaller(c *gin.Context, caller *access.Caller) error {
	route := c.FullPath()
	leave, err := n.quotas.Enter(c.Request.Context(), caller, route == "/v1/live")
	if err != nil {
		return err
	}
	defer leave()
	if route != "" { // or it gets a 404 or a 405
		scope := scopeOf(c.Request.Method, route)
		if err := permit(caller, scope, route, c.Param("name")); err != nil {
			return err
		}
		if scope == config.AdminScope {
			defer n.auditRequest(c, caller)()
		}
		// An admin may revoke the token by which it reloads.
		if caller.ID != "" && (scope == config.AdminScope && route != "/v1/config/reload" || route == "/v1/live") {
			defer n.revoked.watch(c)()
		}
	}
	c.Request = c.Request.WithContext(access.Serving(c.Request.Context(), caller))
	c.Next()
	return nil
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

// permit returns why a caller may not use a route. What a route shows of the catalog is its handler's concern.
func permit(caller *access.Caller, scope config.Scope, route, name string) error {
	rest, ofDataset := strings.CutPrefix(route, "/v1/datasets/:name")
	switch {
	case !caller.Allows(scope):
		return caller.Forbid("lacks the scope %s: use one that has it", scope)
	case slices.Contains([]string{"/v1/query", "/v1/sql", "/v1/live"}, route) || strings.HasPrefix(route, "/v1/views"):
	case caller.Customer():
		return caller.Forbid("sees only some events, so it may use only /v1/query, /v1/sql, /v1/live and /v1/views")
	case route == "/v1/datasets" || strings.HasPrefix(route, "/v1/alerts"):
	case !ofDataset && caller.Limited():
		return caller.Forbid("has only some datasets or views, and this concerns the whole server")
	case ofDataset && !caller.Has(name):
		return caller.Forbid("has no dataset %.100q", name)
	case (rest == "/rejects" || rest == "/stats") && !caller.SeesAll(name):
		return caller.Forbid("lacks the scope sensitive, and this shows every field of %s", name)
	}
	return nil
}

// administers reports whether a request may administer a dataset or, for "", the whole server.
func administers(gate *access.Gate, r *http.Request, dataset string) bool {
	caller, err := gate.Identify(r)
	return err == nil && caller.Allows(config.AdminScope) && caller.Has(dataset)
}
