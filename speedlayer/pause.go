package speedlayer

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/shared/retry"
)

const (
	pulseEvery = 500 * time.Millisecond
	// longPause is shorter than the time after which other roles go on without a replica that hangs.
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

// watchPulse keeps queries out after each pause, until it has looked at the store.
func (l *lane) watchPulse(ctx context.Context) {
	for l.pulse.beat(); retry.Sleep(ctx, pulseEvery); {
		missed := l.pulse.missed()
		if missed && retry.Until(ctx, l.logger, "look at the store after a pause", func() error { return l.lookAtStore(ctx) }) != nil {
			return
		}
		if l.pulse.beat(); missed {
			l.changed.Notify()
		}
	}
}

func (l *lane) lookAtStore(ctx context.Context) error {
	latest, err := l.Snapshots.Refresh(ctx)
	if err == nil {
		l.pulse.snapshot.Store(latest.Number)
		_, err = l.Master.Latest(ctx) // queries wait for the loads that the table has seen
	}
	return err
}
