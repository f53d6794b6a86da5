package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/store"
)

const (
	// stubSize is more than any stub has, and less than any manifest.
	stubSize = 100
	// stubLife is far longer than a process could be paused and still build on the snapshot before.
	stubLife = 30 * 24 * time.Hour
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
	infos, err := h.store.List(ctx, h.prefix, "")
	for _, info := range infos {
		number, err := strconv.ParseInt(strings.TrimSuffix(path.Base(info.Key), ".json"), 10, 64)
		if err != nil {
			return nil, fmt.Errorf("cannot read the number of the snapshot %s: %w", info.Key, err)
		}
		// A damaged newest manifest must not pass for a stub, or the one before would be served.
		if info.Size >= stubSize || info.Key == infos[len(infos)-1].Key {
			kept = append(kept, Entry{Number: number, Written: info.Modified})
		}
	}
	return kept, err
}

// Expire replaces the snapshots before a number with stubs, and returns how many.
// Without the stub, a process that had not seen a snapshot could publish another under its number.
func (h *History) Expire(ctx context.Context, before int64) (expired int64, err error) {
	infos, err := h.store.List(ctx, h.prefix, "")
	for i := 0; i < len(infos)-1 && infos[i].Key < h.key(before) && err == nil; i++ {
		if infos[i].Size >= stubSize {
			err = store.PutBytes(ctx, h.store, infos[i].Key, fmt.Appendf(nil, `{"format":%d,"expired":true}`, format))
			expired++
		} else if time.Since(infos[i].Modified) > stubLife {
			err = h.store.Delete(ctx, infos[i].Key)
		}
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
		number = first - 1 + int64(sort.Search(len(kept), func(i int) bool {
			m, failure := h.Get(ctx, kept[i].Number)
			err = cmp.Or(err, failure)
			return failure != nil || m.Created.Truncate(time.Microsecond).After(ref.Time)
		}))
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
