package partial

import (
	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/eventlog"
)

// Status says how a dataset's events are divided between the layers at one moment.
type Status struct {
	Snapshot    int64            `json:"snapshot"`
	Cut         eventlog.Cut     `json:"cut"`
	Batch       eventlog.Counts  `json:"batch"` // before the cut
	Total       eventlog.Counts  `json:"total"`
	Extent      calendar.Span    `json:"extent"`      // holds every event's time; empty if there is none
	Lag         int64            `json:"lag"`         // log offsets that the speed layer had yet to index
	Unaccepted  int64            `json:"unaccepted"`  // of Total.Lost
	ViewRows    map[string]int64 `json:"view_rows"`   // by id, for each view that is built
	Generations int              `json:"generations"` // more than one during a handoff
}
