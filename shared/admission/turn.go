package admission

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/millrace/millrace/shared/problem"
)

const (
	// A query is long once its workers have had this much time.
	longAfter = 200 * time.Millisecond
	// A turn lasts to the end of the first task past shortestTurn. It lapses after
	// longestTurn, so that a worker that waits for the store holds up nobody.
	shortestTurn = 10 * time.Millisecond
	longestTurn  = 200 * time.Millisecond

	longestWait = 30 * time.Second
)

// Worker is one goroutine of a query. It takes turns with those of other queries,
// so that few are runnable at once, and ingest and short queries find a processor soon.
type Worker struct {
	ticket *Ticket
	scans  bool
	line   *semaphore.Weighted // in which it has a turn, or nil
	began  time.Time
	lapse  *time.Timer
}

// NewWorker returns a worker without a turn. The caller calls its Rest when done.
func (t *Ticket) NewWorker() *Worker { return &Worker{ticket: t} }

// Begin waits until the worker may do a task, which scans events or reads view rows.
func (w *Worker) Begin(ctx context.Context, scans bool) error {
	if w.line != nil && w.scans == scans && time.Since(w.began) < shortestTurn {
		return nil
	}
	w.scans = scans
	return w.queue(ctx)
}

// Continue is called between the steps of a task, and waits if the turn has lapsed.
func (w *Worker) Continue(ctx context.Context) error {
	if time.Since(w.began) < longestTurn {
		return ctx.Err()
	}
	return w.queue(ctx)
}

// Rest ends the worker's turn.
func (w *Worker) Rest() {
	if w.line == nil {
		return
	}
	if w.lapse.Stop() {
		w.line.Release(1)
	}
	w.line = nil
	w.ticket.worked.Add(int64(time.Since(w.began)))
}

func (w *Worker) queue(ctx context.Context) error {
	w.Rest()
	line, err := w.chooseLine(ctx)
	if err == nil {
		err = await(ctx, line)
	}
	if err == nil {
		w.line, w.began, w.lapse = line, time.Now(), time.AfterFunc(longestTurn, func() { line.Release(1) })
	}
	return err
}

func await(ctx context.Context, line *semaphore.Weighted) error {
	if line.TryAcquire(1) {
		return nil
	}
	waiting, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	if line.Acquire(waiting, 1) != nil {
		return cmp.Or(ctx.Err(), error(problem.Unavailable("the query has waited %s behind others: try again", longestWait)))
	}
	return nil
}

func (w *Worker) chooseLine(ctx context.Context) (*semaphore.Weighted, error) {
	t, d := w.ticket, w.ticket.desk
	switch short := t.worked.Load() < int64(longAfter); {
	case short && w.scans:
		return d.scans, nil
	case short:
		return d.reads, nil
	case w.scans:
		t.placing.Do(func() { t.unplaced = t.takePlace(ctx) })
		return d.long, t.unplaced
	}
	return d.long, nil
}
