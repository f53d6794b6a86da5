package master

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/columnfile"
	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/store"
)

const (
	groupRows = 1 << 17 // a row group is what a scan skips, and what a reader holds
	// A file's tags bound the positions of its rows.
	fromTag, toTag = "millrace.from", "millrace.to"
)

// Append commits, on top of base, the blocks that take the table to reached, and the log's note.
// It returns delta.ErrConflict if base is no longer the newest version.
func (t *Table) Append(ctx context.Context, base *Version, blocks []*column.Block, reached eventlog.Progress, note int64) (*Version, error) {
	byDay := map[int64][]*column.Block{}
	for _, b := range blocks {
		b, err := t.Conform(b, nil)
		if err != nil {
			return nil, err
		}
		SplitByDay(b, t.timeColumn, func(day int64, rows *column.Block) { byDay[day] = append(byDay[day], rows) })
	}
	tags, err := positionTags(base.Cut, reached.Cut)
	if err != nil {
		return nil, err
	}
	days := slices.Sorted(maps.Keys(byDay))
	files := make([]delta.File, len(days))
	writers, writing := errgroup.WithContext(ctx)
	writers.SetLimit(2 * runtime.GOMAXPROCS(0)) // half wait for the store
	for i, day := range days {
		writers.Go(func() (err error) {
			files[i], err = t.writeFile(writing, day, byDay[day])
			files[i].Tags = tags
			return err
		})
	}
	if err := writers.Wait(); err != nil {
		return nil, t.abandon(ctx, files, err)
	}
	state, err := t.log.Commit(ctx, base.State, delta.Change{Fields: t.fieldsAfter(base), Add: files, Txns: txns(base, reached, note)})
	if errors.Is(err, delta.ErrConflict) {
		return nil, t.abandon(ctx, files, err)
	}
	return t.version(state, err)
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

// abandon deletes files that are known to be in no commit. One left behind harms no answer.
func (t *Table) abandon(ctx context.Context, files []delta.File, cause error) error {
	for _, f := range files {
		if f.Path != "" && t.store.Delete(ctx, t.key(f)) != nil {
			break
		}
	}
	return cause
}

func (t *Table) key(f delta.File) string { return t.root + "/" + f.Path }

func positionTags(base, reached eventlog.Cut) (map[string]string, error) {
	from, to := eventlog.Cut{}, eventlog.Cut{}
	for stream, next := range reached {
		if next > base[stream] {
			from[stream], to[stream] = base[stream], next
		}
	}
	fromText, fromErr := json.Marshal(from)
	toText, toErr := json.Marshal(to)
	return map[string]string{fromTag: string(fromText), toTag: string(toText)}, errors.Join(fromErr, toErr)
}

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
	return f, store.PutBytes(ctx, t.store, t.key(f), data.Bytes())
}
