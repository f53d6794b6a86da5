// Package master keeps rows from the event log in a Delta Lake table,
// partitioned by UTC day. Each commit adds files and records, as txn actions,
// the cut that the table now reaches; so no row is archived twice or skipped.
package master

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/maypok86/otter/v2"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/columnfile"
	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/schema"
	"github.com/millrace/millrace/shared/store"
)

// Table is a dataset's master data, or its rejects. It is safe for concurrent use.
type Table struct {
	store      store.Store
	root       string
	log        *delta.Table
	footers    *otter.Cache[string, *columnfile.Reader] // by path
	census     census
	timeColumn string
	fields     []column.Field // positions included
	schema     *schema.Schema // nil for rejects

	loadsSeen atomic.Int64
}

// Events returns a dataset's master data. The schema has every field ever declared.
func Events(s store.Store, dataset string, all schema.Schema) *Table {
	t := open(s, "master/"+dataset, all.Time.Column, all.Columns())
	t.schema = &all
	return t
}

// Rejects returns the table of a dataset's rejected events.
func Rejects(s store.Store, dataset string) *Table {
	return open(s, "rejects/"+dataset, eventlog.RejectTime, eventlog.RejectFields())
}

func open(s store.Store, root, timeColumn string, fields []column.Field) *Table {
	return &Table{
		store: s, root: root, log: delta.Open(s, root, timeColumn), timeColumn: timeColumn, footers: newFooters(),
		fields: append(fields, eventlog.PositionFields()...),
	}
}

// Version is the table after one commit. It must not be changed.
type Version struct {
	*delta.State
	eventlog.Progress
	Loads Loads
}

// Fields returns the table's columns: the time first, and the positions last.
func (t *Table) Fields() []column.Field { return t.fields }

// Schema returns every field that master data has ever had.
func (t *Table) Schema() schema.Schema { return *t.schema }

// List returns the data files in the store, whether or not a commit has them. Their keys are paths within the table.
func (t *Table) List(ctx context.Context) ([]store.Info, error) {
	infos, err := t.store.List(ctx, t.root+"/"+delta.DateColumn+"=", "")
	for i := range infos {
		infos[i].Key = strings.TrimPrefix(infos[i].Key, t.root+"/")
	}
	return infos, err
}

// CleanLog deletes the checkpoints that only versions before oldest need, and the old commits before them.
func (t *Table) CleanLog(ctx context.Context, oldest int64) error {
	return t.log.CleanLog(ctx, oldest)
}

// Latest returns the newest version.
func (t *Table) Latest(ctx context.Context) (*Version, error) { return t.version(t.log.Latest(ctx)) }

// At returns a version by its number; -1 is the empty table.
func (t *Table) At(ctx context.Context, number int64) (*Version, error) {
	return t.version(t.log.At(ctx, number))
}

const txnPrefix = "millrace/v1/"

const noteTxn = txnPrefix + "note"

// Archive returns how far the version reaches, as the log needs to know.
func (v *Version) Archive() eventlog.Archive {
	return eventlog.Archive{Cut: v.Cut, Note: v.Txns[noteTxn]}
}

// counters returns a stream's counts by the names that their txn actions end with.
func counters(c *eventlog.Counts) map[string]*int64 {
	return map[string]*int64{"events": &c.Events, "rejected": &c.Rejected, "tombstones": &c.Tombstones, "lost": &c.Lost, "lost_before": &c.LostBefore}
}

func (t *Table) version(state *delta.State, err error) (*Version, error) {
	if err != nil {
		return nil, err
	}
	v := &Version{State: state, Progress: eventlog.Progress{}.Clone(), Loads: t.noteLoads(state)}
	for id, next := range state.Txns {
		name, isCut := strings.CutSuffix(id, "/next")
		if !isCut || !strings.HasPrefix(id, "millrace/") {
			continue
		}
		var stream eventlog.Stream
		if err := stream.UnmarshalText([]byte(strings.TrimPrefix(name, txnPrefix))); err != nil {
			return nil, fmt.Errorf("cannot read the cut of %s, which a later version may have written: %w", t.root, err)
		}
		var counts eventlog.Counts
		for counter, value := range counters(&counts) {
			*value = state.Txns[name+"/"+counter]
		}
		v.Cut[stream], v.Counts[stream] = next, counts
	}
	return v, nil
}

// txns returns the actions that take the table from base to reached.
func txns(base *Version, reached eventlog.Progress, note int64) map[string]int64 {
	actions := map[string]int64{}
	if note != base.Txns[noteTxn] {
		actions[noteTxn] = note
	}
	for stream, next := range reached.Cut {
		if next <= base.Cut[stream] {
			continue
		}
		name, counts := txnPrefix+stream.String()+"/", reached.Counts[stream]
		actions[name+"next"] = next
		for counter, value := range counters(&counts) {
			if *value != base.Txns[name+counter] {
				actions[name+counter] = *value
			}
		}
	}
	return actions
}

// Days returns the files of each day, by its first instant, in the order they were committed.
func (v *Version) Days() (map[int64][]delta.File, error) {
	days := map[int64][]delta.File{}
	for _, f := range v.Files {
		day, err := calendar.ParseDay(f.Day)
		if err != nil {
			return nil, fmt.Errorf("cannot place the file %s: %w", f.Path, err)
		}
		days[day] = append(days[day], f)
	}
	return days, nil
}
