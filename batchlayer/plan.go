package batchlayer

import (
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/millrace/millrace/batchlayer/clock"
	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/dataset"
	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/master"
	"github.com/millrace/millrace/shared/rules"
	"github.com/millrace/millrace/shared/snapshot"
	"github.com/millrace/millrace/shared/view"
)

// plan is the next snapshot, and the tasks that fill in what base has not computed.
type plan struct {
	next  snapshot.Manifest
	tasks []*task

	source     *dataset.Handle // whose schema has the fields of all the views
	views      []*view.View
	base       *snapshot.Manifest
	version    *master.Version
	force      calendar.Span
	sealBefore int64
	newest     int64      // the start of the last day that has events, or now if that is earlier
	erasing    rules.List // whose events must not reach the views of a sealed day
}

func (r *runner) newPlan(base *snapshot.Manifest, version *master.Version, inForce rules.List, force calendar.Span, now clock.Reading) *plan {
	p := &plan{source: r.Handle, views: r.Distinct(), base: base, version: version, force: force, sealBefore: now.FirstDayKept(r.Retention.Events)}
	p.next = snapshot.Manifest{
		MasterVersion: version.Version, Progress: version.Progress, Loads: version.Loads, Schema: r.Schema, DedupeBy: r.DedupeBy,
		Rules: inForce, Horizon: base.Horizon,
	}
	if first := now.FirstDayKept(r.Retention.Views); r.Retention.Views > 0 && (base.Horizon == 0 || first > base.Horizon) {
		p.next.Horizon = first
	}
	if erasing := r.erasing.Load(); erasing != nil {
		p.erasing, p.sealBefore = rules.List{*erasing}, calendar.AllTime().From
	}
	for _, v := range r.AllViews() {
		p.next.Views = append(p.next.Views, snapshot.View{Name: v.Name, ID: v.ID, Spec: v.Spec})
	}
	if next := r.next.Load(); next != nil {
		p.source = next
		p.views = append(p.views, slices.DeleteFunc(next.Distinct(), func(v *view.View) bool { return hasView(p.views, v.ID) })...)
	}
	return p
}

func hasView(views []*view.View, id string) bool {
	return slices.ContainsFunc(views, func(v *view.View) bool { return v.ID == id })
}

// sameAs reports whether a plan with no tasks would give the answers of a snapshot.
func (p *plan) sameAs(m *snapshot.Manifest) bool {
	return p.next.MasterVersion == m.MasterVersion && p.next.Rules.Meaning() == m.Rules.Meaning() &&
		p.next.Horizon == m.Horizon && p.next.Erasures == m.Erasures
}

func (p *plan) fill() error {
	filesByDay, err := p.version.Days()
	if err != nil {
		return err
	}
	for _, day := range p.base.Days {
		if day.Sealed {
			filesByDay[day.Start] = slices.DeleteFunc(filesByDay[day.Start], func(f delta.File) bool { return master.Covered(f, p.base.Cut, p.base.Loads) })
		}
	}
	maps.DeleteFunc(filesByDay, func(start int64, _ []delta.File) bool { return p.next.Horizon != 0 && start < p.next.Horizon })
	starts := slices.Sorted(maps.Keys(filesByDay))
	if len(starts) > 0 {
		p.newest = min(starts[len(starts)-1], time.Now().UnixMicro())
	}
	p.next.Days = make([]snapshot.Day, len(filesByDay))
	for i, start := range starts {
		t := &task{Handle: p.source, snapshot: p.base.Number + 1, day: &p.next.Days[i], files: filesByDay[start]}
		t.describe(start, p.next.Rules)
		if old, _ := p.base.Day(start); old.Sealed && p.extend(t, old) || !old.Sealed && p.reuse(t, old) {
			p.tasks = append(p.tasks, t)
		}
	}
	return nil
}

// describe fills in what the task's files and rules tell of its day.
func (t *task) describe(start int64, inForce rules.List) {
	*t.day = snapshot.Day{Start: start, Views: map[string]snapshot.Output{}}
	for _, f := range t.files {
		t.day.Events += f.Rows
		t.day.Extent = t.day.Extent.Hull(master.Extent(f).Intersect(calendar.DayOf(start)))
	}
	t.rules = inForce.Within(t.day.Extent)
	sum := xxh3.HashString128(fmt.Sprint(master.Content(t.files...), t.day.Events, t.rules.Meaning())).Bytes()
	t.day.Inputs = hex.EncodeToString(sum[:])
}

// reuse takes over what still holds of a day, and reports whether anything is left to compute.
func (p *plan) reuse(t *task, old snapshot.Day) bool {
	// A day is computed afresh as it is sealed: a damaged view file could not be mended later.
	t.day.Sealed = t.day.Start < p.sealBefore && (old.Inputs != t.day.Inputs || !failsIn(old, p.views))
	reusable := old.Inputs == t.day.Inputs && !t.day.Sealed && !p.force.Overlaps(calendar.DayOf(t.day.Start)) && slices.Equal(p.base.DedupeBy, p.next.DedupeBy)
	if reusable {
		t.day.Keys, t.day.Duplicates, t.day.Excluded = old.Keys, old.Duplicates, old.Excluded
	}
	for _, v := range p.views {
		if v.Reach > 0 && t.day.Start+calendar.Day < p.newest-v.Reach.Microseconds() {
			continue
		}
		if output, ok := old.Views[v.ID]; ok && reusable {
			t.day.Views[v.ID] = output
		} else {
			t.views = append(t.views, v)
		}
	}
	return len(t.views) > 0 || !reusable && (len(p.next.DedupeBy) > 0 || len(t.rules) > 0 || t.day.Sealed)
}

// failsIn reports whether a view's expression fails on a day, which then needs its raw events.
func failsIn(day snapshot.Day, views []*view.View) bool {
	return slices.ContainsFunc(views, func(v *view.View) bool { return day.Views[v.ID].Failure != "" })
}

// extend adds a sealed day's late events, which are the task's files, to what it has. Views that are
// no longer defined keep their files, which nothing could replace.
func (p *plan) extend(t *task, old snapshot.Day) bool {
	late := *t.day
	if *t.day = old; len(t.files) == 0 {
		return false
	}
	t.sealed, t.day.Views, t.rules = &old, maps.Clone(old.Views), append(t.rules, p.erasing...)
	t.day.Events, t.day.Extent, t.day.Inputs = old.Events+late.Events, old.Extent.Hull(late.Extent), late.Inputs
	for id, output := range old.Views {
		if output.Failure == "" && !hasView(p.views, id) {
			t.day.Views[id] = snapshot.Output{Files: output.Files, Failure: "late events came while the view was not defined"}
		}
	}
	for _, v := range p.views {
		if output, ok := old.Views[v.ID]; ok && output.Failure == "" {
			t.views = append(t.views, v)
		}
	}
	return true
}
