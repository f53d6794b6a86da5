package alerts

import (
	"context"
	"encoding/json"
	"slices"
)

// erasure says where a state may still hold the values of a person who was erased. Nothing tells
// whose a group is, as it may be by another field than the erasure's, so all groups are treated alike.
type erasure string

const (
	inFiring erasure = "firing" // until the next check resolves the person's groups
	inOutbox erasure = "outbox" // until the targets have been told of that
)

// Forget follows an erasure from a dataset. Its alerts, also removed ones, check at once, and
// keep the groups and values of no earlier change, but for the messages that have yet to be sent.
func (s *Service) Forget(ctx context.Context, dataset string) error {
	others, err := s.removedWatches(ctx, func(last state) bool { return last.Of.Dataset == dataset })
	for _, w := range append(others, s.watches...) {
		if err == nil && w.Dataset == dataset {
			err = w.forget(ctx)
		}
	}
	return err
}

func (w *watch) forget(ctx context.Context) error {
	err := w.update(ctx, func(s *state) (bool, error) {
		s.Erasure, s.History = inFiring, withoutGroups(s.History)
		return true, nil
	})
	if err != nil {
		return err
	}
	_, _ = w.checkOnce(ctx, true) // an alert that cannot be checked must not hold up the erasure: its next check goes on
	w.mu.Lock()
	newest := w.state.number
	w.mu.Unlock()
	return w.journal.blankBefore(ctx, newest)
}

func withoutGroups(history []Change) []Change {
	history = slices.Clone(history)
	for i := range history {
		history[i].Group, history[i].Values = json.RawMessage("{}"), json.RawMessage("{}")
	}
	return history
}

// settleErasure blanks what came before a state that was just stored, and returns how far its erasure has then come.
func (w *watch) settleErasure(ctx context.Context, s state) erasure {
	if s.Erasure != "" && w.journal.blankBefore(ctx, s.number) == nil && s.Erasure == inOutbox && len(s.Outbox) == 0 {
		return ""
	}
	return s.Erasure // the next write tries again
}
