package servinglayer

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/damage"
	"github.com/millrace/millrace/shared/dataset"
	"github.com/millrace/millrace/shared/dedupe"
	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/master"
	"github.com/millrace/millrace/shared/partial"
	"github.com/millrace/millrace/shared/snapshot"
)

// scan is one query's reading of a snapshot's master data.
type scan struct {
	layer *Layer
	*dataset.Handle
	query    *partial.Query
	snapshot *snapshot.Manifest

	files       map[int64][]delta.File // by day; nil until a day needs them
	held, added atomic.Int64           // bytes of its columns that are in memory, and that it has put there
}

// tasks returns a task for each of a day's files, which reads the events in spans that count.
func (s *scan) tasks(ctx context.Context, day snapshot.Day, spans []calendar.Span) (tasks []partial.Task, err error) {
	if s.files == nil {
		version, err := s.Master.At(ctx, s.snapshot.MasterVersion)
		if err == nil {
			s.files, err = version.Days()
		}
		if err != nil {
			return nil, err
		}
	}
	excluded, err := s.snapshot.Rules.Within(day.Extent).Compile(s.Master.Schema())
	repeatsOfDay := sync.OnceValues(func() (dedupe.Repeats, error) { return s.repeats(ctx, day) })
	for _, f := range s.files[day.Start] {
		want, extent := s.query.Selection(spans), master.Extent(f).Intersect(day.Extent)
		if slices.ContainsFunc(spans, func(span calendar.Span) bool { return span.Covers(extent) }) {
			want = eventlog.Selection{Columns: append([]string{}, s.query.Rollup.Columns()...)} // no need to read the times
		}
		tasks = append(tasks, func(ctx context.Context, into *partial.Sink) error {
			if !into.Wants(extent) {
				return nil
			}
			repeats, err := repeatsOfDay()
			if err != nil {
				return err
			}
			return s.readFile(ctx, f, excluded.Select(repeats.Select(want)), func(events *column.Block) error {
				return into.Events(repeats.Drop(excluded.Drop(events)), want.Spans)
			})
		})
	}
	return tasks, err
}

// repeats returns the events of a day that dedupe_by drops.
func (s *scan) repeats(ctx context.Context, day snapshot.Day) (dedupe.Repeats, error) {
	if day.Duplicates == 0 || len(s.DedupeBy) == 0 && s.query.AsOf == nil {
		return nil, nil
	}
	var all []*column.Block
	for _, f := range day.Keys {
		blocks, err := s.layer.columns.Get(ctx, f.Key, func(ctx context.Context) ([]*column.Block, error) {
			b, err := s.ReadRepeats(ctx, f)
			if damage.Is(err) {
				damage.Reports{Store: s.Store, Dataset: s.Name}.Add(ctx, s.layer.options.Logger, f.Key)
			}
			return []*column.Block{b}, err
		})
		if err != nil {
			return nil, err
		}
		all = append(all, blocks...)
	}
	return dedupe.NewRepeats(all...), nil
}
