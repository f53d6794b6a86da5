package embedded

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/millrace/millrace/shared/eventlog"
)

// salvageFile is what an operator creates to have the log go on without its damaged parts.
func (l *Log) salvageFile() string { return filepath.Join(l.dir, "salvage") }

func (l *Log) remedy() string {
	return fmt.Sprintf("stop the server, and either put back a whole copy or create the empty file %s, which keeps all other events and reports these as lost", l.salvageFile())
}

func otherFormat(name string, found uint8) error {
	return fmt.Errorf("%s has format %d, and this version reads format %d", name, found, format)
}

// recover indexes the files, which are known to have reached a cut.
func (l *Log) recover(ctx context.Context, epochs eventlog.Epochs, known eventlog.Cut) error {
	if err := makeDir(l.dir); err != nil {
		return err
	}
	entries, err := os.ReadDir(l.dir) // sorted by name, which is by position
	if err != nil {
		return err
	}
	_, err = os.Stat(l.salvageFile())
	l.salvaging = err == nil
	var empty []string
	for _, entry := range entries {
		name := filepath.Join(l.dir, entry.Name())
		if filepath.Ext(name) != segmentExt {
			continue
		}
		s, err := l.recoverSegment(name)
		if err != nil {
			return err
		}
		if s == nil {
			empty = append(empty, name)
			continue
		}
		l.segments = append(l.segments, s)
		holder, err := epochs.Claim(ctx, eventlog.Epoch{Number: s.stream.Epoch, Log: s.life.String()})
		if err != nil {
			return err
		}
		if holder.Log != s.life.String() {
			return fmt.Errorf("%s does not continue the master data in the store, which was replaced: "+
				"start with the store that this log was written for, or move the folder away to give up its events", entry.Name())
		}
		l.end[s.stream] = max(l.end[s.stream], s.next)
		l.keys.remember(s.marks)
	}
	if err := l.reach(known); err != nil {
		return err
	}
	return errors.Join(removeFiles(empty), l.endSalvage())
}

// recoverSegment indexes a file. It returns nil if no frame is whole. Bad bytes at
// the end are a torn write: an acknowledged frame has a whole one after it.
func (l *Log) recoverSegment(name string) (*segment, error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	var s *segment
	for at := 0; ; {
		skipped, header, body := nextFrame(data[at:])
		if skipped < 0 {
			break
		}
		if s == nil {
			stream := eventlog.Stream{Epoch: header.Epoch}
			first := min(header.First, l.end[stream])
			s = &segment{stream: stream, life: header.Life, first: first, next: first}
		}
		if header.Life != s.life || header.First < s.next {
			return nil, fmt.Errorf("%s has parts of another file: put back a whole copy, or move it away", name)
		}
		if lost := s.skipTo(header.First, l.archived[s.stream]); lost > 0 && !l.salvaging {
			cause := "is damaged"
			if skipped == 0 {
				cause = "does not continue the master data in the store, which is an older one unless a log file is missing or cut short"
			}
			return nil, fmt.Errorf("%s %s, and %d acknowledged events cannot be read: %s", name, cause, lost, l.remedy())
		}
		s.size = int64(at + skipped)
		if err := s.index([][]byte{body}); err != nil {
			return nil, fmt.Errorf("%s is damaged: %w", name, err)
		}
		at = int(s.size)
	}
	if s == nil {
		if len(data) > len(magic) && bytes.HasPrefix(data, []byte(magic)) && data[len(magic)] > format {
			return nil, otherFormat(name, data[len(magic)])
		}
		return nil, nil
	}
	if s.file, err = os.OpenFile(name, os.O_RDWR, 0); err != nil {
		return nil, err
	}
	// A kill between write and sync leaves a whole frame that is not yet durable.
	if err := s.file.Sync(); err != nil {
		return nil, errors.Join(err, s.file.Close())
	}
	return s, nil
}

// skipTo passes over offsets that no frame holds, and returns how many of them master data lacks too.
func (s *segment) skipTo(next, archived int64) (lost int64) {
	if s.next < min(next, archived) { // readers of these, and of all before, turn to master data
		s.entries, s.first, s.next = nil, min(next, archived), min(next, archived)
	}
	for lost = next - s.next; s.next < next; {
		e := entry{entryHeader: entryHeader{Kind: kindLost, Rows: uint32(min(next-s.next, math.MaxUint32))}, first: s.next, last: true}
		s.entries, s.next = append(s.entries, e), e.next()
	}
	return lost
}

// Salvaging reports whether the log has given up events, and master data has yet to record that.
// An index of the log from before may still count them.
func (l *Log) Salvaging() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.salvaging
}

// endSalvage withdraws the operator's consent once it has served, so that it does not cover later damage.
func (l *Log) endSalvage() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.salvaging || slices.ContainsFunc(l.segments, func(s *segment) bool {
		return slices.ContainsFunc(s.entries, func(e entry) bool { return e.Kind == kindLost && e.next() > l.archived[s.stream] })
	}) {
		return nil
	}
	l.salvaging = false
	return os.RemoveAll(l.salvageFile())
}

// nextFrame returns the first whole frame, and how many bytes come before it, or -1 if there is none.
func nextFrame(data []byte) (skipped int, header frameHeader, body []byte) {
	for ; ; skipped++ {
		before := bytes.Index(data[skipped:], []byte(magic))
		if before < 0 {
			return -1, header, nil
		}
		skipped += before
		frame := data[skipped:]
		if _, err := binary.Decode(frame, binary.LittleEndian, &header); err != nil || header.Format != format || uint64(header.Size) > uint64(len(frame)-frameHeaderSize) {
			continue
		}
		body = frame[frameHeaderSize:][:header.Size]
		if header.Checksum == crc32.Update(crc32.Checksum(body, castagnoli()), castagnoli(), frame[:frameHeaderSize-4]) {
			return skipped, header, body
		}
	}
}
