package speedlayer

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/shared/retry"
)

const (
	pulseEvery = 500 * time.Millisecond
	// longPause is shorter than the silence after which other roles go on without a replica.
	longPause = 3 * time.Second
)

// pulse notices that the process was paused, during which a rule or a load may have been confirmed without it.
type pulse struct {
	last     atomic.Pointer[time.Time]
	snapshot atomic.Int64 // the newest that was found after a pause
}

func (p *pulse) beat() { p.last.Store(new(time.Now())) }

func (p *pulse) missed() bool {
	last := p.last.Load()
	return last != nil && time.Since(*last) > longPause
}

// watchPulse looks at the store after each pause, before queries go on.
func (l *lane) watchPulse(ctx context.Context) {
	for l.pulse.beat(); retry.Sleep(ctx, pulseEvery); {
		missed := l.pulse.missed()
		if missed {
			l.lookAtStore(ctx)
		}
		if l.pulse.beat(); missed {
			l.changed.Notify()
		}
	}
}

// lookAtStore does without a store that is down, as queries do.
func (l *lane) lookAtStore(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, longPause)
	defer cancel()
	if latest, err := l.Snapshots.Refresh(ctx); err == nil {
		l.pulse.snapshot.Store(latest.Number)
		_, _ = l.Master.Latest(ctx) // queries wait for the loads that the table has seen
	}
}
