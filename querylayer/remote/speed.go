package remote

import (
	"context"

	"github.com/gin-gonic/gin"

	"github.com/millrace/millrace/querylayer/engine"
	"github.com/millrace/millrace/shared/partial"
	"github.com/millrace/millrace/shared/problem"
)

// ServeSpeed lets other processes use a speed layer.
func ServeSpeed(router gin.IRoutes, queries *engine.Engine, layer engine.Speed) {
	serve(router, "speed", "partial", func(ctx context.Context, a arguments) (*partial.Result, error) {
		return answer(ctx, a, queries, func(q *partial.Query) (*partial.Result, error) { return layer.Partial(ctx, q) })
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

// answer does another process's query, within the limits of this one.
func answer(ctx context.Context, a arguments, queries *engine.Engine, do func(*partial.Query) (*partial.Result, error)) (*partial.Result, error) {
	if a.Query == nil {
		return nil, problem.Invalid("the call has no query")
	}
	ticket, err := queries.Desk.Admit(ctx, queries.Memory)
	if err != nil {
		return nil, err
	}
	defer ticket.Close()
	q, err := partial.Compile(*a.Query, queries.Catalog, ticket)
	if err != nil {
		return nil, err
	}
	return do(q)
}

// askPartial asks a peer for its share of a query, which then counts as the query's memory.
func askPartial(ctx context.Context, p Peer, q *partial.Query, snapshot int64) (*partial.Result, error) {
	result, err := call[partial.Result](ctx, p, "partial", arguments{Query: &q.Request, Snapshot: snapshot})
	for i := 0; i < len(result.Blocks) && err == nil; i++ {
		err = q.Ticket.Keep(result.Blocks[i].Size())
	}
	return &result, err
}

// Speed is the speed layer of another process.
type Speed struct{ Peer }

// Partial implements engine.Speed.
func (s Speed) Partial(ctx context.Context, q *partial.Query) (*partial.Result, error) {
	return askPartial(ctx, s.Peer, q, 0)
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
