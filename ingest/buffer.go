package ingest

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/millrace/millrace/shared/problem"
)

const (
	bodyBudget    = 3 * MaxBody // for all requests at once
	roomPatience  = 10 * time.Second
	smallestBody  = 4 << 10
	largestPooled = 48 << 20
)

var spareBodies sync.Pool

// buffer holds one body, within a budget that all share.
type buffer struct {
	data   []byte
	budget *semaphore.Weighted
	held   int
}

func newBuffer(budget *semaphore.Weighted) *buffer {
	b, ok := spareBodies.Get().(*buffer)
	if !ok {
		b = new(buffer)
	}
	b.data, b.budget, b.held = b.data[:0], budget, 0
	return b
}

func (b *buffer) release() {
	if b.budget.Release(int64(b.held)); cap(b.data) <= largestPooled {
		spareBodies.Put(b)
	}
}

// reserve makes room for size bytes in all.
func (b *buffer) reserve(ctx context.Context, size int) error {
	if more := int64(size - b.held); !b.budget.TryAcquire(more) {
		ctx, cancel := context.WithTimeout(ctx, roomPatience)
		defer cancel()
		if b.budget.Acquire(ctx, more) != nil {
			return problem.Unavailable("too many large requests are under way, so nothing was stored: send this one again, or send fewer at once")
		}
	}
	if b.held = size; size > cap(b.data) {
		b.data = append(make([]byte, 0, min(size+size/8, MaxBody+1)), b.data...) // with room for the next, slightly larger body
	}
	return nil
}

// fill reads to the end, or to one byte past MaxBody. The body is expected to have about the given size.
func (b *buffer) fill(ctx context.Context, r io.Reader, expected int) error {
	for size := max(expected+1, smallestBody); len(b.data) <= MaxBody; size *= 4 {
		if err := b.reserve(ctx, min(size, MaxBody+1)); err != nil {
			return err
		}
		for len(b.data) < b.held {
			n, err := r.Read(b.data[len(b.data):b.held])
			if b.data = b.data[:len(b.data)+n]; errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return unreadable(err)
			}
		}
	}
	return nil
}
