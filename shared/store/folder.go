package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
)

// Folder is a Store in a local directory, which several processes may share.
// A key is a relative file path, so none can be both an object and the parent
// of another.
type Folder struct {
	dir       string
	lastSweep atomic.Int64 // Unix seconds
}

var _ Store = (*Folder)(nil)

// NewFolder opens the store in dir, creating the directory if need be.
func NewFolder(dir string) (*Folder, error) {
	absolute, err := filepath.Abs(dir)
	if err == nil {
		err = makeDurableDir(filepath.Join(absolute, stagingDir))
	}
	if err != nil {
		return nil, failure("open store folder", dir, err)
	}
	f := &Folder{dir: absolute}
	f.sweep()
	return f, nil
}

// locate returns the file that holds key.
func (f *Folder) locate(ctx context.Context, key string) (string, error) {
	local, err := filepath.Localize(key)
	if err != nil || strings.HasPrefix(key, ".") {
		return "", errors.New("a key must be a clean relative path that does not start with a dot")
	}
	return filepath.Join(f.dir, local), ctx.Err()
}

func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func failure(action, key string, err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		err = fmt.Errorf("%w, as its disk is full: %w", ErrUnavailable, err)
	}
	return fmt.Errorf("cannot %s %s: %w", action, key, err)
}

type fileObject struct {
	*os.File
	size int64
}

func (o fileObject) Size() int64 { return o.size }

// Open implements Store.
func (f *Folder) Open(ctx context.Context, key string) (Object, error) {
	name, err := f.locate(ctx, key)
	if err != nil {
		return nil, failure("open", key, err)
	}
	file, err := os.Open(name)
	if absent(err) {
		err = ErrNotFound
	}
	if err != nil {
		return nil, failure("open", key, err)
	}
	info, err := file.Stat()
	if err == nil && info.IsDir() {
		err = ErrNotFound
	}
	if err != nil {
		_ = file.Close()
		return nil, failure("open", key, err)
	}
	return fileObject{file, info.Size()}, nil
}

// List implements Store.
func (f *Folder) List(ctx context.Context, prefix, after string) ([]Info, error) {
	start, _ := path.Split(prefix)
	if _, err := f.locate(ctx, start+"any"); err != nil {
		return nil, failure("list", prefix, err)
	}
	var found []Info
	err := fs.WalkDir(os.DirFS(f.dir), path.Clean(start), func(key string, entry fs.DirEntry, err error) error {
		switch {
		case absent(err) && key != ".":
			return nil
		case err != nil || key == ".":
			return err
		case key[0] == '.' || !strings.HasPrefix(key, prefix) && key+"/" != start:
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		case entry.IsDir() || key <= after || key+"/" == start:
			return ctx.Err()
		}
		info, err := entry.Info()
		if err == nil {
			found = append(found, Info{Key: key, Size: info.Size(), Modified: info.ModTime()})
		} else if !absent(err) {
			return err
		}
		return nil
	})
	if err != nil {
		return nil, failure("list", prefix, err)
	}
	// A walk puts "a/b" before "a.b".
	slices.SortFunc(found, func(a, b Info) int { return strings.Compare(a.Key, b.Key) })
	return found, nil
}

// Delete implements Store. It also removes the directories that it empties.
func (f *Folder) Delete(ctx context.Context, key string) error {
	name, err := f.locate(ctx, key)
	if err != nil {
		return failure("delete", key, err)
	}
	if info, err := os.Lstat(name); absent(err) || err == nil && info.IsDir() {
		return nil
	}
	if err := os.Remove(name); err != nil && !absent(err) {
		return failure("delete", key, err)
	}
	dir := filepath.Dir(name)
	for dir != f.dir && syscall.Rmdir(dir) == nil {
		dir = filepath.Dir(dir)
	}
	return failure("delete", key, syncDirs(dir, dir))
}
