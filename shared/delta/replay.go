package delta

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/shared/store"
)

const (
	commitSuffix     = ".json"
	checkpointSuffix = ".checkpoint.parquet"
	hintName         = "_last_checkpoint"

	// newest stands for the last version, whichever that is.
	newest = math.MaxInt64
)

// loadLatest reads the log afresh. The listing shows how far the log must
// reach, so that a missing commit is not taken for its end.
func (t *Table) loadLatest(ctx context.Context) (*State, error) {
	began := time.Now()
	data, err := store.ReadAll(ctx, t.store, t.logKey(hintName))
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	var h hint
	_ = json.Unmarshal(data, &h) // a missing or wrong hint only costs a longer listing
	start, lastListed, err := t.findCheckpoint(ctx, h.Version, newest)
	if err != nil {
		return nil, err
	}
	state, err := t.replay(ctx, start, lastListed, newest)
	if err == nil {
		t.noteListing(began)
	}
	return state, err
}

// replay applies the commits after start up to limit, or to the end of the
// log. Those up to required must exist.
func (t *Table) replay(ctx context.Context, start *State, required, limit int64) (*State, error) {
	var b *builder
	for version := start.Version + 1; version <= limit; version++ {
		data, err := t.readCommit(ctx, version)
		if errors.Is(err, store.ErrDamaged) {
			return t.replayPast(ctx, version, required, limit, err)
		}
		if errors.Is(err, store.ErrNotFound) {
			if version > required {
				break
			}
			return nil, fmt.Errorf("version %d is missing from the log: %w", version, err)
		}
		if err != nil {
			return nil, err
		}
		if b == nil {
			b = newBuilder(start, t.timeColumn)
		}
		actions, err := decodeCommit(data)
		if err == nil {
			err = b.apply(version, actions)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot apply %s: %w", t.versionKey(version, commitSuffix), err)
		}
	}
	if b == nil {
		return start, nil
	}
	return b.finish(), nil
}

// replayPast goes on from a checkpoint that covers a damaged commit. Without one it returns damage.
func (t *Table) replayPast(ctx context.Context, damaged, required, limit int64, damage error) (*State, error) {
	start, _, err := t.findCheckpoint(ctx, damaged, limit)
	if err != nil {
		return nil, err
	}
	if start.Version < damaged {
		return nil, damage
	}
	slog.WarnContext(ctx, "passed over a damaged commit, which a checkpoint covers", "key", t.versionKey(damaged, commitSuffix))
	return t.replay(ctx, start, required, limit)
}

// findCheckpoint returns the state in the newest sound checkpoint up to limit,
// or else the empty state, and the last version in the log. It lists versions
// below from only if it has to.
func (t *Table) findCheckpoint(ctx context.Context, from, limit int64) (state *State, last int64, err error) {
	entries, err := t.listLog(ctx, max(from, 0))
	if err != nil {
		return nil, 0, err
	}
	last = -1
	for _, e := range slices.Backward(entries) {
		if last = max(last, e.version); !e.checkpoint || e.version > limit {
			continue
		}
		data, err := store.ReadChecked(ctx, t.store, e.Key)
		if err == nil {
			state, err = decodeCheckpoint(data, e.version, t.timeColumn)
		} else if !errors.Is(err, store.ErrDamaged) {
			return nil, 0, err
		}
		if err == nil {
			t.noteCheckpoint(e.version)
			return state, last, nil
		}
		// The commits say all that a checkpoint does.
		slog.WarnContext(ctx, "cannot use checkpoint", "key", e.Key, "error", err)
	}
	if from > 0 {
		return t.findCheckpoint(ctx, 0, min(limit, from-1))
	}
	return emptyState(), last, nil
}

// logEntry is a commit or a checkpoint, as a listing shows it.
type logEntry struct {
	store.Info
	version    int64
	checkpoint bool
}

// listLog returns the log from a version on, in order.
func (t *Table) listLog(ctx context.Context, from int64) (entries []logEntry, err error) {
	prefix := t.logKey("")
	objects, err := t.store.List(ctx, prefix, t.versionKey(from, ""))
	for _, object := range objects {
		digits, suffix, _ := strings.Cut(strings.TrimPrefix(object.Key, prefix), ".")
		version, err := strconv.ParseInt(digits, 10, 64)
		if suffix = "." + suffix; err == nil && (suffix == commitSuffix || suffix == checkpointSuffix) {
			entries = append(entries, logEntry{object, version, suffix == checkpointSuffix})
		}
	}
	return entries, err
}
