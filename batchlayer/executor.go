package batchlayer

import (
	"context"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/millrace/millrace/shared/problem"
)

// executor decides where tasks are done.
type executor interface {
	// compute fills in the day of each task. There is at least one, and all are of one plan.
	compute(ctx context.Context, tasks []*task, p progress) error
}

// progress is told of the work that an executor has done. It is safe for concurrent use.
type progress struct {
	run  string
	read func(events int)
	done func(*task)
}

// localExecutor does tasks in this process.
type localExecutor struct {
	slots  *semaphore.Weighted // shared by all datasets
	memory int                 // of each task
}

func (l localExecutor) compute(ctx context.Context, tasks []*task, p progress) error {
	workers, working := errgroup.WithContext(ctx)
	for _, t := range tasks {
		if l.slots.Acquire(working, 1) != nil {
			break
		}
		workers.Go(problem.Guard(func() error {
			defer l.slots.Release(1)
			if err := t.compute(working, l.memory, p.read); err != nil {
				return err
			}
			p.done(t)
			return nil
		}))
	}
	return workers.Wait()
}
