package delta

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/millrace/millrace/shared/store"
)

const (
	// checkpointInterval is the number of versions from one checkpoint to the next.
	checkpointInterval = 20
	// checksumKey names a hash of the whole file in a checkpoint's footer. Parquet's own
	// checksums leave the footer out, where one wrong bit can hide every txn or crash the reader.
	checksumKey = "millrace.checksum"
)

// hint is the content of _last_checkpoint.
type hint struct {
	Version int64 `json:"version"`
	Size    int   `json:"size"`
}

func (t *Table) noteCheckpoint(version int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.checkpointed = max(t.checkpointed, version)
}

func (t *Table) checkpointIfDue(ctx context.Context, state *State) error {
	t.mu.Lock()
	due := state.Version-t.checkpointed >= checkpointInterval
	t.mu.Unlock()
	if !due {
		return nil
	}
	actions := state.actions()
	data, err := encodeCheckpoint(actions)
	if err != nil {
		return err
	}
	if err := store.PutBytes(ctx, t.store, t.versionKey(state.Version, checkpointSuffix), data); err != nil {
		return err
	}
	pointer, err := json.Marshal(hint{Version: state.Version, Size: len(actions)})
	if err != nil {
		return err
	}
	if err := store.PutBytes(ctx, t.store, t.logKey(hintName), pointer); err != nil {
		return err
	}
	t.noteCheckpoint(state.Version)
	return nil
}

// actions returns the rows of s's checkpoint. Their order is the order of Files.
func (s *State) actions() []action {
	actions := append([]action{{Protocol: s.protocol}, {Metadata: s.metadata}}, txnActions(s.Txns)...)
	for _, a := range s.adds {
		row := *a
		row.DataChange = false
		actions = append(actions, action{Add: &row})
	}
	for _, path := range slices.Sorted(maps.Keys(s.tombstones)) {
		row := *s.tombstones[path]
		row.DataChange = false
		actions = append(actions, action{Remove: &row})
	}
	return actions
}

func encodeCheckpoint(actions []action) ([]byte, error) {
	var data bytes.Buffer
	err := parquet.Write(&data, actions, parquet.Compression(&parquet.Snappy), parquet.KeyValueMetadata(checksumKey, store.BlankChecksum))
	return store.SetChecksum(data.Bytes()), err
}

// decodeCheckpoint must be given only bytes whose checksum has matched: parquet-go is not memory-safe on others.
func decodeCheckpoint(data []byte, version int64, timeColumn string) (state *State, err error) {
	// parquet-go panics on some files that do not fit the rows asked for.
	defer func() {
		if cause := recover(); cause != nil {
			state, err = nil, fmt.Errorf("malformed Parquet: %v", cause)
		}
	}()
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)), parquet.SkipPageIndex(true))
	if err != nil {
		return nil, err
	}
	actions, err := parquet.Read[action](file, file.Size())
	if err != nil {
		return nil, err
	}
	b := newBuilder(emptyState(), timeColumn)
	if err := b.apply(version, actions); err != nil {
		return nil, err
	}
	return b.finish(), nil
}
