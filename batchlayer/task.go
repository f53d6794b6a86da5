package batchlayer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/columnfile"
	"github.com/millrace/millrace/shared/dataset"
	"github.com/millrace/millrace/shared/dedupe"
	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/expr"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/rollup"
	"github.com/millrace/millrace/shared/rules"
	"github.com/millrace/millrace/shared/snapshot"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/view"
)

// task computes views for one day, reading its master files once. It depends
// only on its inputs and writes only new files, so a repeat or a failure harms nothing.
type task struct {
	*dataset.Handle
	snapshot int64 // the number of the one that it works for
	day      *snapshot.Day
	files    []delta.File
	rules    rules.List
	views    []*view.View
	sealed   *snapshot.Day // that the files are added to, or nil

	excluded rules.Filter
	written  atomic.Int64
}

// builder is one view's share of a task.
type builder struct {
	view   *view.View
	table  *rollup.Table
	output snapshot.Output
}

// sieve applies dedupe_by.
type sieve struct {
	columns []string
	firsts  func(events *column.Block) (*column.Block, error)
}

func sieveOf(repeats dedupe.Repeats) sieve {
	return sieve{repeats.Select(eventlog.Selection{}).Columns, func(events *column.Block) (*column.Block, error) { return repeats.Drop(events), nil }}
}

func (t *task) compute(ctx context.Context, memory int, progress func(events int)) error {
	if t.sealed != nil && len(t.DedupeBy) > 0 {
		if err := t.compileRules(); err != nil {
			return err
		}
		return t.withSealedKeys(ctx, func(s sieve) error { return t.write(ctx, memory, s, progress) })
	}
	repeats, err := t.findRepeats(ctx, memory)
	if err != nil || len(t.views) == 0 && len(t.rules) == 0 {
		return err
	}
	return t.write(ctx, memory, sieveOf(repeats), progress)
}

func (t *task) compileRules() (err error) {
	t.excluded, err = t.rules.Compile(t.Master.Schema())
	return err
}

// findRepeats is the part of compute that needs all of a day's files at once.
func (t *task) findRepeats(ctx context.Context, memory int) (dedupe.Repeats, error) {
	if err := t.compileRules(); err != nil {
		return nil, err
	}
	return t.repeats(ctx, memory, func(data []byte) error { return t.saveKeys(ctx, data) })
}

// merge replaces the files that the day has for the task's one view with as few as memory allows.
func (t *task) merge(ctx context.Context, memory int) error {
	v := t.views[0]
	b := &builder{view: v, table: v.Rollup.NewTable()}
	for _, f := range t.day.Views[v.ID].Files {
		rows, err := dataset.ReadView(ctx, t.Store, f.Key, v)
		if err != nil {
			return fmt.Errorf("cannot read %s: %w", f.Key, err)
		}
		if err = b.add(b.table.AddPartial, rows); err == nil && b.table.Size() > memory {
			err = t.flush(ctx, b)
		}
		if err != nil {
			return err
		}
	}
	return t.finish(ctx, []*builder{b})
}

// write puts the views' rows in files.
func (t *task) write(ctx context.Context, memory int, s sieve, progress func(events int)) error {
	builders, err := t.build(ctx, s, func(builders []*builder, events int) error {
		size := 0
		for _, b := range builders {
			size += b.table.Size()
		}
		if progress(events); size <= memory {
			return nil
		}
		// Partial rows merge, so the largest table can simply end its file and start another.
		return t.flush(ctx, slices.MaxFunc(builders, func(a, b *builder) int { return a.table.Size() - b.table.Size() }))
	})
	if err != nil {
		return err
	}
	return t.finish(ctx, builders)
}

