package partial

import (
	"cmp"
	"slices"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/rollup"
)

// Merged returns a table of the query's partial results, which must not be used again. If
// the largest came from a worker in this process, the others join that worker's table.
func (q *Query) Merged(blocks []*column.Block) (*rollup.Table, error) {
	blocks = slices.SortedStableFunc(slices.Values(blocks), func(a, b *column.Block) int { return cmp.Compare(b.Size(), a.Size()) })
	var table *rollup.Table
	if len(blocks) > 0 {
		if filled, ok := q.tables.LoadAndDelete(blocks[0]); ok {
			table, blocks = filled.(*rollup.Table), blocks[1:]
		}
	}
	if table == nil {
		table = q.Rollup.NewTable()
	}
	if len(q.Rollup.Keys()) == 0 {
		table.AddEmpty(nil, 1) // a total is one row, even over no events
	}
	return table, q.MergeInto(table, blocks)
}

// MergeInto adds partial results to a table, within the query's memory.
func (q *Query) MergeInto(table *rollup.Table, blocks []*column.Block) error {
	memory, before := q.NewHolding(), table.Size()
	for _, b := range blocks {
		q.tables.Delete(b)
		if err := table.AddPartial(b); err != nil {
			return err
		}
		if err := memory.GrowTo(table.Size() - before); err != nil {
			return err
		}
	}
	return nil
}
