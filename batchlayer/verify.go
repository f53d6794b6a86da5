package batchlayer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/dataset"
	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/master"
	"github.com/millrace/millrace/shared/params"
	"github.com/millrace/millrace/shared/runs"
	"github.com/millrace/millrace/shared/snapshot"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/view"
)

// verify computes the newest snapshot's days again, and compares them with its files.
func (r *runner) verify(ctx context.Context, p rangeParams) (verdict runs.Verdict, err error) {
	span, err := params.Range(p.From, p.To, time.Now())
	if err != nil {
		return verdict, err
	}
	verdict.Faults, verdict.Unchecked = []runs.Fault{}, []string{}
	err = r.keeper.alone(ctx, func() error { // so that the snapshot's files stay
		if err := r.checkDocuments(store.WithoutCache(ctx), &verdict); err != nil {
			return err
		}
		m, err := r.Snapshots.Refresh(ctx)
		if err != nil {
			return err
		}
		version, err := r.Master.At(ctx, m.MasterVersion)
		if err != nil {
			return err
		}
		files, err := version.Days()
		if err != nil {
			return err
		}
		verdict.Snapshot = m.Number
		a := audit{runner: r, snapshot: m, verdict: &verdict}
		for _, day := range m.Days {
			if _, listed := files[day.Start]; !listed {
				files[day.Start] = nil
			}
		}
		for _, start := range slices.Sorted(maps.Keys(files)) {
			if span.Overlaps(calendar.DayOf(start)) && (m.Horizon == 0 || start >= m.Horizon) {
				if err := a.checkDay(store.WithoutCache(ctx), start, files[start]); err != nil {
					return err
				}
			}
		}
		// A damaged file of rules is among the faults already.
		if _, _, err := r.book.ReadSince(ctx, m.RulesVersion); errors.Is(err, store.ErrUnavailable) || ctx.Err() != nil {
			return cmp.Or(ctx.Err(), err)
		} else if err != nil && !errors.Is(err, store.ErrDamaged) {
			a.fault(runs.Fault{}, "%v", err)
		}
		return a.checkNewer(store.WithoutCache(ctx), version, span)
	})
	r.mendFaults(ctx, verdict.Faults)
	if errors.Is(err, store.ErrDamaged) && len(verdict.Faults) > 0 {
		verdict.Unchecked, err = append(verdict.Unchecked, "the rest of the data, as a damaged file describes it"), nil
	}
	return verdict, err
}

// mendFaults has the files of views and keys among some faults computed again.
func (r *runner) mendFaults(ctx context.Context, faults []runs.Fault) {
	latest, _ := r.Snapshots.Latest()
	var keys []string
	for _, f := range faults {
		start, err := calendar.ParseDay(f.Day)
		day, _ := latest.Day(start)
		if err == nil && !day.Sealed && slices.ContainsFunc(day.Files(), func(file snapshot.File) bool { return file.Key == f.File }) {
			keys = append(keys, f.File)
		}
	}
	if len(keys) > 0 {
		r.reports().Add(ctx, r.logger, keys...)
		r.unasked(runs.Run{Trigger: runs.Definitions})
	}
}

// audit collects the faults of one snapshot.
type audit struct {
	*runner
	snapshot *snapshot.Manifest
	verdict  *runs.Verdict
}

func (a audit) fault(f runs.Fault, format string, args ...any) {
	f.Problem = fmt.Sprintf(format, args...)
	a.verdict.Faults = append(a.verdict.Faults, f)
}

// judge records the outcome of reading a file. It returns an error that says nothing about the file.
func (a audit) judge(f runs.Fault, err error, remedy string) error {
	switch a.verdict.Files++; {
	case errors.Is(err, store.ErrNotFound):
		a.fault(f, "the file is gone: %s", remedy)
	case errors.Is(err, column.ErrCorrupt):
		a.fault(f, "the file is damaged (%v): %s", err, remedy)
	default:
		return err
	}
	return nil
}

const restoreIt = "restore it from a backup"

