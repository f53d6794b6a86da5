package delta

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/store"
)

// ErrConflict means that another commit has the version.
var ErrConflict = errors.New("another writer committed first")

// Change is what one commit does.
type Change struct {
	// Fields is the whole schema wanted, without DateColumn. It may only grow.
	// If it is empty the schema stays as it is.
	Fields      []column.Field
	Add, Remove []File           // only the Path of a removed file matters
	Txns        map[string]int64 // versions to set, by application id
	Discard     []string         // paths that are not in the table, and get a tombstone
	Rearrange   bool             // the added files hold the same rows as the removed ones
}

// Commit writes the version after base, a state of this table, and returns the
// new state. After ErrConflict this call has had no effect. After
// store.ErrUnknown it may have, so its data files must be kept.
func (t *Table) Commit(ctx context.Context, base *State, c Change) (*State, error) {
	state, err := t.commit(ctx, base, c)
	if err != nil {
		return nil, fmt.Errorf("cannot commit version %d of table %s: %w", base.Version+1, t.root, err)
	}
	t.advance(state)
	if err := t.checkpointIfDue(ctx, state); err != nil {
		slog.WarnContext(ctx, "cannot write checkpoint; the next commit tries again",
			"table", t.root, "version", state.Version, "error", err)
	}
	return state, nil
}

func (t *Table) commit(ctx context.Context, base *State, c Change) (*State, error) {
	now, b := time.Now(), newBuilder(base, t.timeColumn)
	schema, err := b.schemaActions(c.Fields, now)
	if err != nil {
		return nil, err
	}
	files, err := b.fileActions(c, now)
	if err != nil {
		return nil, err
	}
	info := commitInfo{Checksum: store.BlankChecksum, Version: base.Version + 1, ID: uuid.NewString(), Timestamp: now.UnixMilli(), Operation: "WRITE", EngineInfo: "Millrace"}
	if c.Rearrange {
		info.Operation = "OPTIMIZE"
	}
	data, err := encodeCommit(slices.Concat([]action{{CommitInfo: info}}, schema, txnActions(c.Txns), files))
	if err != nil {
		return nil, err
	}
	// Going through the bytes gives the state that readers will get, and stores nothing they would refuse.
	actions, err := decodeCommit(data)
	if err != nil {
		return nil, err
	}
	if err := b.apply(base.Version+1, actions); err != nil {
		return nil, err
	}
	err = store.Commit(ctx, t.store, t.versionKey(b.Version, commitSuffix), data)
	if errors.Is(err, store.ErrExists) {
		return nil, ErrConflict
	}
	if err != nil {
		return nil, err
	}
	if err := t.checkNotFreed(ctx, b.Version); err != nil {
		return nil, fmt.Errorf("%w: %w", store.ErrUnknown, err)
	}
	if err := store.PutBytes(ctx, t.store, t.spareKey(b.Version), data); err != nil {
		slog.WarnContext(ctx, "cannot write a commit's spare copy", "table", t.root, "version", b.Version, "error", err)
	}
	return b.finish(), nil
}

// schemaActions returns the actions that create the table or add columns to it.
func (b *builder) schemaActions(wanted []column.Field, now time.Time) ([]action, error) {
	if len(wanted) == 0 {
		wanted = b.Fields
	}
	if err := checkGrowth(b.Fields, wanted); err != nil {
		return nil, err
	}
	if !slices.Contains(wanted, column.Field{Name: b.timeColumn, Type: column.Timestamp()}) {
		return nil, fmt.Errorf("the schema has no timestamp column %q", b.timeColumn)
	}
	if len(wanted) == len(b.Fields) {
		return nil, nil
	}
	schema, err := encodeSchema(wanted)
	if err != nil {
		return nil, err
	}
	if b.metadata != nil {
		grown := *b.metadata
		grown.SchemaString = schema
		return []action{{Metadata: &grown}}, nil
	}
	return []action{
		{Protocol: &protocol{MinReaderVersion: readerVersion, MinWriterVersion: writerVersion}},
		{Metadata: &metadata{
			ID:               uuid.NewString(),
			Format:           format{Provider: "parquet", Options: map[string]string{}},
			SchemaString:     schema,
			PartitionColumns: []string{DateColumn},
			Configuration:    map[string]string{},
			CreatedTime:      now.UnixMilli(),
		}},
	}, nil
}

func (b *builder) fileActions(c Change, now time.Time) ([]action, error) {
	var actions []action
	var removedRows, addedRows int64
	named := map[string]bool{}
	for _, f := range c.Remove {
		i, live := b.live[f.Path]
		switch {
		case !live || named[f.Path]:
			return nil, fmt.Errorf("cannot remove %s: it is not in the table", f.Path)
		case !c.Rearrange && b.metadata.Configuration["delta.appendOnly"] == "true":
			return nil, fmt.Errorf("cannot remove %s: the table has delta.appendOnly set", f.Path)
		}
		named[f.Path] = true
		removedRows += b.Files[i].Rows
		actions = append(actions, action{Remove: &remove{
			Path: b.adds[i].Path, DeletionTimestamp: now.UnixMilli(), DataChange: !c.Rearrange,
			PartitionValues: b.adds[i].PartitionValues, Size: b.adds[i].Size,
		}})
	}
	for _, path := range c.Discard {
		actions = append(actions, action{Remove: &remove{Path: (&url.URL{Path: path}).EscapedPath(), DeletionTimestamp: now.UnixMilli()}})
	}
	for _, f := range c.Add {
		if _, live := b.live[f.Path]; live || named[f.Path] {
			return nil, fmt.Errorf("cannot add %s: it is already in the table", f.Path)
		}
		a, err := f.toAdd(b.timeColumn, now, !c.Rearrange)
		if err != nil {
			return nil, fmt.Errorf("cannot add %s: %w", f.Path, err)
		}
		named[f.Path] = true
		addedRows += f.Rows
		actions = append(actions, action{Add: a})
	}
	if c.Rearrange && addedRows != removedRows {
		return nil, fmt.Errorf("cannot rearrange %d rows into %d", removedRows, addedRows)
	}
	return actions, nil
}

func txnActions(txns map[string]int64) []action {
	var actions []action
	for _, id := range slices.Sorted(maps.Keys(txns)) {
		actions = append(actions, action{Txn: &txn{AppID: id, Version: txns[id]}})
	}
	return actions
}
