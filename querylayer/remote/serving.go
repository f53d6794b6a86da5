package remote

import (
	"context"

	"github.com/gin-gonic/gin"

	"github.com/millrace/millrace/querylayer/engine"
	"github.com/millrace/millrace/shared/partial"
)

// ServingLayer is what other roles ask of the serving layer.
type ServingLayer interface {
	engine.Serving
	// Prepare loads a snapshot's files, before the speed layer switches queries to it.
	Prepare(ctx context.Context, dataset string, snapshot int64) error
}

// ServeServing lets other processes use a serving layer.
func ServeServing(router gin.IRoutes, queries *engine.Engine, layer ServingLayer) {
	serve(router, "serving", "partial", func(ctx context.Context, a arguments) (*partial.Result, error) {
		return answer(ctx, a, queries, func(q *partial.Query) (*partial.Result, error) { return layer.Partial(ctx, q, a.Snapshot) })
	})
	serve(router, "serving", "prepare", func(ctx context.Context, a arguments) (struct{}, error) {
		return struct{}{}, layer.Prepare(ctx, a.Dataset, a.Snapshot)
	})
}

// Serving is the serving layer of another process.
type Serving struct{ Peer }

// Partial implements engine.Serving.
func (s Serving) Partial(ctx context.Context, q *partial.Query, snapshot int64) (*partial.Result, error) {
	return askPartial(ctx, s.Peer, q, snapshot)
}

// Prepare implements ServingLayer.
func (s Serving) Prepare(ctx context.Context, dataset string, snapshot int64) error {
	_, err := call[struct{}](ctx, s.Peer, "prepare", arguments{Dataset: dataset, Snapshot: snapshot})
	return err
}
