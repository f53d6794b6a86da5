package partial

import (
	"encoding/json"
	"slices"

	"github.com/millrace/millrace/shared/blockcache"
	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
)

// Remembered returns the query's result over some rows, and computes it only if
// the cache lacks it. The rows, whose times lie in extent, never change while
// they have this name; so a result never goes stale.
func (q *Query) Remembered(cache *blockcache.Cache, name string, extent calendar.Span, compute func() (*Result, error)) (*Result, error) {
	if q.NoCache {
		return compute()
	}
	question := q.Request
	question.AllowStale, question.AsOf = false, nil
	question.Span = q.Span.Intersect(extent) // a range that ends now is the same as long as now is past the rows
	text, err := json.Marshal(question)
	if err != nil {
		return nil, err
	}
	key := name + string(text)
	if blocks, ok := cache.Peek(key); ok {
		counts := blocks[0].Columns[0]
		return &Result{Snapshot: counts.Int(0), Rows: counts.Int(1), Scanned: counts.Int(2), Blocks: blocks[1:len(blocks):len(blocks)], Cached: true}, nil
	}
	result, err := compute()
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(result.Blocks, func(b *column.Block) bool { return int64(b.Size()) > cache.Budget()/4 }) {
		return result, nil // it would push out the results of many dashboards
	}
	if err := q.condense(result); err != nil {
		return nil, err
	}
	counts := &column.Block{Rows: 3}
	counts.Add("counts", &column.Vector{Type: column.Int(), Ints: []int64{result.Snapshot, result.Rows, result.Scanned}})
	cache.Put(key, append([]*column.Block{counts}, result.Blocks...)...)
	return result, nil
}

// condense merges a result's blocks into one that no table will change.
func (q *Query) condense(r *Result) error {
	if len(r.Blocks) == 0 || q.Listing != nil {
		return nil
	}
	table, err := q.Merged(r.Blocks)
	if err == nil {
		r.Blocks = []*column.Block{table.Export()}
	}
	return err
}
