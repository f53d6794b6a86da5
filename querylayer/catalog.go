package querylayer

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/partial"
	"github.com/millrace/millrace/shared/runs"
	"github.com/millrace/millrace/shared/view"
)

// catalogPatience bounds the wait for a figure that an entry can do without.
const catalogPatience = 2 * time.Second

// DatasetInfo is a dataset's entry in the catalog.
type DatasetInfo struct {
	DatasetOutline

	BatchEvents     int64        `json:"batch_events"`
	SpeedEvents     int64        `json:"speed_events"`
	RejectedEvents  int64        `json:"rejected_events"`
	DuplicateEvents int64        `json:"duplicate_events"`
	ExcludedEvents  int64        `json:"excluded_events"`
	Tombstones      int64        `json:"tombstones"`
	LostOffsets     int64        `json:"lost_offsets"`
	UnacceptedLoss  int64        `json:"unaccepted_lost_offsets"`
	FirstEvent      *time.Time   `json:"first_event_at"`
	LastEvent       *time.Time   `json:"last_event_at"`
	Cut             eventlog.Cut `json:"cut"`
	Lag             int64        `json:"lag"`
}

// Counted reports whether the entry has more than its outline.
func (d DatasetInfo) Counted() bool { return d.Cut != nil }

// DatasetOutline is what can be told of a dataset without the speed layer.
type DatasetOutline struct {
	DatasetDefinition
	Snapshot   int64      `json:"snapshot"`
	SnapshotAt *time.Time `json:"snapshot_at"`
	ViewBytes  int64      `json:"view_bytes"` // in the snapshot
	runs.Overview
	Missing []string `json:"missing,omitempty"` // what could not be learned
}

// snapshotInfo returns a snapshot by its number, or the newest. It is the zero value if there is none.
func (a *API) snapshotInfo(ctx context.Context, dataset string, number int64) (runs.Snapshot, error) {
	if number == 0 {
		return runs.Snapshot{}, nil
	}
	page := runs.Page{Limit: 1}
	if number != partial.Newest {
		page.Before = strconv.FormatInt(number+1, 10)
	}
	ctx, cancel := context.WithTimeout(ctx, catalogPatience)
	defer cancel()
	list, err := a.Batch.Snapshots(ctx, dataset, page)
	if err != nil || len(list) == 0 {
		return runs.Snapshot{}, err
	}
	return list[0], nil
}

func (a *API) outlineDataset(ctx context.Context, d *view.Dataset, snapshot int64) DatasetOutline {
	outline := DatasetOutline{DatasetDefinition: defineDataset(d), Snapshot: max(snapshot, 0)}
	var err error
	if outline.Overview, err = a.Batch.Overview(ctx, d.Name); err != nil {
		outline.Missing = []string{"last_run and next_run, snapshot_at and view_bytes: " + err.Error()}
		return outline
	}
	if outline.Last != nil {
		outline.Last = new(screenRun(ctx, d.Name, *outline.Last))
	}
	switch s, err := a.snapshotInfo(ctx, d.Name, snapshot); {
	case err != nil:
		outline.Missing = []string{"snapshot_at and view_bytes: " + err.Error()}
	case s.Number > 0:
		outline.Snapshot, outline.SnapshotAt, outline.ViewBytes = s.Number, &s.Created, s.ViewBytes
	}
	return outline
}

func (a *API) describeDataset(ctx context.Context, d *view.Dataset) (DatasetInfo, error) {
	status, err := a.Engine.Speed.Status(ctx, d.Name, true)
	if err != nil {
		return DatasetInfo{}, err
	}
	info := DatasetInfo{
		DatasetOutline: a.outlineDataset(ctx, d, status.Snapshot),
		BatchEvents:    status.BatchEvents(), SpeedEvents: status.SpeedEvents(),
		RejectedEvents: status.Total.Rejected, DuplicateEvents: status.BatchDuplicates + status.SpeedDuplicates,
		Tombstones: status.Total.Tombstones, LostOffsets: status.Total.Lost, UnacceptedLoss: status.Unaccepted,
		ExcludedEvents: status.Excluded(), Cut: status.Cut.Max(nil), Lag: status.Lag,
	}
	info.FirstEvent, info.LastEvent = eventTimes(status)
	if status.Unaccepted > 0 {
		info.Missing = append(info.Missing, fmt.Sprintf("up to %d lost events, which fail queries until `millrace accept-loss %s`", status.Unaccepted, d.Name))
	}
	return info, nil
}

func eventTimes(status partial.Status) (first, last *time.Time) {
	if status.Extent.Empty() {
		return nil, nil
	}
	return new(time.UnixMicro(status.Extent.From).UTC()), new(time.UnixMicro(status.Extent.To - 1).UTC())
}

func (a *API) getDataset(c *gin.Context, name string) error {
	d, err := callerOf(c).Catalog.Dataset(name)
	if err != nil {
		return err
	}
	info, err := a.describeDataset(c.Request.Context(), d)
	if err == nil {
		c.JSON(http.StatusOK, info)
	}
	return err
}

// listDatasets gives only the outline of a dataset whose events cannot be counted, since zeros would be false.
func (a *API) listDatasets(c *gin.Context) error {
	ctx := c.Request.Context()
	c.JSON(http.StatusOK, gin.H{"datasets": forEachDataset(callerOf(c).Catalog.Datasets, func(d *view.Dataset) any {
		info, err := a.describeDataset(ctx, d)
		if err == nil {
			return info
		}
		outline := a.outlineDataset(ctx, d, partial.Newest)
		outline.Missing = append(outline.Missing, fmt.Sprintf("the counts and times of the events of %s: %v", d.Name, err))
		return outline
	})})
	return nil
}

// forEachDataset asks of all datasets at once, so that their waits do not add up.
func forEachDataset[T any](datasets []*view.Dataset, ask func(*view.Dataset) T) []T {
	answers := make([]T, len(datasets))
	var asking sync.WaitGroup
	for i, d := range datasets {
		asking.Go(func() { answers[i] = ask(d) })
	}
	asking.Wait()
	return answers
}

// AcceptedLoss is the reply to an operator who accepts a loss.
type AcceptedLoss struct {
	Offsets int64 `json:"accepted_offsets"`
}

func (a *API) acceptLoss(c *gin.Context, name string) error {
	offsets, err := a.Engine.Speed.AcceptLoss(c.Request.Context(), name)
	if err == nil {
		c.JSON(http.StatusOK, AcceptedLoss{Offsets: offsets})
	}
	return err
}
