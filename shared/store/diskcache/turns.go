package diskcache

import (
	"context"
	"errors"
	"sync"

	"github.com/millrace/millrace/shared/store"
)

// turns lets one call at a time work on a key.
type turns struct {
	current sync.Map // key to *turn
}

type turn struct {
	done chan struct{}
	err  error
}

// take runs work when no other call has the key. If one that it waits for
// finds the store unavailable it fails too, so that time-outs do not add up.
func (t *turns) take(ctx context.Context, key string, work func() error) error {
	mine := &turn{done: make(chan struct{})}
	for ctx.Err() == nil {
		holder, taken := t.current.LoadOrStore(key, mine)
		if !taken {
			defer close(mine.done)
			defer t.current.Delete(key)
			mine.err = work()
			return mine.err
		}
		select {
		case <-holder.(*turn).done:
			if err := holder.(*turn).err; errors.Is(err, store.ErrUnavailable) {
				return err
			}
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
