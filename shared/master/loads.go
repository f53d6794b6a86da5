package master

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/millrace/millrace/shared/delta"
	"github.com/millrace/millrace/shared/eventlog"
)

// A load's rows do not pass through the log. Their position is epoch 0, which no
// log has, the load's number as the partition, and the row as the offset.

const (
	loadCommitsTxn  = txnPrefix + "loads/commits"
	loadRejectedTxn = txnPrefix + "loads/rejected"
)

func loadTxn(number int64) string { return txnPrefix + "load/" + strconv.FormatInt(number, 10) }

// LoadStream returns the stream of a load's positions.
func LoadStream(number int64) eventlog.Stream { return eventlog.Stream{Partition: number} }

// Loads is to loads what a cut is to the log: it says which of them a version has.
type Loads struct {
	Commits  int64 `json:"commits"`
	Rejected int64 `json:"rejected"`
}

func (t *Table) noteLoads(state *delta.State) Loads {
	loads := Loads{Commits: state.Txns[loadCommitsTxn], Rejected: state.Txns[loadRejectedTxn]}
	for seen := t.loadsSeen.Load(); seen < loads.Commits && !t.loadsSeen.CompareAndSwap(seen, loads.Commits); {
		seen = t.loadsSeen.Load()
	}
	return loads
}

// LoadsSeen returns the most commits of loads in any version read so far.
func (t *Table) LoadsSeen() int64 { return t.loadsSeen.Load() }

// LoadRows returns how many of a load's rows, good and bad, are committed.
func (v *Version) LoadRows(number int64) (rows int64, committed bool) {
	rows, committed = v.Txns[loadTxn(number)]
	return rows, committed
}

// Addition is the staged files that take a load from so many rows to so many.
type Addition struct {
	Number, From, Rows int64
	Rejected           int64 // of the added rows
	Files              []delta.File
}

// CommitLoads adds, in one commit, those of the additions that the table lacks.
func (t *Table) CommitLoads(ctx context.Context, additions []Addition, backfill bool) error {
	for {
		base, err := t.Latest(ctx)
		if err != nil {
			return err
		}
		loads := Loads{Commits: base.Loads.Commits + 1, Rejected: base.Loads.Rejected}
		change, tags := delta.Change{Txns: map[string]int64{}}, map[string]string{loadTag: strconv.FormatInt(loads.Commits, 10)}
		if backfill {
			tags[backfillTag] = "true"
		}
		for _, a := range additions {
			if rows, committed := base.LoadRows(a.Number); committed && rows >= a.Rows {
				continue
			} else if rows > a.From {
				return fmt.Errorf("cannot add rows from %d on to a load that has %d by now: send them again", a.From, rows)
			}
			change.Txns[loadTxn(a.Number)], loads.Rejected = a.Rows, loads.Rejected+a.Rejected
			for _, f := range a.Files {
				f.Tags = tags
				change.Add = append(change.Add, f)
			}
		}
		if len(change.Txns) == 0 {
			return nil
		}
		change.Txns[loadCommitsTxn], change.Txns[loadRejectedTxn] = loads.Commits, loads.Rejected
		if _, err := t.commit(ctx, base, change); !errors.Is(err, delta.ErrConflict) {
			return err
		}
	}
}

// ErrLoadsCompacted is the failure of LoadedSince.
var ErrLoadsCompacted = errors.New("the loads since this snapshot are compacted with earlier ones, so a newer snapshot is needed")

// LoadedSince returns the files of one origin that came with loads after some others.
func (v *Version) LoadedSince(loads Loads, origin Origin) (files []delta.File, err error) {
	if v.Loads.Commits <= loads.Commits {
		return nil, nil
	}
	for _, f := range v.Files {
		if OriginOf(f) != origin || loadOf(f) <= loads.Commits {
			continue
		}
		if firstLoadOf(f) <= loads.Commits {
			return nil, ErrLoadsCompacted
		}
		files = append(files, f)
	}
	return files, nil
}
