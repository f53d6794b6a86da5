package master

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/columnfile"
	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/store"
)

// groupRows is the size of a row group, which is what a scan skips, and what a reader holds.
const groupRows = 1 << 17

// WriteLimit is the longest that a file may wait for its commit, unless a load's record lists it.
// Until well past this age, a file that is in no commit is not taken for a leftover.
const WriteLimit = 30 * time.Minute

// Append commits, on top of base, the blocks that take the table to reached, and the log's note.
// It returns delta.ErrConflict if base is no longer the newest version.
func (t *Table) Append(ctx context.Context, base *Version, blocks []*column.Block, reached eventlog.Progress, note int64) (*Version, error) {
	began := time.Now()
	files, err := t.Stage(ctx, blocks)
	if err != nil {
		return nil, err
	}
	tags := positionTags(base.Cut, reached.Cut)
	for i := range files {
		files[i].Tags = tags
	}
	if err := checkFresh(began); err != nil {
		return nil, err
	}
	v, err := t.commit(ctx, base, delta.Change{Add: files, Txns: txns(base, reached, note)})
	if errors.Is(err, delta.ErrConflict) {
		t.Abandon(ctx, files)
	}
	return v, err
}

func checkFresh(began time.Time) error {
	if time.Now().Round(0).Sub(began.Round(0)) > WriteLimit { // by the wall clock, which runs while a machine sleeps
		return fmt.Errorf("cannot commit files that were begun over %s ago, as housekeeping may have deleted them", WriteLimit)
	}
	return nil
}

func (t *Table) commit(ctx context.Context, base *Version, c delta.Change) (*Version, error) {
	if base.Discarded(c.Add) {
		return nil, ErrDiscarded
	}
	c.Fields = t.fieldsAfter(base)
	return t.version(t.log.Commit(ctx, base.State, c))
}

// Stage writes a file for each day of the blocks, which have positions. The files are in no commit.
func (t *Table) Stage(ctx context.Context, blocks []*column.Block) ([]delta.File, error) {
	byDay := map[int64][]*column.Block{}
	for _, b := range blocks {
		b, err := t.Conform(b, nil)
		if err != nil {
			return nil, err
		}
		SplitByDay(b, t.timeColumn, func(day int64, rows *column.Block) { byDay[day] = append(byDay[day], rows) })
	}
	days := slices.Sorted(maps.Keys(byDay))
	files := make([]delta.File, len(days))
	writers, writing := errgroup.WithContext(ctx)
	writers.SetLimit(2 * runtime.GOMAXPROCS(0)) // half wait for the store
	for i, day := range days {
		writers.Go(func() (err error) {
			files[i], err = t.writeFile(writing, day, byDay[day])
			return err
		})
	}
	if err := writers.Wait(); err != nil {
		t.Abandon(ctx, files)
		return nil, err
	}
	return files, nil
}

// fieldsAfter keeps the columns that a writer with a newer schema added.
func (t *Table) fieldsAfter(base *Version) []column.Field {
	fields := slices.Clone(base.Fields)
	for _, f := range t.fields {
		if !slices.Contains(fields, f) {
			fields = append(fields, f)
		}
	}
	return fields
}

// Abandon deletes files that are known to be in no commit. One left behind harms no answer.
func (t *Table) Abandon(ctx context.Context, files []delta.File) {
	for _, f := range files {
		if f.Path != "" && t.store.Delete(ctx, t.Key(f)) != nil {
			break
		}
	}
}

// Key returns a file's key in the store.
func (t *Table) Key(f delta.File) string { return t.root + "/" + f.Path }

// SplitByDay passes the rows of each UTC day to each, in their order.
func SplitByDay(b *column.Block, timeColumn string, each func(day int64, rows *column.Block)) {
	byDay := map[int64]*[]uint32{}
	var (
		current calendar.Span
		rows    *[]uint32
	)
	for row, t := range b.Column(timeColumn).Flat().Ints {
		if !current.Contains(t) {
			current = calendar.DayOf(t)
			if rows = byDay[current.From]; rows == nil {
				rows = new([]uint32)
				byDay[current.From] = rows
			}
		}
		*rows = append(column.Reserve(*rows, 1), uint32(row))
	}
	for day, rows := range byDay {
		if len(byDay) == 1 {
			each(day, b)
		} else {
			each(day, b.Take(*rows))
		}
	}
}

var fileBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (t *Table) writeFile(ctx context.Context, day int64, blocks []*column.Block) (delta.File, error) {
	f := delta.File{Day: calendar.DayName(day), MinTime: day + calendar.Day, MaxTime: day}
	f.Path = fmt.Sprintf("%s=%s/%s.parquet", delta.DateColumn, f.Day, uuid.NewString())
	data := fileBuffers.Get().(*bytes.Buffer)
	defer fileBuffers.Put(data)
	data.Reset()
	w := columnfile.NewWriter(data, t.fields)
	first, rows := 0, 0
	for i, b := range blocks {
		extent := eventlog.Extent(b.Column(t.timeColumn))
		f.MinTime, f.MaxTime, f.Rows = min(f.MinTime, extent.From), max(f.MaxTime, extent.To-1), f.Rows+int64(b.Rows)
		if rows += b.Rows; rows >= groupRows || i == len(blocks)-1 {
			if err := w.WriteGroup(blocks[first : i+1]...); err != nil {
				return f, err
			}
			first, rows = i+1, 0
		}
	}
	if err := w.Close(); err != nil {
		return f, err
	}
	f.Size = int64(data.Len())
	return f, store.PutBytes(ctx, t.store, t.Key(f), data.Bytes())
}
