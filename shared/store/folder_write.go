package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const (
	// stagingDir holds unfinished writes, outside the keys and so outside every table.
	stagingDir = ".staging"
	// A staged file untouched for staleAge belongs to no live writer.
	staleAge = time.Hour
	// placeTries bounds the race with deletes that remove emptied directories.
	placeTries = 100
)

var errUnsynced = errors.New("written but not synced")

// Create implements Store.
func (f *Folder) Create(ctx context.Context, key string, body io.ReadSeeker, size int64) error {
	return failure("create", key, f.write(ctx, key, body, size, linkIfAbsent))
}

// Put implements Store.
func (f *Folder) Put(ctx context.Context, key string, body io.ReadSeeker, size int64) error {
	return failure("put", key, f.write(ctx, key, body, size, os.Rename))
}

func linkIfAbsent(staged, name string) error {
	err := os.Link(staged, name)
	if errors.Is(err, fs.ErrExist) {
		return ErrExists
	}
	return err
}

func (f *Folder) write(ctx context.Context, key string, body io.ReadSeeker, size int64, place func(staged, name string) error) error {
	name, err := f.locate(ctx, key)
	if err != nil {
		return err
	}
	f.sweep()
	staged := filepath.Join(f.dir, stagingDir, rand.Text())
	defer func() { _ = os.Remove(staged) }()
	if err := writeSynced(staged, body, size); err != nil {
		return err
	}
	for range placeTries {
		if err = os.MkdirAll(filepath.Dir(name), 0o777); err == nil {
			err = place(staged, name)
		}
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist) {
			break
		}
	}
	if err != nil && !errors.Is(err, ErrExists) {
		return err
	}
	// Whoever made a parent, or took the key first, may have died before syncing.
	if err := syncDirs(filepath.Dir(name), f.dir); err != nil {
		return fmt.Errorf("%w: %w", errUnsynced, err)
	}
	return err
}

func writeSynced(name string, body io.ReadSeeker, size int64) (err error) {
	if _, err := body.Seek(0, io.SeekStart); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	written, err := io.Copy(file, body)
	if err != nil {
		return err
	}
	if written != size {
		return fmt.Errorf("the body has %d bytes, expected %d", written, size)
	}
	return file.Sync()
}

// syncDirs syncs dir and its parents up to top. It passes over any that a delete has removed.
func syncDirs(dir, top string) error {
	for ; ; dir = filepath.Dir(dir) {
		file, err := os.Open(dir)
		if err == nil {
			err = errors.Join(file.Sync(), file.Close())
		}
		if err != nil && !absent(err) {
			return err
		}
		if dir == top {
			return nil
		}
	}
}

func makeDurableDir(dir string) error {
	existing := dir
	for existing != filepath.Dir(existing) {
		if _, err := os.Stat(existing); !absent(err) {
			break
		}
		existing = filepath.Dir(existing)
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	return syncDirs(dir, existing)
}

// sweep removes what crashed writers left, at most once per staleAge. A file
// that it cannot remove only takes up space until the next sweep.
func (f *Folder) sweep() {
	now, last := time.Now(), f.lastSweep.Load()
	if now.Sub(time.Unix(last, 0)) < staleAge || !f.lastSweep.CompareAndSwap(last, now.Unix()) {
		return
	}
	dir := filepath.Join(f.dir, stagingDir)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && now.Sub(info.ModTime()) > staleAge {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
