// Package snapshot keeps the manifests that batch runs publish. A manifest is
// immutable, and is everything that the batch side of an answer depends on.
package snapshot

import (
	"cmp"
	"slices"
	"time"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/master"
	"github.com/millrace/millrace/shared/rollup"
	"github.com/millrace/millrace/shared/rules"
	"github.com/millrace/millrace/shared/schema"
)

// Manifest lists the view files that hold all events before a cut. It must not be changed.
type Manifest struct {
	ID            string    `json:"id"`
	Number        int64     `json:"number"`
	Created       time.Time `json:"created"`
	Run           string    `json:"run"`
	MasterVersion int64     `json:"master_version"`
	eventlog.Progress
	Loads        master.Loads `json:"loads,omitzero"`
	Rules        rules.List   `json:"rules,omitempty"`
	RulesVersion int64        `json:"rules_version,omitempty"`
	// Horizon, unless 0, is the start of the first day that retention keeps.
	Horizon int64 `json:"horizon,omitempty"`
	// Erasures counts the erasures so far. What was cached under a lower count may hold erased events.
	Erasures int64 `json:"erasures,omitempty"`

	Schema   schema.Schema `json:"schema"`
	DedupeBy []string      `json:"dedupe_by,omitempty"`
	Views    []View        `json:"views"`
	Days     []Day         `json:"days"` // in order
}

// View is a view's definition when the snapshot was made.
type View struct {
	Name string      `json:"name"`
	ID   string      `json:"id"`
	Spec rollup.Spec `json:"spec"`
}

// Day is what was computed from one UTC day of master data.
type Day struct {
	Start  int64             `json:"start"`
	Extent calendar.Span     `json:"extent"` // holds the events' times
	Inputs string            `json:"inputs"` // a hash of the master files and the rules
	Events int64             `json:"events"`
	Views  map[string]Output `json:"views"` // by view id

	// With dedupe_by: the files of the day's keys, and how many of Events they list as repeats.
	Keys       []File `json:"keys,omitempty"`
	Duplicates int64  `json:"duplicates,omitempty"`

	Excluded int64 `json:"excluded,omitempty"` // of Events, by rules
	// Sealed means that the raw events have expired. The views are all that is left, and late events are added to them.
	Sealed bool `json:"sealed,omitempty"`
}

// Output is one view's rows for one day.
type Output struct {
	// Files is one file, none if there are no rows, or several if the rows
	// outgrew the memory of a run. A group may then have a row in each.
	Files []File `json:"files,omitempty"`
	// Failure is set if an expression of the view failed on one of the day's
	// events. Queries then scan the day, and fail only if they meet that event.
	Failure string `json:"failure,omitempty"`
}

// File is a Parquet file of view rows, sorted by time, or a file of keys.
type File struct {
	Key  string `json:"key"`
	Size int64  `json:"size"`
	Rows int64  `json:"rows,omitempty"`
}

// Empty returns snapshot 0, which covers no events and is never stored.
func Empty() *Manifest { return &Manifest{ID: "empty", MasterVersion: -1} }

// Day returns the day that starts at the given instant.
func (m *Manifest) Day(start int64) (Day, bool) {
	i, ok := slices.BinarySearchFunc(m.Days, start, func(d Day, t int64) int { return cmp.Compare(d.Start, t) })
	if !ok {
		return Day{}, false
	}
	return m.Days[i], true
}

// Extent returns a span that holds the times of all events. It is empty if there are none.
func (m *Manifest) Extent() calendar.Span {
	if len(m.Days) == 0 {
		return calendar.Span{}
	}
	return m.Days[0].Extent.Hull(m.Days[len(m.Days)-1].Extent)
}

// Exclusions returns the rules, and one for the events that retention has dropped.
func (m *Manifest) Exclusions() rules.List {
	if m.Horizon == 0 {
		return m.Rules
	}
	return append(slices.Clip(m.Rules), rules.New(rules.Exclude, calendar.Span{From: calendar.AllTime().From, To: m.Horizon}, "", nil))
}

// Files returns the day's files of views and of keys.
func (d Day) Files() []File {
	files := slices.Clone(d.Keys)
	for _, output := range d.Views {
		files = append(files, output.Files...)
	}
	return files
}

// Counted returns how many of the day's events answers count.
func (d Day) Counted() int64 { return d.Events - d.Excluded - d.Duplicates }
