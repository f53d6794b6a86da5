package loader

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/shared/runs"
)

func compressed(name string) bool { return strings.HasSuffix(name, ".gz") }

// siblings returns the files, oldest first, that rotation may have made of app.log:
// app.log.1, app.log-20260301, app-2026-03-01.log, and each with .gz.
func (f *follower) siblings() ([]fs.FileInfo, error) {
	entries, err := os.ReadDir(filepath.Dir(f.path))
	if err != nil && !gone(err) {
		return nil, err
	}
	const stamp = `[._-]\d[\d._:TZ-]*`
	extension := filepath.Ext(f.path)
	stem, extension := regexp.QuoteMeta(strings.TrimSuffix(filepath.Base(f.path), extension)), regexp.QuoteMeta(extension)
	rotated, err := regexp.Compile("^" + stem + "(" + extension + stamp + "|" + stamp + extension + `)(\.gz)?$`)
	if err != nil {
		return nil, err
	}
	var infos []fs.FileInfo
	listed := map[string]bool{}
	for _, entry := range entries {
		// While a file is being compressed, the original is still there, and is listed first.
		if !rotated.MatchString(entry.Name()) || listed[strings.TrimSuffix(entry.Name(), ".gz")] {
			continue
		}
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			infos, listed[entry.Name()] = append(infos, info), true
		}
	}
	slices.SortStableFunc(infos, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	return infos, nil
}

// identifySibling is identify for a file that may have gone since it was listed, or be unreadable.
func (f *follower) identifySibling(ctx context.Context, info fs.FileInfo) *feed {
	name := filepath.Join(filepath.Dir(f.path), info.Name())
	file, err := f.identify(ctx, name)
	if err != nil && !gone(err) && ctx.Err() == nil {
		f.Warn("cannot read %s, which may be a rotated part of %s: %v", name, f.path, err)
	}
	return file
}

// findLastFollowed makes since the time of the newest rotated file that the server knows.
// If it knows none, they are all from before the file was first followed.
func (f *follower) findLastFollowed(ctx context.Context) error {
	infos, err := f.siblings()
	if err != nil || len(infos) == 0 {
		return err
	}
	f.since = infos[len(infos)-1].ModTime().Add(time.Nanosecond)
	for _, info := range slices.Backward(infos) {
		file := f.identifySibling(ctx, info)
		if file == nil {
			continue
		}
		_ = file.file.Close() // it was only read
		if load, err := f.findLoad(ctx, file.id); err != nil || load.State == runs.Loaded || load.State == runs.Undone {
			f.since = info.ModTime()
			return err
		}
	}
	return nil
}

// drainRotated sends what the rotated files have and the server lacks.
func (f *follower) drainRotated(ctx context.Context) error {
	infos, err := f.siblings()
	if err != nil {
		return err
	}
	for _, info := range infos {
		if info.ModTime().Before(f.since) {
			continue
		}
		if file := f.identifySibling(ctx, info); file != nil {
			if err := f.drain(ctx, file); err != nil && !gone(err) {
				return fmt.Errorf("in its rotated part %s: %w", file.name, err)
			}
		}
	}
	return ctx.Err()
}

func (f *follower) drain(ctx context.Context, file *feed) error {
	if p := f.places[file.id]; p != nil && p.finished || slices.ContainsFunc(f.rotated, func(open *feed) bool { return open.id == file.id }) {
		return file.file.Close()
	}
	load, err := f.findLoad(ctx, file.id)
	continues := err == nil && load.State != runs.Undone
	if continues {
		continues, err = f.resume(file, load)
	}
	if err != nil || !continues {
		_ = file.file.Close() // it was only read
		return err
	}
	f.rotated = append(f.rotated, file)
	return f.pump(ctx, file)
}
