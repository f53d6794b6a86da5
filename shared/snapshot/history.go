package snapshot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/google/uuid"

	"github.com/millrace/millrace/shared/broadcast"
	"github.com/millrace/millrace/shared/store"
)

const (
	format     = 1
	remembered = 4 // queries ask for the newest snapshot and, during a handoff, the one before
)

// ErrConflict means that another run published the snapshot's number first.
var ErrConflict = errors.New("another run published a snapshot first")

// History is the snapshots of one dataset, numbered from 1 without gaps. It is safe for concurrent use.
type History struct {
	store  store.Store
	prefix string

	mu      sync.Mutex
	latest  *Manifest
	recent  []*Manifest
	changed broadcast.Signal
}

// Open finds a dataset's newest snapshot.
func Open(ctx context.Context, s store.Store, dataset string) (*History, error) {
	h := &History{store: s, prefix: "snapshots/" + dataset + "/", latest: Empty()}
	for expired := int64(0); ; {
		kept, err := h.Kept(ctx)
		if err != nil || len(kept) == 0 {
			return h, err
		}
		newest := kept[len(kept)-1].Number
		if newest == expired {
			return nil, fmt.Errorf("the snapshots after %s are gone", h.key(newest))
		}
		if _, err = h.Get(ctx, newest); !errors.Is(err, ErrExpired) {
			return h, err
		}
		expired = newest // there is a newer one since the listing
	}
}

func (h *History) key(number int64) string { return fmt.Sprintf("%s%020d.json", h.prefix, number) }

// Latest returns the newest snapshot seen, and a channel that closes when there is a newer one.
func (h *History) Latest() (*Manifest, <-chan struct{}) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.latest, h.changed.Next()
}

// Refresh looks for snapshots that other processes published, and returns the newest.
func (h *History) Refresh(ctx context.Context) (*Manifest, error) {
	latest, _ := h.Latest()
	for number := latest.Number + 1; ; number++ {
		if _, err := h.Get(ctx, number); errors.Is(err, store.ErrNotFound) {
			latest, _ = h.Latest()
			return latest, nil
		} else if err != nil && !errors.Is(err, ErrExpired) {
			return nil, err
		}
	}
}

// Get returns a snapshot by its number, or store.ErrNotFound or ErrExpired.
func (h *History) Get(ctx context.Context, number int64) (*Manifest, error) {
	if m := h.known(number); m != nil {
		return m, nil
	}
	data, err := store.ReadAll(ctx, h.store, h.key(number))
	if err != nil {
		return nil, err
	}
	m := new(Manifest)
	if err := json.Unmarshal(data, m); err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", h.key(number), err)
	}
	if m.Format != format {
		return nil, fmt.Errorf("cannot read %s: it has format %d, and this version reads format %d", h.key(number), m.Format, format)
	}
	if m.Expired {
		return nil, ErrExpired
	}
	h.remember(m)
	return m, nil
}

func (h *History) known(number int64) *Manifest {
	h.mu.Lock()
	defer h.mu.Unlock()
	if number == h.latest.Number {
		return h.latest
	}
	for _, m := range h.recent {
		if m.Number == number && m.Erasures == h.latest.Erasures {
			return m
		}
	}
	if number == 0 {
		return Empty()
	}
	return nil
}

func (h *History) remember(m *Manifest) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.recent = append([]*Manifest{m}, h.recent[:min(len(h.recent), remembered-1)]...)
	if m.Number > h.latest.Number {
		h.latest = m
		h.changed.Notify()
	}
}

// Publish makes next, which was built on base, the snapshot after it.
func (h *History) Publish(ctx context.Context, base *Manifest, next Manifest) (*Manifest, error) {
	if !next.Cut.Covers(base.Cut) {
		return nil, fmt.Errorf("cannot publish a snapshot whose cut %v is before that of snapshot %d, %v", next.Cut, base.Number, base.Cut)
	}
	next.Format, next.ID, next.Number = format, uuid.NewString(), base.Number+1
	data, err := json.Marshal(next)
	if err != nil {
		return nil, err
	}
	if err := store.Commit(ctx, h.store, h.key(next.Number), data); errors.Is(err, store.ErrExists) {
		return nil, ErrConflict
	} else if err != nil {
		return nil, fmt.Errorf("cannot publish snapshot %d: %w", next.Number, err)
	}
	h.remember(&next)
	return &next, nil
}
