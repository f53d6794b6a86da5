// Package diskcache keeps local copies of a remote store's data files.
//
// Data files never change, so a copy is served without asking the store. The
// folder is only a cache: whatever goes wrong with it, calls go to the store.
package diskcache

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync/atomic"

	"github.com/millrace/millrace/shared/diskspace"
	"github.com/millrace/millrace/shared/store"
)

// Cache is a store with local copies of its data files.
type Cache struct {
	store.Store
	folder  *folder
	turns   turns
	failing atomic.Bool // the last copy could not be written
}

// New returns inner with copies of its data files in dir, which take at most
// budget bytes. Copies that an earlier process left there are used.
func New(inner store.Store, dir string, budget int64) (*Cache, error) {
	f, err := openFolder(dir, budget)
	if err != nil {
		return nil, fmt.Errorf("cannot open the cache folder %s: %w", dir, err)
	}
	return &Cache{Store: inner, folder: f}, nil
}

// Spare makes copies give way to the other writers of the folder's disk. It must come before any other call.
func (c *Cache) Spare(disk diskspace.Disk) { c.folder.disk = disk }

// Yield drops as many copies as the disk is short of space.
func (c *Cache) Yield() {
	c.folder.mu.Lock()
	defer c.folder.mu.Unlock()
	c.folder.makeRoom(0)
}

// Clear deletes every copy, and gives up those being written. Objects that are open stay readable.
func (c *Cache) Clear() error { return c.folder.clear() }

func isDataFile(key string) bool {
	return strings.HasSuffix(key, ".parquet") && !strings.Contains("/"+key, "/_delta_log/")
}

// Open implements store.Store.
func (c *Cache) Open(ctx context.Context, key string) (store.Object, error) {
	if !isDataFile(key) || store.BypassesCache(ctx) {
		return c.Store.Open(ctx, key)
	}
	var object store.Object
	err := c.turns.take(ctx, key, func() (err error) {
		if object = c.folder.open(key); object == nil {
			object, err = c.download(ctx, key)
		}
		return err
	})
	return object, err
}

// download returns a new copy or, if none can be kept, the store's own object.
func (c *Cache) download(ctx context.Context, key string) (store.Object, error) {
	remote, err := c.Store.Open(ctx, key)
	if err != nil {
		return nil, err
	}
	if err := c.keep(ctx, key, io.NewSectionReader(remote, 0, remote.Size()), remote.Size()); err != nil {
		_ = remote.Close()
		return nil, err
	}
	local := c.folder.open(key)
	if local == nil {
		return remote, nil
	}
	_ = remote.Close()
	return local, nil
}

// keep tries to make a copy. It fails only if source does.
func (c *Cache) keep(ctx context.Context, key string, source io.Reader, size int64) error {
	err := c.folder.add(key, source, size)
	if unread, ok := errors.AsType[sourceError](err); ok {
		return unread.error
	}
	if failedBefore := c.failing.Swap(err != nil); err != nil && !failedBefore {
		slog.WarnContext(ctx, "cannot write to the disk cache, so files are read from the store", "error", err)
	}
	return nil
}

// Create implements store.Store.
func (c *Cache) Create(ctx context.Context, key string, body io.ReadSeeker, size int64) error {
	return c.write(ctx, key, body, size, c.Store.Create)
}

// Put implements store.Store.
func (c *Cache) Put(ctx context.Context, key string, body io.ReadSeeker, size int64) error {
	return c.write(ctx, key, body, size, c.Store.Put)
}

func (c *Cache) write(ctx context.Context, key string, body io.ReadSeeker, size int64,
	send func(context.Context, string, io.ReadSeeker, int64) error,
) error {
	if !isDataFile(key) {
		return send(ctx, key, body, size)
	}
	return c.turns.take(ctx, key, func() error {
		c.folder.remove(key) // first, since a write that fails may still take effect
		err := send(ctx, key, body, size)
		if err != nil {
			return err
		}
		if _, seekErr := body.Seek(0, io.SeekStart); seekErr == nil {
			_ = c.keep(ctx, key, body, size) // the store has it either way
		}
		return nil
	})
}

// Delete implements store.Store.
func (c *Cache) Delete(ctx context.Context, key string) error {
	if !isDataFile(key) {
		return c.Store.Delete(ctx, key)
	}
	return c.turns.take(ctx, key, func() error {
		c.folder.remove(key)
		return c.Store.Delete(ctx, key)
	})
}
