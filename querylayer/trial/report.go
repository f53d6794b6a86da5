package trial

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-faster/jx"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/event"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/schema"
	"github.com/millrace/millrace/shared/spelling"
	"github.com/millrace/millrace/shared/view"
)

// mostKeys bounds the list of undeclared keys, since events may use ids as keys.
const mostKeys = 200

// Report is the result of checking a valid configuration.
type Report struct {
	Datasets []string `json:"datasets"`
	Views    []string `json:"views"`
	Sample   *Outcome `json:"sample,omitempty"`
	Notes    []string `json:"notes,omitempty"`
}

// Describe returns the report of a configuration without a sample.
func Describe(catalog *view.Catalog) Report {
	r := Report{Views: []string{}}
	for _, d := range catalog.Datasets {
		r.Datasets = append(r.Datasets, d.Name)
	}
	for _, v := range catalog.Views {
		r.Views = append(r.Views, v.Name)
	}
	return r
}

// Outcome is what became of a sample's rows.
type Outcome struct {
	Dataset    string      `json:"dataset"`
	Accepted   int64       `json:"accepted"`
	Rejected   int64       `json:"rejected"`
	Duplicates int64       `json:"duplicates"` // of Accepted, those that dedupe_by drops
	FirstEvent *time.Time  `json:"first_event_at"`
	LastEvent  *time.Time  `json:"last_event_at"`
	Rejects    []Reject    `json:"rejects"` // the first ones
	AlwaysNull []NullField `json:"always_null"`
	Undeclared []Key       `json:"undeclared"`
	Views      []ViewRows  `json:"views"`
	Notes      []string    `json:"notes,omitempty"`
}

// Reject is a row that is no event.
type Reject struct {
	File   string `json:"file,omitempty"`
	Line   int    `json:"line"`
	Field  string `json:"field,omitempty"`
	Reason string `json:"reason"`
}

// NullField is a field that no event has a value for.
type NullField struct {
	Name    string `json:"name"`
	Path    string `json:"path"`
	Nearest string `json:"nearest_key,omitempty"` // an undeclared key that may have been meant
}

// Key is a path at which events have values that no field takes.
type Key struct {
	Path   string `json:"path"`
	Events int64  `json:"events"`
}

// ViewRows is the first rows of a view, by its grain and all its dimensions.
type ViewRows struct {
	Name      string         `json:"name"`
	Columns   []column.Field `json:"columns"`
	Rows      []Row          `json:"rows"`
	TotalRows int            `json:"total_rows"`
	Total     Row            `json:"total,omitempty"` // the metrics over all events, unless the view unnests a list
	Error     string         `json:"error,omitempty"` // why it has no rows
}

// Row holds values by column, as JSON text, in which numbers keep every digit.
type Row map[string]json.RawMessage

// tally counts what does not depend on the views.
type tally struct {
	Outcome
	fields []schema.Field
	time   string
	limit  int64
	extent calendar.Span
	filled map[string]bool
	keys   map[string]int64
	more   bool // keys are left out
}

func newTally(d *view.Dataset, limit int64) *tally {
	return &tally{
		Outcome: Outcome{Dataset: d.Name, Rejects: []Reject{}, AlwaysNull: []NullField{}, Undeclared: []Key{}, Views: []ViewRows{}},
		fields:  d.Schema.Fields, time: d.Schema.Time.Column, limit: limit, filled: map[string]bool{}, keys: map[string]int64{},
	}
}

func (t *tally) addRejects(file string, rejects []event.Reject) {
	for _, r := range rejects {
		if t.Rejected++; t.Rejected <= t.limit {
			t.Rejects = append(t.Rejects, Reject{File: file, Line: r.Line, Field: r.Field, Reason: r.Reason})
		}
	}
}

func (t *tally) addEvents(events *column.Block) error {
	t.Accepted += int64(events.Rows)
	t.extent = t.extent.Hull(eventlog.Extent(events.Column(t.time)))
	for _, f := range t.fields {
		for values, row := events.Column(f.Name), 0; !t.filled[f.Name] && row < events.Rows; row++ {
			t.filled[f.Name] = !values.Null(row)
		}
	}
	extra := events.Column(schema.Extra)
	for row := range events.Rows {
		if extra.Null(row) {
			continue
		}
		if err := schema.EachValue(extra.Bytes(row), t.addKey); err != nil {
			return fmt.Errorf("cannot read %s: %w", schema.Extra, err)
		}
	}
	return nil
}

func (t *tally) addKey(path string, value jx.Raw) {
	switch kind := value.Type(); {
	case kind == jx.Object || kind == jx.Null:
	case t.keys[path] > 0 || len(t.keys) < mostKeys:
		t.keys[path]++
	default:
		t.more = true
	}
}

func (t *tally) outcome() *Outcome {
	o := t.Outcome
	paths := slices.SortedFunc(maps.Keys(t.keys), func(a, b string) int { return cmp.Or(cmp.Compare(t.keys[b], t.keys[a]), cmp.Compare(a, b)) })
	for _, path := range paths {
		o.Undeclared = append(o.Undeclared, Key{Path: path, Events: t.keys[path]})
	}
	if t.more {
		o.Notes = append(o.Notes, fmt.Sprintf("there are more undeclared keys than the %d listed", mostKeys))
	}
	if o.Accepted == 0 {
		return &o
	}
	o.FirstEvent, o.LastEvent = new(time.UnixMicro(t.extent.From).UTC()), new(time.UnixMicro(t.extent.To-1).UTC())
	for _, f := range t.fields {
		if !t.filled[f.Name] {
			o.AlwaysNull = append(o.AlwaysNull, NullField{Name: f.Name, Path: f.Path, Nearest: spelling.Nearest(f.Path, paths)})
		}
	}
	return &o
}
