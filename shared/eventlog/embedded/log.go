// Package embedded is the event log that needs no broker: decoded column blocks
// in append-only files, synced with group commit and deleted once archived.
//
// Each opening of the log is a new epoch with files of its own. So no file is
// appended to after a crash, and a folder that was wiped or restored from a
// backup can never give an old position to a new event.
package embedded

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/google/uuid"

	"github.com/millrace/millrace/shared/broadcast"
	"github.com/millrace/millrace/shared/diskspace"
	"github.com/millrace/millrace/shared/eventlog"
)

// Log is the embedded log of one dataset.
type Log struct {
	dir    string
	stream eventlog.Stream // of this opening
	life   uuid.UUID
	disks  diskspace.Disks
	shelf  shelf

	requests chan *request
	closing  chan struct{}
	loops    sync.WaitGroup

	witnessed eventlog.Cut // by the store

	trimming sync.Mutex

	writing sync.Mutex // guards the three below, and is held across a sync
	active  *segment
	keys    *keys
	broken  error

	mu        sync.Mutex   // guards the four below, and each segment's entries
	segments  []*segment   // in order of position
	end       eventlog.Cut // covers what is archived too
	archived  eventlog.Cut
	salvaging bool

	changed broadcast.Signal
}

var _ eventlog.Log = (*Log)(nil)

// Open recovers the log in dir and starts a new epoch. Master data holds everything before archived.
// Requests are refused while one of the disks is under its reserve.
func Open(ctx context.Context, dir string, epochs eventlog.Epochs, archived eventlog.Cut, disks ...diskspace.Disk) (*Log, error) {
	l := &Log{
		dir: dir, life: uuid.New(), disks: disks, end: archived.Max(nil), archived: archived.Max(nil),
		requests: make(chan *request), closing: make(chan struct{}),
		keys: newKeys(filepath.Join(dir, "keys")), shelf: shelf{epochs.Store, "logs/" + epochs.Dataset + "/"},
	}
	if err := l.start(ctx, epochs); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open the log in %s: %w", dir, err), l.closeFiles())
	}
	l.loops.Go(l.commitLoop)
	l.loops.Go(l.witnessLoop)
	return l, nil
}

func (l *Log) start(ctx context.Context, epochs eventlog.Epochs) error {
	known, err := l.readWitnesses(ctx)
	if err != nil {
		return err
	}
	damaged, err := l.keys.resume(ctx, epochs, l.archived)
	if err != nil {
		return err
	}
	if len(damaged) > 0 || len(l.keys.files) == 0 {
		known.Keys = nil // so all are fetched
	}
	if err := l.recover(ctx, epochs, known.End); err != nil {
		return err
	}
	if err := l.beginEpoch(ctx, epochs); err != nil {
		return err
	}
	if err := l.fetchKeys(ctx, known.Keys); err != nil {
		return err
	}
	return errors.Join(removeFiles(damaged), l.witnessInFolder(l.witness()))
}

func (l *Log) origin() origin { return origin{l.life, l.stream.Epoch} }

func (l *Log) beginEpoch(ctx context.Context, epochs eventlog.Epochs) error {
	number, err := epochs.Last(ctx)
	for stream := range l.end {
		number = max(number, stream.Epoch)
	}
	for holder := (eventlog.Epoch{}); err == nil && holder.Log != l.life.String(); {
		number++
		holder, err = epochs.Claim(ctx, eventlog.Epoch{Number: number, Log: l.life.String()})
	}
	l.stream = eventlog.Stream{Epoch: number}
	return err
}

// End returns the cut after the last durable event.
func (l *Log) End(context.Context) (eventlog.Cut, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.end.Max(nil), nil
}

// HasEvents reports whether dir holds a log that has not been trimmed away.
func HasEvents(dir string) bool {
	entries, _ := os.ReadDir(dir) // there is mostly no such folder
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return filepath.Ext(e.Name()) == segmentExt })
}

// Release ends the active file, so that no later event keeps it from being deleted.
func (l *Log) Release() (string, error) {
	l.writing.Lock()
	defer l.writing.Unlock()
	if l.active != nil && l.active.next == l.active.first { // its successor would have its name
		return "", nil
	}
	return "", l.sealActive()
}

// Archived deletes the files that lie wholly before the archive's cut.
func (l *Log) Archived(_ context.Context, a eventlog.Archive) error {
	cut := a.Cut
	l.trimming.Lock()
	defer l.trimming.Unlock()
	l.writing.Lock()
	l.mu.Lock()
	l.end, l.archived = l.end.Max(cut), l.archived.Max(cut)
	spent := slices.DeleteFunc(slices.Clone(l.segments), func(s *segment) bool {
		// A failed first write leaves the active file empty, and its successor would have its name.
		return s.next > cut[s.stream] || s == l.active && (s.next == s.first || l.broken != nil)
	})
	l.mu.Unlock()
	if slices.Contains(spent, l.active) {
		l.active = nil
	}
	l.writing.Unlock()
	l.changed.Notify() // another writer's events may be in master data

	err := errors.Join(l.keys.expire(), l.endSalvage())
	for _, s := range spent { // on a full disk, one that has no keys makes room for the others'
		err = errors.Join(err, l.trim(s))
	}
	return err
}

func (l *Log) trim(s *segment) error {
	if err := l.keys.outlive(s, l.disks.Require(diskspace.ForIndex) == nil); err != nil {
		return fmt.Errorf("cannot keep the idempotency keys of %s: %w", s.file.Name(), err)
	}
	l.mu.Lock()
	l.segments = slices.DeleteFunc(l.segments, func(other *segment) bool { return other == s })
	l.mu.Unlock()
	if err := s.remove(); err != nil {
		return fmt.Errorf("cannot trim the log: %w", err)
	}
	return nil
}

// Close finishes the requests being written and refuses later ones.
func (l *Log) Close() error {
	close(l.closing)
	l.loops.Wait()
	l.writing.Lock()
	defer l.writing.Unlock()
	w := l.witness()
	l.witnessInStore(w)
	return errors.Join(l.sealActive(), l.witnessInFolder(w), l.closeFiles())
}

func (l *Log) closeFiles() error {
	err := l.keys.close()
	for _, s := range l.segments {
		err = errors.Join(err, s.close())
	}
	return err
}

// makeDir creates dir and its parents so that they survive a loss of power.
func makeDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if err := makeDir(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	return syncDir(filepath.Dir(dir))
}

func removeFiles(names []string) (err error) {
	for _, name := range names {
		err = errors.Join(err, os.Remove(name))
	}
	return err
}

func syncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
