package admission

import (
	"sync/atomic"

	"github.com/dustin/go-humanize"

	"github.com/millrace/millrace/shared/problem"
)

// workspace is what a query may borrow for its expressions, beyond its limit.
const workspace = 64 << 20

// The sizes of accounts.
const (
	small = iota
	medium
	large
	sizes
)

// Account counts the memory of one request. It is safe for concurrent use.
type Account struct {
	desk        *Desk
	limit       int64
	kept, total atomic.Int64
}

// Account returns an account that may hold so many bytes. All accounts together get little more.
func (d *Desk) Account(limit int64) *Account { return &Account{desk: d, limit: limit} }

// Keep takes memory for results, or with a negative number gives it back.
func (a *Account) Keep(bytes int) error {
	err := a.Borrow(bytes)
	if a.kept.Add(int64(bytes)) > a.limit && bytes > 0 {
		return a.tooLarge()
	}
	return err
}

// Borrow is Keep for what a step of the work needs. The bytes count even after an error.
func (a *Account) Borrow(bytes int) error {
	own := a.total.Add(int64(bytes))
	before, all := own-int64(bytes), a.desk.bytes.Add(int64(bytes))
	size, moved := a.sizeAt(own), int64(bytes)
	if former := a.sizeAt(before); former != size {
		a.desk.bySize[former].Add(-before)
		moved = own
	}
	ofSize := a.desk.bySize[size].Add(moved)
	switch room := a.room(); {
	case bytes <= 0:
	case own > room:
		return a.tooLarge()
	// The eighth lets a large request reach its limit beside small ones. Each smaller size has a share that others cannot take.
	case all > room+room/8 && (size == large || ofSize > room/16):
		return problem.Unavailable("other queries are using the %s of memory.query: try again", humanize.IBytes(uint64(a.limit)))
	}
	return nil
}

func (a *Account) room() int64 { return a.limit + workspace }

func (a *Account) sizeAt(bytes int64) int {
	switch {
	case bytes <= a.room()/512:
		return small
	case bytes <= a.room()/32:
		return medium
	}
	return large
}

func (a *Account) tooLarge() error {
	return problem.Invalid("the query needs more than the %s of memory.query: narrow its range or filters, group by less, or raise the limit",
		humanize.IBytes(uint64(a.limit)))
}

// Close gives all back.
func (a *Account) Close() { _ = a.Borrow(-int(a.total.Load())) } // which is never refused
