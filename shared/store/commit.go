package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"
)

// ErrUnknown means that a commit may or may not have taken effect. Whatever it
// refers to must be kept until the key has been read.
var ErrUnknown = errors.New("outcome unknown")

const (
	commitTries = 4
	commitPause = 2 * time.Millisecond
)

// Commit is a put-if-absent that survives lost replies. It returns nil if the
// key holds data, ErrExists if it holds something else, and otherwise
// ErrUnknown. A writer knows its own object by its bytes, so data must contain
// a unique id.
func Commit(ctx context.Context, s Store, key string, data []byte) error {
	for try := 1; ; try++ {
		createErr := s.Create(ctx, key, bytes.NewReader(data), int64(len(data)))
		if createErr == nil {
			return nil
		}
		// Even ErrExists can be the answer to a client's resend of this very write.
		stored, readErr := ReadAll(ctx, s, key)
		switch {
		case errors.Is(createErr, errUnsynced):
			// Reading the object back does not show that it is on the disk.
		case readErr == nil && bytes.Equal(stored, data):
			return nil
		case readErr == nil:
			return fmt.Errorf("cannot commit %s: %w", key, ErrExists)
		}
		// An unavailable store has had its own retries.
		down := errors.Is(createErr, ErrUnavailable) && errors.Is(readErr, ErrUnavailable)
		if down || try == commitTries || ctx.Err() != nil {
			return fmt.Errorf("cannot commit %s: %w: %w", key, ErrUnknown, obstacle(createErr, readErr))
		}
		time.Sleep(commitPause << (try - 1))
	}
}

// obstacle picks the error that explains an unknown outcome. It is never
// ErrExists or ErrNotFound, which a caller would take for a verdict.
func obstacle(createErr, readErr error) error {
	switch {
	case !errors.Is(createErr, ErrExists):
		return createErr
	case !errors.Is(readErr, ErrNotFound):
		return readErr
	}
	return errors.New("the key is taken but holds no object")
}
