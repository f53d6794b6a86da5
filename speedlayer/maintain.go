package speedlayer

import (
	"context"
	"encoding/json"
	"math/bits"
	"time"

	"github.com/millrace/millrace/shared/diskspace"
)

const (
	saveEvery = 2 * time.Second // about the most work that a crash makes a generation repeat

	mergeWidth   = 6        // parts of like size that are merged into one
	smallestTier = 32 << 10 // parts under this are all of like size
	largestMerge = 8 << 20  // a larger part stays as it is, which bounds a merge's memory
)

func (g *generation) wake() { ring(g.nudge) }

// ring wakes the one goroutine that waits on a bell, or will next.
func ring(bell chan<- struct{}) {
	select {
	case bell <- struct{}{}:
	default:
	}
}

// maintain merges parts as they pile up, and saves the generation now and then.
func (g *generation) maintain(ctx context.Context) error {
	ticker := time.NewTicker(saveEvery)
	defer ticker.Stop()
	for {
		var err error
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
			err = g.saveIfRoom()
		case <-g.nudge:
		}
		for busy := true; busy && err == nil && ctx.Err() == nil; {
			if busy, err = g.mergeOnce(ctx); !busy && err == nil {
				busy, err = g.summarizeOnce(ctx)
			}
		}
		if err != nil {
			return err
		}
	}
}

// toMerge returns parts of like size, if there are enough. Sizes grow
// fourfold from tier to tier, so each row is merged only a few times.
func toMerge(parts []*part) []*part {
	if len(parts) < mergeWidth {
		return nil
	}
	tiers := map[int][]*part{}
	for _, p := range parts {
		if tier := (bits.Len(uint(p.Size/smallestTier)) + 1) / 2; p.Size <= largestMerge {
			tiers[tier] = append(tiers[tier], p)
		}
	}
	for _, alike := range tiers {
		if len(alike) >= mergeWidth {
			return alike[:min(len(alike), 4*mergeWidth)]
		}
	}
	return nil
}

func (g *generation) findCrowded() (*index, int64, []part) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, ix := range g.state.Views {
		for day, parts := range ix.Parts {
			if alike := toMerge(parts); alike != nil {
				return ix, day, copyParts(alike)
			}
		}
	}
	return nil, 0, nil
}

func (g *generation) mergeOnce(ctx context.Context) (bool, error) {
	g.saving.Lock()
	defer g.saving.Unlock()
	ix, day, parts := g.findCrowded()
	if ix == nil {
		return false, nil
	}
	reader := g.disk.reader()
	defer reader.close()
	table := ix.view.Rollup.NewTable()
	for _, p := range parts {
		rows, err := reader.rows(ctx, p)
		if err != nil {
			return false, err
		}
		if err := table.AddPartial(rows); err != nil {
			return false, err
		}
	}
	for _, rows := range table.ExportByDay() { // there is one day
		g.mu.Lock()
		g.state.removeParts(ix, day, parts)
		g.state.addPart(ix, day, rows)
		g.dirty = true
		g.mu.Unlock()
	}
	g.dropSummaries(parts)
	return true, nil
}

// save moves the parts in memory to Badger and, if the generation is settled,
// makes them and its position what a restart resumes from.
func (g *generation) save() error {
	g.saving.Lock()
	defer g.saving.Unlock()
	if err := g.room(); err != nil {
		return err
	}
	known := g.epochsToSave()
	g.mu.Lock()
	if !g.dirty {
		g.mu.Unlock()
		return nil
	}
	g.state.Epochs = known.only(epochsPast(g.snapshot.Cut, g.state.Cut))
	g.state.sealAll()
	g.dirty = false
	parts := g.state.allParts()
	copies := copyParts(parts)
	var encoded []byte
	var err error
	if g.settled && !g.loading {
		if g.state.Keys, err = g.keys.Seal(); err == nil {
			encoded, err = json.Marshal(g.state)
		}
	}
	keyFiles := g.state.Keys
	g.mu.Unlock()

	if err == nil {
		err = g.disk.write(copies, encoded)
	}
	if err == nil && g.lane.options.Disk.Lacks(diskspace.ForIndex+g.keys.Size()) == 0 {
		err = g.keys.Tidy(keyFiles)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if err != nil {
		g.dirty = true
		return err
	}
	for _, p := range parts {
		if p.rows != nil {
			g.state.unsaved -= p.Size
			p.rows = nil
		}
	}
	return nil
}
