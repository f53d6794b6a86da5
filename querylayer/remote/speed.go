package remote

import (
	"context"

	"github.com/gin-gonic/gin"

	"github.com/millrace/millrace/querylayer/engine"
	"github.com/millrace/millrace/shared/partial"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/view"
)

// ServeSpeed lets other processes use a speed layer.
func ServeSpeed(router gin.IRoutes, catalog *view.Catalog, layer engine.Speed) {
	serve(router, "speed", "partial", func(ctx context.Context, a arguments) (*partial.Result, error) {
		q, err := compile(a, catalog)
		if err != nil {
			return nil, err
		}
		return layer.Partial(ctx, q)
	})
	serve(router, "speed", "status", func(ctx context.Context, a arguments) (partial.Status, error) {
		return layer.Status(ctx, a.Dataset, a.Fresh)
	})
	serve(router, "speed", "await-handoff", func(ctx context.Context, a arguments) (struct{}, error) {
		return struct{}{}, layer.AwaitHandoff(ctx, a.Dataset, a.Snapshot)
	})
	serve(router, "speed", "await-loads", func(ctx context.Context, a arguments) (struct{}, error) {
		return struct{}{}, layer.AwaitLoads(ctx, a.Dataset)
	})
	serve(router, "speed", "accept-loss", func(ctx context.Context, a arguments) (int64, error) {
		return layer.AcceptLoss(ctx, a.Dataset)
	})
}

func compile(a arguments, catalog *view.Catalog) (*partial.Query, error) {
	if a.Query == nil {
		return nil, problem.Invalid("the call has no query")
	}
	return partial.Compile(*a.Query, catalog)
}

// Speed is the speed layer of another process.
type Speed struct{ Peer }

// Partial implements engine.Speed.
func (s Speed) Partial(ctx context.Context, q *partial.Query) (*partial.Result, error) {
	result, err := call[partial.Result](ctx, s.Peer, "partial", arguments{Query: &q.Request})
	return &result, err
}

// Status implements engine.Speed.
func (s Speed) Status(ctx context.Context, dataset string, fresh bool) (partial.Status, error) {
	return call[partial.Status](ctx, s.Peer, "status", arguments{Dataset: dataset, Fresh: fresh})
}

// AwaitHandoff implements engine.Speed.
func (s Speed) AwaitHandoff(ctx context.Context, dataset string, snapshot int64) error {
	_, err := call[struct{}](ctx, s.Peer, "await-handoff", arguments{Dataset: dataset, Snapshot: snapshot, Wait: true})
	return err
}

// AwaitLoads implements engine.Speed.
func (s Speed) AwaitLoads(ctx context.Context, dataset string) error {
	_, err := call[struct{}](ctx, s.Peer, "await-loads", arguments{Dataset: dataset, Wait: true})
	return err
}

// AcceptLoss implements engine.Speed.
func (s Speed) AcceptLoss(ctx context.Context, dataset string) (int64, error) {
	return call[int64](ctx, s.Peer, "accept-loss", arguments{Dataset: dataset})
}
