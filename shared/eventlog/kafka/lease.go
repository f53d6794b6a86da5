package kafka

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/shared/retry"
)

const (
	leaseLasts   = lookEvery * 3 / 2
	leasesRunOut = 2 * lookEvery
)

// lease lets a process believe what the store said of the topic in force, for
// a while from when it asked. A process that changes the topic waits for longer.
type lease struct {
	asked atomic.Pointer[time.Time]
	// While the store is down the topic cannot change either, so the lease stands.
	storeDown atomic.Pointer[time.Time] // when the last renewal failed, if it did
	renewals  sharedCall[struct{}]
}

func within(age time.Duration, t *time.Time) bool { return t != nil && time.Since(*t) <= age }

// checkInForce fails while another topic has replaced this process's. It needs a first contact.
func (l *Log) checkInForce(ctx context.Context) error {
	// An older failure may be that of a pause, and says nothing of the store.
	if !within(leaseLasts, l.lease.asked.Load()) && !within(leasesRunOut, l.lease.storeDown.Load()) {
		if l.renewLease(ctx); ctx.Err() != nil {
			return ctx.Err()
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch last := l.decodings[len(l.decodings)-1]; {
	case last.Topic != l.Dataset.Topic:
		return fmt.Errorf("another process has started with the topic %s for this dataset, and this one has %s: restart this one with the current configuration",
			last.Topic, l.Dataset.Topic)
	case last.Announced:
		return fmt.Errorf("another process is bringing back the topic %s: try again in a few seconds, and restart this one if it lasts", last.Topic)
	}
	return nil
}

// keepLease spares requests the wait for the store.
func (l *Log) keepLease() {
	for retry.Sleep(l.life, lookEvery) {
		if l.lastTopic() != nil {
			l.renewLease(l.life)
		}
	}
}

func (l *Log) renewLease(ctx context.Context) {
	began := time.Now()
	limited, cancel := context.WithTimeout(ctx, lookEvery)
	defer cancel()
	_, err := l.lease.renewals.do(limited, func() (struct{}, error) { return struct{}{}, l.learnDecodings(l.life) })
	switch now := time.Now(); {
	case err == nil || ctx.Err() != nil:
	case now.Sub(began) > leaseLasts: // this process was paused, so the store had no fair try
		l.renewLease(ctx)
	default:
		l.lease.storeDown.Store(&now)
		l.Logger.Debug("cannot read the notes on the topic", "error", err)
	}
}

func (l *Log) learnDecodings(ctx context.Context) error {
	l.mu.Lock()
	known, asked := l.decodings, time.Now()
	l.mu.Unlock()
	all, err := l.notes.moreDecodings(ctx, known)
	if len(all) > len(known) {
		if all[len(all)-1].Topic != l.Dataset.Topic { // that stops this process, whatever else the store fails to tell
			l.mu.Lock()
			l.adopt(all)
			l.mu.Unlock()
		}
		err = l.readNotes(ctx, 0) // with the ends of the topic that is left
	}
	if err == nil {
		l.lease.asked.Store(&asked)
		l.lease.storeDown.Store(nil)
	}
	return err
}
