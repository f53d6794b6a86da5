// Package delta keeps the transaction log of a Delta Lake table that is
// partitioned by day. It never reads or writes the data files.
//
// Tables use reader version 1 and writer version 2 of the protocol. A commit is
// a put-if-absent of the next version, so any number of writers may race.
package delta

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/millrace/millrace/shared/store"
)

// recentStates is how many of the states last asked for by version a Table keeps.
const recentStates = 4

// Table is the log of one table. It is safe for concurrent use.
type Table struct {
	store      store.Store
	root       string
	timeColumn string

	mu           sync.Mutex // never held during I/O
	latest       *State     // nil until the log has been read
	recent       []*State   // the last asked for is last
	checkpointed int64      // the newest version known to have a checkpoint
	listed       time.Time  // when a listing last showed that latest was near the log's end
}

// Open returns the table whose keys start with root, without any I/O. The
// statistics of its files describe timeColumn.
func Open(s store.Store, root, timeColumn string) *Table {
	return &Table{store: s, root: root, timeColumn: timeColumn}
}

// Latest returns the newest state. After the first call it reads only the
// commits that it has not seen.
func (t *Table) Latest(ctx context.Context) (*State, error) {
	state, err := t.catchUp(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot read table %s: %w", t.root, err)
	}
	return t.advance(state), nil
}

func (t *Table) catchUp(ctx context.Context) (*State, error) {
	t.mu.Lock()
	known := t.latest
	t.mu.Unlock()
	if known == nil {
		return t.loadLatest(ctx)
	}
	state, err := t.replay(ctx, known, known.Version, newest)
	if err == nil && !t.listedLately() {
		err = t.checkNotFreed(ctx, known.Version+1)
	}
	if errors.Is(err, errOutrun) {
		return t.loadLatest(ctx)
	}
	return state, err
}

// At returns the state at a version; -1 is the state before the first commit.
func (t *Table) At(ctx context.Context, version int64) (*State, error) {
	if version == -1 {
		return emptyState(), nil
	}
	state, err := t.loadVersion(ctx, version)
	if err != nil {
		return nil, fmt.Errorf("cannot read version %d of table %s: %w", version, t.root, err)
	}
	t.remember(state)
	return state, nil
}

func (t *Table) loadVersion(ctx context.Context, version int64) (*State, error) {
	if version < 0 {
		return nil, errors.New("versions start at 0")
	}
	start := t.nearestKnown(version)
	if version-start.Version > checkpointInterval {
		checkpoint, _, err := t.findCheckpoint(ctx, version-2*checkpointInterval, version)
		if err != nil {
			return nil, err
		}
		if checkpoint.Version > start.Version {
			start = checkpoint
		}
	}
	return t.replay(ctx, start, version, version)
}

// advance notes a state and returns the newest one known.
func (t *Table) advance(state *State) *State {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.latest == nil || state.Version > t.latest.Version {
		t.latest = state
	}
	return t.latest
}

func (t *Table) remember(state *State) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.recent = append(slices.DeleteFunc(t.recent, func(s *State) bool { return s.Version == state.Version }), state)
	t.recent = slices.Delete(t.recent, 0, max(0, len(t.recent)-recentStates))
}

// nearestKnown returns the newest state in memory that is not past version.
func (t *Table) nearestKnown(version int64) *State {
	t.mu.Lock()
	defer t.mu.Unlock()
	nearest := emptyState()
	for _, s := range append([]*State{t.latest}, t.recent...) {
		if s != nil && s.Version <= version && s.Version > nearest.Version {
			nearest = s
		}
	}
	return nearest
}

func (t *Table) logKey(name string) string { return path.Join(t.root, "_delta_log") + "/" + name }

func (t *Table) versionKey(version int64, suffix string) string {
	return t.logKey(fmt.Sprintf("%020d%s", version, suffix))
}
