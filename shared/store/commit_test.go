package store_test

import (
	"errors"
	"testing"

	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/store/storetest"
)

func TestCommitUnderFaults(t *testing.T) {
	const pass, before, after = storetest.Pass, storetest.FailBefore, storetest.FailAfter
	type faults []storetest.Fault // call by call; the last repeats
	for _, c := range []struct {
		name, held     string
		creates, reads faults
		want           error
		wantHeld       string
	}{
		{"free", "", faults{pass}, faults{before}, nil, "mine"},
		{"taken", "theirs", faults{pass}, faults{pass}, store.ErrExists, "theirs"},
		{"lost request", "", faults{before, before, pass}, faults{pass}, nil, "mine"},
		{"lost reply", "", faults{after}, faults{pass}, nil, "mine"},
		{"lost refusal", "theirs", faults{after}, faults{pass}, store.ErrExists, "theirs"},
		{"resend meets itself", "", faults{after, pass}, faults{before, pass}, nil, "mine"},
		{"no writes", "", faults{before}, faults{pass}, store.ErrUnknown, ""},
		{"no reads", "", faults{after, pass}, faults{before}, store.ErrUnknown, "mine"},
	} {
		t.Run(c.name, func(t *testing.T) {
			inner := storetest.NewMemory()
			if c.held != "" {
				must(t, store.PutBytes(t.Context(), inner, "key", []byte(c.held)))
			}
			script := map[string]faults{storetest.OpCreate: c.creates, storetest.OpOpen: c.reads}
			err := store.Commit(t.Context(), storetest.Faulty(inner, func(op, _ string) storetest.Fault {
				next := script[op]
				if len(next) > 1 {
					script[op] = next[1:]
				}
				return next[0]
			}), "key", []byte("mine"))
			verdict := errors.Is(err, store.ErrExists) || errors.Is(err, store.ErrNotFound)
			if !errors.Is(err, c.want) || verdict && errors.Is(err, store.ErrUnknown) {
				t.Errorf("got %v, want only %v", err, c.want)
			}
			if held, _ := store.ReadAll(t.Context(), inner, "key"); string(held) != c.wantHeld {
				t.Errorf("the key holds %q, want %q", held, c.wantHeld)
			}
		})
	}
}
