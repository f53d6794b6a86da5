package speedlayer

import (
	"context"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/dedupe"
	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/partial"
	"github.com/millrace/millrace/shared/problem"
)

// scan is one query's reading of the events that a generation had indexed on reaching a position.
type scan struct {
	generation *generation
	query      *partial.Query
	reached    eventlog.Progress
	loaded     []delta.File
	repeats    dedupe.Repeats
}

// task reads the events in some spans, which are in order.
func (s scan) task(spans []calendar.Span) partial.Task {
	return func(ctx context.Context, into *partial.Sink) error {
		last := len(spans) - 1
		if !s.query.NewestFirst() || last == 0 {
			return s.read(ctx, spans, into)
		}
		// The last day mostly has enough of the newest events.
		if err := s.read(ctx, spans[last:], into); err != nil || !into.Wants(spans[0].Hull(spans[last-1])) {
			return err
		}
		return s.read(ctx, spans[:last], into)
	}
}

func (s scan) read(ctx context.Context, spans []calendar.Span, into *partial.Sink) error {
	g := s.generation
	want := g.excluded.Select(s.repeats.Select(s.query.Selection(spans)))
	add := func(events *column.Block) error { return into.Events(s.repeats.Drop(g.excluded.Drop(events)), spans) }
	for _, f := range s.loaded {
		if err := g.lane.Master.ReadFile(ctx, f, want, add); err != nil {
			return err
		}
	}
	lost, err := g.lane.Replay(ctx, g.snapshot.Cut, s.reached.Cut, want, add)
	if err == nil && lost > s.reached.Total().Lost-g.snapshot.Only(g.lane.has).Total().Lost {
		return problem.Unavailable("cannot scan the recent events of %s, as some have left Kafka and are not archived: is the batch role running?", g.lane.Name)
	}
	return err
}
