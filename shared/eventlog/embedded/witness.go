package embedded

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/store"
)

const (
	// witnessEvery bounds the events whose loss, with the end of a file or the whole folder, could go unnoticed after a crash.
	witnessEvery    = 5 * time.Second
	witnessPatience = 2 * time.Second
)

// witness is how far the log's files have reached. With it, a file that has lost its end cannot pass
// for one whose last write was torn, nor an old or empty folder for the log. The folder and the store each have one.
type witness struct {
	Format int          `json:"format"`
	End    eventlog.Cut `json:"end"`
	// Keys is the cut before which the folder has every idempotency key.
	Keys eventlog.Cut `json:"keys"`
}

func (l *Log) witnessFile() string { return filepath.Join(l.dir, "closed.json") }

// witnessKey is by host and folder, as another log of the same store may be in use.
func (l *Log) witnessKey() string {
	host, _ := os.Hostname()
	dir, _ := filepath.Abs(l.dir)
	return fmt.Sprintf("%sends/%016x.json", l.shelf.prefix, xxh3.HashString(host+":"+dir))
}

// readWitnesses returns what the folder's and the store's know together.
func (l *Log) readWitnesses(ctx context.Context) (w witness, err error) {
	data, err := os.ReadFile(l.witnessFile())
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return w, err
	}
	if err := json.Unmarshal(data, &w); w.Format > format {
		return w, fmt.Errorf("%s has format %d, and this version reads format %d", l.witnessFile(), w.Format, format)
	} else if err != nil { // the file is not synced, so after a loss of power it may say nothing
		w = witness{}
	}
	l.witnessed, err = store.GetJSON[eventlog.Cut](ctx, l.shelf.store, l.witnessKey(), format)
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrDamaged) {
		err = nil
	}
	w.End = w.End.Max(l.witnessed)
	return w, err
}

// reach makes the log end no earlier than it is known to have. With the operator's consent, what it lacks counts as lost.
func (l *Log) reach(known eventlog.Cut) error {
	if lost := l.end.Behind(known); lost > 0 && !l.salvaging {
		return fmt.Errorf("%d acknowledged events are gone, as the folder is an old copy or a new one, or a file is cut short: %s", lost, l.remedy())
	}
	for _, stream := range known.Streams() {
		if first := l.end[stream]; first < known[stream] {
			gap := &segment{stream: stream, first: first, next: first}
			gap.skipTo(known[stream], 0)
			l.segments, l.end[stream] = append(l.segments, gap), gap.next
		}
	}
	return nil
}

func (l *Log) witness() witness {
	l.mu.Lock()
	defer l.mu.Unlock()
	w := witness{Format: format, End: eventlog.Cut{}, Keys: l.end.Max(nil)}
	for _, s := range l.segments {
		if s.next > l.archived[s.stream] {
			w.End[s.stream] = s.next
		}
	}
	return w
}

func (l *Log) witnessInFolder(w witness) error {
	data, _ := json.Marshal(w) // it is plain data
	if err := os.WriteFile(l.witnessFile(), data, 0o640); !errors.Is(err, syscall.ENOSPC) {
		return err
	}
	return nil // the next start does without it
}

// witnessInStore does its best: the log goes on while the store is down.
func (l *Log) witnessInStore(w witness) {
	ctx, cancel := context.WithTimeout(context.Background(), witnessPatience)
	defer cancel()
	if !l.witnessed.Covers(w.End) && store.PutJSON(ctx, l.shelf.store, l.witnessKey(), format, w.End) == nil {
		l.witnessed = w.End
	}
}

// witnessLoop renews the witnesses beside the writes, so that no request waits for them.
func (l *Log) witnessLoop() {
	ticker := time.NewTicker(witnessEvery)
	defer ticker.Stop()
	for last := l.witness(); ; {
		select {
		case <-ticker.C:
		case <-l.closing:
			return
		}
		w := l.witness()
		if !last.Keys.Covers(w.Keys) && l.witnessInFolder(w) == nil {
			last = w
		}
		l.witnessInStore(w)
	}
}
