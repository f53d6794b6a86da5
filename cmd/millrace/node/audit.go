package node

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/millrace/millrace/querylayer/remote"
	"github.com/millrace/millrace/shared/access"
	"github.com/millrace/millrace/shared/problem"
)

// Audit writes a line of the audit trail. On a server with a token it does so whatever the level of the log.
func (n *Node) Audit(attrs ...any) {
	if n.options.Config.Token == "" {
		n.options.Logger.Info("audit", attrs...)
		return
	}
	record := slog.NewRecord(time.Now(), slog.LevelInfo, "audit", 0)
	record.Add(attrs...)
	_ = n.options.Logger.Handler().Handle(context.Background(), record) // there is nowhere else to say it
}

// auditRequest returns what to call at the end of an admin's request. One that changes something gets a line
// before it too, in case the process dies. Parameters and bodies are left out: an erasure's name a person.
func (n *Node) auditRequest(c *gin.Context, caller *access.Caller, refusal error) func() {
	r := c.Request
	if call, internal := strings.CutPrefix(c.FullPath(), remote.Prefix); internal && refusal == nil &&
		call != "config/switch" && call != "batch/start-run" && call != "batch/cancel-run" && call != "speed/accept-loss" {
		return func() {} // a part of a query, or of an action that has its line
	}
	const longestPath = 512
	attrs := []any{"token", caller.Name, "from", r.RemoteAddr, "action", r.Method + " " + r.URL.Path[:min(len(r.URL.Path), longestPath)]}
	if refusal != nil {
		return func() { n.Audit(append(attrs, "status", problem.From(refusal).Status)...) }
	}
	if r.Method != http.MethodGet {
		n.Audit(append(attrs, "status", "begun")...)
	}
	return func() { n.Audit(append(attrs, "status", c.Writer.Status())...) }
}
