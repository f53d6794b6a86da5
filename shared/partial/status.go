package partial

import (
	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/shard"
)

// Status says how a dataset's events are divided between the layers at one moment.
type Status struct {
	Snapshot        int64            `json:"snapshot"`
	Cut             eventlog.Cut     `json:"cut"`
	Batch           eventlog.Counts  `json:"batch"` // before the cut
	Total           eventlog.Counts  `json:"total"`
	BatchDuplicates int64            `json:"batch_duplicates"` // of the events before the cut, those that dedupe_by drops
	SpeedDuplicates int64            `json:"speed_duplicates"`
	BatchExcluded   int64            `json:"batch_excluded"` // likewise, those that rules drop
	SpeedExcluded   int64            `json:"speed_excluded"`
	Extent          calendar.Span    `json:"extent"`      // holds every event's time; empty if there is none
	Lag             int64            `json:"lag"`         // log offsets that the speed layer had yet to index
	Unaccepted      int64            `json:"unaccepted"`  // of Total.Lost
	ViewRows        map[string]int64 `json:"view_rows"`   // by id, for each view that is built
	Generations     int              `json:"generations"` // more than one during a handoff
	Coverage        shard.Coverage   `json:"coverage,omitzero"`
}

// Add takes in the status of another speed shard at the same snapshot. Only one has the snapshot's own counts.
func (s *Status) Add(other Status) {
	s.Batch, s.Total, s.Extent = s.Batch.Plus(other.Batch), s.Total.Plus(other.Total), s.Extent.Hull(other.Extent)
	s.BatchDuplicates, s.SpeedDuplicates = s.BatchDuplicates+other.BatchDuplicates, s.SpeedDuplicates+other.SpeedDuplicates
	s.BatchExcluded, s.SpeedExcluded = s.BatchExcluded+other.BatchExcluded, s.SpeedExcluded+other.SpeedExcluded
	s.Lag, s.Unaccepted, s.Generations = s.Lag+other.Lag, s.Unaccepted+other.Unaccepted, max(s.Generations, other.Generations)
	for id := range s.ViewRows {
		s.ViewRows[id] += other.ViewRows[id]
	}
}

// BatchEvents returns how many events count that lie before the cut.
func (s Status) BatchEvents() int64 { return s.Batch.Events - s.BatchDuplicates - s.BatchExcluded }

// SpeedEvents returns how many events count that lie past the cut.
func (s Status) SpeedEvents() int64 {
	return s.Total.Events - s.Batch.Events - s.SpeedDuplicates - s.SpeedExcluded
}

// Excluded returns how many events rules keep out of answers.
func (s Status) Excluded() int64 { return s.BatchExcluded + s.SpeedExcluded }
