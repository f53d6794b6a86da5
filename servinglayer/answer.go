package servinglayer

import (
	"context"
	"errors"
	"slices"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/dataset"
	"github.com/millrace/millrace/shared/partial"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/shard"
	"github.com/millrace/millrace/shared/snapshot"
)

// Partial answers for the events before a snapshot's cut.
func (l *Layer) Partial(ctx context.Context, q *partial.Query, number int64) (*partial.Result, error) {
	d, m, err := l.snapshot(ctx, q.DatasetName, number)
	switch {
	case err != nil:
	case q.AsOf != nil:
		m, err = d.Snapshots.Find(ctx, *q.AsOf)
	default:
		err = d.CheckDedupe(m)
	}
	if err != nil {
		return nil, err
	}
	result, err := q.Remembered(l.results, m.ID, m.Extent(), func() (*partial.Result, error) {
		for { // each failure takes a file out of use
			if result, err := l.pickAndCompute(ctx, d, q, m); !errors.Is(err, errUnreadable) {
				return result, err
			}
		}
	})
	if err == nil {
		result.SnapshotID, result.Coverage = m.ID, coverage(m, q.Shard)
	}
	if err == nil && q.Shard.Ordinal == 0 { // the shards' counts are added up
		result.Lost, err = d.Unaccepted(ctx, m.Progress)
	}
	return result, err
}

func coverage(m *snapshot.Manifest, s shard.Shard) shard.Coverage {
	c := shard.Coverage{Shard: s}
	for i := 0; i < len(m.Days) && s.Count > 0; i++ {
		c.Add(uint64(m.Days[i].Start), s.HasDay(m.Days[i].Start))
	}
	return c
}

// pickAndCompute finds the times of a short listing's events first, and reads their other columns only there.
func (l *Layer) pickAndCompute(ctx context.Context, d *dataset.Handle, q *partial.Query, m *snapshot.Manifest) (*partial.Result, error) {
	picking := q.Picking()
	if picking == nil {
		return l.compute(ctx, d, q, m, nil)
	}
	picked, err := l.compute(ctx, d, picking, m, nil)
	if err != nil {
		return nil, err
	}
	result, err := l.compute(ctx, d, q, m, append([]calendar.Span{}, picking.Instants(picked)...))
	if err == nil {
		result.Scanned = picked.Scanned
	}
	return result, err
}

// compute reads the whole of the query's range or, unless they are nil, only some instants in it.
func (l *Layer) compute(ctx context.Context, d *dataset.Handle, q *partial.Query, m *snapshot.Manifest, instants []calendar.Span) (*partial.Result, error) {
	if err := checkExpired(q, m); err != nil {
		return nil, err
	}
	var scans, reads []partial.Task
	raw := &scan{layer: l, Handle: d, query: q, snapshot: m}
	for _, day := range m.Days {
		if !q.Shard.HasDay(day.Start) {
			continue
		}
		output, indexed := day.Views[q.ViewID]
		fromView, fromEvents, err := q.Split(day.Start, day.Extent, indexed && l.readable(output))
		if err != nil {
			return nil, err
		}
		for i := 0; i < len(output.Files) && len(fromView) > 0; i++ {
			reads = append(reads, l.readTask(viewFile{d.Store, output.Files[i].Key, q.View}, fromView))
		}
		if instants != nil {
			fromEvents = within(instants, day.Extent)
		}
		if len(fromEvents) == 0 {
			continue
		}
		if day.Sealed {
			return nil, sealed(q, day, indexed && l.readable(output), l.unreadableIn(output))
		}
		ofDay, err := raw.tasks(ctx, day, fromEvents)
		if err != nil {
			return nil, err
		}
		scans = append(scans, ofDay...)
	}
	if q.NewestFirst() {
		slices.Reverse(scans) // so that the newest files come first, and the rest can be passed over
	}
	return q.Run(ctx, m.Number, scans, reads)
}

// within returns the parts of some spans that lie in another.
func within(spans []calendar.Span, outer calendar.Span) (parts []calendar.Span) {
	for _, s := range spans {
		if s = s.Intersect(outer); !s.Empty() {
			parts = append(parts, s)
		}
	}
	return parts
}

// checkExpired refuses a customer by the last sealed day alone, as the days before it would tell when others had events.
func checkExpired(q *partial.Query, m *snapshot.Manifest) error {
	for i := len(m.Days) - 1; i >= 0 && q.Customer != ""; i-- {
		if day := m.Days[i]; day.Sealed {
			if q.TakesWholeRows(calendar.Span{From: calendar.AllTime().From, To: day.Start + calendar.Day}) {
				return nil
			}
			return problem.Invalid("the raw events through %s have expired, and the query needs them: start the range later, or ask for whole rows of a view",
				calendar.DayName(day.Start))
		}
	}
	return nil
}

// sealed refuses a query that needs the raw events of a day that has only its views.
func sealed(q *partial.Query, day snapshot.Day, indexed bool, damaged string) error {
	remedy := "no view fits it: use one that does"
	if indexed {
		remedy = "its range or its buckets cut through the view's rows: set align: true, choose buckets made of whole rows"
	} else if damaged != "" {
		remedy = damaged + " is gone or damaged: restore it from a backup and restart"
	} else if q.View != nil {
		remedy = "the view " + q.View.Name + " has no rows for that day, as it came or changed later: restore its definition"
	}
	return problem.Invalid("the raw events of %s have expired by the retention of %s, and the query needs them, since %s, or leave that day out of the range",
		calendar.DayName(day.Start), q.DatasetName, remedy)
}

func (l *Layer) readTask(f viewFile, spans []calendar.Span) partial.Task {
	return func(ctx context.Context, into *partial.Sink) error {
		summaries, err := l.summariesOf(ctx, f)
		if err != nil {
			return err
		}
		return into.ViewRows(spans, summaries, func(names []string) (*column.Block, error) { return l.columnsOf(ctx, f, names) })
	}
}
