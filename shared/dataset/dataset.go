// Package dataset joins what the layers share of one dataset: its definition,
// its log, its master data and its snapshots.
package dataset

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/millrace/millrace/shared/backup"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/master"
	"github.com/millrace/millrace/shared/rules"
	"github.com/millrace/millrace/shared/schema"
	"github.com/millrace/millrace/shared/snapshot"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/view"
)

// Handle is an open dataset. It is safe for concurrent use.
type Handle struct {
	*view.Dataset
	Store     store.Store
	Master    *master.Table
	Rejects   *master.Table
	Snapshots *snapshot.History
	Log       eventlog.Log // set by the caller, for the roles that need one

	accepted atomic.Value // the losses last known to be accepted
}

// Open registers a dataset's schema in the store, and finds its newest snapshot.
func Open(ctx context.Context, s store.Store, d *view.Dataset) (*Handle, error) {
	if err := backup.CheckRestored(ctx, s); err != nil {
		return nil, err
	}
	all, err := Register(ctx, s, d.Name, d.Schema, d.Sensitive...)
	if err != nil {
		return nil, d.At.Errorf("dataset %s: %w", d.Name, err)
	}
	snapshots, err := snapshot.Open(ctx, s, d.Name)
	if err != nil {
		return nil, fmt.Errorf("cannot open the dataset %s: %w", d.Name, err)
	}
	return &Handle{
		Dataset: d, Store: s, Snapshots: snapshots,
		Master: master.Events(s, d.Name, all), Rejects: master.Rejects(s, d.Name),
	}, nil
}

// Register is schema.Register, but refuses a new field that would let events slip past a rule.
func Register(ctx context.Context, s store.Store, name string, declared schema.Schema, sensitive ...string) (schema.Schema, error) {
	added, err := schema.Added(ctx, s, name, declared)
	var list rules.List
	if len(added) > 0 {
		list, err = rules.Book{Store: s, Dataset: name}.Read(ctx)
	}
	if err != nil {
		return schema.Schema{}, err
	}
	for _, rule := range list {
		if fields := rules.Lookalikes(rule.Where, added); fields != nil {
			return schema.Schema{}, fmt.Errorf("the field %s would take a file's column that the rule %s seeks in _extra under another spelling, "+
				"and those events would count again: give the field the rule's key as its path, or withdraw the rule and make it anew on the field", fields[0], rule.ID)
		}
	}
	return schema.Register(ctx, s, name, declared, sensitive...)
}

// Archive returns how far master data reaches now.
func (h *Handle) Archive(ctx context.Context) (eventlog.Archive, error) {
	latest, err := h.Master.Latest(ctx)
	if err != nil {
		return eventlog.Archive{}, err
	}
	return latest.Archive(), nil
}

// Replay passes each event between two cuts to each, once and in today's
// schema, wherever it is by now: in the log or in master data. It returns how
// many offsets of the log it found expired.
func (h *Handle) Replay(ctx context.Context, from, to eventlog.Cut, want eventlog.Selection, each func(*column.Block) error) (lost int64, err error) {
	position := from.Max(nil)
	for trimmed := false; !position.Covers(to); trimmed = true {
		archived, err := h.Master.Latest(ctx)
		if err != nil {
			return 0, err
		}
		if trimmed && position.Covers(archived.Cut) {
			return 0, ErrGap
		}
		if err := h.Master.ReadBetween(ctx, archived, position, to, want, each); err != nil {
			return 0, err
		}
		position = position.Max(archived.Cut)
		err = h.Log.Read(ctx, position.Max(nil), to, want, func(b *eventlog.Batch) error {
			position[b.Stream], lost = b.Next, lost+b.Counts.Lost
			return h.Deliver(b, want.Columns, each)
		})
		if !errors.Is(err, eventlog.ErrTrimmed) {
			return lost, err
		}
	}
	return lost, nil
}

// ErrGap means that events are neither in the log nor in master data.
var ErrGap = errors.New("the log has dropped events that master data lacks: was the store replaced?")

// Deliver passes a batch's events, if it has any, to each, as the named columns of today's schema.
func (h *Handle) Deliver(b *eventlog.Batch, columns []string, each func(*column.Block) error) error {
	if b.Events == nil {
		return nil
	}
	events, err := h.Master.Conform(b.Events, columns)
	if err != nil {
		return err
	}
	return each(events)
}
