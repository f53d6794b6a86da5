package batchlayer

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/millrace/millrace/batchlayer/archiver"
	"github.com/millrace/millrace/batchlayer/clock"
	"github.com/millrace/millrace/batchlayer/runqueue"
	"github.com/millrace/millrace/shared/dataset"
	"github.com/millrace/millrace/shared/rules"
)

// runner is the batch layer of one dataset.
type runner struct {
	*dataset.Handle
	archiver   *archiver.Archiver
	queue      *runqueue.Queue
	executor   executor
	taskMemory int
	logger     *slog.Logger
	book       rules.Book
	twins      []string // the other datasets that read its topic
	speed      Speed
	forget     func(ctx context.Context, dataset string) error
	activity   *activity
	keeper     *keeper
	clock      *clock.Clock
	uploads    *semaphore.Weighted
	claimed    sync.Map // the ids of loads that a request is working on

	// turn is held by a run, and by whatever must not change rules or files under one.
	turn     *semaphore.Weighted
	next     atomic.Pointer[dataset.Handle] // the definition that is being switched to
	erasing  atomic.Pointer[rules.Rule]     // of the erasure under way
	erasures atomic.Int64                   // the least that the next snapshot must count
}

// inTurn does work while no run is under way.
func (r *runner) inTurn(ctx context.Context, work func() error) error {
	if err := r.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer r.turn.Release(1)
	return work()
}
