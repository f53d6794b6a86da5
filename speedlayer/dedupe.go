package speedlayer

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/damage"
	"github.com/millrace/millrace/shared/dedupe"
	"github.com/millrace/millrace/shared/retry"
)

// openKeys opens the index of dedupe keys, which stays empty for a dataset that has none.
func (g *generation) openKeys(sealed []string) (err error) {
	g.keys, err = dedupe.OpenIndex(g.lane.Dedupe(), filepath.Join(g.disk.dir, "keys"), sealed)
	return err
}

// prepareKeys makes room for the keys of some events, and fetches the snapshot's for
// their days. It waits for the disk and the store, so the caller does not hold mu.
func (g *generation) prepareKeys(ctx context.Context, events *column.Block) error {
	if len(g.lane.DedupeBy) == 0 {
		return nil
	}
	if g.keys.Spills(events.Rows) {
		if err := g.whenRoom(ctx, g.room); err != nil {
			return err
		}
	}
	for start := range extentsByDay(events.Column(g.lane.Schema.Time.Column)) {
		day, _ := g.snapshot.Day(start)
		if len(day.Keys) == 0 || g.keys.Knows(start) {
			continue
		}
		if err := g.whenRoom(ctx, g.room); err != nil {
			return err
		}
		err := retry.Until(ctx, g.lane.logger, "fetch a day's dedupe keys", func() error {
			err := g.lane.ImportKeys(ctx, g.keys, day)
			if damage.Is(err) { // a run replaces all of a day's keys, so any of its files will do
				damage.Reports{Store: g.lane.Store, Dataset: g.lane.Name}.Add(ctx, g.lane.logger, day.Keys[0].Key)
				err = fmt.Errorf("cannot use keys/%s/%s-* of the store, until a run has written them anew or, on a sealed day, they are restored: %w", g.lane.Name, calendar.DayName(start), err)
			}
			g.lane.report(err)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// dropRepeats returns the events that count. The caller holds mu.
func (g *generation) dropRepeats(events *column.Block) (*column.Block, error) {
	if len(g.lane.DedupeBy) == 0 {
		return events, nil
	}
	firsts, err := g.keys.Filter(events)
	if err == nil {
		g.state.Duplicates += int64(events.Rows - firsts.Rows)
	}
	return firsts, err
}
