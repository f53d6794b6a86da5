package snapshot

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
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
	store   store.Store
	dataset string

	mu      sync.Mutex
	latest  *Manifest
	recent  []*Manifest
	changed broadcast.Signal
}

// Open finds a dataset's newest snapshot.
func Open(ctx context.Context, s store.Store, dataset string) (*History, error) {
	h := &History{store: s, dataset: dataset, latest: Empty()}
	for expired := int64(0); ; {
		kept, err := h.Kept(ctx)
		if err != nil || len(kept) == 0 {
			return h, err
		}
		newest := kept[len(kept)-1].Number
		if newest == expired {
			return nil, fmt.Errorf("the snapshots after %s are gone", h.key(newest))
		}
		if _, err = h.Get(ctx, newest); errors.Is(err, store.ErrDamaged) {
			return nil, h.newestIsDamaged(newest)
		} else if !errors.Is(err, ErrExpired) {
			return h, err
		}
		expired = newest // there is a newer one since the listing
	}
}

func (h *History) prefix() string { return "snapshots/" + h.dataset + "/" }

func (h *History) key(number int64) string { return fmt.Sprintf("%s%020d.json", h.prefix(), number) }

// Latest returns the newest snapshot seen, and a channel that closes when there is a newer one.
func (h *History) Latest() (*Manifest, <-chan struct{}) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.latest, h.changed.Next()
}

// Refresh looks for snapshots that other processes published, and returns the newest.
func (h *History) Refresh(ctx context.Context) (*Manifest, error) {
	latest, _ := h.Latest()
	damaged := false // the last one read, which matters only if none follows
	for number := latest.Number + 1; ; number++ {
		switch _, err := h.Get(ctx, number); {
		case errors.Is(err, store.ErrNotFound) && damaged:
			return nil, h.newestIsDamaged(number - 1)
		case errors.Is(err, store.ErrNotFound):
			latest, _ = h.Latest()
			return latest, nil
		case err == nil || errors.Is(err, ErrExpired):
			damaged = false
		case errors.Is(err, store.ErrDamaged):
			damaged = true
		default:
			return nil, err
		}
	}
}

// Get returns a snapshot by its number, or store.ErrNotFound, store.ErrDamaged or ErrExpired.
func (h *History) Get(ctx context.Context, number int64) (*Manifest, error) {
	if m := h.known(number); m != nil {
		return m, nil
	}
	m, err := store.GetJSON[*Manifest](ctx, h.store, h.key(number), format)
	if errors.Is(err, store.ErrDamaged) {
		m, err = h.mend(ctx, number, err)
	}
	if err != nil {
		return nil, err
	}
	if m == nil {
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
	next.ID, next.Number = uuid.NewString(), base.Number+1
	if err := store.CommitJSON(ctx, h.store, h.key(next.Number), format, &next); errors.Is(err, store.ErrExists) {
		return nil, ErrConflict
	} else if err != nil {
		return nil, fmt.Errorf("cannot publish snapshot %d: %w", next.Number, err)
	}
	h.remember(&next)
	if err := h.putSpare(ctx, &next); err != nil {
		slog.WarnContext(ctx, "cannot write a snapshot's spare copy; housekeeping tries again", "key", h.spareKey(), "error", err)
	}
	return &next, nil
}
