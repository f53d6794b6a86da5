package reload

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/millrace/millrace/shared/secret"
)

// Plan is what a reload would do, or did.
type Plan struct {
	ID         string      `json:"id"` // of the definition that it leads to
	File       string      `json:"file"`
	Changes    []Change    `json:"changes"`
	Recomputes []Recompute `json:"recomputes"`
	Warnings   []string    `json:"warnings"`
	Topics     []Topic     `json:"topics,omitempty"` // with Kafka, one for each dataset
	Applied    bool        `json:"applied"`
}

// The actions of a change.
const (
	Added   = "added"
	Changed = "changed"
	Removed = "removed"
)

// Change is one difference between two definitions.
type Change struct {
	Action string `json:"action"`
	Kind   string `json:"kind"` // dataset, field, view, lookup, alert, target, token, schedule, retention, limit or order
	Name   string `json:"name"`
	Detail string `json:"detail,omitempty"`
}

// Recompute is the history that must be read to build a dataset's new and edited views.
type Recompute struct {
	Dataset string   `json:"dataset"`
	Views   []string `json:"views"`
	Days    int      `json:"days"`
	Events  int64    `json:"events"`
	Bytes   int64    `json:"bytes"`             // of master files, of which only some columns are read
	Seconds *float64 `json:"estimated_seconds"` // nil if no past run tells
}

// Topic is where a dataset's events come from.
type Topic struct {
	Dataset string `json:"dataset"`
	Topic   string `json:"topic"`
	Start   string `json:"start"`
}

// NewPlan returns a plan with all that the two definitions alone can tell.
func NewPlan(file string, now, next *Definition) *Plan {
	p := &Plan{ID: next.ID, File: file, Changes: []Change{}, Recomputes: []Recompute{}, Warnings: []string{}}
	for _, it := range next.items {
		switch before, ok := now.find(it.kind, it.name); {
		case ok:
			if detail := differences(before.settings, it.settings, now.Config.Variables, next.Config.Variables); detail != "" {
				p.Changes = append(p.Changes, Change{Changed, it.kind, it.name, detail})
			}
		case now.holds(it):
			p.Changes = append(p.Changes, Change{Action: Added, Kind: it.kind, Name: it.name, Detail: arrival(it)})
		}
	}
	for _, it := range now.items {
		if _, ok := next.find(it.kind, it.name); !ok && next.holds(it) {
			p.Changes = append(p.Changes, Change{Action: Removed, Kind: it.kind, Name: it.name, Detail: departure(it)})
		}
	}
	if len(p.Changes) == 0 && now.ID != next.ID {
		p.Changes = append(p.Changes, Change{Action: Changed, Kind: "order", Name: "of entries"})
	}
	for _, d := range next.Config.Datasets {
		if next.Config.Kafka != nil {
			p.Topics = append(p.Topics, Topic{d.Name, d.Topic, startName(d.Start)})
		}
		if before, ok := now.Config.Dataset(d.Name); ok && startName(before.Start) != startName(d.Start) {
			p.Warn("the start of %s has no effect once the dataset has met its topic: `millrace replay` reads a topic again, under a new name", d.Name)
		}
	}
	return p
}

// Warn adds a warning.
func (p *Plan) Warn(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

// Join adds what another process plans for the same definition. It may start from another one.
func (p *Plan) Join(other *Plan) {
	p.Changes, p.Warnings = union(p.Changes, other.Changes), union(p.Warnings, other.Warnings)
	p.Recomputes = append(p.Recomputes, other.Recomputes...)
}

func union[T comparable](all, more []T) []T {
	for _, each := range more {
		if !slices.Contains(all, each) {
			all = append(all, each)
		}
	}
	return all
}

func (d *Definition) find(kind, name string) (item, bool) {
	at := slices.IndexFunc(d.items, func(it item) bool { return it.kind == kind && it.name == name })
	if at < 0 {
		return item{}, false
	}
	return d.items[at], true
}

// holds reports whether d has a place for an item: a dataset's parts are not listed when it comes or goes whole.
func (d *Definition) holds(it item) bool {
	_, ok := d.Config.Dataset(it.within)
	return ok || it.within == ""
}

func arrival(it item) string {
	if it.kind == "field" {
		return valueOf(it.settings, "type") + ", filled from _extra back to the first event"
	}
	return ""
}

func departure(it item) string {
	return map[string]string{
		"field":   "its values stay in master data",
		"dataset": "its data stays in the store, and is back if it is declared again",
	}[it.kind]
}

func valueOf(settings []setting, key string) string {
	if at := slices.IndexFunc(settings, func(s setting) bool { return s.key == key }); at >= 0 {
		return settings[at].value
	}
	return ""
}

func differences(before, after []setting, hiddenBefore, hiddenAfter secret.Mask) string {
	var keys, parts []string
	for _, s := range slices.Concat(after, before) {
		keys = union(keys, []string{s.key})
	}
	for _, key := range keys {
		if was, is := valueOf(before, key), valueOf(after, key); was != is {
			was, is = hiddenBefore.Text(was), hiddenAfter.Text(is)
			change := fmt.Sprintf("%s: %s -> %s", key, cmp.Or(oneLine(was), "none"), cmp.Or(oneLine(is), "none"))
			parts = append(parts, strings.TrimPrefix(change, ": "))
		}
	}
	return strings.Join(parts, "; ")
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// Lines spells the plan for people.
func (p *Plan) Lines() (lines []string) {
	for _, c := range p.Changes {
		line := fmt.Sprintf("%s %s %s", c.Action, c.Kind, c.Name)
		if c.Detail != "" {
			line += " (" + c.Detail + ")"
		}
		lines = append(lines, line)
	}
	if len(lines) == 0 {
		lines = append(lines, "nothing has changed")
	}
	for _, r := range p.Recomputes {
		took := "no past run to tell the time by"
		if r.Seconds != nil {
			took = "about " + max(time.Duration(*r.Seconds*float64(time.Second)).Round(time.Second), time.Second).String()
		}
		lines = append(lines, fmt.Sprintf("recompute %s of %s: %s, %s events, %s; %s",
			strings.Join(r.Views, ", "), r.Dataset, dayCount(r.Days), humanize.Comma(r.Events), humanize.IBytes(uint64(r.Bytes)), took))
	}
	for _, warning := range p.Warnings {
		lines = append(lines, "warning: "+warning)
	}
	return lines
}

func dayCount(days int) string {
	if days == 1 {
		return "1 day"
	}
	return humanize.Comma(int64(days)) + " days"
}
