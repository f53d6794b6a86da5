// Package runs holds what the batch layer tells the query layer and its
// clients: runs, snapshots, rejects, loads and reports, as the API spells them.
package runs

import (
	"time"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/eventlog"
)

// State is where a run is in its life.
type State string

// The states of a run.
const (
	Queued    State = "queued"
	Running   State = "running"
	Succeeded State = "succeeded"
	Failed    State = "failed"
	Canceled  State = "canceled"
)

// Ended reports whether the state is final.
func (s State) Ended() bool { return s != Queued && s != Running }

// Trigger is why a run started.
type Trigger string

// The triggers of a run.
const (
	OnRequest   Trigger = "request"
	OnSchedule  Trigger = "schedule"
	Overdue     Trigger = "overdue"     // its time passed while the batch layer was down
	Definitions Trigger = "definitions" // a view is new, has changed or has lost files
	Change      Trigger = "change"      // a load, a rule or an erasure needs it
	Retry       Trigger = "retry"       // a scheduled run failed
)

// Run is one recompute.
type Run struct {
	ID           string        `json:"id"`
	Dataset      string        `json:"dataset"`
	State        State         `json:"state"`
	Trigger      Trigger       `json:"trigger"`
	Force        calendar.Span `json:"-"` // days to compute even if they did not change
	Queued       time.Time     `json:"queued_at"`
	Started      time.Time     `json:"started_at,omitzero"`
	Finished     time.Time     `json:"finished_at,omitzero"`
	Snapshot     *int64        `json:"snapshot"` // that covers the run's events, once it has succeeded
	DaysPlanned  int           `json:"days_planned"`
	DaysComputed int           `json:"days_computed"`
	EventsRead   int64         `json:"events_read"`
	BytesRead    int64         `json:"bytes_read"` // the size of the master files, of which only some columns are read
	BytesWritten int64         `json:"bytes_written"`
	DurationMS   int64         `json:"duration_ms"` // so far
	Attempt      int           `json:"attempt"`     // from 1
	Error        string        `json:"error,omitempty"`
}

// Overview is a dataset's place in its schedule.
type Overview struct {
	Last *Run       `json:"last_run"` // the newest that has ended
	Next *time.Time `json:"next_run"`
}

// Snapshot sums up a manifest.
type Snapshot struct {
	Number        int64        `json:"number"`
	Created       time.Time    `json:"created_at"`
	Run           string       `json:"run"`
	MasterVersion int64        `json:"master_version"`
	Cut           eventlog.Cut `json:"cut"`
	Events        int64        `json:"events"`
	Days          int          `json:"days"`
	Views         []string     `json:"views"`
	ViewBytes     int64        `json:"view_bytes"`
}

// Reject is an event that was not accepted.
type Reject struct {
	Number    int64     `json:"number"` // counts the rejects that a dataset keeps, from 1
	Received  time.Time `json:"received_at"`
	Position  string    `json:"position"` // epoch/partition/offset
	Line      int64     `json:"line"`
	Field     string    `json:"field,omitempty"`
	Reason    string    `json:"reason"`
	Raw       string    `json:"raw"`
	RawBase64 []byte    `json:"raw_base64,omitempty"` // the exact bytes, where they are not UTF-8
	Replayed  bool      `json:"replayed"`
}

// Page asks for the newest items of a history that come before a given one.
type Page struct {
	Before string `json:"before"` // a run's id, or a number; empty for the newest
	Limit  int    `json:"limit"`
}
