package dataset

import (
	"context"
	"errors"

	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/store"
)

const lossFormat = 1

// losses is what an operator has accepted, by stream.
type losses map[eventlog.Stream]loss

// loss is a number of lost offsets, all before one offset.
type loss struct {
	Count  int64 `json:"count"`
	Before int64 `json:"before"`
}

// beyond returns how many of a stream's lost offsets are not accepted. The count alone
// cannot tell: the archiver may yet commit records that the speed layer found expired.
func (accepted loss) beyond(c eventlog.Counts) int64 {
	if c.Lost > accepted.Count {
		return c.Lost - accepted.Count
	}
	return min(c.Lost, max(c.LostBefore-accepted.Before, 0))
}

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
		lost += accepted[stream].beyond(counts)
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
		if accepted[stream].beyond(counts) > 0 {
			accepted[stream] = loss{Count: counts.Lost, Before: max(counts.LostBefore, accepted[stream].Before)}
		}
	}
	return lost, store.PutJSON(ctx, h.Store, h.lossKey(), lossFormat, accepted)
}
