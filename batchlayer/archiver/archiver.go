// Package archiver moves events from the log to master data. Each commit
// starts from the cut that the newest one recorded.
package archiver

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/semaphore"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/dataset"
	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/master"
	"github.com/millrace/millrace/shared/retry"
)

const (
	lookEvery = 200 * time.Millisecond
	// While more events than this arrive in a second, ingest and indexing need the
	// processors more than archiving does, and only age starts a commit.
	burstRate   = 250_000
	commitBytes = 128 << 20 // of decoded events: the most that one commit holds in memory
)

// Archiver archives one dataset. It is safe for concurrent use.
type Archiver struct {
	source *dataset.Handle
	limits config.Archive
	logger *slog.Logger
	events prometheus.Counter
	turn   *semaphore.Weighted // rival commits are safe, but one would be wasted

	archived atomic.Pointer[master.Version] // the newest seen
}

// New returns an archiver, which adds what it commits to a counter of events.
func New(d *dataset.Handle, limits config.Archive, logger *slog.Logger, events prometheus.Counter) *Archiver {
	return &Archiver{source: d, limits: limits, logger: logger, events: events, turn: semaphore.NewWeighted(1)}
}

// Run commits whenever enough events wait, or some have waited long enough.
func (a *Archiver) Run(ctx context.Context) {
	var (
		waiting  eventlog.Cut // what was in the log at since
		since    time.Time
		lastEnd  eventlog.Cut
		lastLook time.Time
		bursting bool
	)
	look := func() error {
		end, err := a.source.Log.End(ctx)
		if err != nil {
			return err
		}
		archived := a.archived.Load()
		if archived == nil {
			_, err := a.UpTo(ctx, nil) // to learn the cut, and trim what a crash left
			return err
		}
		if archived.Cut.Covers(waiting) {
			waiting, since = end, time.Now()
		}
		behind := archived.Cut.Behind(end)
		if took := time.Since(lastLook); took >= 2*lookEvery {
			bursting = lastEnd != nil && float64(lastEnd.Behind(end)) > burstRate*took.Seconds()
			lastEnd, lastLook = end, time.Now()
		}
		if behind >= int64(a.limits.MaxEvents) && !bursting || time.Since(since) >= a.limits.MaxAge {
			_, err = a.UpTo(ctx, end)
		}
		return err
	}
	for retry.Until(ctx, a.logger, "archive events", look) == nil {
		if !retry.Sleep(ctx, min(lookEvery, a.limits.MaxAge)) {
			return
		}
	}
}

// UpTo returns a version of master data that covers target.
func (a *Archiver) UpTo(ctx context.Context, target eventlog.Cut) (*master.Version, error) {
	if err := a.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer a.turn.Release(1)
	for trimmedAt := int64(-2); ; {
		base, err := a.source.Master.Latest(ctx)
		if err != nil {
			return nil, err
		}
		if err := a.source.Log.Archived(ctx, base.Archive()); err != nil {
			return nil, err
		}
		if a.archived.Store(base); base.Cut.Covers(target) {
			return base, nil
		}
		if base.Version == trimmedAt {
			return nil, dataset.ErrGap
		}
		switch err := a.commitOnce(ctx, base, target); {
		case errors.Is(err, eventlog.ErrTrimmed): // another process has committed
			trimmedAt = base.Version
		case err != nil && !errors.Is(err, delta.ErrConflict):
			return nil, err
		}
	}
}

var errFull = errors.New("the commit is full")

func (a *Archiver) commitOnce(ctx context.Context, base *master.Version, target eventlog.Cut) error {
	var events, rejects []*column.Block
	reached, size := base.Clone(), 0
	err := a.source.Log.Read(ctx, base.Cut, target, eventlog.Selection{}, func(b *eventlog.Batch) error {
		reached.Advance(b)
		if b.Events != nil {
			events, size = append(events, b.Events), size+b.Events.Size()
		}
		if b.Rejects != nil {
			rejects, size = append(rejects, b.Rejects), size+b.Rejects.Size()
		}
		if size >= commitBytes && !b.Unfinished {
			return errFull
		}
		return nil
	})
	if err != nil && !errors.Is(err, errFull) {
		return err
	}
	// Rejects go first: once master data has the new cut, the log may drop them.
	if err := a.commitRejects(ctx, rejects, reached.Cut); err != nil {
		return err
	}
	note, err := a.source.Log.Prepare(ctx, base.Archive(), reached.Cut)
	if err != nil {
		return err
	}
	committed, err := a.source.Master.Append(ctx, base, events, reached, note)
	if err != nil {
		return err
	}
	added := committed.Total().Events - base.Total().Events
	a.events.Add(float64(added))
	a.logger.Debug("archived", "events", added, "version", committed.Version)
	return nil
}

// commitRejects adds those of the blocks' rows that an earlier attempt has not.
func (a *Archiver) commitRejects(ctx context.Context, blocks []*column.Block, reached eventlog.Cut) error {
	if len(blocks) == 0 {
		return nil
	}
	base, err := a.source.Rejects.Latest(ctx)
	if err != nil || base.Cut.Covers(reached) {
		return err
	}
	for i, b := range blocks {
		blocks[i] = eventlog.Between(b, base.Cut, reached)
	}
	_, err = a.source.Rejects.Append(ctx, base, blocks, eventlog.Progress{Cut: reached}, 0)
	return err
}

// All returns a version of master data that covers all that is in the log now.
func (a *Archiver) All(ctx context.Context) (*master.Version, error) {
	end, err := a.source.Log.End(ctx)
	if err != nil {
		return nil, err
	}
	return a.UpTo(ctx, end)
}

// Rejects archives the log now if it holds rejects, so that they need be read from one place only.
func (a *Archiver) Rejects(ctx context.Context) error {
	end, err := a.source.Log.End(ctx)
	if err != nil {
		return err
	}
	base, err := a.source.Master.Latest(ctx)
	if err != nil {
		return err
	}
	var rejected int64
	onlyCounts := eventlog.Selection{Columns: []string{}, Spans: []calendar.Span{}}
	err = a.source.Log.Read(ctx, base.Cut, end, onlyCounts, func(b *eventlog.Batch) error {
		rejected += b.Counts.Rejected
		return nil
	})
	if rejected > 0 || errors.Is(err, eventlog.ErrTrimmed) {
		_, err = a.UpTo(ctx, end)
	}
	return err
}
