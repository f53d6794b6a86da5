package speedlayer

import (
	"context"

	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/shard"
	"github.com/millrace/millrace/shared/snapshot"
)

// home reports whether this is the shard that has what cannot be divided, such as the dataset's loads.
func (l *lane) home() bool { return l.options.Shard.HasName(l.Name) }

// has reports whether this shard indexes a stream. A dataset with dedupe_by
// is not divided, as nothing keeps two copies of an event in one partition.
func (l *lane) has(s eventlog.Stream) bool {
	if len(l.DedupeBy) > 0 {
		return l.home()
	}
	return l.options.Shard.HasPartition(s.Partition)
}

// end returns the end of this shard's streams.
func (l *lane) end(ctx context.Context) (eventlog.Cut, error) {
	end, err := l.Log.End(ctx)
	if l.options.Shard.Count > 0 {
		end = end.Only(l.has)
	}
	return end, err
}

// coverage says which of a snapshot's streams this shard continues, and whether its loads.
func (l *lane) coverage(m *snapshot.Manifest) shard.Coverage {
	c := shard.Coverage{Shard: l.options.Shard}
	c.Add(0, l.home()) // no log has epoch 0
	for s := range m.Cut {
		c.Add(uint64(s.Epoch<<32|s.Partition), l.has(s))
	}
	return c
}

// AwaitSnapshot returns once queries use a snapshot or a later one, so that this shard agrees with others that do.
func (l *Layer) AwaitSnapshot(ctx context.Context, name string, number int64) error {
	lane, err := l.lane(name)
	if err != nil {
		return err
	}
	waiting, cancel := context.WithTimeout(ctx, lane.options.MaxLag)
	defer cancel()
	err = lane.await(waiting, number, func() bool { return lane.current.snapshot.Number >= number })
	if err != nil && waiting.Err() != nil {
		return problem.Unavailable("the speed shard %s has yet to hand off to snapshot %d of %s, which another has: try again", lane.options.Shard, number, name)
	}
	return err
}
