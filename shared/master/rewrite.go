package master

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/store"
)

// sortBytes is the most that rows may take, with no dictionary, to be sorted.
const sortBytes = 192 << 20

// Compact replaces some files of one day and origin, which are in order, with one.
// With byTime it sorts their rows, if they fit the memory for that.
func (t *Table) Compact(ctx context.Context, files []delta.File, byTime bool) error {
	began := time.Now()
	tags, err := joinedTags(files)
	if err != nil {
		return err
	}
	delete(tags, sortedTag)
	var blocks []*column.Block
	size := 0
	for _, f := range files {
		some, err := t.readWhole(ctx, f, eventlog.Selection{})
		if err != nil {
			return err
		}
		for _, b := range some {
			blocks, size = append(blocks, b), size+b.FlatSize()
		}
		if Sorted(f) {
			tags[sortedTag] = "true"
		}
	}
	if byTime && size <= sortBytes {
		all := sorted(blocks, t.timeColumn)
		blocks, tags[sortedTag] = nil, "true"
		for from := 0; from < all.Rows; from += groupRows {
			blocks = append(blocks, all.Slice(from, min(from+groupRows, all.Rows)))
		}
	}
	return t.swap(ctx, began, files, blocks, tags, true)
}

// Rewrite replaces a file with one that has only the rows that keep returns, and counts those.
func (t *Table) Rewrite(ctx context.Context, f delta.File, keep func(*column.Block) *column.Block) (rows int64, err error) {
	began := time.Now()
	var blocks []*column.Block
	err = t.ReadFile(ctx, f, eventlog.Selection{}, func(b *column.Block) error {
		if b = keep(b); b.Rows > 0 {
			blocks, rows = append(blocks, b.Compact()), rows+int64(b.Rows) // which also rids dictionaries of the values that are gone
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	tags := maps.Clone(f.Tags)
	delete(tags, contentTag)
	return rows, t.swap(ctx, began, []delta.File{f}, blocks, tags, false)
}

// Remove takes files out of the table. They stay in the store.
func (t *Table) Remove(ctx context.Context, files []delta.File) error {
	return t.swap(ctx, time.Now(), files, nil, nil, false)
}

// swap commits the removal of old, with a file of the blocks, if there are any, in the place of the first.
func (t *Table) swap(ctx context.Context, began time.Time, old []delta.File, blocks []*column.Block, tags map[string]string, sameRows bool) error {
	files, err := t.Stage(ctx, blocks)
	if err != nil {
		return err
	}
	for i := range files { // there is at most one
		tags[delta.ReplacesTag], files[i].Tags = old[0].Path, tags
	}
	for {
		base, err := t.Latest(ctx)
		if err == nil {
			err = checkFresh(began)
		}
		if err != nil {
			t.Abandon(ctx, files)
			return err
		}
		// If a rival has removed one of old, the commit is refused.
		if _, err := t.commit(ctx, base, delta.Change{Add: files, Remove: old, Rearrange: sameRows}); !errors.Is(err, delta.ErrConflict) {
			if err != nil && !errors.Is(err, store.ErrUnknown) { // they may hold events that the rival erased
				t.Abandon(ctx, files)
			}
			return err
		}
	}
}
