package speedlayer

import (
	"context"
	"maps"
	"time"

	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/partial"
	"github.com/millrace/millrace/shared/snapshot"
)

// status also returns the progress that it describes.
func (l *lane) status(ctx context.Context, fresh bool) (s partial.Status, reached eventlog.Progress, err error) {
	end, err := l.end(ctx)
	if err != nil {
		return s, reached, err
	}
	var patience time.Duration
	if fresh {
		patience = l.options.MaxLag
	}
	g, _, err := l.lockAt(ctx, end, patience, true)
	if err != nil {
		return s, reached, err
	}
	defer g.users.Done()
	reached = g.state.Only(l.has)
	for _, extent := range g.state.Days {
		s.Extent = s.Extent.Hull(extent)
	}
	s.ViewRows, s.SpeedDuplicates = g.state.viewRows(), g.state.Duplicates
	s.Total, s.SpeedExcluded = reached.Total(), g.state.Excluded
	if l.home() {
		s.Total.Rejected += g.state.Loads.Rejected
	}
	for _, f := range g.loaded {
		s.Total.Events += f.Rows
	}
	g.mu.Unlock()
	// Loads, erasures and retention make the days' events differ from the log's.
	s.Batch = g.snapshot.Only(l.has).Total()
	s.Total.Events, s.Batch.Events = s.Total.Events-s.Batch.Events, 0
	s.Extent = s.Extent.Hull(g.snapshot.Extent())
	for _, day := range g.snapshot.Days {
		maps.DeleteFunc(s.ViewRows, func(id string, _ int64) bool {
			_, built := day.Views[id]
			return !built
		})
		if l.home() {
			l.countDay(&s, day)
		}
	}
	s.Coverage = l.coverage(g.snapshot)
	s.Snapshot, s.Cut, s.Lag = g.snapshot.Number, g.snapshot.Cut.Max(nil), reached.Cut.Behind(end)
	l.mu.Lock()
	s.Generations = len(l.alive)
	l.mu.Unlock()
	s.Unaccepted, err = l.Unaccepted(ctx, reached)
	return s, reached, err
}

func (l *lane) countDay(s *partial.Status, day snapshot.Day) {
	s.Batch.Events, s.Total.Events, s.BatchExcluded = s.Batch.Events+day.Events, s.Total.Events+day.Events, s.BatchExcluded+day.Excluded
	if len(l.DedupeBy) > 0 {
		s.BatchDuplicates += day.Duplicates
	}
	for id := range s.ViewRows {
		for _, f := range day.Views[id].Files {
			s.ViewRows[id] += f.Rows
		}
	}
}
