// Package trial shows what a configuration makes of sample files, with no store and no log.
//
// Events pass through the readers, the dedupe index, the views' rollups and the query engine that
// a server uses. Only the views' rows are held, so a file may have any size.
package trial

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/dedupe"
	"github.com/millrace/millrace/shared/eventfile"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/rollup"
	"github.com/millrace/millrace/shared/view"
)

// DefaultLimit is how many rows of each view, and how many rejects, are shown unless more are asked for.
const DefaultLimit = 20

// Options configures a Trial.
type Options struct {
	Dataset string // may be empty if the catalog has only one
	Limit   int64  // of the rows of each view, and of the rejects, that are shown
	Query   config.Query
	Memory  int64 // bytes of rows, for all views
}

// Trial takes the files of one dataset. One goroutine may use it at a time.
type Trial struct {
	options  Options
	catalog  *view.Catalog
	dataset  *view.Dataset
	tally    *tally
	tables   map[string]*rollup.Table // by view id
	failures map[string]error         // likewise, of the views that have no table any more
	keys     *dedupe.Index            // nil without dedupe_by
	folder   string                   // of keys
}

// New returns a trial with no events. It must be closed.
func New(catalog *view.Catalog, o Options) (*Trial, error) {
	if o.Limit < 0 {
		return nil, problem.Invalid("cannot show %d rows: give a limit of 0 or more", o.Limit)
	}
	d, err := choose(catalog, o.Dataset)
	if err != nil {
		return nil, err
	}
	t := &Trial{options: o, catalog: catalog, dataset: d, tally: newTally(d, o.Limit), tables: map[string]*rollup.Table{}, failures: map[string]error{}}
	for _, v := range d.Distinct() {
		t.tables[v.ID] = v.Rollup.NewTable()
	}
	if len(d.DedupeBy) == 0 {
		return t, nil
	}
	if t.folder, err = os.MkdirTemp("", "millrace-check-"); err != nil {
		return nil, fmt.Errorf("cannot make a folder for the keys of dedupe_by: %w", err)
	}
	if t.keys, err = dedupe.OpenIndex(dedupe.Rule{Time: d.Schema.Time.Column, By: d.DedupeBy}, t.folder, nil); err != nil {
		return nil, errors.Join(err, os.RemoveAll(t.folder))
	}
	return t, nil
}

// choose returns the named dataset or, for no name, the only one.
func choose(catalog *view.Catalog, name string) (*view.Dataset, error) {
	switch {
	case name != "":
		return catalog.Dataset(name)
	case len(catalog.Datasets) == 1:
		return catalog.Datasets[0], nil
	}
	return nil, problem.Invalid("the configuration has %d datasets: name the sample's, as in --dataset %s", len(catalog.Datasets), catalog.Datasets[0].Name)
}

// Reads reports whether any of the dataset's views uses a lookup.
func (t *Trial) Reads(lookup string) bool {
	return slices.ContainsFunc(t.dataset.Views, func(v *view.View) bool { return slices.Contains(v.Reads().Lookups, lookup) })
}

// Close deletes the trial's temporary files.
func (t *Trial) Close() error {
	if t.keys == nil {
		return nil
	}
	return errors.Join(t.keys.Close(), os.RemoveAll(t.folder))
}

// Add reads a file.
func (t *Trial) Add(ctx context.Context, file io.Reader, o eventfile.Options) error {
	summary, err := eventfile.Read(ctx, file, t.dataset.Schema, o, func(piece eventfile.Piece) error {
		t.tally.addRejects(o.Name, piece.Rejects)
		if piece.Events.Rows == 0 {
			return nil
		}
		return t.addEvents(ctx, piece.Events)
	})
	t.tally.Notes = append(t.tally.Notes, summary.Notes...)
	return err
}

func (t *Trial) addEvents(ctx context.Context, events *column.Block) error {
	offsets := make([]int64, events.Rows)
	for row := range offsets {
		offsets[row] = t.tally.Accepted + int64(row)
	}
	if err := t.tally.addEvents(events); err != nil {
		return err
	}
	eventlog.AddPositions(events, eventlog.Stream{}, offsets)
	if t.keys != nil {
		firsts, err := t.keys.Filter(events)
		if err == nil {
			err = t.keys.Tidy(nil)
		}
		if err != nil {
			return err
		}
		t.tally.Duplicates += int64(events.Rows - firsts.Rows)
		events = firsts
	}
	for id, table := range t.tables {
		var stop error
		err := table.AddEventsChecked(events, func() error {
			stop = errors.Join(ctx.Err(), t.checkMemory())
			return stop
		})
		if stop != nil {
			return stop
		}
		if err != nil {
			t.failures[id] = err
			delete(t.tables, id)
		}
	}
	return nil
}

func (t *Trial) checkMemory() error {
	var size int64
	for _, table := range t.tables {
		size += int64(table.Size())
	}
	if size <= t.options.Memory {
		return nil
	}
	return problem.Invalid("the views' rows need more than the %s of memory.query: check a shorter sample, or raise the limit", humanize.IBytes(uint64(t.options.Memory)))
}
