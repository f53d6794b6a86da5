package eventfile

import (
	"context"
	"runtime"
	"sync"
)

const (
	maxWorkers   = 8
	piecesQueued = 4 // by one task, before it waits for its turn
)

// task decodes a part of a file with the worker that it is given.
type task func(*worker) error

// job is a task and its outcome. err is set before pieces is closed.
type job struct {
	task   task
	pieces chan Piece
	err    error
}

// run has workers do the tasks that produce submits, and passes their pieces to each in
// the order of the tasks. An error takes its place in that order. Nothing is left running.
func (p *plan) run(ctx context.Context, produce func(submit func(task) error) error, each func(Piece) error) ([]*worker, error) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()

	most := min(runtime.GOMAXPROCS(0), maxWorkers)
	waiting, ordered := make(chan *job), make(chan *job, most)
	var workers []*worker
	var produced error
	running.Go(func() {
		defer close(ordered)
		defer close(waiting)
		produced = produce(func(t task) error {
			if len(workers) < most {
				w, err := p.newWorker(ctx)
				if err != nil {
					return err
				}
				workers = append(workers, w)
				running.Go(func() { w.work(waiting) })
			}
			j := &job{task: t, pieces: make(chan Piece, piecesQueued)}
			if err := send(ctx, ordered, j); err != nil {
				return err
			}
			waiting <- j // workers are freed by the delivery of earlier jobs, or by the end of ctx
			return nil
		})
	})
	for j := range ordered {
		for piece := range j.pieces {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			if err := each(piece); err != nil {
				return nil, err
			}
		}
		if j.err != nil {
			return nil, j.err
		}
	}
	return workers, produced
}

func send[T any](ctx context.Context, to chan<- T, value T) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case to <- value:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
