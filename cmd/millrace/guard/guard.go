// Package guard decides which requests a process serves, and keeps the audit trail of those that administer it.
package guard

import (
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gin-gonic/gin"
	"golang.org/x/time/rate"

	"github.com/millrace/millrace/cmd/millrace/reload"
	"github.com/millrace/millrace/querylayer/access"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/problem"
)

// Guard is what lasts of access control from one definition to the next.
type Guard struct {
	logger   *slog.Logger
	hasToken bool
	quotas   access.Quotas
	revoked  revocations
	refusals rate.Sometimes // in the audit trail
}

// New returns the guard of a process. A reload cannot change whether that has a token.
func New(cfg *config.Config, logger *slog.Logger) *Guard {
	return &Guard{logger: logger, hasToken: cfg.Token != "", refusals: rate.Sometimes{Interval: time.Second}}
}

// Authorize asks for a token, if the server has one, on all but the probes and what is the same on every server.
func (g *Guard) Authorize(d *reload.Definition) gin.HandlerFunc {
	public := []string{"/healthz", "/readyz", "/openapi.json", "/"}
	return func(c *gin.Context) {
		if slices.Contains(public, c.FullPath()) || strings.HasPrefix(c.FullPath(), "/assets/") {
			return
		}
		caller, err := g.revoked.identify(d, c.Request)
		if err == nil {
			err = g.serveCaller(c, caller)
		}
		if err != nil {
			g.auditRefusal(c, caller, problem.From(err).Status)
			if problem.From(err).Status == http.StatusUnauthorized {
				c.Header("WWW-Authenticate", "Bearer")
			}
			problem.Write(c.Writer, err)
			c.Abort()
		}
	}
}

// serveCaller runs the route's handler, unless it returns why not.
func (g *Guard) serveCaller(c *gin.Context, caller *access.Caller) error {
	route := c.FullPath()
	leave, err := g.quotas.Enter(c.Request.Context(), caller, route == "/v1/live")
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
			defer g.auditRequest(c, caller)()
		}
		// An admin may revoke the token by which it reloads.
		if caller.ID != "" && (scope == config.AdminScope && route != "/v1/config/reload" || route == "/v1/live") {
			defer g.revoked.watch(c)()
		}
	}
	c.Request = c.Request.WithContext(access.Serving(c.Request.Context(), caller))
	c.Next()
	return nil
}
