// Package damage carries word of a damaged file of views or keys, through the store,
// from whichever process meets it to the batch layer, which computes it again.
package damage

import (
	"context"
	"errors"
	"log/slog"
	"strings"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/store"
)

const format = 1

// Is reports whether an error of reading a file means that it is damaged or gone.
func Is(err error) bool {
	return errors.Is(err, column.ErrCorrupt) || errors.Is(err, store.ErrNotFound)
}

// Reports is the reports of one dataset.
type Reports struct {
	Store   store.Store
	Dataset string
}

func (r Reports) prefix() string { return "damaged/" + r.Dataset + "/" }

// Add reports files by their keys. A reader has a way to go on without that, so a failure is only logged.
func (r Reports) Add(ctx context.Context, logger *slog.Logger, keys ...string) {
	for _, key := range keys {
		if err := store.PutJSON(ctx, r.Store, r.prefix()+key+".json", format, key); err != nil {
			logger.Warn("cannot report a damaged file, so run `millrace verify` to have it replaced", "file", key, "error", err)
		}
	}
}

// List returns the keys of the files that were reported, in order.
func (r Reports) List(ctx context.Context) ([]string, error) {
	infos, err := r.Store.List(ctx, r.prefix(), "")
	keys := make([]string, len(infos))
	for i, info := range infos {
		keys[i] = strings.TrimSuffix(strings.TrimPrefix(info.Key, r.prefix()), ".json")
	}
	return keys, err
}

// Remove withdraws a report.
func (r Reports) Remove(ctx context.Context, key string) error {
	return r.Store.Delete(ctx, r.prefix()+key+".json")
}
