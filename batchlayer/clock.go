package batchlayer

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/millrace/millrace/shared/store"
)

const (
	clockFormat = 1
	// longestGap is the most that the wall clock may move unwatched and still be believed. After
	// a restart, nothing tells a clock that has jumped from a server that was down.
	longestGap = 24 * time.Hour
)

// clock decides what is old enough to delete. It checks the wall clock against the last
// time that the store recorded, carried on by the monotonic clock.
type clock struct {
	store   store.Store
	key     string
	wall    func() time.Time
	longest time.Duration // of the ages that are asked about
	logger  *slog.Logger
	offBy   prometheus.Gauge

	mu     sync.Mutex
	last   reading
	readAt time.Time // only its monotonic part is used
}

// reading is a time that is believed, and how the wall clock differs from it.
type reading struct {
	Time   time.Time     `json:"time"`
	Offset time.Duration `json:"offset_ns,omitempty"`
	Since  time.Time     `json:"since,omitzero"` // when the offset appeared, by the believed time
}

// ago returns the time before which things have surely reached an age. A wall clock that
// has jumped forward counts only once it has kept its new setting for that long.
func (r reading) ago(age time.Duration) time.Time {
	if r.Offset < 0 || r.Time.Sub(r.Since) >= age {
		return r.Time.Add(r.Offset).Add(-age)
	}
	return r.Time.Add(-age)
}

// next returns the reading at which the wall clock shows wall, where expected was due.
func (r reading) next(wall, expected time.Time, longest time.Duration) reading {
	switch offset := wall.Sub(expected); {
	case offset.Abs() <= longestGap:
	case wall.Add(-r.Offset).Sub(expected).Abs() > longestGap:
		return reading{Time: expected, Offset: offset, Since: expected}
	case expected.Sub(r.Since) < longest:
		return reading{Time: wall.Add(-r.Offset), Offset: r.Offset, Since: r.Since}
	}
	return reading{Time: wall}
}

// latest returns the last reading. By the one before the first, nothing is old.
func (c *clock) latest() reading {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.last
}

// read takes a reading, and records it for other processes and the next start.
func (c *clock) read(ctx context.Context) (reading, error) {
	saved, err := store.GetJSON[reading](ctx, c.store, c.key, clockFormat)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return reading{}, err
	}
	now := c.advance(saved)
	if c.offBy.Set(now.Offset.Seconds()); now.Offset != 0 {
		c.logger.Warn("the clock has jumped, or no batch process ran for over a day, so the gap does not count toward retention: "+
			"correct the clock or, if it is right, delete the record from the store", "clock", now.Time.Add(now.Offset), "expected", now.Time, "record", c.key)
	}
	if now.Offset == saved.Offset && now.Time.Sub(saved.Time).Abs() < time.Minute {
		return now, nil
	}
	return now, store.PutJSON(ctx, c.store, c.key, clockFormat, now)
}

func (c *clock) advance(saved reading) reading {
	c.mu.Lock()
	defer c.mu.Unlock()
	wall, expected := c.wall().UTC(), saved.Time
	if own := c.last.Time.Add(time.Since(c.readAt)); saved.Time.IsZero() {
		expected = wall
	} else if !c.readAt.IsZero() && own.After(expected) {
		expected = own
	}
	c.last, c.readAt = saved.next(wall, expected, c.longest), time.Now()
	return c.last
}
