// Package rules keeps events out of every answer without touching master data.
//
// The store holds a dataset's rules. A snapshot lists those that it was computed
// under, and the speed layer applies the same ones past that snapshot's cut; so a
// rule starts and ends for both layers at once, with a handoff.
package rules

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/eventlog"
)

// Kind is why a rule exists.
type Kind string

// The kinds of rule.
const (
	Exclude Kind = "exclude"
	Replace Kind = "replace" // the events that some loads take the place of
	Undo    Kind = "undo"    // the events of some loads
)

// Rule matches the events in a range that meet a condition.
type Rule struct {
	ID      string     `json:"id"`
	Kind    Kind       `json:"kind"`
	From    *time.Time `json:"from"`
	To      *time.Time `json:"to"`
	Where   string     `json:"where,omitempty"`
	Reason  string     `json:"reason,omitempty"`
	Created time.Time  `json:"created_at"`
	Events  int64      `json:"events"` // that it matched when it was made

	// KeepSealed lets the rule reach days whose raw events have expired, where it matches only the late events that no run has added.
	KeepSealed bool `json:"keep_sealed,omitempty"`

	// Among, unless the kind is Exclude, limits the rule to the events before a cut.
	Among eventlog.Cut `json:"among,omitempty"`
	// Loads are the numbers of the loads that replace the events, or are undone.
	// The rule is in force only for a version of master data that has them all.
	Loads []int64 `json:"loads,omitempty"`
}

// New returns a rule whose id is a hash of the arguments.
func New(kind Kind, span calendar.Span, where string, loads []int64) Rule {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %d %q %d", kind, span.From, span.To, where, loads))
	r := Rule{ID: hex.EncodeToString(sum[:8]), Kind: kind, Where: where, Loads: loads, Created: time.Now().UTC()}
	if span.From != calendar.AllTime().From {
		r.From = new(time.UnixMicro(span.From).UTC())
	}
	if span.To != calendar.AllTime().To {
		r.To = new(time.UnixMicro(span.To).UTC())
	}
	return r
}

// Span returns the rule's range.
func (r Rule) Span() calendar.Span {
	span := calendar.AllTime()
	if r.From != nil {
		span.From = r.From.UnixMicro()
	}
	if r.To != nil {
		span.To = r.To.UnixMicro()
	}
	return span
}

// List is some rules, oldest first. Methods do not change a list.
type List []Rule

// Keep returns the rules that pass a test.
func (l List) Keep(test func(Rule) bool) List {
	kept := List{}
	for _, r := range l {
		if test(r) {
			kept = append(kept, r)
		}
	}
	return kept
}

// Within returns the rules that may match events in a span.
func (l List) Within(span calendar.Span) List {
	return l.Keep(func(r Rule) bool { return r.Span().Overlaps(span) })
}

// Find returns the rule with an id.
func (l List) Find(id string) (Rule, bool) {
	if at := slices.IndexFunc(l, func(r Rule) bool { return r.ID == id }); at >= 0 {
		return l[at], true
	}
	return Rule{}, false
}

// Without returns the rules that other lacks.
func (l List) Without(other ...Rule) List {
	ids := map[string]bool{}
	for _, r := range other {
		ids[r.ID] = true
	}
	return l.Keep(func(r Rule) bool { return !ids[r.ID] })
}

// Meaning is the same for two lists only if they match the same events.
func (l List) Meaning() string {
	var text strings.Builder
	for _, r := range l {
		fmt.Fprint(&text, r.ID, r.Among, ";")
	}
	return text.String()
}
