package embedded

import (
	"errors"
	"fmt"
	"io"
	"runtime"

	"github.com/millrace/millrace/shared/diskspace"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/problem"
)

// commitLoop writes all the requests that arrived during one sync with the next.
func (l *Log) commitLoop() {
	for {
		select {
		case first := <-l.requests:
			l.commit(l.gather(first))
		case <-l.closing:
			return
		}
	}
}

func (l *Log) gather(first *request) []*request {
	// A sync can hold a processor, so requests that are ready may not have run yet.
	runtime.Gosched()
	group := []*request{first}
	for size := len(*first.entries); size < segmentSize; {
		select {
		case r := <-l.requests:
			group, size = append(group, r), size+len(*r.entries)
		default:
			return group
		}
	}
	return group
}

func (l *Log) commit(group []*request) {
	l.writing.Lock()
	defer l.writing.Unlock()
	var (
		chunks  [][]byte
		waiting []*request
		size    int64
		pending = map[keyHash]mark{}
	)
	for _, r := range group {
		first, repeat := pending[r.mark.Key]
		var err error
		if r.keyed && !repeat {
			first, repeat, err = l.keys.find(r.mark)
		}
		switch {
		case err != nil:
			r.done <- fmt.Errorf("cannot look up the idempotency key: %w", err)
			continue
		case repeat && first.Digest != r.mark.Digest:
			r.done <- eventlog.ErrKeyReused
			continue
		case repeat:
			r.mark.Receipt = first.Receipt
		case r.keyed:
			pending[r.mark.Key] = r.mark
			fallthrough
		default:
			chunks, size = append(chunks, *r.entries), size+int64(len(*r.entries))
		}
		waiting = append(waiting, r)
	}
	var err error
	if len(chunks) > 0 {
		if err = l.disks.Require(diskspace.Reserve + size); err != nil {
			err = problem.Unavailable("ingest is paused, and nothing was stored: %v", err)
		} else if err = l.write(chunks); err != nil {
			err = fmt.Errorf("cannot write to the log: %w", err)
		}
	}
	for _, r := range waiting {
		r.done <- err
	}
}

func (l *Log) write(chunks [][]byte) error {
	if l.broken != nil && l.undoFrame() != nil {
		return l.broken
	}
	if l.active != nil && l.active.size >= segmentSize {
		if err := l.sealActive(); err != nil {
			return err
		}
	}
	if l.active == nil {
		l.mu.Lock()
		next := l.end[l.stream]
		l.mu.Unlock()
		created, err := createSegment(l.dir, l.stream, l.life, next)
		if err != nil {
			return err
		}
		l.active = created
		l.mu.Lock()
		l.segments = append(l.segments, created)
		l.mu.Unlock()
	}
	if err := l.active.writeFrame(chunks); err != nil {
		return errors.Join(err, l.undoFrame())
	}
	defer l.active.confirm()
	defer l.changed.Notify()
	l.mu.Lock()
	defer l.mu.Unlock()
	known := len(l.active.marks)
	err := l.active.index(chunks)
	l.keys.remember(l.active.marks[known:])
	l.end[l.stream] = l.active.next
	return err
}

// undoFrame removes a frame that failed. If it stayed, a restart could find it
// whole, at offsets that later events have been given.
func (l *Log) undoFrame() error {
	file := l.active.file
	_, err := file.Seek(l.active.size, io.SeekStart)
	if err = errors.Join(err, file.Truncate(l.active.size), file.Sync()); err != nil {
		l.broken = fmt.Errorf("a failed write could not be undone, so check the disk: %w", err)
		return l.broken
	}
	l.broken = nil
	l.active.confirm()
	return nil
}

// sealActive ends the file with an empty frame that is synced.
func (l *Log) sealActive() error {
	s := l.active
	if s == nil || l.broken != nil && l.undoFrame() != nil {
		return l.broken
	}
	if err := s.writeFrame(nil); err != nil {
		return errors.Join(err, l.undoFrame())
	}
	l.active = nil
	return nil
}
