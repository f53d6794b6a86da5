package speedlayer

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/shared/retry"
)

const (
	pulseEvery = 500 * time.Millisecond
	// longPause is shorter than the time after which other roles go on without a replica that hangs.
	longPause = 3 * time.Second
)

// standing is how a replica notices that a rule, a load or an erasure may have been confirmed without it.
type standing struct {
	pulse           atomic.Pointer[time.Time]
	snapshot, loads atomic.Int64 // the newest, and the commits, that were found after a pause
	awaited         sync.Map     // of *int64: the snapshots for whose handoff someone waits, and confirms nothing before
}

func (s *standing) beat() { s.pulse.Store(new(time.Now())) }

func (s *standing) paused() bool {
	last := s.pulse.Load()
	return last != nil && time.Since(*last) > longPause
}

func (s *standing) awaits(snapshot int64) (awaited bool) {
	for number := range s.awaited.Range {
		awaited = awaited || *number.(*int64) >= snapshot
	}
	return awaited
}

// passedOver reports whether the process was paused and has yet to catch up, or has found a
// snapshot with other answers for whose handoff nobody waits. The caller holds mu.
func (g *generation) passedOver() bool {
	s, own := &g.lane.standing, g.snapshot
	if s.paused() || own.Number < s.snapshot.Load() || !g.hasLoads(s.loads.Load()) {
		return true
	}
	latest, _ := g.lane.Snapshots.Latest()
	changes := latest.RulesVersion != own.RulesVersion || latest.Erasures != own.Erasures || g.backfilled && latest.Loads != own.Loads
	return changes && !s.awaits(latest.Number)
}

// watchPulse keeps queries out after each pause, until it has looked at the store.
func (l *lane) watchPulse(ctx context.Context) {
	for l.standing.beat(); retry.Sleep(ctx, pulseEvery); {
		paused := l.standing.paused()
		if paused && retry.Until(ctx, l.logger, "look at the store after a pause", func() error { return l.lookAtStore(ctx) }) != nil {
			return
		}
		if l.standing.beat(); paused {
			l.changed.Notify()
		}
	}
}

func (l *lane) lookAtStore(ctx context.Context) error {
	latest, err := l.Snapshots.Refresh(ctx)
	if err != nil {
		return err
	}
	l.standing.snapshot.Store(latest.Number)
	_, err = l.Master.Latest(ctx)
	l.standing.loads.Store(l.Master.LoadsSeen())
	return err
}
