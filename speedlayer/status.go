package speedlayer

import (
	"context"
	"time"

	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/partial"
)

// status also returns the progress that it describes.
func (l *lane) status(ctx context.Context, fresh bool) (s partial.Status, reached eventlog.Progress, err error) {
	end, err := l.Log.End(ctx)
	if err != nil {
		return s, reached, err
	}
	var patience time.Duration
	if fresh {
		patience = l.options.MaxLag
	}
	g, err := l.lockAt(ctx, end, patience, true)
	if err != nil {
		return s, reached, err
	}
	defer g.users.Done()
	reached = g.state.Clone()
	for _, extent := range g.state.Days {
		s.Extent = s.Extent.Hull(extent)
	}
	s.ViewRows, s.SpeedDuplicates = g.state.viewRows(), g.state.Duplicates
	g.mu.Unlock()
	s.Extent = s.Extent.Hull(g.snapshot.Extent())
	for _, day := range g.snapshot.Days {
		if len(l.DedupeBy) > 0 {
			s.BatchDuplicates += day.Duplicates
		}
		for id := range s.ViewRows {
			output, built := day.Views[id]
			for _, f := range output.Files {
				s.ViewRows[id] += f.Rows
			}
			if !built {
				delete(s.ViewRows, id)
			}
		}
	}
	s.Snapshot, s.Cut, s.Batch = g.snapshot.Number, g.snapshot.Cut.Max(nil), g.snapshot.Total()
	s.Total, s.Lag = reached.Total(), reached.Cut.Behind(end)
	l.mu.Lock()
	s.Generations = len(l.alive)
	l.mu.Unlock()
	s.Unaccepted, err = l.Unaccepted(ctx, reached)
	return s, reached, err
}
