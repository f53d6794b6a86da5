package delta

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/millrace/millrace/shared/column"
)

// tombstoneRetention is Delta's default for how long checkpoints name a removed file.
const tombstoneRetention = 7 * 24 * time.Hour

// State is a table at one version. States are shared and must not be changed.
type State struct {
	Version int64            // -1 before the first commit
	Fields  []column.Field   // without DateColumn
	Files   []File           // the live files, in the order they were committed
	Txns    map[string]int64 // the last version committed for each application id

	protocol   *protocol
	metadata   *metadata
	adds       []*add             // the action behind each of Files
	tombstones map[string]*remove // by File.Path
}

// ReplacesTag names a file that the same commit removes, whose place in Files the tagged one takes.
const ReplacesTag = "millrace.replaces"

// RemovedAt returns when a file left the table, if that was in the last week.
func (s *State) RemovedAt(path string) (time.Time, bool) {
	if r, ok := s.tombstones[path]; ok {
		return time.UnixMilli(r.DeletionTimestamp), true
	}
	return time.Time{}, false
}

func emptyState() *State {
	return &State{Version: -1, Txns: map[string]int64{}, tombstones: map[string]*remove{}}
}

// builder folds commits into a copy of a state.
type builder struct {
	State
	timeColumn string
	vacated    map[string]int // the indexes that removed files had
	live       map[string]int // index in Files by path; a removed file leaves a nil in adds
}

func newBuilder(base *State, timeColumn string) *builder {
	b := &builder{State: *base, timeColumn: timeColumn, vacated: map[string]int{}, live: make(map[string]int, len(base.Files))}
	b.Files, b.adds = slices.Clone(base.Files), slices.Clone(base.adds)
	b.Txns, b.tombstones = cloneMap(base.Txns), cloneMap(base.tombstones)
	for i, f := range base.Files {
		b.live[f.Path] = i
	}
	return b
}

// cloneMap is maps.Clone, but never returns nil.
func cloneMap[V any](m map[string]V) map[string]V {
	if m == nil {
		return map[string]V{}
	}
	return maps.Clone(m)
}

// apply moves on to version, whose commit or checkpoint holds actions.
func (b *builder) apply(version int64, actions []action) error {
	// The protocol comes first, as it says whether the rest can be understood.
	for _, a := range actions {
		if a.Protocol != nil {
			if err := a.Protocol.check(); err != nil {
				return err
			}
			b.protocol = a.Protocol
		}
	}
	for _, a := range actions {
		if err := b.applyAction(a); err != nil {
			return err
		}
	}
	if b.protocol == nil || b.metadata == nil {
		return errors.New("the table has no protocol or no metaData action")
	}
	b.Version = version
	return nil
}

func (b *builder) applyAction(a action) (err error) {
	switch {
	case a.Metadata != nil:
		b.metadata = a.Metadata
		// Nil maps would be written back as null, which readers refuse.
		b.metadata.Configuration, b.metadata.Format.Options = cloneMap(b.metadata.Configuration), cloneMap(b.metadata.Format.Options)
		b.Fields, err = a.Metadata.fields()
	case a.Txn != nil:
		b.Txns[a.Txn.AppID] = a.Txn.Version
	case a.Add != nil:
		f, err := a.Add.toFile(b.timeColumn)
		if err != nil {
			return fmt.Errorf("cannot add %s: %w", a.Add.Path, err)
		}
		b.drop(f.Path)
		delete(b.tombstones, f.Path)
		if i, ok := b.vacated[f.Tags[ReplacesTag]]; ok && b.adds[i] == nil {
			b.live[f.Path], b.Files[i], b.adds[i] = i, f, a.Add
			return nil
		}
		b.live[f.Path] = len(b.Files)
		b.Files, b.adds = append(b.Files, f), append(b.adds, a.Add)
	case a.Remove != nil:
		path, err := url.PathUnescape(a.Remove.Path)
		if err != nil {
			return fmt.Errorf("cannot remove %s: %w", a.Remove.Path, err)
		}
		b.drop(path)
		b.tombstones[path] = a.Remove
	}
	return err
}

func (b *builder) drop(path string) {
	if i, ok := b.live[path]; ok {
		b.adds[i], b.vacated[path] = nil, i
		delete(b.live, path)
	}
}

// finish returns the state reached. The builder is of no further use.
func (b *builder) finish() *State {
	state, kept := b.State, 0
	for i, a := range b.adds {
		if a != nil {
			b.Files[kept], b.adds[kept] = b.Files[i], a
			kept++
		}
	}
	// Without spare capacity, a caller's append cannot write to shared memory.
	state.Files, state.adds = b.Files[:kept:kept], b.adds[:kept:kept]
	expired := time.Now().Add(-tombstoneRetention).UnixMilli()
	maps.DeleteFunc(state.tombstones, func(_ string, r *remove) bool { return r.DeletionTimestamp < expired })
	return &state
}
