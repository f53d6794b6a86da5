package speedlayer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/partial"
	"github.com/millrace/millrace/shared/problem"
)

// lockAt returns the current generation once it has reached end, settled and
// locked. After patience it settles for less if stale allows. The caller unlocks
// the generation and, when done with it, calls its users.Done.
func (l *lane) lockAt(ctx context.Context, end eventlog.Cut, patience time.Duration, stale bool) (*generation, error) {
	deadline := time.After(patience)
	for late := patience == 0; ; {
		changed, cause := l.changed.Next(), "it is starting"
		if g := l.hold(); g != nil {
			g.mu.Lock()
			behind := g.state.Cut.Behind(end)
			if g.settled && g.running() && (behind == 0 || late && stale) {
				return g, nil
			}
			g.mu.Unlock()
			g.users.Done()
			cause = fmt.Sprintf("it is %d events behind the log", behind)
		}
		if late {
			l.mu.Lock()
			if l.trouble != nil {
				cause += fmt.Sprintf(" (its last error: %v)", l.trouble)
			}
			l.mu.Unlock()
			return nil, problem.Unavailable("the speed layer cannot answer for %s, as %s: try again, or set allow_stale", l.Name, cause)
		}
		select {
		case <-changed:
		case <-deadline:
			late = true
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (l *lane) partial(ctx context.Context, q *partial.Query) (*partial.Result, error) {
	end, err := l.Log.End(ctx)
	if err != nil {
		return nil, err
	}
	patience := l.options.MaxLag
	if q.AllowStale {
		patience /= 10
	}
	for {
		g, err := l.lockAt(ctx, end, patience, q.AllowStale)
		if err != nil {
			return nil, err
		}
		result, err := g.answer(ctx, q, end)
		if !errors.Is(err, errDamaged) {
			return result, err
		}
		g.stop(err) // and ask the generation that replaces it
		<-g.stopped
	}
}

// answer is called as lockAt left the generation, and releases it.
func (g *generation) answer(ctx context.Context, q *partial.Query, end eventlog.Cut) (*partial.Result, error) {
	defer g.users.Done()
	reader := g.disk.reader()
	defer reader.close()
	tasks, err := g.plan(q, reader)
	behind := g.state.Cut.Behind(end)
	g.mu.Unlock()
	if err != nil {
		return nil, err
	}
	result, err := q.Run(ctx, g.snapshot.Number, tasks)
	if err == nil {
		result.Behind = behind
	}
	return result, err
}

// plan returns tasks that see the generation as it is now. The caller holds mu.
func (g *generation) plan(q *partial.Query, reader partReader) ([]partial.Task, error) {
	ix := g.state.Views[q.ViewID]
	if ix != nil && g.state.seal(ix) {
		g.wake()
	}
	var (
		tasks   []partial.Task
		scanned []calendar.Span
	)
	for _, day := range slices.Sorted(maps.Keys(g.state.Days)) {
		fromView, fromEvents, err := q.Split(day, g.state.Days[day], ix != nil && !ix.Failed[day])
		if err != nil {
			return nil, err
		}
		if scanned = append(scanned, fromEvents...); len(fromView) == 0 {
			continue
		}
		for _, p := range copyParts(ix.Parts[day]) {
			tasks = append(tasks, func(ctx context.Context, into *partial.Sink) error {
				rows, err := reader.rows(ctx, p)
				if err != nil {
					return err
				}
				return into.ViewRows(rows, fromView)
			})
		}
	}
	if len(scanned) == 0 {
		return tasks, nil
	}
	reached := g.state.Cut.Max(nil)
	scan := func(ctx context.Context, into *partial.Sink) error {
		return g.lane.Replay(ctx, g.snapshot.Cut, reached, q.Selection(scanned), func(events *column.Block) error {
			return into.Events(events, scanned)
		})
	}
	return append([]partial.Task{scan}, tasks...), nil
}

func (l *lane) status(ctx context.Context, fresh bool) (partial.Status, error) {
	end, err := l.Log.End(ctx)
	if err != nil {
		return partial.Status{}, err
	}
	var patience time.Duration
	if fresh {
		patience = l.options.MaxLag
	}
	g, err := l.lockAt(ctx, end, patience, true)
	if err != nil {
		return partial.Status{}, err
	}
	defer g.users.Done()
	s := partial.Status{
		Snapshot: g.snapshot.Number, Cut: g.snapshot.Cut.Max(nil), Batch: g.snapshot.Total(),
		Total: g.state.Total(), Lag: g.state.Cut.Behind(end),
	}
	for _, extent := range g.state.Days {
		s.Extent = s.Extent.Hull(extent)
	}
	g.mu.Unlock()
	for _, day := range g.snapshot.Days {
		s.Extent = s.Extent.Hull(day.Extent)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	s.Generations = len(l.alive)
	return s, nil
}
