package servinglayer

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/damage"
	"github.com/millrace/millrace/shared/dataset"
	"github.com/millrace/millrace/shared/rollup"
	"github.com/millrace/millrace/shared/snapshot"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/view"
)

// viewFile is a file of one view's rows. Its summaries and each of its columns
// are held apart, so that a history larger than memory keeps what queries use.
type viewFile struct {
	store store.Store
	key   string
	view  *view.View
}

func columnKey(file, name string) string { return file + "#" + name }

// viewFiles returns a snapshot's files of the configured views and the layer's shard, newest day first.
func (l *Layer) viewFiles(d *dataset.Handle, m *snapshot.Manifest) (files []viewFile) {
	views := d.Distinct()
	for _, day := range slices.Backward(m.Days) {
		if !l.options.Shard.HasDay(day.Start) {
			continue
		}
		for _, v := range views {
			for _, f := range day.Views[v.ID].Files {
				files = append(files, viewFile{d.Store, f.Key, v})
			}
		}
	}
	return files
}

func without(files, unwanted []viewFile) []viewFile {
	drop := make(map[string]bool, len(unwanted))
	for _, f := range unwanted {
		drop[f.key] = true
	}
	return slices.DeleteFunc(slices.Clone(files), func(f viewFile) bool { return drop[f.key] })
}

// load reads files in order, until their summaries would fill the memory for those.
func (l *Layer) load(ctx context.Context, files []viewFile) error {
	var size atomic.Int64
	loaders, ctx := errgroup.WithContext(ctx)
	loaders.SetLimit(runtime.GOMAXPROCS(0))
	for _, f := range files {
		if size.Load() > l.options.Memory/summaryShare || ctx.Err() != nil {
			break
		}
		loaders.Go(func() error {
			summaries, err := l.summariesOf(ctx, f)
			for _, b := range summaries {
				size.Add(int64(b.Size()))
			}
			if errors.Is(err, errUnreadable) {
				return nil
			}
			return err
		})
	}
	return loaders.Wait()
}

func (l *Layer) drop(files []viewFile) {
	for _, f := range files {
		l.summaries.Drop(f.key)
		for _, c := range f.view.Rollup.Fields() {
			l.columns.Drop(columnKey(f.key, c.Name))
		}
	}
}

func (l *Layer) summariesOf(ctx context.Context, f viewFile) (rollup.Summaries, error) {
	return l.summaries.Get(ctx, f.key, func(ctx context.Context) ([]*column.Block, error) {
		rows, err := l.read(ctx, f)
		if err != nil {
			return nil, err
		}
		return f.view.Rollup.Summarize(rows)
	})
}

// columnsOf returns some columns of a file's rows, and reads those that are not held.
func (l *Layer) columnsOf(ctx context.Context, f viewFile, names []string) (*column.Block, error) {
	out := &column.Block{}
	var missing []string
	for _, name := range names {
		if held, ok := l.columns.Peek(columnKey(f.key, name)); ok {
			out.Rows = held[0].Rows
			out.Add(name, held[0].Columns[0])
		} else {
			missing = append(missing, name)
		}
	}
	if len(missing) == 0 {
		return out, nil
	}
	rows, err := l.read(ctx, f, missing...)
	if err != nil {
		return nil, err
	}
	for i, name := range out.Names {
		rows.Add(name, out.Columns[i])
	}
	return rows, nil
}

var errUnreadable = errors.New("it is gone or damaged")

// readable reports whether a day's output of a view can be used.
func (l *Layer) readable(output snapshot.Output) bool {
	return output.Failure == "" && l.unreadableIn(output) == ""
}

// unreadableIn returns the key of a file that has been found gone or damaged, or "".
func (l *Layer) unreadableIn(output snapshot.Output) string {
	for _, f := range output.Files {
		if _, bad := l.unreadable.Load(f.Key); bad {
			return f.Key
		}
	}
	return ""
}

// read returns the named columns of a file, or all, and offers them to the cache.
func (l *Layer) read(ctx context.Context, f viewFile, names ...string) (*column.Block, error) {
	l.loads.Inc()
	rows, err := dataset.ReadView(ctx, f.store, f.key, f.view, names...)
	if damage.Is(err) {
		if _, known := l.unreadable.Swap(f.key, true); !known {
			l.options.Logger.Warn("cannot read a view file, so queries scan its day until a run has replaced it", "file", f.key, "error", err)
			damage.Reports{Store: f.store, Dataset: f.view.Dataset.Name}.Add(context.WithoutCancel(ctx), l.options.Logger, f.key)
		}
		err = errors.Join(errUnreadable, err)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot load the view file %s: %w", f.key, err)
	}
	for _, name := range rows.Names {
		l.columns.Put(columnKey(f.key, name), rows.Only([]string{name}))
	}
	return rows, nil
}
