// Package storetest has the contract that every store.Store must keep, and
// stores for tests: one in memory and one that fails on demand.
package storetest

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/millrace/millrace/shared/store"
)

// Memory is a store.Store in memory.
type Memory struct {
	mu      sync.Mutex
	objects map[string]memoryEntry
}

var _ store.Store = (*Memory)(nil)

type memoryEntry struct {
	data     []byte
	modified time.Time
}

type memoryObject struct{ *bytes.Reader }

func (memoryObject) Close() error { return nil }

// NewMemory returns an empty store.
func NewMemory() *Memory { return &Memory{objects: map[string]memoryEntry{}} }

// Create implements store.Store.
func (m *Memory) Create(ctx context.Context, key string, body io.ReadSeeker, size int64) error {
	return m.write(ctx, key, body, size, false)
}

// Put implements store.Store.
func (m *Memory) Put(ctx context.Context, key string, body io.ReadSeeker, size int64) error {
	return m.write(ctx, key, body, size, true)
}

func (m *Memory) write(ctx context.Context, key string, body io.ReadSeeker, size int64, replace bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if _, err := body.Seek(0, io.SeekStart); err != nil {
		return err
	}
	data, err := io.ReadAll(body)
	if err != nil {
		return err
	}
	if int64(len(data)) != size {
		return fmt.Errorf("cannot write %s: the body has %d bytes, expected %d", key, len(data), size)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, taken := m.objects[key]; taken && !replace {
		return fmt.Errorf("cannot create %s: %w", key, store.ErrExists)
	}
	m.objects[key] = memoryEntry{data, time.Now()}
	return nil
}

// Open implements store.Store.
func (m *Memory) Open(ctx context.Context, key string) (store.Object, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	entry, ok := m.objects[key]
	if !ok {
		return nil, fmt.Errorf("cannot open %s: %w", key, store.ErrNotFound)
	}
	return memoryObject{bytes.NewReader(entry.data)}, nil
}

// List implements store.Store.
func (m *Memory) List(ctx context.Context, prefix, after string) ([]store.Info, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	var found []store.Info
	for key, entry := range m.objects {
		if strings.HasPrefix(key, prefix) && key > after {
			found = append(found, store.Info{Key: key, Size: int64(len(entry.data)), Modified: entry.modified})
		}
	}
	slices.SortFunc(found, func(a, b store.Info) int { return strings.Compare(a.Key, b.Key) })
	return found, nil
}

// Delete implements store.Store.
func (m *Memory) Delete(ctx context.Context, key string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.objects, key)
	return nil
}
