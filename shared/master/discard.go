package master

import (
	"context"
	"errors"
	"slices"

	"github.com/millrace/millrace/shared/delta"
)

// ErrDiscarded means that files cannot be committed, since they are being deleted.
var ErrDiscarded = errors.New("the files were given up for deletion before their commit")

// Discarded reports whether any of some files has a tombstone.
func (v *Version) Discarded(files []delta.File) bool {
	return slices.ContainsFunc(files, func(f delta.File) bool {
		_, gone := v.RemovedAt(f.Path)
		return gone
	})
}

// Discard gives a tombstone to those of the paths that were never committed, and returns them. They may then be
// deleted: whatever the clocks say, a writer that still means to commit one loses its race, and is then refused.
func (t *Table) Discard(ctx context.Context, paths []string) ([]string, error) {
	for len(paths) > 0 {
		base, err := t.Latest(ctx)
		if err != nil {
			return nil, err
		}
		live := make(map[string]bool, len(base.Files))
		for _, f := range base.Files {
			live[f.Path] = true
		}
		paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
			_, removed := base.RemovedAt(path)
			return removed || live[path]
		})
		if len(paths) == 0 {
			break
		}
		if _, err := t.commit(ctx, base, delta.Change{Discard: paths}); err == nil {
			return paths, nil
		} else if !errors.Is(err, delta.ErrConflict) {
			return nil, err
		}
	}
	return nil, nil
}
