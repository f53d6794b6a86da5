package batchlayer

import (
	"context"
	"maps"
	"slices"

	"github.com/millrace/millrace/shared/snapshot"
)

// withoutMissing returns a snapshot less the outputs whose files are gone from
// the store or torn, so that a plan built on it computes them again. It lists all of
// the dataset's files, so it is done at start and not for every run.
func (r *runner) withoutMissing(ctx context.Context, m *snapshot.Manifest) (whole *snapshot.Manifest, anyMissing bool, err error) {
	sizes := map[string]int64{}
	for _, folder := range []string{"views/", "keys/"} {
		infos, err := r.Store.List(ctx, folder+r.Name+"/", "")
		if err != nil {
			return nil, false, err
		}
		for _, info := range infos {
			sizes[info.Key] = info.Size
		}
	}
	lacks := func(files []snapshot.File) bool {
		missing := slices.ContainsFunc(files, func(f snapshot.File) bool { return sizes[f.Key] != f.Size })
		anyMissing = anyMissing || missing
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
	return whole, anyMissing, nil
}
