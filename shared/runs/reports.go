package runs

import (
	"time"

	"github.com/millrace/millrace/shared/rules"
)

// The states of an erasure.
const (
	ErasurePending = "pending"
	ErasureDone    = "done"
	ErasureChecked = "checked" // by a dry run
)

// Erasure reports on the removal of one person's events.
type Erasure struct {
	ID               string    `json:"id"`
	State            string    `json:"state"`
	Field            string    `json:"field"`
	Reason           string    `json:"reason,omitempty"`
	Created          time.Time `json:"created_at"`
	Finished         time.Time `json:"finished_at,omitzero"`
	Events           int64     `json:"events"`
	Rejects          int64     `json:"rejects"`
	FilesRewritten   int64     `json:"files_rewritten"`
	SnapshotsDeleted int64     `json:"snapshots_deleted"`
	FilesDeleted     int64     `json:"files_deleted"`
	Done             []string  `json:"done"`
	Remains          []string  `json:"remains"`
}

// Diff is what changed from one snapshot to another.
type Diff struct {
	From           Snapshot   `json:"from"`
	To             Snapshot   `json:"to"`
	ViewsAdded     []string   `json:"views_added"`
	ViewsRemoved   []string   `json:"views_removed"`
	ViewsChanged   []string   `json:"views_changed"`
	RulesAdded     rules.List `json:"rules_added"`
	RulesWithdrawn rules.List `json:"rules_withdrawn"`
	Days           []DayDiff  `json:"days"`
}

// DayDiff is a day whose inputs differ, with the events that answers count.
type DayDiff struct {
	Day          string `json:"day"`
	EventsBefore int64  `json:"events_before"`
	EventsAfter  int64  `json:"events_after"`
}

// Verdict is the outcome of comparing a snapshot with master data.
type Verdict struct {
	Snapshot  int64    `json:"snapshot"`
	Days      int64    `json:"days"`
	Files     int64    `json:"files"`
	Events    int64    `json:"events"`
	Faults    []Fault  `json:"faults"`
	Unchecked []string `json:"unchecked"`
}

// Fault is a day, a view's day or a file that differs or is damaged.
type Fault struct {
	Day     string `json:"day,omitempty"`
	View    string `json:"view,omitempty"`
	File    string `json:"file,omitempty"`
	Problem string `json:"problem"`
}

// Tidied is what a round of housekeeping did.
type Tidied struct {
	FilesCompacted   int64 `json:"files_compacted"`
	FilesWritten     int64 `json:"files_written"`
	FilesExpired     int64 `json:"files_expired"`
	SnapshotsDeleted int64 `json:"snapshots_deleted"`
	FilesDeleted     int64 `json:"files_deleted"`
	BytesFreed       int64 `json:"bytes_freed"`
}
