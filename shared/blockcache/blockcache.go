// Package blockcache keeps immutable column blocks in memory, within a budget.
package blockcache

import (
	"context"
	"math"

	"github.com/maypok86/otter/v2"

	"github.com/millrace/millrace/shared/column"
)

// Cache holds the blocks that are used most. It is safe for concurrent use.
type Cache struct {
	entries *otter.Cache[string, []*column.Block]
	budget  int64
}

// New returns a cache of at most budget bytes.
func New(budget int64) *Cache {
	return &Cache{budget: budget, entries: otter.Must(&otter.Options[string, []*column.Block]{
		MaximumWeight: uint64(max(budget, 1)),
		Weigher: func(key string, blocks []*column.Block) uint32 {
			size := 64 + len(key)
			for _, b := range blocks {
				size += b.Size()
			}
			return uint32(min(size, math.MaxUint32))
		},
	})}
}

// Get returns the blocks under key. If they are absent, one caller loads them
// for all who wait, so the load outlives that caller's cancellation.
func (c *Cache) Get(ctx context.Context, key string, load func(context.Context) ([]*column.Block, error)) ([]*column.Block, error) {
	return c.entries.Get(ctx, key, otter.LoaderFunc[string, []*column.Block](
		func(ctx context.Context, _ string) ([]*column.Block, error) { return load(context.WithoutCancel(ctx)) }))
}

// Peek returns the blocks under key, if they are held.
func (c *Cache) Peek(key string) ([]*column.Block, bool) { return c.entries.GetIfPresent(key) }

// Put offers blocks to the cache.
func (c *Cache) Put(key string, blocks ...*column.Block) { c.entries.Set(key, blocks) }

// Drop frees the blocks under key.
func (c *Cache) Drop(key string) { c.entries.Invalidate(key) }

// Budget returns the most bytes that it holds.
func (c *Cache) Budget() int64 { return c.budget }

// Size returns the bytes held.
func (c *Cache) Size() int64 { return int64(c.entries.WeightedSize()) }

// Clear frees all blocks.
func (c *Cache) Clear() { c.entries.InvalidateAll() }
