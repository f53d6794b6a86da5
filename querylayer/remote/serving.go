package remote

import (
	"context"

	"github.com/gin-gonic/gin"

	"github.com/millrace/millrace/querylayer/engine"
	"github.com/millrace/millrace/shared/partial"
	"github.com/millrace/millrace/shared/shard"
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

// Serving is the serving layer of other processes.
type Serving struct{ *Fleet }

// Partial implements engine.Serving. Any process can read any day from the store,
// so those of the next shard stand in when a shard has no replica left.
func (s Serving) Partial(ctx context.Context, q *partial.Query, snapshot int64) (*partial.Result, error) {
	return gatherPartial(ctx, s.Fleet, q, snapshot, func(ctx context.Context, ordinal int, snapshot int64) (partial.Result, error) {
		request := q.Request
		request.Shard = shard.Of(ordinal, len(s.shards))
		replicas := s.inTurn(ordinal)
		if len(s.shards) > 1 {
			replicas = append(replicas, s.shards[(ordinal+1)%len(s.shards)]...)
		}
		return failOver(ctx, replicas, func(ctx context.Context, p Peer) (partial.Result, error) {
			return call[partial.Result](ctx, p, "partial", arguments{Query: &request, Snapshot: snapshot})
		})
	})
}

// Prepare implements ServingLayer.
func (s Serving) Prepare(ctx context.Context, dataset string, snapshot int64) error {
	return s.broadcast(ctx, "prepare", arguments{Dataset: dataset, Snapshot: snapshot}, 0)
}
