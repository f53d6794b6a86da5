package diskcache

import (
	"container/list"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/millrace/millrace/shared/diskspace"
	"github.com/millrace/millrace/shared/store"
)

// trustFor is how long a verified copy is used unverified. A disk can flip a bit and leave the modification time.
const trustFor = time.Minute

// A folder holds the copies within a budget. Calls for one key must not overlap.
type folder struct {
	dir    string
	budget int64
	disk   diskspace.Disk

	mu      sync.Mutex
	byUse   list.List // of *entry, the most recently used first
	byName  map[string]*list.Element
	held    int64 // bytes of the entries
	writing int64 // bytes set aside for unfinished copies
}

type entry struct {
	name string
	size int64
	// sound is the file's modification time when this process last knew it to be intact.
	sound    time.Time
	verified time.Time
}

// openFolder takes over the copies in dir, and leaves alone whatever else is there.
func openFolder(dir string, budget int64) (*folder, error) {
	f := &folder{dir: dir, budget: budget, byName: map[string]*list.Element{}}
	if err := os.MkdirAll(dir, 0o777); errors.Is(err, syscall.ENOSPC) {
		return f, nil
	} else if err != nil {
		return nil, err
	}
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var copies []fs.FileInfo
	for _, file := range files {
		match := ownName.FindStringSubmatch(file.Name())
		if match == nil {
			continue
		}
		if unfinished := match[1] != ""; unfinished {
			_ = os.Remove(f.path(file.Name()))
		} else if info, err := file.Info(); err == nil {
			copies = append(copies, info)
		}
	}
	slices.SortFunc(copies, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, info := range copies {
		f.insert(&entry{name: info.Name(), size: info.Size()})
	}
	f.evict()
	return f, nil
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

// open returns the copy of key, or nil if there is no intact one.
func (f *folder) open(key string) store.Object {
	e := f.use(nameOf(key))
	if e == nil {
		return nil
	}
	if file, err := os.Open(f.path(e.name)); err == nil {
		object := localObject{io.NewSectionReader(file, 0, max(e.size-trailerBytes, 0)), file}
		info, err := file.Stat()
		trusted := err == nil && info.ModTime().Equal(e.sound) && time.Since(e.verified) < trustFor
		if err == nil && info.Size() == e.size && (trusted || object.intact(key)) {
			if !trusted {
				e.verified = time.Now()
			}
			f.touch(e)
			return object
		}
		_ = file.Close()
	}
	f.remove(key)
	return nil
}

// touch marks an intact copy as used, for the next process to see. If that fails it is verified again.
func (f *folder) touch(e *entry) {
	_ = os.Chtimes(f.path(e.name), time.Time{}, time.Now())
	if info, err := os.Stat(f.path(e.name)); err == nil {
		e.sound = info.ModTime()
	}
}

// add copies size bytes of source, unless they do not fit the budget. There must be no copy of key.
func (f *folder) add(key string, source io.Reader, size int64) error {
	e := &entry{name: nameOf(key), size: size + trailerBytes, verified: time.Now()}
	if !f.reserve(e.size) {
		return nil
	}
	err := f.write(e.name, func(file io.Writer) error { return writeCopy(file, key, source, size) })
	if err == nil {
		f.touch(e)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.writing -= e.size
	if err == nil {
		f.insert(e)
	}
	return err
}

func (f *folder) write(name string, fill func(io.Writer) error) error {
	if err := os.MkdirAll(f.dir, 0o777); err != nil {
		return err
	}
	file, err := os.CreateTemp(f.dir, name+".*")
	if err != nil {
		return err
	}
	if err = errors.Join(fill(file), file.Close()); err == nil {
		err = os.Rename(file.Name(), f.path(name))
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}

func (f *folder) use(name string) *entry {
	f.mu.Lock()
	defer f.mu.Unlock()
	element, ok := f.byName[name]
	if !ok {
		return nil
	}
	f.byUse.MoveToFront(element)
	return element.Value.(*entry)
}

func (f *folder) reserve(size int64) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.writing+size > f.budget || !f.makeRoom(f.writing+size) {
		return false
	}
	f.writing += size
	f.evict()
	return true
}

func (f *folder) remove(key string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if element, ok := f.byName[nameOf(key)]; ok {
		f.drop(element)
	}
}

// clear goes by the folder, not the entries, so that a copy that once could not be deleted is tried again.
func (f *folder) clear() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for f.byUse.Len() > 0 {
		f.drop(f.byUse.Back())
	}
	files, err := os.ReadDir(f.dir)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	for _, file := range files {
		if !ownName.MatchString(file.Name()) {
			continue
		}
		if failure := os.Remove(f.path(file.Name())); !errors.Is(failure, os.ErrNotExist) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

// The methods below need f.mu.

func (f *folder) insert(e *entry) {
	f.byName[e.name] = f.byUse.PushFront(e)
	f.held += e.size
}

// makeRoom drops copies until size more bytes would leave the disk to the other writers, and reports whether they would.
func (f *folder) makeRoom(size int64) bool {
	lacking := f.disk.Lacks(diskspace.ForCache + size)
	if size > 0 && lacking > f.held {
		return false
	}
	for keep := f.held - lacking; f.held > keep && f.byUse.Len() > 0; {
		f.drop(f.byUse.Back())
	}
	return true
}

func (f *folder) evict() {
	for f.held+f.writing > f.budget && f.byUse.Len() > 0 {
		f.drop(f.byUse.Back())
	}
}

func (f *folder) drop(element *list.Element) {
	e := f.byUse.Remove(element).(*entry)
	delete(f.byName, e.name)
	f.held -= e.size
	_ = os.Remove(f.path(e.name)) // it may be gone already
}
