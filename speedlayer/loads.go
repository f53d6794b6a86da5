package speedlayer

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/master"
	"github.com/millrace/millrace/shared/retry"
)

// loadPoll is how soon a load shows whose process died before it could call AwaitLoads.
const loadPoll = 2 * time.Second

// followLoads indexes the loads that master data has and the snapshot lacks, but for backfills.
func (g *generation) followLoads(ctx context.Context) error {
	poll := loadPoll
	if g.lane.options.Replica {
		poll = pulseEvery
	}
	for first := true; ; first = false {
		var version *master.Version
		err := retry.Until(ctx, g.lane.logger, "look for loads", func() (err error) {
			version, err = g.lane.Master.Latest(ctx)
			return err
		})
		if err == nil && (first || version.Loads != g.state.Loads) { // only this goroutine changes Loads
			err = g.indexLoads(ctx, version)
		}
		if err != nil {
			return err
		}
		select {
		case <-g.newLoads:
		case <-time.After(poll):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (g *generation) indexLoads(ctx context.Context, version *master.Version) error {
	files, err := version.LoadedSince(g.snapshot.Loads, master.FromLoad)
	if err != nil {
		return err
	}
	backfills, err := version.LoadedSince(g.snapshot.Loads, master.FromBackfill)
	backfilled := len(backfills) > 0 || err != nil
	if !g.lane.home() {
		files = nil
	}
	var paths []string
	for _, f := range files {
		paths = append(paths, f.Path)
	}
	known := g.state.Loaded
	if len(known) > len(paths) || !slices.Equal(known, paths[:len(known)]) {
		return fmt.Errorf("%w: master data no longer has the loaded files that they hold", errDamaged)
	}
	for _, f := range files[len(known):] {
		err := g.lane.Master.ReadFile(ctx, f, g.want, func(events *column.Block) error {
			return g.change(ctx, events, func() { g.loading = true })
		})
		if err != nil {
			return err
		}
	}
	defer g.lane.changed.Notify()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.dirty = g.dirty || g.loading && g.state.LastPart > 0 || len(paths) > len(known)
	g.state.Loads, g.state.Loaded, g.loaded, g.loading, g.backfilled = version.Loads, paths, files, false, backfilled
	return nil
}

// hasLoads reports whether so many commits of loads are indexed, and asks for them if not. The caller holds mu.
func (g *generation) hasLoads(commits int64) bool {
	if g.state.Loads.Commits < commits {
		ring(g.newLoads)
		return false
	}
	return !g.loading
}

// AwaitLoads returns once queries count every load that master data has, but for backfills.
func (l *Layer) AwaitLoads(ctx context.Context, name string) error {
	lane, err := l.lane(name)
	if err != nil {
		return err
	}
	if _, err := lane.Master.Latest(ctx); err != nil { // from now on queries wait for its loads
		return err
	}
	g, _, err := lane.lockAt(ctx, nil, time.Minute, false)
	if err == nil {
		g.mu.Unlock()
		g.users.Done()
	}
	return err
}
