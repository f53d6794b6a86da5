package remote

import (
	"context"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/millrace/millrace/querylayer/engine"
	"github.com/millrace/millrace/shared/partial"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/shard"
)

// SpeedLayer is what other roles ask of the speed layer.
type SpeedLayer interface {
	engine.Speed
	// AwaitSnapshot returns once queries use a snapshot or a later one.
	AwaitSnapshot(ctx context.Context, dataset string, snapshot int64) error
}

// ServeSpeed lets other processes use a speed layer, which has one shard.
func ServeSpeed(router gin.IRoutes, queries *engine.Engine, own shard.Shard, layer SpeedLayer) {
	meet := func(ctx context.Context, a arguments) error {
		switch {
		case a.Shard != own:
			return problem.Unavailable("roles.speed has a process as shard %s that runs as shard %s: correct the one, or its --shard", a.Shard, own)
		case a.Snapshot > 0:
			return layer.AwaitSnapshot(ctx, a.Dataset, a.Snapshot)
		}
		return nil
	}
	serve(router, "speed", "partial", func(ctx context.Context, a arguments) (*partial.Result, error) {
		if err := meet(ctx, a); err != nil {
			return nil, err
		}
		return answer(ctx, a, queries, func(q *partial.Query) (*partial.Result, error) { return layer.Partial(ctx, q) })
	})
	serve(router, "speed", "status", func(ctx context.Context, a arguments) (partial.Status, error) {
		if err := meet(ctx, a); err != nil {
			return partial.Status{}, err
		}
		return layer.Status(ctx, a.Dataset, a.Fresh)
	})
	serve(router, "speed", "await-handoff", func(ctx context.Context, a arguments) (struct{}, error) {
		return struct{}{}, layer.AwaitHandoff(ctx, a.Dataset, a.Snapshot)
	})
	serve(router, "speed", "await-loads", func(ctx context.Context, a arguments) (struct{}, error) {
		return struct{}{}, layer.AwaitLoads(ctx, a.Dataset)
	})
	serve(router, "speed", "accept-loss", func(ctx context.Context, a arguments) (int64, error) {
		if err := meet(ctx, a); err != nil {
			return 0, err
		}
		return layer.AcceptLoss(ctx, a.Dataset)
	})
}

// answer does another process's query, within the limits of this one.
func answer(ctx context.Context, a arguments, queries *engine.Engine, do func(*partial.Query) (*partial.Result, error)) (*partial.Result, error) {
	if a.Query == nil {
		return nil, problem.Invalid("the call has no query")
	}
	ticket, err := queries.Desk.Admit(ctx, queries.Memory, a.Query.Customer)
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

// storePoll is more than the time between two of a replica's looks at the store.
const storePoll = 750 * time.Millisecond

// Speed is the speed layer of other processes.
type Speed struct{ *Fleet }

// askSpeed returns what calls some replica of a shard, once that has reached a snapshot.
func askSpeed[T any](f *Fleet, method string, args arguments) func(context.Context, int, int64) (T, error) {
	return func(ctx context.Context, ordinal int, snapshot int64) (T, error) {
		args := args
		args.Shard, args.Snapshot = shard.Of(ordinal, len(f.shards)), snapshot
		return failOver(ctx, f.inTurn(ordinal), func(ctx context.Context, p Peer) (T, error) { return call[T](ctx, p, method, args) })
	}
}

// Partial implements engine.Speed.
func (s Speed) Partial(ctx context.Context, q *partial.Query) (*partial.Result, error) {
	request := q.Request // a copy of the call may outlast the query
	return gatherPartial(ctx, s.Fleet, q, 0, askSpeed[partial.Result](s.Fleet, "partial", arguments{Dataset: q.DatasetName, Query: &request}))
}

// Status implements engine.Speed.
func (s Speed) Status(ctx context.Context, dataset string, fresh bool) (partial.Status, error) {
	parts, err := gather(ctx, s.Fleet, 0, askSpeed[partial.Status](s.Fleet, "status", arguments{Dataset: dataset, Fresh: fresh}),
		func(part partial.Status) (int64, shard.Coverage) { return part.Snapshot, part.Coverage })
	if err != nil {
		return partial.Status{}, err
	}
	for _, other := range parts[1:] {
		parts[0].Add(other)
	}
	return parts[0], nil
}

// AwaitHandoff implements engine.Speed.
func (s Speed) AwaitHandoff(ctx context.Context, dataset string, snapshot int64) error {
	return s.broadcast(ctx, "await-handoff", arguments{Dataset: dataset, Snapshot: snapshot, Wait: true}, storePoll)
}

// AwaitLoads implements engine.Speed.
func (s Speed) AwaitLoads(ctx context.Context, dataset string) error {
	return s.broadcast(ctx, "await-loads", arguments{Dataset: dataset, Wait: true}, storePoll)
}

// AcceptLoss implements engine.Speed. It goes to one process at a time, as all of them write one document.
func (s Speed) AcceptLoss(ctx context.Context, dataset string) (total int64, err error) {
	for ordinal, replicas := range s.shards {
		var offsets int64
		for _, r := range replicas {
			if offsets, err = call[int64](ctx, r.Peer, "accept-loss", arguments{Dataset: dataset, Shard: shard.Of(ordinal, len(s.shards))}); err == nil {
				break
			}
		}
		if total += offsets; err != nil {
			return total, err
		}
	}
	return total, nil
}
