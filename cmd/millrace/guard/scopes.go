package guard

import (
	"net/http"
	"slices"
	"strings"

	"github.com/millrace/millrace/querylayer/access"
	"github.com/millrace/millrace/shared/config"
)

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

// Administers reports whether a request may administer a dataset or, for "", the whole server.
func Administers(gate *access.Gate, r *http.Request, dataset string) bool {
	caller, err := gate.Identify(r)
	return err == nil && caller.Allows(config.AdminScope) && caller.Has(dataset)
}
