package delta

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"

	"github.com/millrace/millrace/shared/store"
)

// spareKey holds a second copy of a commit, until a checkpoint covers it and a later commit takes the key.
func (t *Table) spareKey(version int64) string {
	return t.logKey(fmt.Sprintf("_spare_%02d", version%checkpointInterval))
}

// readCommit returns a commit's bytes. It mends a damaged one that still has its spare.
func (t *Table) readCommit(ctx context.Context, version int64) ([]byte, error) {
	key := t.versionKey(version, commitSuffix)
	data, damage := store.ReadChecked(ctx, t.store, key)
	if !errors.Is(damage, store.ErrDamaged) {
		return data, damage
	}
	spare, err := store.ReadChecked(ctx, t.store, t.spareKey(version))
	if err != nil && !errors.Is(err, store.ErrNotFound) && !errors.Is(err, store.ErrDamaged) {
		return nil, err
	}
	var first struct{ CommitInfo commitInfo }
	if json.NewDecoder(bytes.NewReader(spare)).Decode(&first) != nil || first.CommitInfo.Version != version {
		return nil, damage
	}
	if err := store.PutBytes(ctx, t.store, key, spare); err != nil {
		slog.WarnContext(ctx, "cannot replace a damaged commit, so its spare copy is used", "key", key, "error", err)
	} else {
		slog.WarnContext(ctx, "replaced a damaged commit with its spare copy", "key", key)
	}
	return spare, nil
}
