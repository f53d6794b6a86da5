package speedlayer

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/millrace/millrace/shared/eventlog"
)

// epochPatience is how long a save waits for the store to describe a new epoch.
const epochPatience = 2 * time.Second

// epochs says, by number, which logs positions refer to. Every store counts
// from 1, so a position alone does not tell whose events an index holds.
type epochs map[int64]eventlog.Epoch

// epochsPast returns the numbers of the epochs in which cut is past base.
func epochsPast(base, cut eventlog.Cut) (numbers []int64) {
	for stream, next := range cut {
		if next > base[stream] {
			numbers = append(numbers, stream.Epoch)
		}
	}
	return numbers
}

func (e epochs) only(numbers []int64) epochs {
	some := epochs{}
	for _, number := range numbers {
		if epoch, ok := e[number]; ok {
			some[number] = epoch
		}
	}
	return some
}

// agree reports whether both know these epochs, as the same logs read from the same offsets.
func (e epochs) agree(other epochs, numbers []int64) bool {
	return !slices.ContainsFunc(numbers, func(number int64) bool {
		a, b := e[number], other[number]
		return a.Log == "" || a.Log != b.Log || !maps.Equal(a.Start, b.Start)
	})
}

// register remembers the store's epochs, which never change.
type register struct {
	mu    sync.Mutex
	known epochs // replaced, never changed
}

// epochs returns the store's epochs, and reads them again if it lacks one of those needed.
func (l *lane) epochs(ctx context.Context, needed []int64) (epochs, error) {
	r := &l.register
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.known != nil && !slices.ContainsFunc(needed, func(number int64) bool { return r.known[number].Log == "" }) {
		return r.known, nil
	}
	all, err := eventlog.Epochs{Store: l.Store, Dataset: l.Name}.All(ctx)
	if err != nil {
		return r.known, err
	}
	r.known = epochs{}
	for _, epoch := range all {
		r.known[epoch.Number] = epoch
	}
	return r.known, nil
}

// epochsToSave does without the store if it must: a state that lacks one of its epochs is only rebuilt at the next start.
func (g *generation) epochsToSave() epochs {
	needed := epochsPast(g.snapshot.Cut, g.cut())
	if len(needed) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), epochPatience)
	defer cancel()
	known, _ := g.lane.epochs(ctx, needed)
	return known
}
