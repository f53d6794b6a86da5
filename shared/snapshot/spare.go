package snapshot

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/millrace/millrace/shared/store"
)

// spareKey holds a second copy of the newest manifest. The one before is no stand-in for it, as it may lack
// rules and loads; a backup is seldom new enough to have it; and only it lists the views of sealed days.
func (h *History) spareKey() string { return "snapshots/" + h.dataset + ".json" }

func (h *History) putSpare(ctx context.Context, m *Manifest) error {
	return store.PutJSON(ctx, h.store, h.spareKey(), format, m)
}

// renewSpare replaces a spare that is missing, damaged or out of date.
func (h *History) renewSpare(ctx context.Context) error {
	latest, _ := h.Latest()
	spare, _ := store.GetJSON[*Manifest](ctx, h.store, h.spareKey(), format) // whatever the fault, it is written anew
	if latest.Number == 0 || spare != nil && spare.Number >= latest.Number {
		return nil
	}
	return h.putSpare(ctx, latest)
}

// mend returns a damaged manifest from the spare, and writes it back. If the spare is of another it returns damage.
func (h *History) mend(ctx context.Context, number int64, damage error) (*Manifest, error) {
	spare, err := store.GetJSON[*Manifest](ctx, h.store, h.spareKey(), format)
	switch {
	case err != nil && !errors.Is(err, store.ErrNotFound) && !errors.Is(err, store.ErrDamaged):
		return nil, err
	case spare == nil || spare.Number != number:
		return nil, damage
	}
	if err := store.PutJSON(ctx, h.store, h.key(number), format, spare); err != nil {
		slog.WarnContext(ctx, "cannot replace a damaged snapshot, so its spare copy is used", "key", h.key(number), "error", err)
	} else {
		slog.WarnContext(ctx, "replaced a damaged snapshot with its spare copy", "key", h.key(number))
	}
	return spare, nil
}

func (h *History) newestIsDamaged(number int64) error {
	return fmt.Errorf("cannot read %s, the newest snapshot, which has no sound spare copy: %w: restore it from a backup; "+
		"or, unless retention has sealed days, stop all roles, move %s out of the store and run `millrace job %s`",
		h.key(number), store.ErrDamaged, h.prefix(), h.dataset)
}
