package master

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/maypok86/otter/v2"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/columnfile"
	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/event"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/store"
)

var arenas = sync.Pool{New: func() any { return new(column.Arena) }}

// Extent returns a span that holds the times of a file's rows.
func Extent(f delta.File) calendar.Span {
	all := calendar.AllTime()
	return calendar.Span{From: max(f.MinTime, all.From), To: min(f.MaxTime, all.To) + 1}
}

// ReadFile passes each row group that may hold wanted rows to each, in today's
// schema. The block is valid only during that call.
func (t *Table) ReadFile(ctx context.Context, f delta.File, want eventlog.Selection, each func(*column.Block) error) error {
	if !want.Overlaps(Extent(f)) {
		return nil
	}
	object, err := t.store.Open(ctx, t.Key(f))
	if err != nil {
		return fmt.Errorf("cannot read master data: %w", err)
	}
	defer object.Close()
	r, err := t.open(f, object)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", t.Key(f), err)
	}
	names, stored := want.Columns, r.Fields()
	if slices.ContainsFunc(names, func(name string) bool {
		return !slices.ContainsFunc(stored, func(f column.Field) bool { return f.Name == name })
	}) {
		names = nil // the file is older than a field, which is filled from its other columns
	}
	arena := arenas.Get().(*column.Arena)
	defer arenas.Put(arena)
	for group := range r.Groups() {
		arena.Reset()
		if least, most, ok := r.Bounds(group, t.timeColumn); ok && !want.Overlaps(calendar.Span{From: least, To: most + 1}) {
			continue
		}
		b := &column.Block{Rows: r.Rows(group)}
		if names == nil || len(names) > 0 {
			if b, err = r.ReadIn(arena, group, names...); err != nil {
				return fmt.Errorf("cannot read %s: %w", t.Key(f), err)
			}
		}
		if b, err = t.Conform(b, want.Columns); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := each(b); err != nil {
			return err
		}
	}
	return nil
}

// footerChunks is how many column chunks' descriptions a table keeps, at some 500 bytes each.
const footerChunks = 1 << 15

func newFooters() *otter.Cache[string, *columnfile.Reader] {
	return otter.Must(&otter.Options[string, *columnfile.Reader]{
		MaximumWeight: footerChunks,
		Weigher:       func(_ string, r *columnfile.Reader) uint32 { return uint32(r.Groups() * len(r.Fields())) },
	})
}

func (t *Table) open(f delta.File, object store.Object) (*columnfile.Reader, error) {
	if known, ok := t.footers.GetIfPresent(f.Path); ok {
		return known.Over(object), nil
	}
	r, err := columnfile.Open(object, object.Size())
	if err == nil {
		t.footers.Set(f.Path, r.Over(nil))
	}
	return r, err
}

// Conform gives b the named columns (all, if nil) of today's schema, and keeps its positions.
func (t *Table) Conform(b *column.Block, names []string) (*column.Block, error) {
	if t.schema == nil {
		return b, nil
	}
	for i := 0; names == nil && i < len(b.Names); i++ { // whoever asks for all may write them back
		if !slices.ContainsFunc(t.fields, func(f column.Field) bool { return f.Name == b.Names[i] }) {
			return nil, fmt.Errorf("cannot keep the field %s, which another process has declared since this one read the schema: reload or restart this one", b.Names[i])
		}
	}
	conformed, err := event.Conform(b, *t.schema, eventlog.WithoutPositions(names))
	if err != nil {
		return nil, err
	}
	out := *conformed
	for _, name := range eventlog.PositionColumns() {
		if v := b.Column(name); v != nil && out.Column(name) == nil {
			out.Add(name, v)
		}
	}
	return &out, nil
}

// ReadBetween passes a version's rows that are past from and before to, to
// each. Loads have no place in a cut, and are left out. Past the newest snapshot's
// cut, the rows of a day and a stream come in order of offset.
func (t *Table) ReadBetween(ctx context.Context, v *Version, from, to eventlog.Cut, want eventlog.Selection, each func(*column.Block) error) error {
	withPositions := want
	if want.Columns != nil {
		withPositions.Columns = append(eventlog.WithoutPositions(want.Columns), eventlog.PositionColumns()...)
	}
	var (
		tags        [2]string // the files of one commit share their bounds
		first, next eventlog.Cut
	)
	for _, f := range v.Files {
		if !want.Overlaps(Extent(f)) || loadOf(f) > 0 {
			continue
		}
		if own := [2]string{f.Tags[fromTag], f.Tags[toTag]}; own != tags || next == nil {
			var err error
			if first, next, err = positionsOf(f); err != nil {
				return err
			}
			tags = own
		}
		some, all := false, true
		for stream := range next {
			some = some || max(first[stream], from[stream]) < min(next[stream], to[stream])
			all = all && from[stream] <= first[stream] && next[stream] <= to[stream]
		}
		var err error
		switch {
		case some && all:
			err = t.ReadFile(ctx, f, want, each)
		case some:
			err = t.ReadFile(ctx, f, withPositions, func(b *column.Block) error { return each(eventlog.Between(b, from, to)) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ReadInOrder is ReadFile with the rows in the order of their arrival, which compaction may have changed.
// The selection must have the positions.
func (t *Table) ReadInOrder(ctx context.Context, f delta.File, want eventlog.Selection, each func(*column.Block) error) error {
	if !Sorted(f) {
		return t.ReadFile(ctx, f, want, each)
	}
	blocks, err := t.readWhole(ctx, f, want)
	if err != nil || len(blocks) == 0 {
		return err
	}
	return each(sorted(blocks, eventlog.PositionColumns()...))
}

func (t *Table) readWhole(ctx context.Context, f delta.File, want eventlog.Selection) (blocks []*column.Block, err error) {
	err = t.ReadFile(ctx, f, want, func(b *column.Block) error {
		blocks = append(blocks, b.Compact())
		return nil
	})
	return blocks, err
}

// sorted joins blocks, and orders their rows by some columns.
func sorted(blocks []*column.Block, by ...string) *column.Block {
	all := column.NewBlock(blocks[0].Fields())
	for _, b := range blocks {
		all.Append(b)
	}
	order := make([]column.Order, len(by))
	for i, name := range by {
		order[i].Name = name
	}
	return all.Take(all.First(order, all.Rows))
}

// Check reads all of a file anew, and fails if it is gone, damaged, or not what the table says.
func (t *Table) Check(ctx context.Context, f delta.File) error {
	t.footers.Invalidate(f.Path)
	var rows int64
	err := t.ReadFile(ctx, f, eventlog.Selection{}, func(b *column.Block) error {
		rows += int64(b.Rows)
		return nil
	})
	if err == nil && rows != f.Rows {
		return fmt.Errorf("%w: it has %d rows, and the table says %d", column.ErrCorrupt, rows, f.Rows)
	}
	return err
}
