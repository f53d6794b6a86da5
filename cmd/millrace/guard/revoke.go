package guard

import (
	"context"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/millrace/millrace/cmd/millrace/reload"
	"github.com/millrace/millrace/querylayer/access"
)

// revocations lets a reload take tokens away before all else. The rest of it
// may fail, or wait for the very requests that those tokens have under way.
type revocations struct {
	newest  atomic.Pointer[reload.Definition]
	lasting sync.Map // each request that may go on for long, and what ends it
}

// Revoke refuses from now on the tokens that a definition lacks.
func (g *Guard) Revoke(next *reload.Definition) {
	g.revoked.newest.Store(next)
	g.revoked.lasting.Range(func(r, end any) bool {
		if _, err := next.Gate.Identify(r.(*http.Request)); err != nil {
			end.(context.CancelFunc)()
		}
		return true
	})
}

// identify returns the caller of a request to an edition, unless a reload has taken its token away since.
func (r *revocations) identify(d *reload.Definition, request *http.Request) (*access.Caller, error) {
	if newest := r.newest.Load(); newest != nil && newest.ID != d.ID {
		if _, err := newest.Gate.Identify(request); err != nil {
			return nil, err
		}
	}
	return d.Gate.Identify(request)
}

// watch lets a revocation end a request, until the function that it returns is called.
func (r *revocations) watch(c *gin.Context) (done func()) {
	ctx, end := context.WithCancel(c.Request.Context())
	revoked, revoke := context.WithCancel(context.Background())
	connection, ended := http.NewResponseController(c.Writer), make(chan struct{})
	spare := context.AfterFunc(revoked, func() {
		defer close(ended)
		end()
		_ = connection.SetReadDeadline(time.Now()) // for a body that has stalled
	})
	key := &http.Request{Header: http.Header{"Authorization": {c.GetHeader("Authorization")}}}
	r.lasting.Store(key, revoke)
	c.Request = c.Request.WithContext(ctx)
	c.Request.Body = revocableBody{c.Request.Body, revoked.Err}
	return func() {
		if r.lasting.Delete(key); !spare() {
			<-ended // the writer is about to be reused
		}
		revoke()
		end()
	}
}

type revocableBody struct {
	io.ReadCloser
	revoked func() error
}

func (b revocableBody) Read(p []byte) (int, error) {
	if err := b.revoked(); err != nil {
		return 0, err
	}
	return b.ReadCloser.Read(p)
}
