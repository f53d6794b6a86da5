package alerts

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/millrace/millrace/shared/config"
)

const (
	historyKept = 100
	// mostSkew is how far the clocks of two processes may differ. Going back by less would only repeat changes.
	mostSkew = time.Minute

	firing, resolved = "firing", "resolved"
)

// Finding is a group that meets an alert's condition.
type Finding struct {
	Group  json.RawMessage `json:"group"`
	Values json.RawMessage `json:"values"`
	Since  time.Time       `json:"since,omitzero"`
}

// findings is by the text of the group.
type findings map[string]Finding

// Change is a group that began or ceased to meet the condition.
type Change struct {
	ID     string          `json:"id"`
	Alert  string          `json:"alert"`
	State  string          `json:"state"`
	Group  json.RawMessage `json:"group"`
	Values json.RawMessage `json:"values"`
	At     time.Time       `json:"at"`
}

// letter is a change that one target has yet to get.
type letter struct {
	Change
	Target string `json:"target"`
}

// memory is what a check carries from one time to the next. It is plain data.
type memory struct {
	// Of an alert on a view, in event time: how far it has looked, and the newest event that it knows.
	Watermark, Newest int64 `json:",omitempty"`
	// Since is when the newest event, or the last change of Marks' count, was seen; or when the alert was new.
	Since time.Time `json:",omitzero"`
	Marks []mark    `json:",omitempty"`
	// Checked is when the check began.
	Checked time.Time `json:",omitzero"`
}

// at returns the memory less what a clock that has since been set back put into the future.
func (m memory) at(now time.Time) memory {
	if m.Checked.Sub(now) <= mostSkew {
		return m
	}
	if m.Since.After(now) {
		m.Since = now
	}
	m.Newest = min(m.Newest, now.UnixMicro())
	m.Watermark = min(m.Watermark, m.goal(now))
	m.Marks = slices.Clone(m.Marks)
	for i := range m.Marks {
		if m.Marks[i].At.After(now) {
			m.Marks[i].At = now
		}
	}
	return m
}

// goal returns where the watermark is due: as far past the newest event as the clock has gone on, but not in the future.
func (m memory) goal(now time.Time) int64 {
	return min(m.Newest+max(now.Sub(m.Since), 0).Microseconds(), now.UnixMicro())
}

// mark is a count at a time.
type mark struct {
	At    time.Time
	Count int64
}

// subject is the alert as it was last declared.
type subject struct {
	Kind      config.AlertKind `json:"kind"`
	Dataset   string           `json:"dataset"`
	Condition string           `json:"condition"`
	Notify    []string         `json:"notify"`
}

// state is all that an alert must not forget. It is replaced, never changed.
type state struct {
	Writer  string   `json:"writer"` // makes the bytes of each version unique
	Of      subject  `json:"of"`
	Memory  memory   `json:"memory"`
	Firing  findings `json:"firing"`
	Outbox  []letter `json:"outbox"`
	Sender  claim    `json:"sender,omitzero"`
	History []Change `json:"history"`
	Erasure erasure  `json:"erasure,omitempty"`

	number int64
}
