package batchlayer

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/millrace/millrace/shared/damage"
	"github.com/millrace/millrace/shared/retry"
	"github.com/millrace/millrace/shared/runs"
	"github.com/millrace/millrace/shared/snapshot"
	"github.com/millrace/millrace/shared/store"
)

// reportsEvery is how often the store is asked whether a process has met a damaged file.
const reportsEvery = 3 * time.Second

func (r *runner) reports() damage.Reports { return damage.Reports{Store: r.Store, Dataset: r.Name} }

// mendReported queues a run for each damaged file that it hears of, until ctx ends. A run that fails has its own retries.
func (r *runner) mendReported(ctx context.Context) {
	var heard []string
	look := func() error {
		keys, err := r.mendable(ctx)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(keys, func(key string) bool { return !slices.Contains(heard, key) }) {
			r.unasked(runs.Run{Trigger: runs.Definitions})
		}
		if !r.activity.draining() {
			heard = keys
		}
		return nil
	}
	for retry.Sleep(ctx, reportsEvery) {
		_ = retry.Until(ctx, r.logger, "look for reports of damaged files", look) // it fails only when ctx ends
	}
}

// mendable returns the reported files that a run would replace, and withdraws the other reports.
func (r *runner) mendable(ctx context.Context) (keys []string, err error) {
	reported, err := r.reports().List(ctx)
	if err != nil || len(reported) == 0 {
		return nil, err
	}
	latest, err := r.Snapshots.Refresh(ctx) // after the reports, so that none is of a later one
	if err != nil {
		return nil, err
	}
	computable := map[string]bool{}
	for _, day := range latest.Days {
		for _, f := range day.Files() {
			computable[f.Key] = !day.Sealed
		}
	}
	for _, key := range reported {
		if computable[key] {
			keys = append(keys, key)
		} else if err := r.reports().Remove(ctx, key); err != nil {
			return nil, err
		}
	}
	return keys, nil
}

// computedFiles lists the dataset's files of views and of keys.
func (r *runner) computedFiles(ctx context.Context) ([]store.Info, error) {
	views, err := r.Store.List(ctx, "views/"+r.Name+"/", "")
	if err != nil {
		return nil, err
	}
	keys, err := r.Store.List(ctx, "keys/"+r.Name+"/", "")
	return append(views, keys...), err
}

// withoutSpoiled returns a snapshot less the outputs whose files are gone, torn or reported as damaged, so that
// a plan built on it computes them again. It lists all of the dataset's files, so not every run does it.
func (r *runner) withoutSpoiled(ctx context.Context, m *snapshot.Manifest) (whole *snapshot.Manifest, anySpoiled bool, err error) {
	infos, err := r.computedFiles(ctx)
	if err != nil {
		return nil, false, err
	}
	reported, err := r.reports().List(ctx)
	if err != nil {
		return nil, false, err
	}
	sizes := map[string]int64{}
	for _, info := range infos {
		sizes[info.Key] = info.Size
	}
	for _, key := range reported {
		delete(sizes, key)
	}
	lacks := func(files []snapshot.File) bool {
		missing := slices.ContainsFunc(files, func(f snapshot.File) bool { return sizes[f.Key] != f.Size })
		anySpoiled = anySpoiled || missing
		return missing
	}
	whole = new(*m)
	whole.Days = slices.DeleteFunc(slices.Clone(m.Days), func(day snapshot.Day) bool { return !day.Sealed && lacks(day.Keys) })
	for i := range whole.Days {
		if whole.Days[i].Sealed { // there is nothing to compute it from
			continue
		}
		views := maps.Clone(whole.Days[i].Views)
		maps.DeleteFunc(views, func(_ string, output snapshot.Output) bool { return lacks(output.Files) })
		whole.Days[i].Views = views
	}
	return whole, anySpoiled, nil
}
