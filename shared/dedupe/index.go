package dedupe

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/google/uuid"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/eventlog"
)

// openKeys is how many keys are held whole in memory before they go to a file.
const openKeys = 1 << 17

// ErrDamaged means that one of an index's files has changed since it was opened.
var ErrDamaged = errors.New("a local file of dedupe keys is damaged")

// Index tells, as events arrive, which are repeats. It holds the keys of the
// events it has seen, and the batch layer's for their days, in local files.
// It is safe for concurrent use, but for one call of Tidy at a time.
type Index struct {
	rule Rule
	dir  string

	mu       sync.Mutex
	open     map[hash]struct{}
	unsealed []*column.Block // positions of the repeats that are in no file
	own      []*localFile    // oldest first
	byDay    map[int64][]*localFile
}

type localFile struct {
	*set
	opened  *os.File
	repeats *column.Block
}

func (f *localFile) name() string { return filepath.Base(f.opened.Name()) }

// OpenIndex takes up the files in dir that Seal named, and deletes any others.
func OpenIndex(rule Rule, dir string, sealed []string) (*Index, error) {
	ix := &Index{rule: rule, dir: dir, open: map[hash]struct{}{}, byDay: map[int64][]*localFile{}}
	for _, name := range sealed {
		opened, err := os.Open(filepath.Join(dir, name))
		if err == nil {
			var f *localFile
			if f, err = load(opened); err == nil {
				ix.own = append(ix.own, f)
			}
		}
		if err != nil {
			return nil, errors.Join(err, ix.Close())
		}
	}
	return ix, ix.sweep(nil)
}

// load takes over an open file.
func load(opened *os.File) (_ *localFile, err error) {
	defer func() {
		if err != nil {
			err = errors.Join(fmt.Errorf("cannot read %s: %w", opened.Name(), err), opened.Close())
		}
	}()
	info, err := opened.Stat()
	if err != nil {
		return nil, err
	}
	header, err := openFile(opened, info.Size())
	if err != nil {
		return nil, err
	}
	f := &localFile{opened: opened}
	if f.repeats, err = header.repeats(); err == nil {
		f.set, err = loadSet(header)
	}
	return f, err
}

func (ix *Index) create(write func(io.Writer) error) (*localFile, error) {
	if err := os.MkdirAll(ix.dir, 0o750); err != nil {
		return nil, err
	}
	created, err := os.Create(filepath.Join(ix.dir, uuid.NewString()))
	if err != nil {
		return nil, err
	}
	if err := write(created); err != nil {
		return nil, errors.Join(err, created.Close(), os.Remove(created.Name()))
	}
	return load(created)
}

// Knows reports whether Import was called for a day.
func (ix *Index) Knows(day int64) bool {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	_, ok := ix.byDay[day]
	return ok
}

// Import copies the batch layer's files of keys for a day. It must come before that day's first event.
func (ix *Index) Import(day int64, files []func(io.Writer) error) error {
	var imported []*localFile
	for _, write := range files {
		f, err := ix.create(write)
		if err != nil {
			return errors.Join(err, closeAll(imported))
		}
		// It is read through its descriptor, and a restart copies it anew.
		f.repeats, imported = nil, append(imported, f)
		_ = os.Remove(f.opened.Name()) // or a sweep has
	}
	ix.mu.Lock()
	defer ix.mu.Unlock()
	ix.byDay[day] = imported
	return nil
}

// Filter returns the events that are not repeats, and remembers their keys.
func (ix *Index) Filter(events *column.Block) (*column.Block, error) {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	var repeated []uint32
	for k := range ix.rule.keys(events) {
		seen, err := ix.contains(k)
		if err != nil {
			return nil, err
		}
		if seen {
			repeated = append(repeated, uint32(k.row))
		} else {
			ix.open[k.hash] = struct{}{}
		}
	}
	if len(repeated) > 0 {
		positions := events.Only(eventlog.PositionColumns()).Take(repeated).Compact()
		ix.unsealed, events = append(ix.unsealed, positions), NewRepeats(positions).Drop(events)
	}
	if len(ix.open) >= openKeys {
		return events, ix.seal()
	}
	return events, nil
}

