package servinglayer

import (
	"context"
	"slices"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/eventlog"
)

// Scans that are repeated find the decoded columns of master data in memory. A column of a file is
// kept when it is read a second time, as most scans are asked once. These divisors of the layer's
// memory bound what one scan's columns take, and what it adds to them, since copying slows it.
const (
	heldShare  = 2
	addedShare = 16
)

// groupsByName has, for some columns of a file, a block for each row group.
type groupsByName map[string][]*column.Block

// readFile is master's ReadFile, through the columns in memory.
func (s *scan) readFile(ctx context.Context, f delta.File, want eventlog.Selection, each func(*column.Block) error) (err error) {
	if want.Spans != nil || len(want.Columns) == 0 {
		return s.Master.ReadFile(ctx, f, want, each)
	}
	held, keeping := s.findColumns(f, want.Columns)
	group := 0
	join := func(events *column.Block) error {
		for name, groups := range keeping {
			keeping[name] = append(groups, events.Only([]string{name}).Compact())
			size := int64(keeping[name][group].Size())
			if added, memory := s.added.Add(size), s.layer.options.Memory; s.held.Add(size) > memory/heldShare || added > 2*memory/addedShare {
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
	if len(held) == len(want.Columns) {
		for groups := held[want.Columns[0]]; group < len(groups) && err == nil; {
			err = join(&column.Block{Rows: groups[group].Rows})
		}
		return err
	}
	want.Columns = slices.DeleteFunc(slices.Clone(want.Columns), func(name string) bool { return held[name] != nil })
	if err := s.Master.ReadFile(ctx, f, want, join); err != nil {
		return err
	}
	for name, groups := range keeping {
		s.layer.columns.Put(columnKey(s.Master.Key(f), name), groups...)
	}
	return nil
}

// findColumns returns those of a file's columns that are in memory, and those that are to be kept.
func (s *scan) findColumns(f delta.File, names []string) (held, keeping groupsByName) {
	held, keeping = groupsByName{}, groupsByName{}
	cache, memory := s.layer.columns, s.layer.options.Memory
	for _, name := range names {
		key := columnKey(s.Master.Key(f), name)
		switch groups, seen := cache.Peek(key); {
		case len(groups) > 0:
			held[name] = groups
		case !seen:
			cache.Put(key)
		case s.held.Load() < memory/heldShare && s.added.Load() < memory/addedShare:
			keeping[name] = nil
		}
	}
	return held, keeping
}
