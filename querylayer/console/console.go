// Package console serves the web console. Its source is in _web, and
// `make console` builds from that the bundle in dist, which is committed.
package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/millrace/millrace/shared/problem"
)

//go:embed dist
var bundle embed.FS

// policy lets the page load and call nothing but this server, and turn no text into markup or code.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self'; " +
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Routes serves the page at / and its files under /assets. They hold no data, so they need no token.
func Routes(router gin.IRoutes) {
	methods := []string{http.MethodGet, http.MethodHead}
	router.Match(methods, "/", func(c *gin.Context) { serve(c, "index.html") })
	router.Match(methods, "/assets/:file", func(c *gin.Context) { serve(c, "assets/"+c.Param("file")) })
}

func serve(c *gin.Context, name string) {
	content, err := bundle.ReadFile("dist/" + name)
	if err != nil {
		problem.Write(c.Writer, problem.NotFound("the console has no file %q: reload the page", name))
		return
	}
	c.Header("Content-Type", contentType(name))
	c.Header("Content-Security-Policy", policy)
	c.Header("X-Content-Type-Options", "nosniff")
	c.Header("Referrer-Policy", "no-referrer")
	c.Header("Cache-Control", "no-cache")
	c.Header("ETag", fmt.Sprintf(`W/"%x"`, sha256.Sum256(content)))
	http.ServeContent(c.Writer, c.Request, name, time.Time{}, bytes.NewReader(content))
}

// contentType does not ask package mime, whose answers depend on the host's own tables.
func contentType(name string) string {
	switch path.Ext(name) {
	case ".html":
		return "text/html; charset=utf-8"
	case ".js":
		return "text/javascript; charset=utf-8"
	case ".css":
		return "text/css; charset=utf-8"
	case ".svg":
		return "image/svg+xml"
	case ".woff2":
		return "font/woff2"
	default:
		return "text/plain; charset=utf-8"
	}
}
