package storetest

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/millrace/millrace/shared/store"
)

// Fault is what happens to one call.
type Fault int

// The faults.
const (
	Pass       Fault = iota // the call goes through
	FailBefore              // the call fails and has no effect
	FailAfter               // the call takes effect, then reports an error
)

// The operations that an injector is asked about.
const (
	OpCreate = "create"
	OpPut    = "put"
	OpOpen   = "open"
	OpList   = "list" // the key is the prefix
	OpDelete = "delete"
)

// ErrInjected is the cause of every injected failure.
var ErrInjected = errors.New("injected fault")

// Faulty returns a store that asks inject what to do with each call. Calls
// made concurrently reach inject concurrently.
func Faulty(inner store.Store, inject func(op, key string) Fault) store.Store {
	return faulty{inner, inject}
}

type faulty struct {
	inner  store.Store
	inject func(op, key string) Fault
}

func (f faulty) run(op, key string, call func() error) error {
	switch f.inject(op, key) {
	case Pass:
		return call()
	case FailAfter:
		_ = call() // the reply is lost, whatever it was
	case FailBefore:
	}
	return fmt.Errorf("cannot %s %s: %w", op, key, ErrInjected)
}

func (f faulty) Create(ctx context.Context, key string, body io.ReadSeeker, size int64) error {
	return f.run(OpCreate, key, func() error { return f.inner.Create(ctx, key, body, size) })
}

func (f faulty) Put(ctx context.Context, key string, body io.ReadSeeker, size int64) error {
	return f.run(OpPut, key, func() error { return f.inner.Put(ctx, key, body, size) })
}

func (f faulty) Delete(ctx context.Context, key string) error {
	return f.run(OpDelete, key, func() error { return f.inner.Delete(ctx, key) })
}

// Reads have no effect, so for them both faults are the same.

func (f faulty) Open(ctx context.Context, key string) (store.Object, error) {
	if err := f.run(OpOpen, key, func() error { return nil }); err != nil {
		return nil, err
	}
	return f.inner.Open(ctx, key)
}

func (f faulty) List(ctx context.Context, prefix, after string) ([]store.Info, error) {
	if err := f.run(OpList, prefix, func() error { return nil }); err != nil {
		return nil, err
	}
	return f.inner.List(ctx, prefix, after)
}
