package runs

import (
	"time"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/rules"
)

// LoadState is where a load is in its life.
type LoadState string

// The states of a load.
const (
	Staging LoadState = "staging" // its file is being sent, or that was interrupted
	Staged  LoadState = "staged"  // all of it is held for a commit
	Loaded  LoadState = "loaded"
	Undone  LoadState = "undone"
	Checked LoadState = "checked" // by a dry run
)

// Load is one file's way into master data.
type Load struct {
	ID    string    `json:"id"`
	File  string    `json:"file"`
	State LoadState `json:"state"`
	Tally
	Started   time.Time `json:"started_at"`
	LoadedAt  time.Time `json:"loaded_at,omitzero"`
	Options   string    `json:"options,omitempty"` // those that it was read with, as in a URL
	Backfill  bool      `json:"backfill"`          // it was shown by a batch run
	Repeated  bool      `json:"repeated"`          // this call added nothing, as it was loaded before
	Read      int64     `json:"read"`              // the rows in this call's body
	ResumedAt int64     `json:"resumed_at"`        // the rows that this call passed over
	Rule      string    `json:"rule,omitempty"`    // that excludes what it replaces
	Notes     []string  `json:"notes,omitempty"`
}

// Tally sums up the rows of a load.
type Tally struct {
	Rows       int64      `json:"rows"`
	Accepted   int64      `json:"accepted"`
	Rejected   int64      `json:"rejected"`
	FirstEvent *time.Time `json:"first_event_at"`
	LastEvent  *time.Time `json:"last_event_at"`
}

// Extent returns the span of the events' times.
func (t Tally) Extent() calendar.Span {
	if t.FirstEvent == nil {
		return calendar.Span{}
	}
	return calendar.Span{From: t.FirstEvent.UnixMicro(), To: t.LastEvent.UnixMicro() + 1}
}

// Committed is the outcome of committing held loads.
type Committed struct {
	Loads []Load      `json:"loads"`
	Rule  *rules.Rule `json:"rule"`
}

// Replayed is the outcome of reading the rejects again.
type Replayed struct {
	Replayed      int64 `json:"replayed"`
	StillRejected int64 `json:"still_rejected"`
	Load          *Load `json:"load"`
}
