package store

import (
	"context"
	"encoding/json"
	"fmt"
)

// document is a small JSON object that carries its checksum and the version of its format.
type document[T any] struct {
	Checksum string `json:"checksum"`
	Format   int    `json:"format"`
	Value    T      `json:"value"`
}

// NullSize is the size of a document whose value is null and whose format has one digit.
const NullSize = int64(len(`{"checksum":"` + BlankChecksum + `","format":1,"value":null}`))

func encodeDocument[T any](format int, value T) ([]byte, error) {
	data, err := json.Marshal(document[T]{Checksum: BlankChecksum, Format: format, Value: value})
	return SetChecksum(data), err
}

// PutJSON writes a value in the given format, over any that the key has.
func PutJSON[T any](ctx context.Context, s Store, key string, format int, value T) error {
	data, err := encodeDocument(format, value)
	if err != nil {
		return err
	}
	return PutBytes(ctx, s, key, data)
}

// CommitJSON is PutJSON by Commit: it returns ErrExists if the key has another value.
func CommitJSON[T any](ctx context.Context, s Store, key string, format int, value T) error {
	data, err := encodeDocument(format, value)
	if err != nil {
		return err
	}
	return Commit(ctx, s, key, data)
}

// GetJSON reads what PutJSON or CommitJSON wrote. It refuses another format, and damage with ErrDamaged.
func GetJSON[T any](ctx context.Context, s Store, key string, format int) (T, error) {
	var d document[T]
	data, err := ReadChecked(ctx, s, key)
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
