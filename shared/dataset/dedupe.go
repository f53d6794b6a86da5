package dataset

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/dedupe"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/snapshot"
)

// Dedupe returns the dataset's dedupe_by.
func (h *Handle) Dedupe() dedupe.Rule { return dedupe.Rule{Time: h.Schema.Time.Column, By: h.DedupeBy} }

// CheckDedupe fails if a snapshot does not know which of its events today's dedupe_by drops.
func (h *Handle) CheckDedupe(m *snapshot.Manifest) error {
	if len(h.DedupeBy) == 0 || len(m.Days) == 0 || slices.Equal(m.DedupeBy, h.DedupeBy) {
		return nil
	}
	return problem.Unavailable("the dedupe_by of %s has changed, and the batch run that applies it to history has not ended: try again after it", h.Name)
}

// ReadRepeats returns the positions of repeats that a snapshot's file of keys lists.
func (h *Handle) ReadRepeats(ctx context.Context, f snapshot.File) (*column.Block, error) {
	object, err := h.Store.Open(ctx, f.Key)
	if err != nil {
		return nil, err
	}
	defer object.Close()
	b, err := dedupe.ReadRepeats(object, object.Size())
	if err == nil && !slices.Equal(b.Fields(), eventlog.PositionFields()) {
		err = fmt.Errorf("%w: its repeats are not positions", column.ErrCorrupt)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", f.Key, err)
	}
	return b, nil
}

// ImportKeys gives an index the keys of a day of a snapshot.
func (h *Handle) ImportKeys(ctx context.Context, into *dedupe.Index, day snapshot.Day) error {
	var (
		files []func(io.Writer) error
		last  string // the index checks each file before it asks for the next
	)
	for _, f := range day.Keys {
		files = append(files, func(w io.Writer) error {
			last = f.Key
			object, err := h.Store.Open(ctx, f.Key)
			if err != nil {
				return err
			}
			defer object.Close()
			_, err = io.CopyBuffer(struct{ io.Writer }{w}, io.NewSectionReader(object, 0, object.Size()), make([]byte, min(object.Size()+1, 8<<20)))
			return err
		})
	}
	if err := into.Import(day.Start, files); err != nil {
		return fmt.Errorf("cannot import %s: %w", last, err)
	}
	return nil
}

// CheckKeys reads all of a snapshot's file of keys.
func (h *Handle) CheckKeys(ctx context.Context, f snapshot.File) error {
	object, err := h.Store.Open(ctx, f.Key)
	if err != nil {
		return err
	}
	defer object.Close()
	if err := dedupe.Check(object, object.Size()); err != nil {
		return fmt.Errorf("cannot read %s: %w", f.Key, err)
	}
	return nil
}
