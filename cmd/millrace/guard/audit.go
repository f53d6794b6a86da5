package guard

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/millrace/millrace/querylayer/access"
	"github.com/millrace/millrace/querylayer/remote"
	"github.com/millrace/millrace/shared/config"
)

// Audit writes a line of the audit trail. On a server with a token it does so whatever the level of the log.
func (g *Guard) Audit(attrs ...any) {
	if !g.hasToken {
		g.logger.Info("audit", attrs...)
		return
	}
	record := slog.NewRecord(time.Now(), slog.LevelInfo, "audit", 0)
	record.Add(attrs...)
	_ = g.logger.Handler().Handle(context.Background(), record) // there is nowhere else to say it
}

// auditRequest returns what to call at the end of an admin's request. One that changes something gets a line
// before it too, in case the process dies. Parameters and bodies are left out: an erasure's name a person.
func (g *Guard) auditRequest(c *gin.Context, caller *access.Caller) func() {
	if call, internal := strings.CutPrefix(c.FullPath(), remote.Prefix); internal &&
		call != "config/switch" && call != "batch/start-run" && call != "batch/cancel-run" && call != "speed/accept-loss" {
		return func() {} // a part of a query, or of an action that has its line
	}
	if c.Request.Method != http.MethodGet {
		g.auditStatus(c.Request, caller.Name, "begun")
	}
	return func() { g.auditStatus(c.Request, caller.Name, c.Writer.Status()) }
}

// auditRefusal notes a request that only an admin may make. Anyone can send many
// without a token, or past its limits, so those get a line a second at most.
func (g *Guard) auditRefusal(c *gin.Context, caller *access.Caller, status int) {
	if c.FullPath() == "" || scopeOf(c.Request.Method, c.FullPath()) != config.AdminScope {
		return
	}
	switch {
	case caller == nil:
		g.refusals.Do(func() { g.auditStatus(c.Request, "(unknown)", status) })
	case status == http.StatusTooManyRequests:
		g.refusals.Do(func() { g.auditStatus(c.Request, caller.Name, status) })
	default:
		g.auditStatus(c.Request, caller.Name, status)
	}
}

func (g *Guard) auditStatus(r *http.Request, token string, status any) {
	const longestPath = 512
	g.Audit("token", token, "from", r.RemoteAddr, "action", r.Method+" "+r.URL.Path[:min(len(r.URL.Path), longestPath)], "status", status)
}