// checkNewer reads the master files that came after the snapshot, and the rejects.
func (a audit) checkNewer(ctx context.Context, then *master.Version, span calendar.Span) error {
	checked := map[string]bool{}
	for _, f := range then.Files {
		checked[f.Path] = true
	}
	for _, t := range []*master.Table{a.Master, a.Rejects} {
		version, err := t.Latest(ctx)
		if err != nil {
			return err
		}
		for _, f := range version.Files {
			if !checked[f.Path] && span.Overlaps(master.Extent(f)) {
				if err := a.judge(runs.Fault{Day: f.Day, File: t.Key(f)}, t.Check(ctx, f), restoreIt); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (a audit) checkDay(ctx context.Context, start int64, files []delta.File) error {
	a.verdict.Days++
	day, listed := a.snapshot.Day(start)
	at := runs.Fault{Day: calendar.DayName(start)}
	remedy := fmt.Sprintf("run `millrace recompute %s --from %s --to %s`", a.Name, at.Day, calendar.DayName(start+calendar.Day))
	if day.Sealed {
		files = nil
	}
	earlier := len(a.verdict.Faults)
	for _, f := range files {
		if err := a.judge(runs.Fault{Day: at.Day, File: a.Master.Key(f)}, a.Master.Check(ctx, f), restoreIt); err != nil {
			return err
		}
	}
	var obstacle string
	switch {
	case day.Sealed:
		obstacle = "its raw events have expired"
	case len(a.verdict.Faults) > earlier:
		obstacle = "its master data is damaged"
	case !slices.Equal(a.snapshot.DedupeBy, a.DedupeBy):
		obstacle = "dedupe_by has changed since the snapshot"
	}
	stored, err := a.readOutputs(ctx, day)
	switch {
	case err != nil:
		return err
	case !listed:
		a.fault(at, "master data has the day, and the snapshot lacks it: %s", remedy)
	case obstacle != "":
		a.verdict.Unchecked = append(a.verdict.Unchecked, at.Day+": only the files' checksums, as "+obstacle)
	default:
		return a.recomputeDay(ctx, day, files, stored, remedy)
	}
	return nil
}

// readOutputs checks a day's files of keys and views, and returns the rows of each view whose files are sound.
func (a audit) readOutputs(ctx context.Context, day snapshot.Day) (map[*view.View][]*column.Block, error) {
	remedy := "a run is replacing it"
	if day.Sealed {
		remedy = restoreIt
	}
	name, stored := calendar.DayName(day.Start), map[*view.View][]*column.Block{}
	for _, f := range day.Keys {
		if err := a.judge(runs.Fault{Day: name, File: f.Key}, a.CheckKeys(ctx, f), remedy); err != nil {
			return nil, err
		}
	}
	for _, v := range a.Distinct() {
		output, built := day.Views[v.ID]
		if !built && v.Reach > 0 {
			continue
		}
		if !built || output.Failure != "" {
			a.verdict.Unchecked = append(a.verdict.Unchecked, fmt.Sprintf("%s: the view %s has no rows, as %s", name, v.Name, cmp.Or(output.Failure, "no run has built it")))
			continue
		}
		var blocks []*column.Block
		for _, f := range output.Files {
			rows, readErr := dataset.ReadView(ctx, a.Store, f.Key, v)
			if err := a.judge(runs.Fault{Day: name, View: v.Name, File: f.Key}, readErr, remedy); err != nil {
				return nil, err
			}
			blocks = append(blocks, rows)
		}
		if !slices.Contains(blocks, nil) {
			stored[v] = blocks
		}
	}
	return stored, nil
}

func (a audit) recomputeDay(ctx context.Context, day snapshot.Day, files []delta.File, stored map[*view.View][]*column.Block, remedy string) error {
	t := &task{Handle: a.Handle, day: new(snapshot.Day), files: files}
	t.describe(day.Start, a.snapshot.Rules)
	t.views = slices.DeleteFunc(a.Distinct(), func(v *view.View) bool {
		_, sound := stored[v]
		return !sound
	})
	if err := t.compileRules(); err != nil {
		return err
	}
	repeats, err := t.repeats(ctx, a.taskMemory, func([]byte) error { return nil })
	if err != nil {
		return err
	}
	builders, err := t.build(ctx, sieveOf(repeats), func([]*builder, int) error { return nil })
	if err != nil {
		return err
	}
	at := runs.Fault{Day: calendar.DayName(day.Start)}
	if a.verdict.Events += t.day.Events; t.day.Counted() != day.Counted() {
		a.fault(at, "master data has %d events that count, and the snapshot %d: %s", t.day.Counted(), day.Counted(), remedy)
	}
	for _, b := range builders {
		difference, err := differ(b.view, b.table, stored[b.view])
		if err != nil {
			return err
		}
		if at.View = b.view.Name; b.output.Failure != "" || difference != "" {
			a.fault(at, "%s: %s", cmp.Or(b.output.Failure, difference), remedy)
		}
	}
	return nil
}
