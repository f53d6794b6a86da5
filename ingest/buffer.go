package ingest

import (
	"context"
	"errors"
	"io"
	"math/bits"
	"sync"
)

const (
	smallestBuffer = 4 << 10
	// A buffer grows by these factors, so it is never far larger than what has arrived, whatever was declared.
	declaredGrowth, blindGrowth = 16, 4
)

// spares are buffers that are not in use, in four sizes for each power of two.
type spares [4 * 28]sync.Pool

// classOf rounds a size up to one that is pooled.
func classOf(size int) (class, rounded int) {
	size = max(size, smallestBuffer) - 1
	shift := bits.Len(uint(size)) - 3
	return 4*shift + size>>shift - 4, (size>>shift + 1) << shift
}

// buffer holds one body, within a claim.
type buffer struct {
	claim *claim
	data  []byte // with room for one byte more than is claimed, by which a read finds the end
}

func (b *buffer) release() {
	if size := cap(b.data) - 1; size > 0 {
		class, _ := classOf(size)
		b.claim.budget.spare[class].Put(new(b.data))
		b.claim.give(size)
		b.data = nil
	}
}

func (b *buffer) grow(ctx context.Context, size int) error {
	class, size := classOf(size)
	b.claim.large = b.claim.large || size > smallBody
	if err := b.claim.take(ctx, size); err != nil {
		return err
	}
	spare, pooled := b.claim.budget.spare[class].Get().(*[]byte)
	if !pooled {
		spare = new(make([]byte, 0, size+1))
	}
	data := append((*spare)[:0], b.data...)
	b.release()
	b.data = data
	return nil
}

// fill reads to the end of a body of the declared size, or -1. It makes room for about least bytes at once.
func (b *buffer) fill(ctx context.Context, r io.Reader, declared, least int) error {
	for len(b.data) <= MaxBody {
		if len(b.data) == cap(b.data) {
			size, growth := declared, declaredGrowth
			if declared < len(b.data) {
				size, growth = MaxBody, blindGrowth
			}
			for size > least && size/growth > len(b.data) {
				size /= growth
			}
			if err := b.grow(ctx, size); err != nil {
				return err
			}
		}
		n, err := r.Read(b.data[len(b.data):cap(b.data)])
		if b.data = b.data[:len(b.data)+n]; errors.Is(err, io.EOF) && len(b.data) <= MaxBody {
			return nil
		} else if err != nil && len(b.data) <= MaxBody {
			return unreadable(err)
		}
	}
	return tooLarge()
}
