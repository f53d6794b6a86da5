package snapshot

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/store"
)

const (
	// stubLife is far longer than a process could be paused and still build on the snapshot before.
	stubLife = 30 * 24 * time.Hour
	// fewestStubs is how many of the newest numbers stay taken whatever the clock says.
	fewestStubs = 3000
	// firstMillis is where numbers start to mean times: 1971, in epoch milliseconds.
	firstMillis = 365 * 24 * 3600 * 1000
)

// ErrExpired means that a snapshot is no longer kept.
var ErrExpired = errors.New("the snapshot is no longer kept")

// Entry is a snapshot as a listing shows it.
type Entry struct {
	Number  int64
	Written time.Time
}

// Kept returns the snapshots that have not expired, oldest first.
func (h *History) Kept(ctx context.Context) (kept []Entry, err error) {
	infos, err := h.store.List(ctx, h.prefix(), "")
	for _, info := range infos {
		number, err := strconv.ParseInt(strings.TrimSuffix(path.Base(info.Key), ".json"), 10, 64)
		if err != nil {
			return nil, fmt.Errorf("cannot read the number of the snapshot %s: %w", info.Key, err)
		}
		// A damaged newest manifest must not pass for a stub, or the one before would be served.
		if info.Size != store.NullSize || info.Key == infos[len(infos)-1].Key {
			kept = append(kept, Entry{Number: number, Written: info.Modified})
		}
	}
	return kept, err
}

// Expire replaces the snapshots before a number with stubs, and returns how many.
// Without the stub, a process that had not seen a snapshot could publish another under its number.
func (h *History) Expire(ctx context.Context, before int64) (expired int64, err error) {
	infos, err := h.store.List(ctx, h.prefix(), "")
	for i := 0; i < len(infos)-1 && infos[i].Key < h.key(before) && err == nil; i++ {
		if infos[i].Size != store.NullSize {
			err = store.PutJSON[*Manifest](ctx, h.store, infos[i].Key, format, nil)
			expired++
		} else if len(infos)-i > fewestStubs && time.Since(infos[i].Modified) > stubLife {
			err = h.store.Delete(ctx, infos[i].Key)
		}
	}
	if err == nil {
		err = h.renewSpare(ctx) // an old one would outlive an erasure
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.recent = slices.DeleteFunc(h.recent, func(m *Manifest) bool { return m.Number < before })
	return expired, err
}

// Ref names a snapshot by its number or, if Time is set, as the newest at that time.
type Ref struct {
	Number int64     `json:"number,omitempty"`
	Time   time.Time `json:"time,omitzero"`
}

// ParseRef reads a snapshot's number, or a time as queries spell it.
func ParseRef(text string, now time.Time) (Ref, error) {
	if number, err := strconv.ParseInt(text, 10, 64); err == nil && number >= 0 && number < firstMillis {
		return Ref{Number: number}, nil
	}
	at, _, err := calendar.ParseInstant(text, now, time.UTC, false)
	if err != nil {
		return Ref{}, fmt.Errorf("give a snapshot's number, or a time: %w", err)
	}
	return Ref{Time: time.UnixMicro(at).UTC()}, nil
}

// Find returns the snapshot that ref names, or a problem that says which are kept.
func (h *History) Find(ctx context.Context, ref Ref) (*Manifest, error) {
	kept, err := h.Kept(ctx)
	if err != nil {
		return nil, err
	}
	first, last := int64(1), int64(0)
	if len(kept) > 0 {
		first, last = kept[0].Number, kept[len(kept)-1].Number
	}
	number := ref.Number
	if !ref.Time.IsZero() {
		number, err = h.newestAt(ctx, ref.Time, first, last)
	}
	switch {
	case err != nil:
		return nil, err
	case number > last:
		return nil, problem.NotFound("there is no snapshot %d: the newest is %d", number, last)
	case number > 0 && number < first:
		return nil, problem.New(http.StatusGone, "that snapshot is no longer kept, by housekeeping.keep_snapshots or an erasure: the oldest is %d", first)
	}
	return h.Get(ctx, number)
}

// newestAt returns the last of the snapshots first to last that was made by a time, or first-1.
// A damaged one is an error only if it could be that one.
func (h *History) newestAt(ctx context.Context, at time.Time, first, last int64) (int64, error) {
	var doubt error // why the one after last could not be read
	for first <= last {
		middle := first + (last-first)/2
		sound := middle
		m, err := h.Get(ctx, sound)
		damage := err
		for errors.Is(err, store.ErrDamaged) && sound < last {
			sound++
			m, err = h.Get(ctx, sound)
		}
		switch {
		case errors.Is(err, ErrExpired) || err == nil && !m.Created.Truncate(time.Microsecond).After(at):
			first = sound + 1
		case err == nil || errors.Is(err, store.ErrDamaged):
			last, doubt = middle-1, damage
		default:
			return 0, err
		}
	}
	return last, doubt
}
