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
	s.Total, s.SpeedExcluded = reached.Total(), g.state.Excluded
	s.Total.Rejected += g.state.Loads.Rejected
	for _, f := range g.loaded {
		s.Total.Events += f.Rows
	}
	g.mu.Unlock()
	// Loads, erasures and retention make the days' events differ from the log's.
	s.Batch = g.snapshot.Total()
	s.Total.Events, s.Batch.Events = s.Total.Events-s.Batch.Events, 0
	s.Extent = s.Extent.Hull(g.snapshot.Extent())
	for _, day := range g.snapshot.Days {
		s.Batch.Events, s.Total.Events, s.BatchExcluded = s.Batch.Events+day.Events, s.Total.Events+day.Events, s.BatchExcluded+day.Excluded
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
	s.Snapshot, s.Cut, s.Lag = g.snapshot.Number, g.snapshot.Cut.Max(nil), reached.Cut.Behind(end)
	l.mu.Lock()
	s.Generations = len(l.alive)
	l.mu.Unlock()
	s.Unaccepted, err = l.Unaccepted(ctx, reached)
	return s, reached, err
}
