package remote

import (
	"cmp"
	"context"
	"net/http"
	"net/http/httputil"
	"net/url"

	"github.com/gin-gonic/gin"

	"github.com/millrace/millrace/shared/liveness"
	"github.com/millrace/millrace/shared/params"
	"github.com/millrace/millrace/shared/problem"
)

// Forward passes the calls that the batch role answers itself on to it, bodies of any size included.
func (b Batch) Forward(router gin.IRoutes) {
	forward := params.Handler(func(c *gin.Context) (failure error) {
		peer := b.preferred()
		target, err := url.Parse(peer.url)
		if err != nil {
			return err
		}
		ctx, hangUp := context.WithCancelCause(c.Request.Context())
		defer hangUp(nil)
		defer liveness.Watch(ctx, probeAfter, peer.alive, func() { hangUp(errHung) })()
		c.Request.Body = params.NewStream(c)
		proxy := httputil.ReverseProxy{
			Transport: peer.client.Transport,
			Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(target) },
			ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) {
				failure = problem.Unavailable("the batch role at %s does not answer: %v", peer.url, cmp.Or(context.Cause(ctx), err))
			},
		}
		// The proxy would ask Gin's writer for a CloseNotifier that not every writer has.
		proxy.ServeHTTP(struct{ http.ResponseWriter }{c.Writer}, c.Request.WithContext(ctx))
		return failure
	})
	for _, path := range []string{"loads", "loads/:id", "rules", "rules/:id", "rejects/replay", "erasures", "diff", "verify", "housekeeping", "stats"} {
		router.Any("/v1/datasets/:name/"+path, forward)
	}
	router.GET("/v1/alerts", forward)
	router.GET("/v1/alerts/:name", forward)
}
