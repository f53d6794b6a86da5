package node

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/pprof"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/millrace/millrace/cmd/millrace/guard"
	"github.com/millrace/millrace/cmd/millrace/reload"
	"github.com/millrace/millrace/shared/problem"
)

// Gin's mode is global, and its default prints every route.
var releaseMode = sync.OnceFunc(func() { gin.SetMode(gin.ReleaseMode) })

// newRouter returns a router with what every role serves: probes, metrics and errors.
func (n *Node) newRouter(d *reload.Definition, ready func(context.Context) error) *gin.Engine {
	releaseMode()
	router := gin.New()
	router.HandleMethodNotAllowed, router.ForwardedByClientIP = true, false
	router.Use(n.observer, n.guard.Authorize(d), gin.CustomRecoveryWithWriter(io.Discard, func(c *gin.Context, cause any) {
		n.options.Logger.Error("a request panicked", "route", c.FullPath(), "cause", cause, "stack", string(debug.Stack()))
		problem.Write(c.Writer, problem.New(http.StatusInternalServerError, "the server met a fault of its own: its log has the details"))
		c.Abort()
	}))
	router.NoRoute(func(c *gin.Context) {
		hint := "try /v1/datasets, /v1/views or /v1/query"
		if !n.runsAll(Ingest, Batch, Speed, Serving, Query) {
			hint = "this process runs only " + strings.Join(n.options.Roles, ", ") + "; events go to the ingest role, and all else to the query role"
		}
		problem.Write(c.Writer, problem.NotFound("there is nothing at %s: %s", c.Request.URL.Path, hint))
	})
	router.NoMethod(func(c *gin.Context) {
		problem.Write(c.Writer, problem.New(http.StatusMethodNotAllowed, "%s does not take %s: use %s",
			c.Request.URL.Path, c.Request.Method, c.Writer.Header().Get("Allow")))
	})
	router.GET("/healthz", func(c *gin.Context) { c.JSON(http.StatusOK, gin.H{"status": "ok"}) })
	router.GET("/readyz", func(c *gin.Context) {
		switch err := ready(c.Request.Context()); {
		case err == nil:
			c.JSON(http.StatusOK, gin.H{"status": "ready"})
		case guard.Administers(d.Gate, c.Request, ""):
			problem.Write(c.Writer, err)
		default: // the cause may name brokers and buckets
			problem.Write(c.Writer, problem.Unavailable("this process is not ready: send the token to learn why"))
		}
	})
	router.GET("/metrics", gin.WrapH(promhttp.HandlerFor(prometheus.Gatherers{n.metrics, prometheus.GathererFunc(n.gatherLayers)}, promhttp.HandlerOpts{})))
	if n.options.Profiling {
		router.GET("/debug/pprof/*name", func(c *gin.Context) {
			if c.Param("name") == "/profile" {
				pprof.Profile(c.Writer, c.Request)
			} else {
				pprof.Index(c.Writer, c.Request)
			}
		})
	}
	return router
}

// observe times and logs each request by its route. A URL may hold users' data, so it is not logged.
func (n *Node) observe() gin.HandlerFunc {
	seconds := promauto.With(n.metrics).NewHistogramVec(prometheus.HistogramOpts{
		Name: "millrace_http_request_duration_seconds", Help: "Time that requests took.", Buckets: prometheus.ExponentialBuckets(0.00025, 4, 10),
	}, []string{"route", "status"})
	return func(c *gin.Context) {
		began := time.Now()
		c.Header("X-Content-Type-Options", "nosniff")
		c.Next()
		took, status, level := time.Since(began), c.Writer.Status(), slog.LevelDebug
		seconds.WithLabelValues(c.FullPath(), strconv.Itoa(status)).Observe(took.Seconds())
		ctx := c.Request.Context()
		if status >= http.StatusInternalServerError && len(c.Errors) > 0 && ctx.Err() == nil {
			level = slog.LevelWarn
		}
		if logger := n.options.Logger; logger.Enabled(ctx, level) {
			attrs := []any{"method", c.Request.Method, "route", c.FullPath(), "status", status, "took", took}
			if level == slog.LevelWarn {
				attrs = append(attrs, "error", c.Errors.Last().Err)
			}
			logger.Log(ctx, level, "request", attrs...)
		}
	}
}
