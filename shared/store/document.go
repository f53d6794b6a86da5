package store

import (
	"context"
	"encoding/json"
	"fmt"
)

// document is a small JSON object that carries the version of its format.
type document[T any] struct {
	Format int `json:"format"`
	Value  T   `json:"value"`
}

// PutJSON writes a value in the given format, over any that the key has.
func PutJSON[T any](ctx context.Context, s Store, key string, format int, value T) error {
	data, err := json.Marshal(document[T]{Format: format, Value: value})
	if err != nil {
		return err
	}
	return PutBytes(ctx, s, key, data)
}

// CommitJSON is PutJSON by Commit: it returns ErrExists if the key has another value.
func CommitJSON[T any](ctx context.Context, s Store, key string, format int, value T) error {
	data, err := json.Marshal(document[T]{Format: format, Value: value})
	if err != nil {
		return err
	}
	return Commit(ctx, s, key, data)
}

// GetJSON reads what PutJSON or CommitJSON wrote, and refuses another format.
func GetJSON[T any](ctx context.Context, s Store, key string, format int) (T, error) {
	var d document[T]
	data, err := ReadAll(ctx, s, key)
	if err != nil {
		return d.Value, err
	}
	switch err := json.Unmarshal(data, &d); {
	case d.Format != format && (err == nil || d.Format != 0):
		return d.Value, fmt.Errorf("cannot read %s: it has format %d, and this version reads format %d", key, d.Format, format)
	case err != nil:
		return d.Value, fmt.Errorf("cannot read %s: %w", key, err)
	}
	return d.Value, nil
}
