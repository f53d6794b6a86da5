package master

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/event"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/schema"
)

// censusReaders is how many files are counted at a time.
const censusReaders = 4

// Gap counts the events in which a field is null.
type Gap struct {
	Nulls   int64
	Misfits int64 // of Nulls, those where the event has a value that does not fit the field's type
}

// Gaps holds the gap of each field, by name.
type Gaps map[string]Gap

// Add adds the counts of other events.
func (g Gaps) Add(other Gaps) {
	for name, gap := range other {
		g[name] = Gap{Nulls: g[name].Nulls + gap.Nulls, Misfits: g[name].Misfits + gap.Misfits}
	}
}

// census remembers the gaps of files, which never change.
type census struct {
	mu     sync.Mutex
	byPath map[string]Gaps
}

// Gaps counts the nulls of a version's events, and the misfits of the fields that are late (see schema.Latecomers).
func (t *Table) Gaps(ctx context.Context, v *Version, late map[string]bool) (Gaps, error) {
	t.census.mu.Lock()
	known := t.census.byPath
	t.census.mu.Unlock()

	counted := make([]Gaps, len(v.Files))
	readers, reading := errgroup.WithContext(ctx)
	readers.SetLimit(censusReaders)
	for i, f := range v.Files {
		if counted[i] = known[f.Path]; counted[i] != nil || reading.Err() != nil {
			continue
		}
		readers.Go(problem.Guard(func() error {
			gaps, err := t.gapsOfFile(reading, f, late)
			if err == nil {
				counted[i] = gaps
			}
			return err
		}))
	}
	err := readers.Wait()

	// What was counted is kept after an error too, so that a call which runs out of time makes progress.
	total, kept := Gaps{}, make(map[string]Gaps, len(v.Files))
	for i, f := range v.Files {
		kept[f.Path] = counted[i]
		total.Add(counted[i])
	}
	t.census.mu.Lock()
	t.census.byPath = kept
	t.census.mu.Unlock()
	if err != nil {
		return nil, err
	}
	return total, ctx.Err()
}

// gapsOfFile reads the columns only of those fields for which the footer does not tell enough.
func (t *Table) gapsOfFile(ctx context.Context, f delta.File, late map[string]bool) (Gaps, error) {
	nulls, err := t.nullsInFooter(ctx, f)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", t.Key(f), err)
	}
	gaps := Gaps{}
	var unread []schema.Field
	for _, field := range t.schema.Fields {
		if n, told := nulls[field.Name]; told && (n == 0 || !late[field.Name]) {
			gaps[field.Name] = Gap{Nulls: n}
		} else if !field.Retired {
			unread = append(unread, field)
		}
	}
	if len(unread) == 0 {
		return gaps, nil
	}
	return gaps, t.ReadFile(ctx, f, eventlog.Selection{Columns: t.GapColumns(unread, late)}, func(b *column.Block) error {
		counted, err := t.GapsOf(b, unread, late)
		gaps.Add(counted)
		return err
	})
}

func (t *Table) nullsInFooter(ctx context.Context, f delta.File) (map[string]int64, error) {
	object, err := t.store.Open(ctx, t.Key(f))
	if err != nil {
		return nil, err
	}
	defer object.Close()
	r, err := t.open(f, object)
	if err != nil {
		return nil, err
	}
	return r.Nulls(), nil
}

// GapColumns returns the columns that GapsOf needs.
func (t *Table) GapColumns(fields []schema.Field, late map[string]bool) []string {
	columns := map[string]bool{t.timeColumn: true}
	for _, f := range fields {
		if columns[f.Name] = true; late[f.Name] {
			for _, source := range event.Sources(*t.schema, f.Name) {
				columns[source] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(columns))
}

// GapsOf counts the gaps of fields in a block of events.
func (t *Table) GapsOf(b *column.Block, fields []schema.Field, late map[string]bool) (Gaps, error) {
	gaps := Gaps{}
	for _, f := range fields {
		var gap Gap
		values := b.Column(f.Name)
		for row := range b.Rows {
			if values.Null(row) {
				gap.Nulls++
			}
		}
		if gap.Nulls > 0 && late[f.Name] {
			var err error
			if gap.Misfits, err = event.Misfits(b, *t.schema, f); err != nil {
				return nil, err
			}
		}
		gaps[f.Name] = gap
	}
	return gaps, nil
}
