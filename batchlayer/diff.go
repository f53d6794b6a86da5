package batchlayer

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/params"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/runs"
	"github.com/millrace/millrace/shared/snapshot"
)

type rangeParams struct {
	From params.Instant `json:"from"`
	To   params.Instant `json:"to"`
}

func (r *runner) findSnapshot(ctx context.Context, key string, text params.Instant) (*snapshot.Manifest, error) {
	ref, err := snapshot.ParseRef(string(text), time.Now())
	if err != nil {
		return nil, problem.Invalid("%s: %v", key, err)
	}
	return r.Snapshots.Find(ctx, ref)
}

func (r *runner) diff(ctx context.Context, p rangeParams) (d runs.Diff, err error) {
	from, err := r.findSnapshot(ctx, "from", p.From)
	if err != nil {
		return d, err
	}
	to, err := r.findSnapshot(ctx, "to", cmp.Or(p.To, "now"))
	if err != nil {
		return d, err
	}
	d = runs.Diff{
		From: summarize(from), To: summarize(to), RulesAdded: to.Rules.Without(from.Rules...), RulesWithdrawn: from.Rules.Without(to.Rules...),
		ViewsAdded: []string{}, ViewsRemoved: []string{}, ViewsChanged: []string{}, Days: []runs.DayDiff{},
	}
	had := map[string]string{}
	for _, v := range from.Views {
		had[v.Name] = v.ID
	}
	for _, v := range to.Views {
		if id := had[v.Name]; id == "" {
			d.ViewsAdded = append(d.ViewsAdded, v.Name)
		} else if id != v.ID {
			d.ViewsChanged = append(d.ViewsChanged, v.Name)
		}
		delete(had, v.Name)
	}
	d.ViewsRemoved = append(d.ViewsRemoved, slices.Sorted(maps.Keys(had))...)
	starts := map[int64]bool{}
	for _, day := range slices.Concat(from.Days, to.Days) {
		starts[day.Start] = true
	}
	for _, start := range slices.Sorted(maps.Keys(starts)) {
		before, _ := from.Day(start)
		if after, _ := to.Day(start); before.Inputs != after.Inputs || before.Counted() != after.Counted() {
			d.Days = append(d.Days, runs.DayDiff{Day: calendar.DayName(start), EventsBefore: before.Counted(), EventsAfter: after.Counted()})
		}
	}
	return d, nil
}
