package dataset

import (
	"context"
	"errors"

	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/store"
)

const lossFormat = 1

// losses counts lost offsets by stream.
type losses map[eventlog.Stream]int64

func (h *Handle) lossKey() string { return "losses/" + h.Name + ".json" }

func (h *Handle) readAccepted(ctx context.Context) (losses, error) {
	accepted, err := store.GetJSON[losses](ctx, h.Store, h.lossKey(), lossFormat)
	if errors.Is(err, store.ErrNotFound) {
		return losses{}, nil
	}
	return accepted, err
}

func (accepted losses) beyond(p eventlog.Progress) (lost int64) {
	for stream, counts := range p.Counts {
		lost += max(counts.Lost-accepted[stream], 0)
	}
	return lost
}

// Unaccepted returns how many of the offsets that p counts as lost no operator has accepted.
func (h *Handle) Unaccepted(ctx context.Context, p eventlog.Progress) (int64, error) {
	known, _ := h.accepted.Load().(losses)
	if known.beyond(p) == 0 {
		return 0, nil
	}
	accepted, err := h.readAccepted(ctx)
	if err != nil {
		return 0, err
	}
	h.accepted.Store(accepted)
	return accepted.beyond(p), nil
}

// AcceptLoss records that answers may go on without the offsets that p counts as lost, and returns how many were new.
func (h *Handle) AcceptLoss(ctx context.Context, p eventlog.Progress) (int64, error) {
	accepted, err := h.readAccepted(ctx)
	lost := accepted.beyond(p)
	if err != nil || lost == 0 {
		return 0, err
	}
	for stream, counts := range p.Counts {
		if counts.Lost > accepted[stream] {
			accepted[stream] = counts.Lost
		}
	}
	return lost, store.PutJSON(ctx, h.Store, h.lossKey(), lossFormat, accepted)
}
