package batchlayer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/columnfile"
	"github.com/millrace/millrace/shared/dataset"
	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/expr"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/rollup"
	"github.com/millrace/millrace/shared/snapshot"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/view"
)

// task computes views for one day, reading its master files once. It depends
// only on its inputs and writes only new files, so a repeat or a failure harms nothing.
type task struct {
	day   *snapshot.Day
	files []delta.File
	views []*view.View
}

// builder is one view's share of a task.
type builder struct {
	view   *view.View
	table  *rollup.Table
	output snapshot.Output
}

func (t *task) compute(ctx context.Context, d *dataset.Handle, memory int, progress func(events int)) error {
	repeats, err := t.repeats(ctx, d, memory)
	if err != nil || len(t.views) == 0 {
		return err
	}
	builders := make([]*builder, len(t.views))
	for i, v := range t.views {
		builders[i] = &builder{view: v, table: v.Rollup.NewTable()}
	}
	add := func(events *column.Block) error {
		size, firsts := 0, repeats.Drop(events)
		for _, b := range builders {
			if err := b.add(firsts); err != nil {
				return err
			}
			size += b.table.Size()
		}
		if progress(events.Rows); size <= memory {
			return nil
		}
		// Partial rows merge, so the largest table can simply end its file and start another.
		return slices.MaxFunc(builders, func(a, b *builder) int { return a.table.Size() - b.table.Size() }).flush(ctx, d)
	}
	if err := t.read(ctx, d, repeats.Select(eventlog.Selection{Columns: d.Columns(t.views)}), add); err != nil {
		return err
	}
	// A small day's time is nearly all spent waiting for the store, so the waits overlap.
	var writers errgroup.Group
	for _, b := range builders {
		writers.Go(problem.Guard(func() error { return b.flush(ctx, d) }))
	}
	if err := writers.Wait(); err != nil {
		return err
	}
	for _, b := range builders {
		t.day.Views[b.view.ID] = b.output
	}
	return nil
}

func (t *task) read(ctx context.Context, d *dataset.Handle, want eventlog.Selection, each func(*column.Block) error) error {
	for _, f := range t.files {
		if err := d.Master.ReadFile(ctx, f, want, each); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) add(events *column.Block) error {
	if b.output.Failure != "" {
		return nil
	}
	err := b.table.AddEvents(events)
	if _, ok := errors.AsType[*expr.EvalError](err); ok {
		b.output, b.table = snapshot.Output{Failure: err.Error()}, b.view.Rollup.NewTable()
		return nil
	}
	return err
}

func (b *builder) flush(ctx context.Context, d *dataset.Handle) error {
	full := b.table
	b.table = full.Successor()
	for day, rows := range full.ExportByDay() { // there is at most one
		data := bytes.NewBuffer(make([]byte, 0, rows.Size()))
		w := columnfile.NewWriter(data, rows.Fields())
		if err := errors.Join(w.WriteGroup(rows), w.Close()); err != nil {
			return fmt.Errorf("cannot encode the view %s: %w", b.view.Name, err)
		}
		key := fmt.Sprintf("views/%s/%s/%s-%s.parquet", d.Name, b.view.ID, calendar.DayName(day), uuid.NewString())
		if err := store.PutBytes(ctx, d.Store, key, data.Bytes()); err != nil {
			return err
		}
		b.output.Files = append(b.output.Files, snapshot.File{Key: key, Size: int64(data.Len()), Rows: int64(rows.Rows)})
	}
	return nil
}
