package node

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/millrace/millrace/shared/dataset"
	"github.com/millrace/millrace/shared/retry"
	"github.com/millrace/millrace/shared/store/diskcache"
)

const (
	erasuresFormat = 1
	yieldEvery     = time.Second
)

// cacheKeeper empties the disk cache after an erasure. It notes in the cache's folder which
// erasures it has dealt with, so that one is not missed while the process is down.
type cacheKeeper struct {
	cache *diskcache.Cache
	file  string

	mu    sync.Mutex
	noted erasuresNote
}

type erasuresNote struct {
	Format   int              `json:"format"`
	Erasures map[string]int64 `json:"erasures"` // by dataset
}

func newCacheKeeper(cache *diskcache.Cache, dir string) *cacheKeeper {
	k := &cacheKeeper{cache: cache, file: filepath.Join(dir, "erasures.json")}
	data, err := os.ReadFile(k.file)
	if err != nil || json.Unmarshal(data, &k.noted) != nil || k.noted.Format != erasuresFormat || k.noted.Erasures == nil {
		k.noted = erasuresNote{Format: erasuresFormat, Erasures: map[string]int64{}} // which only costs the copies
	}
	return k
}

// meet deals with the erasures that a dataset has had before it is opened.
func (k *cacheKeeper) meet(h *dataset.Handle) error {
	latest, _ := h.Snapshots.Latest()
	if k.knows(h.Name, latest.Erasures) {
		return nil
	}
	return k.clearFor(h.Name, latest.Erasures)
}

func (k *cacheKeeper) knows(name string, erasures int64) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.noted.Erasures[name] == erasures
}

func (k *cacheKeeper) clearFor(name string, erasures int64) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if err := k.cache.Clear(); err != nil {
		return fmt.Errorf("cannot empty the disk cache after an erasure: %w", err)
	}
	k.noted.Erasures[name] = erasures
	data, _ := json.Marshal(k.noted)      // it is plain data
	_ = os.WriteFile(k.file, data, 0o600) // without it the next start empties the cache again
	return nil
}

// follow empties the cache when a snapshot tells of an erasure, and again once
// the queries that could copy files of the snapshot before have ended. Meanwhile it shrinks the cache if the disk fills.
func (k *cacheKeeper) follow(ctx context.Context, h *dataset.Handle, longestQuery time.Duration, logger *slog.Logger) {
	const action = "empty the disk cache after an erasure"
	var (
		seen  int64
		again <-chan time.Time
	)
	for {
		latest, newer := h.Snapshots.Latest()
		if latest.Erasures != seen && !k.knows(h.Name, latest.Erasures) {
			seen, again = latest.Erasures, time.After(longestQuery)
			_ = retry.Until(ctx, logger, action, k.cache.Clear) // it fails only when ctx ends
		}
		select {
		case <-newer:
		case <-time.After(yieldEvery):
			k.cache.Yield()
		case <-again:
			_ = retry.Until(ctx, logger, action, func() error { return k.clearFor(h.Name, seen) })
		case <-ctx.Done():
			return
		}
	}
}
