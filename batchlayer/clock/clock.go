// Package clock decides what is old enough to delete. It checks the wall clock against the last
// time that the store recorded, carried on by the monotonic clock, and errs toward deleting late.
package clock

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/millrace/millrace/shared/store"
)

const format = 1

// Clock is the clock of one dataset. It is safe for concurrent use.
type Clock struct {
	Store   store.Store
	Dataset string
	Wall    func() time.Time
	Longest time.Duration // of the ages that are asked about
	Logger  *slog.Logger
	Offset  prometheus.Gauge

	mu     sync.Mutex
	last   Reading
	readAt time.Time // only its monotonic part is used
}

// Latest returns the last reading.
func (c *Clock) Latest() Reading {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.last
}

// Read takes a reading, and records it for other processes and the next start.
func (c *Clock) Read(ctx context.Context) (Reading, error) {
	key := "clocks/" + c.Dataset + ".json"
	saved, err := store.GetJSON[Reading](ctx, c.Store, key, format)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return Reading{}, err
	}
	now := c.advance(saved)
	if c.Offset.Set(now.Offset.Seconds()); now.Offset != 0 {
		c.Logger.Warn("the clock has jumped, or no batch process ran for over a day, so the gap does not count toward retention: "+
			"correct the clock or, if it is right, delete the record from the store", "clock", now.Time.Add(now.Offset), "expected", now.Time, "record", key)
	}
	if now.Offset == saved.Offset && now.Doubt.Size == saved.Doubt.Size && now.Time.Sub(saved.Time).Abs() < leastStep {
		return now, nil
	}
	return now, store.PutJSON(ctx, c.Store, key, format, now)
}

func (c *Clock) advance(saved Reading) Reading {
	c.mu.Lock()
	defer c.mu.Unlock()
	wall, expected, watched := c.Wall().UTC(), saved.Time, !c.readAt.IsZero()
	if own := c.last.Time.Add(time.Since(c.readAt)); saved.Time.IsZero() {
		expected = wall
	} else if watched && own.After(expected) {
		expected, saved.Doubt = own, c.last.Doubt // another process may have another clock
	}
	c.last, c.readAt = saved.next(wall, expected, watched, c.Longest), time.Now()
	return c.last
}
