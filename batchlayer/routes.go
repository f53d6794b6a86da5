package batchlayer

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"github.com/gin-gonic/gin"

	"github.com/millrace/millrace/shared/params"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/runs"
	"github.com/millrace/millrace/shared/view"
)

type none struct{}

// Routes adds the endpoints that load, repair, erase and audit. A query role in another process forwards to them.
func (l *Layer) Routes(router gin.IRoutes) {
	route := func(method, path string, handle func(*gin.Context, *runner) (any, error)) {
		router.Handle(method, "/v1/datasets/:name/"+path, params.Handler(func(c *gin.Context) error {
			r, ok := l.runners[c.Param("name")]
			if !ok {
				return problem.NotFound("%s", view.Unknown("dataset", c.Param("name"), slices.Sorted(maps.Keys(l.runners))))
			}
			if method != http.MethodGet {
				defer l.activity.begin()()
			}
			reply, err := handle(c, r)
			if err == nil {
				c.JSON(http.StatusOK, reply)
			}
			return err
		}))
	}
	route(http.MethodPut, "loads/:id", func(c *gin.Context, r *runner) (any, error) {
		var p uploadParams
		if err := params.DecodeURL(c.Request.URL.RawQuery, &p); err != nil {
			return nil, err
		}
		return r.upload(c.Request.Context(), c.Param("id"), params.NewStream(c), p)
	})
	route(http.MethodPost, "loads", withParams((*runner).commitHeld))
	route(http.MethodGet, "loads", withParams((*runner).loadReports))
	route(http.MethodGet, "loads/:id", withID((*runner).loadReport))
	route(http.MethodDelete, "loads/:id", withID((*runner).undo))
	route(http.MethodPost, "rules", withParams((*runner).exclude))
	route(http.MethodGet, "rules", withParams((*runner).ruleReports))
	route(http.MethodDelete, "rules/:id", withID((*runner).withdraw))
	route(http.MethodPost, "rejects/replay", withParams((*runner).replay))
	route(http.MethodPost, "erasures", withParams((*runner).erase))
	route(http.MethodGet, "erasures", withParams((*runner).erasureReports))
	route(http.MethodGet, "diff", withParams((*runner).diff))
	route(http.MethodPost, "verify", withParams((*runner).verify))
	route(http.MethodPost, "housekeeping", func(c *gin.Context, r *runner) (any, error) { return r.tidy(c.Request.Context()) })
	route(http.MethodGet, "stats", func(c *gin.Context, r *runner) (any, error) { return l.Stats(c.Request.Context(), r.Name) })
}

func withParams[P, R any](do func(*runner, context.Context, P) (R, error)) func(*gin.Context, *runner) (any, error) {
	return func(c *gin.Context, r *runner) (any, error) {
		var p P
		if err := params.Read(c, &p); err != nil {
			return nil, err
		}
		return do(r, c.Request.Context(), p)
	}
}

func withID[R any](do func(*runner, context.Context, string) (R, error)) func(*gin.Context, *runner) (any, error) {
	return func(c *gin.Context, r *runner) (any, error) { return do(r, c.Request.Context(), c.Param("id")) }
}

func (r *runner) loadReport(ctx context.Context, id string) (runs.Load, error) {
	g, err := r.openLedger(ctx)
	if err != nil {
		return runs.Load{}, err
	}
	l, err := g.get(ctx, id)
	if err != nil {
		return runs.Load{}, err
	}
	return l.report(), nil
}

// loadSearch narrows the list of loads.
type loadSearch struct {
	Prefix string `json:"prefix"`
}

func (r *runner) loadReports(ctx context.Context, search loadSearch) (gin.H, error) {
	if search.Prefix != "" && !loadID.MatchString(search.Prefix) { // no load has it
		return gin.H{"loads": []runs.Load{}}, nil
	}
	loads, err := r.listLoads(ctx, search.Prefix)
	reports := make([]runs.Load, len(loads))
	for i, l := range loads {
		reports[i] = l.report()
	}
	return gin.H{"loads": reports}, err
}

func (r *runner) ruleReports(ctx context.Context, _ none) (gin.H, error) {
	g, err := r.openLedger(ctx)
	return gin.H{"rules": g.rules}, err
}

func (r *runner) erasureReports(ctx context.Context, _ none) (gin.H, error) {
	all, err := r.listErasures(ctx)
	if err != nil {
		return nil, err
	}
	reports := []runs.Erasure{}
	for _, e := range slices.Backward(all) {
		reports = append(reports, e.Erasure)
	}
	return gin.H{"erasures": reports}, nil
}
