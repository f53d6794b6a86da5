// Package store is the object storage that holds master data, views and
// snapshots: immutable objects under keys whose parts are separated by '/'.
package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

var (
	// ErrNotFound means that no object has the key.
	ErrNotFound = errors.New("no such object")
	// ErrExists means that another object already has the key.
	ErrExists = errors.New("object already exists")
	// ErrUnavailable means that the store did not answer, or not in a way that
	// lasts: the same call may succeed later.
	ErrUnavailable = errors.New("the store is unavailable")
)

// Object is an open object. It is safe for concurrent reads.
type Object interface {
	io.ReaderAt
	io.Closer
	Size() int64
}

// Info describes a listed object.
type Info struct {
	Key      string
	Size     int64
	Modified time.Time
}

// Store holds objects and is safe for concurrent use. Writes are atomic and
// durable, and take the size bytes that body holds from its start. A write
// that reports an error may still have taken effect.
type Store interface {
	// Create writes an object, or returns ErrExists if the key is taken.
	Create(ctx context.Context, key string, body io.ReadSeeker, size int64) error
	// Put writes an object, replacing any that has the key.
	Put(ctx context.Context, key string, body io.ReadSeeker, size int64) error
	// Open returns an object, or ErrNotFound. Reading it may fail once ctx ends.
	Open(ctx context.Context, key string) (Object, error)
	// List returns, sorted by key, the objects at any depth whose keys start
	// with prefix and are greater than after.
	List(ctx context.Context, prefix, after string) ([]Info, error)
	// Delete removes an object if there is one.
	Delete(ctx context.Context, key string) error
}

// ReadAll returns the whole of an object.
func ReadAll(ctx context.Context, s Store, key string) ([]byte, error) {
	object, err := s.Open(ctx, key)
	if err != nil {
		return nil, err
	}
	defer func() { _ = object.Close() }()
	data := make([]byte, object.Size())
	if _, err := io.ReadFull(io.NewSectionReader(object, 0, object.Size()), data); err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", key, err)
	}
	return data, nil
}

// PutBytes writes data as an object, replacing any that has the key.
func PutBytes(ctx context.Context, s Store, key string, data []byte) error {
	return s.Put(ctx, key, bytes.NewReader(data), int64(len(data)))
}

type bypassKey struct{}

// WithoutCache returns a context in which objects are read from the store itself, not from local copies.
func WithoutCache(ctx context.Context) context.Context {
	return context.WithValue(ctx, bypassKey{}, true)
}

// BypassesCache reports whether ctx came from WithoutCache.
func BypassesCache(ctx context.Context) bool { return ctx.Value(bypassKey{}) != nil }
