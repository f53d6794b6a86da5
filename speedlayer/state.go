package speedlayer

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/master"
	"github.com/millrace/millrace/shared/rollup"
	"github.com/millrace/millrace/shared/shard"
	"github.com/millrace/millrace/shared/snapshot"
	"github.com/millrace/millrace/shared/view"
)

const stateFormat = 1

// state is what a generation knows. Its JSON is saved in one transaction, so
// the position reached and the parts that hold its events never disagree.
type state struct {
	Format    int         `json:"format"`
	DatasetID string      `json:"dataset_id"`
	Shard     shard.Shard `json:"shard,omitzero"`
	eventlog.Progress
	Epochs     epochs                  `json:"epochs"` // those whose events it holds
	Days       map[int64]calendar.Span `json:"days"`   // the extent of each day's events
	Views      map[string]*index       `json:"views"`  // by id
	Keys       []string                `json:"keys"`   // the files of dedupe keys
	Duplicates int64                   `json:"duplicates"`
	Excluded   int64                   `json:"excluded"`
	Loads      master.Loads            `json:"loads"`
	Loaded     []string                `json:"loaded"` // the paths of the loads' files
	LastPart   uint64                  `json:"last_part"`

	unsaved int // bytes of parts that are only in memory
	// idBase is new with each start. Where damage hides a value, Badger gives an
	// older one of the same key, so no id may ever have named other rows.
	idBase uint64
}

// index is one view's rows. Events enter the open table, which is sealed into
// parts when it is large, or when a query or a save needs it. Queries read
// only parts, which never change, so they hold no lock while they work.
type index struct {
	Parts  map[int64][]*part `json:"parts"`  // by day
	Failed map[int64]bool    `json:"failed"` // days on which an expression failed

	view *view.View
	open *rollup.Table
}

// part is some rows of one view and day, sorted by time.
type part struct {
	ID   uint64 `json:"id"`
	Size int    `json:"size"`
	Rows int    `json:"rows"`

	rows       *column.Block // nil once it is in Badger
	summarized bool
}

func newState(m *snapshot.Manifest, datasetID string, own shard.Shard, views []*view.View) state {
	s := state{Format: stateFormat, DatasetID: datasetID, Shard: own, Progress: m.Clone(), Loads: m.Loads, Days: map[int64]calendar.Span{}, Views: map[string]*index{}}
	s.idBase = rand.Uint64()
	for _, v := range views {
		s.Views[v.ID] = &index{Parts: map[int64][]*part{}, Failed: map[int64]bool{}, view: v, open: v.Rollup.NewTable()}
	}
	return s
}

// usable says why a saved state cannot replace an empty one, if it cannot.
func (s *state) usable(saved *state, logEnd eventlog.Cut, registered epochs) error {
	switch {
	case saved.Format != stateFormat:
		return errors.New("it has another format")
	case saved.DatasetID != s.DatasetID || !slices.Equal(slices.Sorted(maps.Keys(saved.Views)), slices.Sorted(maps.Keys(s.Views))):
		return errors.New("the dataset or its views have changed")
	case saved.Shard != s.Shard:
		return errors.New("it is of another shard")
	case !saved.Epochs.agree(registered, epochsPast(s.Cut, saved.Cut)):
		return errors.New("it may hold the events of another log or store")
	case !logEnd.Covers(saved.Cut):
		return errors.New("it holds events that the log no longer has")
	}
	return nil
}

func (s *state) adopt(saved *state) {
	for id, ix := range saved.Views {
		ix.view, ix.open = s.Views[id].view, s.Views[id].open
	}
	saved.idBase = s.idBase
	*s = *saved
}

func (s *state) sizes() (open, unsaved int) {
	for _, ix := range s.Views {
		open += ix.open.Size()
	}
	return open, s.unsaved
}

func (s *state) viewRows() map[string]int64 {
	rows := map[string]int64{}
	for id, ix := range s.Views {
		rows[id] = int64(ix.open.Groups())
		for _, parts := range ix.Parts {
			for _, p := range parts {
				rows[id] += int64(p.Rows)
			}
		}
	}
	return rows
}

func (s *state) sealAll() {
	for _, ix := range s.Views {
		s.seal(ix)
	}
}

// seal turns the open table into parts, and reports whether that calls for a merge.
func (s *state) seal(ix *index) (crowded bool) {
	if ix.open.Groups() == 0 {
		return false
	}
	for day, rows := range ix.open.ExportByDay() {
		s.addPart(ix, day, rows)
		crowded = crowded || toMerge(ix.Parts[day]) != nil
	}
	ix.open = ix.open.Successor()
	return crowded
}

func (s *state) addPart(ix *index, day int64, rows *column.Block) {
	s.LastPart++
	p := &part{ID: s.idBase + s.LastPart, Size: rows.Size(), Rows: rows.Rows, rows: rows}
	ix.Parts[day] = append(ix.Parts[day], p)
	s.unsaved += p.Size
}

func (s *state) removeParts(ix *index, day int64, gone []part) {
	ix.Parts[day] = slices.DeleteFunc(ix.Parts[day], func(p *part) bool {
		found := slices.ContainsFunc(gone, func(other part) bool { return other.ID == p.ID })
		if found && p.rows != nil {
			s.unsaved -= p.Size
		}
		return found
	})
}

func (s *state) allParts() (parts []*part) {
	for _, ix := range s.Views {
		for _, ofDay := range ix.Parts {
			parts = append(parts, ofDay...)
		}
	}
	return parts
}

// copyParts returns parts as they are now, for use without the lock.
func copyParts(parts []*part) []part {
	copies := make([]part, len(parts))
	for i, p := range parts {
		copies[i] = *p
	}
	return copies
}
