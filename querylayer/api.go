// Package querylayer is the REST API for reading: queries, runs and the catalog.
package querylayer

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"
	"golang.org/x/sync/semaphore"

	"github.com/millrace/millrace/querylayer/access"
	"github.com/millrace/millrace/querylayer/engine"
	"github.com/millrace/millrace/querylayer/live"
	"github.com/millrace/millrace/shared/admission"
	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/params"
	"github.com/millrace/millrace/shared/runs"
)

// Batch is the batch layer, or a client of it.
type Batch interface {
	StartRun(ctx context.Context, dataset string, force calendar.Span) (runs.Run, error)
	GetRun(ctx context.Context, dataset, id string, wait bool) (runs.Run, error)
	CancelRun(ctx context.Context, dataset, id string) (runs.Run, error)
	Overview(ctx context.Context, dataset string) (runs.Overview, error)
	Histories
}

// Histories lists what the batch layer has done, newest first.
type Histories interface {
	Runs(ctx context.Context, dataset string, page runs.Page) ([]runs.Run, error)
	Snapshots(ctx context.Context, dataset string, page runs.Page) ([]runs.Snapshot, error)
	Rejects(ctx context.Context, dataset string, page runs.Page) ([]runs.Reject, error)
}

// API serves the query layer's endpoints.
type API struct {
	Engine *engine.Engine
	Batch  Batch
	Live   *live.Hub
}

// Routes adds the endpoints.
func (a *API) Routes(router gin.IRoutes) {
	handle := func(method, path string, handler func(*gin.Context) error) {
		router.Handle(method, path, params.Handler(handler))
	}
	handle(http.MethodGet, "/v1/query", a.query)
	handle(http.MethodPost, "/v1/query", a.query)
	handle(http.MethodGet, "/v1/live", a.live)
	handle(http.MethodGet, "/v1/sql", a.sql)
	handle(http.MethodPost, "/v1/sql", a.sql)
	handle(http.MethodGet, "/v1/views/:name/values/:dimension", a.values)
	drafts := semaphore.NewWeighted(mostDrafts)
	handle(http.MethodPost, "/v1/config/check", limited(drafts, a.checkConfig))
	handle(http.MethodPost, "/v1/config/propose", limited(drafts, a.proposeConfig))
	handle(http.MethodGet, "/v1/views", a.listViews)
	handle(http.MethodGet, "/v1/views/:name", a.getView)
	handle(http.MethodGet, "/v1/datasets", a.listDatasets)
	handle(http.MethodGet, "/v1/datasets/:name", a.ofDataset(a.getDataset))
	handle(http.MethodPost, "/v1/datasets/:name/runs", a.ofDataset(a.startRun))
	handle(http.MethodGet, "/v1/datasets/:name/runs/:id", a.ofDataset(a.getRun))
	handle(http.MethodDelete, "/v1/datasets/:name/runs/:id", a.ofDataset(a.cancelRun))
	handle(http.MethodPost, "/v1/datasets/:name/accept-loss", a.ofDataset(a.acceptLoss))
	handle(http.MethodGet, "/v1/datasets/:name/runs", a.ofDataset(a.listRuns))
	handle(http.MethodGet, "/v1/datasets/:name/snapshots", a.ofDataset(a.listSnapshots))
	handle(http.MethodGet, "/v1/datasets/:name/rejects", a.ofDataset(a.listRejects))
}

func callerOf(c *gin.Context) *access.Caller { return access.CallerOf(c.Request.Context()) }

// ofDataset checks that the dataset in the path exists.
func (a *API) ofDataset(handler func(c *gin.Context, dataset string) error) func(*gin.Context) error {
	return func(c *gin.Context) error {
		d, err := callerOf(c).Catalog.Dataset(c.Param("name"))
		if err != nil {
			return err
		}
		return handler(c, d.Name)
	}
}

// parsedSize is about how many bytes of memory a byte of a query takes once it is parsed.
const parsedSize = 32

// meteredBody charges a body as it arrives, so that one that only claims to be large costs nothing.
type meteredBody struct {
	io.ReadCloser
	account *admission.Account
}

func (b meteredBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	return n, cmp.Or(b.account.Borrow(n*parsedSize), err)
}

// ask decodes a request's parameters, and replies with their answer.
func ask[P any](a *API, c *gin.Context, answer func(*engine.Engine, context.Context, *P) (*engine.Answer, error)) error {
	account := a.Engine.Desk.Account(a.Engine.Memory) // of what outlasts the query's own
	defer account.Close()
	c.Request.Body = meteredBody{c.Request.Body, account}
	given := new(P)
	if err := params.Read(c, given); err != nil {
		return err
	}
	ctx := c.Request.Context()
	if strings.Contains(strings.ToLower(strings.Join(c.Request.Header.Values("Cache-Control"), ",")), "no-cache") {
		ctx = engine.WithoutCache(ctx)
	}
	rows, err := answer(a.Engine.For(callerOf(c)), ctx, given)
	if err == nil {
		err = account.Keep(rows.Rows.FlatSize() + rows.Rows.Rows*len(strings.Join(rows.Rows.Names, "")))
	}
	if err != nil {
		return err
	}
	return reply(c, rows)
}

func (a *API) query(c *gin.Context) error { return ask(a, c, (*engine.Engine).Query) }

func (a *API) sql(c *gin.Context) error { return ask(a, c, (*engine.Engine).SQL) }

func (a *API) values(c *gin.Context) error {
	return ask(a, c, func(e *engine.Engine, ctx context.Context, params *engine.ValuesParams) (*engine.Answer, error) {
		answer, err := e.Values(ctx, c.Param("name"), c.Param("dimension"), params)
		if err == nil {
			answer.Values = answer.Rows.Columns[0]
		}
		return answer, err
	})
}