func (ix *Index) contains(k keyed) (bool, error) {
	if _, ok := ix.open[k.hash]; ok {
		return true, nil
	}
	for _, files := range [2][]*localFile{ix.own, ix.byDay[k.day]} {
		for _, f := range files {
			if found, err := f.contains(k.hash); found || err != nil {
				return found, err
			}
		}
	}
	return false, nil
}

// Spills reports whether filtering so many events may write a file.
func (ix *Index) Spills(events int) bool {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	return len(ix.open)+events >= openKeys
}

// Size returns the bytes of the keys in the index's own files, which is about what Tidy may copy.
func (ix *Index) Size() (bytes int64) {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	for _, f := range ix.own {
		bytes += f.count * hashSize
	}
	return bytes
}

// Repeats returns the positions of all the events that Filter has dropped, for NewRepeats.
func (ix *Index) Repeats() []*column.Block {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	blocks := slices.Clone(ix.unsealed)
	for _, f := range ix.own {
		blocks = append(blocks, f.repeats)
	}
	return blocks
}

// Seal writes what is only in memory, and names the files from which OpenIndex can resume.
func (ix *Index) Seal() ([]string, error) {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	err := ix.seal()
	return names(ix.own), err
}

func names(files []*localFile) []string {
	out := make([]string, len(files))
	for i, f := range files {
		out[i] = f.name()
	}
	return out
}

func joined(blocks ...*column.Block) *column.Block {
	all := column.NewBlock(eventlog.PositionFields())
	for _, b := range blocks {
		all.Append(b)
	}
	return all
}

func (ix *Index) seal() error {
	if len(ix.open) == 0 && len(ix.unsealed) == 0 {
		return nil
	}
	sorted := slices.SortedFunc(maps.Keys(ix.open), hash.compare)
	f, err := ix.create(func(w io.Writer) error {
		return writeFile(w, joined(ix.unsealed...), int64(len(sorted)), slices.Values(sorted))
	})
	if err == nil {
		clear(ix.open)
		ix.own, ix.unsealed = append(ix.own, f), nil
	}
	return err
}

// Tidy merges files of like size, so that a key is looked for in few. It then
// deletes those that neither the index nor the list last saved from Seal needs.
func (ix *Index) Tidy(saved []string) error {
	for {
		ix.mu.Lock()
		files := slices.Clone(ix.own)
		ix.mu.Unlock()
		at := -1
		for i := range max(len(files)-1, 0) {
			if pair := files[i].count + files[i+1].count; files[i].count <= 2*files[i+1].count && (at < 0 || pair < files[at].count+files[at+1].count) {
				at = i
			}
		}
		if at < 0 {
			return ix.sweep(saved)
		}
		merged, err := ix.merge(files[at], files[at+1])
		if err != nil {
			return err
		}
		ix.mu.Lock()
		ix.own = slices.Replace(ix.own, at, at+2, merged)
		ix.mu.Unlock()
		if err := closeAll(files[at : at+2]); err != nil {
			return err
		}
	}
}

// merge joins two files, which have no key in common.
func (ix *Index) merge(a, b *localFile) (*localFile, error) {
	left, right := cursor{file: a.file}, cursor{file: b.file}
	hashes := func(yield func(hash) bool) {
		x, moreLeft := left.read()
		y, moreRight := right.read()
		for going := true; going && (moreLeft || moreRight); {
			if moreLeft && (!moreRight || x.compare(y) < 0) {
				going = yield(x)
				x, moreLeft = left.read()
			} else {
				going = yield(y)
				y, moreRight = right.read()
			}
		}
	}
	return ix.create(func(w io.Writer) error {
		err := writeFile(w, joined(a.repeats, b.repeats), a.count+b.count, hashes)
		if unread := errors.Join(left.err, right.err); unread != nil {
			return fmt.Errorf("%w: %w", ErrDamaged, unread)
		}
		return err
	})
}

func (ix *Index) sweep(keep []string) error {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	keep = append(names(ix.own), keep...)
	entries, err := os.ReadDir(ix.dir)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if !slices.Contains(keep, entry.Name()) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(ix.dir, entry.Name())))
		}
	}
	return err
}

// Close closes the files.
func (ix *Index) Close() error {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	err := closeAll(ix.own)
	for _, files := range ix.byDay {
		err = errors.Join(err, closeAll(files))
	}
	return err
}

func closeAll(files []*localFile) (err error) {
	for _, f := range files {
		err = errors.Join(err, f.opened.Close())
	}
	return err
}