// finish writes what is left in the tables, and gives the day its outputs.
func (t *task) finish(ctx context.Context, builders []*builder) error {
	// A small day's time is nearly all spent waiting for the store, so the waits overlap.
	var writers errgroup.Group
	for _, b := range builders {
		writers.Go(problem.Guard(func() error { return t.flush(ctx, b) }))
	}
	if err := writers.Wait(); err != nil {
		return err
	}
	for _, b := range builders {
		switch {
		case t.sealed != nil && b.output.Failure != "":
			return fmt.Errorf("cannot add the late events of %s, whose raw events have expired, to the view %s (%s): "+
				"keep out the event at fault with `millrace exclude %s --where … --keep-sealed`", calendar.DayName(t.day.Start), b.view.Name, b.output.Failure, t.Name)
		case t.sealed != nil:
			b.output.Files = slices.Concat(t.sealed.Views[b.view.ID].Files, b.output.Files)
		case b.output.Failure != "":
			t.day.Sealed = false
		}
		t.day.Views[b.view.ID] = b.output
	}
	return nil
}

// build adds the events that count to a table for each view, and calls afterEach after each block.
func (t *task) build(ctx context.Context, s sieve, afterEach func(all []*builder, events int) error) ([]*builder, error) {
	builders := make([]*builder, len(t.views))
	for i, v := range t.views {
		builders[i] = &builder{view: v, table: v.Rollup.NewTable()}
	}
	if t.day.Excluded = 0; t.sealed != nil {
		t.day.Excluded = t.sealed.Excluded
	}
	add := func(events *column.Block) error {
		kept := t.excluded.Drop(events)
		t.day.Excluded += int64(events.Rows - kept.Rows)
		counted, err := s.firsts(kept)
		for i := 0; i < len(builders) && err == nil; i++ {
			err = builders[i].add(builders[i].table.AddEvents, counted)
		}
		if err != nil {
			return err
		}
		return afterEach(builders, events.Rows)
	}
	columns := slices.Compact(slices.Sorted(slices.Values(append(t.Columns(t.views), s.columns...))))
	for _, f := range t.files {
		if err := t.Master.ReadFile(ctx, f, t.excluded.Select(eventlog.Selection{Columns: columns}), add); err != nil {
			return nil, err
		}
	}
	return builders, nil
}

func (b *builder) add(toTable func(*column.Block) error, rows *column.Block) error {
	if b.output.Failure != "" {
		return nil
	}
	err := toTable(rows)
	if _, ok := errors.AsType[*expr.EvalError](err); ok {
		b.output, b.table = snapshot.Output{Failure: err.Error()}, b.view.Rollup.NewTable()
		return nil
	}
	return err
}

func (t *task) flush(ctx context.Context, b *builder) error {
	full := b.table
	b.table = full.Successor()
	for day, rows := range full.ExportByDay() { // there is at most one
		data := bytes.NewBuffer(make([]byte, 0, rows.Size()))
		w := columnfile.NewWriter(data, rows.Fields())
		if err := errors.Join(w.WriteGroup(rows), w.Close()); err != nil {
			return fmt.Errorf("cannot encode the view %s: %w", b.view.Name, err)
		}
		key := fmt.Sprintf("views/%s/%s/%s.parquet", t.Name, b.view.ID, t.newFileName(day))
		if err := store.PutBytes(ctx, t.Store, key, data.Bytes()); err != nil {
			return err
		}
		t.written.Add(int64(data.Len()))
		b.output.Files = append(b.output.Files, snapshot.File{Key: key, Size: int64(data.Len()), Rows: int64(rows.Rows)})
	}
	return nil
}

// newFileName has the snapshot's number, by which a sweep knows the files of a run that may still publish.
func (t *task) newFileName(day int64) string {
	return fmt.Sprintf("%s-%s_%d", calendar.DayName(day), uuid.NewString(), t.snapshot)
}

// madeFor reports whether newFileName named a file for a snapshot.
func madeFor(key string, number int64) bool {
	return strings.HasSuffix(strings.TrimSuffix(key, ".parquet"), fmt.Sprint("_", number))
}
