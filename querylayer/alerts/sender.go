package alerts

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/millrace/millrace/shared/retry"
)

const (
	// renewAfter is the age of a claim past which no sending begins on it.
	renewAfter = 10 * time.Second
	// takeOverAfter leaves time to end the last sending that a claim allows, and to record it.
	takeOverAfter = renewAfter + sendLimit + 10*time.Second
	// lookEvery is how often a process reads the state while its messages are another's to send.
	lookEvery = 2 * time.Second
)

// claim names the process that sends the outbox. Each renewal has a new token.
type claim struct {
	Owner string `json:"owner"`
	Token string `json:"token"`
}

// tenure is what a process knows of the claim. It compares no clock but its own monotonic one.
type tenure struct {
	owner string
	last  claim
	own   bool
	since time.Time // before an own claim was written, or after another's was read
}

// take returns a new claim, which counts once it is stored.
func (t *tenure) take() claim {
	t.last, t.own, t.since = claim{t.owner, uuid.NewString()}, true, time.Now()
	return t.last
}

// judge reports whether this process may send on the stored claim, and if not, whether it may replace it.
func (t *tenure) judge(stored claim) (held, free bool) {
	if stored != t.last {
		t.last, t.own, t.since = stored, false, time.Now()
	}
	age := time.Since(t.since)
	return t.own && age < renewAfter, stored.Owner == t.owner || age >= takeOverAfter
}

func (s *state) lettersTo(target string) []letter {
	return slices.DeleteFunc(slices.Clone(s.Outbox), func(l letter) bool { return l.Target != target })
}

// awaitLetters returns a target's letters once this process is the one to send them, and none only once ctx has ended.
func (w *watch) awaitLetters(ctx context.Context, target string) (letters []letter) {
	for len(letters) == 0 && ctx.Err() == nil {
		changed := w.changed.Next()
		w.mu.Lock()
		s := w.state
		w.mu.Unlock()
		if len(s.lettersTo(target)) == 0 {
			select {
			case <-changed:
			case <-ctx.Done():
			}
			continue
		}
		_ = retry.Until(ctx, w.logger, "become the sender of an alert", func() (err error) { // it fails only when ctx ends
			letters, err = w.claimLetters(ctx, target)
			return err
		})
	}
	return letters
}

// claimLetters returns a target's letters if this process holds the claim, or can take it. If another does, it waits a while.
func (w *watch) claimLetters(ctx context.Context, target string) (letters []letter, err error) {
	var held, taken bool
	err = w.update(ctx, func(s *state) (bool, error) {
		var free bool
		letters = s.lettersTo(target)
		held, free = w.tenure.judge(s.Sender)
		if taken = len(letters) > 0 && !held && free; taken {
			s.Sender = w.tenure.take()
		}
		return taken, nil
	})
	switch {
	case err != nil || len(letters) == 0:
		return nil, err
	case held || taken: // a write takes no longer than a claim lasts
		return letters, nil
	}
	retry.Sleep(ctx, lookEvery)
	return nil, w.refresh(ctx)
}

// refresh takes up what other processes have stored.
func (w *watch) refresh(ctx context.Context) error {
	w.writing.Lock()
	defer w.writing.Unlock()
	mine, err := w.current(ctx)
	if err != nil {
		return err
	}
	stored, err := w.journal.read(ctx)
	if err == nil && stored.Writer != mine.Writer { // if not, the unsaved memory is the newer
		w.set(stored, true)
	}
	return err
}
