package remote

import (
	"context"
	"slices"

	"github.com/millrace/millrace/shared/partial"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/shard"
)

// mostRounds is far more than a handoff needs, which makes the shards disagree once.
const mostRounds = 10

// gather returns a part from each shard, all for one snapshot. While they differ it asks
// those with an older one again, for the newest. The parts must have everything exactly once.
func gather[T any](ctx context.Context, f *Fleet, snapshot int64, ask func(ctx context.Context, ordinal int, snapshot int64) (T, error),
	describe func(T) (snapshot int64, c shard.Coverage),
) ([]T, error) {
	parts, snapshots, covered := make([]T, len(f.shards)), make([]int64, len(f.shards)), make([]shard.Coverage, len(f.shards))
	for round := range mostRounds {
		err := onEach(ctx, len(parts), func(ctx context.Context, i int) (err error) {
			if round > 0 && snapshots[i] == snapshot {
				return nil
			}
			if parts[i], err = ask(ctx, i, snapshot); err == nil {
				snapshots[i], covered[i] = describe(parts[i])
			}
			return err
		})
		switch snapshot = slices.Max(snapshots); {
		case err != nil:
			return nil, err
		case slices.Min(snapshots) < snapshot:
		case !shard.Whole(covered):
			return nil, problem.Unavailable("the %s shards do not have every event exactly once: do they run the same version, on the same store?", f.role)
		default:
			return parts, nil
		}
	}
	return nil, problem.Unavailable("the %s shards do not agree on a snapshot: try again", f.role)
}

// gatherPartial joins the shards' shares of a query, which count as its memory.
func gatherPartial(ctx context.Context, f *Fleet, q *partial.Query, snapshot int64,
	ask func(ctx context.Context, ordinal int, snapshot int64) (partial.Result, error),
) (*partial.Result, error) {
	parts, err := gather(ctx, f, snapshot, ask, func(r partial.Result) (int64, shard.Coverage) { return r.Snapshot, r.Coverage })
	if err != nil {
		return nil, err
	}
	all := &parts[0]
	for i := 1; i < len(parts); i++ {
		if parts[i].SnapshotID != all.SnapshotID {
			return nil, problem.Unavailable("the %s shards each have another snapshot %d: do they use the same store?", f.role, all.Snapshot)
		}
		all.Add(&parts[i])
	}
	for i := 0; i < len(all.Blocks) && err == nil; i++ {
		err = q.Ticket.Keep(all.Blocks[i].Size())
	}
	return all, err
}
