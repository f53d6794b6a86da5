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

	files map[int64][]delta.File // by day; nil until a day needs them
	held  atomic.Int64           // bytes of its columns that are in memory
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

// readFile is master's ReadFile, but keeps the decoded columns of whole files. It does so when
// they are read a second time, as most scans are asked once, and only until this scan's take half the memory.
func (s *scan) readFile(ctx context.Context, f delta.File, want eventlog.Selection, each func(*column.Block) error) error {
	if want.Spans != nil {
		return s.Master.ReadFile(ctx, f, want, each)
	}
	room := s.layer.options.Memory / 2
	key := func(name string) string { return s.Master.Key(f) + "#" + name }
	held, keeping := map[string][]*column.Block{}, map[string][]*column.Block{} // a block for each row group
	var some []*column.Block
	want.Columns = slices.DeleteFunc(slices.Clone(want.Columns), func(name string) bool {
		switch groups, seen := s.layer.columns.Peek(key(name)); {
		case len(groups) > 0:
			held[name], some = groups, groups
		case !seen:
			s.layer.columns.Put(key(name))
		case s.held.Load() < room:
			keeping[name] = nil
		}
		return held[name] != nil
	})
	group := 0
	join := func(events *column.Block) error {
		for name, groups := range keeping {
			keeping[name] = append(groups, events.Only([]string{name}).Compact())
			if s.held.Add(int64(keeping[name][group].Size())) > room {
				delete(keeping, name)
			}
		}
		for name, groups := range held {
			events.Add(name, groups[group].Columns[0])
			s.held.Add(int64(groups[group].Size()))
		}
		group++
		return each(events)
	}
	var err error
	if len(want.Columns) > 0 || len(held) == 0 {
		err = s.Master.ReadFile(ctx, f, want, join)
	} else {
		for i := 0; i < len(some) && err == nil; i++ {
			err = join(&column.Block{Rows: some[i].Rows})
		}
	}
	if err == nil {
		for name, groups := range keeping {
			s.layer.columns.Put(key(name), groups...)
		}
	}
	return err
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
