package querylayer

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/runs"
	"github.com/millrace/millrace/shared/schema"
	"github.com/millrace/millrace/shared/view"
)

// DatasetInfo is a dataset's entry in the catalog.
type DatasetInfo struct {
	Name string `json:"name"`
	schema.Schema
	DedupeBy []string `json:"dedupe_by,omitempty"`
	Views    []string `json:"views"`
	Schedule string   `json:"schedule"`

	BatchEvents     int64        `json:"batch_events"`
	SpeedEvents     int64        `json:"speed_events"`
	RejectedEvents  int64        `json:"rejected_events"`
	DuplicateEvents int64        `json:"duplicate_events"`
	Tombstones      int64        `json:"tombstones"`
	LostOffsets     int64        `json:"lost_offsets"`
	UnacceptedLoss  int64        `json:"unaccepted_lost_offsets"`
	FirstEvent      *time.Time   `json:"first_event_at"`
	LastEvent       *time.Time   `json:"last_event_at"`
	Snapshot        int64        `json:"snapshot"`
	Cut             eventlog.Cut `json:"cut"`
	Lag             int64        `json:"lag"`
	runs.Overview
	Missing []string `json:"missing,omitempty"` // what could not be learned
}

// ViewInfo is a view's entry in the catalog.
type ViewInfo struct {
	Name       string     `json:"name"`
	ID         string     `json:"id"`
	Dataset    string     `json:"dataset"`
	Grain      string     `json:"grain"`
	Where      string     `json:"where,omitempty"`
	Dimensions []TermInfo `json:"dimensions"`
	Metrics    []TermInfo `json:"metrics"`
}

// TermInfo describes a dimension or a metric.
type TermInfo struct {
	column.Field
	SQL string `json:"sql"`
}

func (a *API) describeDataset(ctx context.Context, d *view.Dataset) (DatasetInfo, error) {
	status, err := a.Engine.Speed.Status(ctx, d.Name, true)
	if err != nil {
		return DatasetInfo{}, err
	}
	info := DatasetInfo{
		Name: d.Name, Schema: d.Schema, DedupeBy: d.DedupeBy, Views: []string{}, Schedule: d.Schedule.Text,
		BatchEvents: status.BatchEvents(), SpeedEvents: status.SpeedEvents(),
		RejectedEvents: status.Total.Rejected, DuplicateEvents: status.BatchDuplicates + status.SpeedDuplicates,
		Tombstones: status.Total.Tombstones, LostOffsets: status.Total.Lost, UnacceptedLoss: status.Unaccepted,
		Snapshot: status.Snapshot, Cut: status.Cut, Lag: status.Lag,
	}
	info.Fields = append([]schema.Field{}, info.Fields...)
	if !status.Extent.Empty() {
		info.FirstEvent, info.LastEvent = new(time.UnixMicro(status.Extent.From).UTC()), new(time.UnixMicro(status.Extent.To-1).UTC())
	}
	for _, v := range d.Views {
		info.Views = append(info.Views, v.Name)
	}
	if status.Unaccepted > 0 {
		info.Missing = append(info.Missing, fmt.Sprintf("up to %d lost events, which fail queries until `millrace accept-loss %s`", status.Unaccepted, d.Name))
	}
	if info.Overview, err = a.Batch.Overview(ctx, d.Name); err != nil {
		info.Missing = append(info.Missing, "last_run and next_run: "+err.Error())
	}
	return info, nil
}

func (a *API) getDataset(c *gin.Context, name string) error {
	d, err := a.Engine.Catalog.Dataset(name)
	if err != nil {
		return err
	}
	info, err := a.describeDataset(c.Request.Context(), d)
	if err == nil {
		c.JSON(http.StatusOK, info)
	}
	return err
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

func (a *API) listDatasets(c *gin.Context) (err error) {
	infos := make([]DatasetInfo, len(a.Engine.Catalog.Datasets))
	for i, d := range a.Engine.Catalog.Datasets {
		if infos[i], err = a.describeDataset(c.Request.Context(), d); err != nil {
			return err
		}
	}
	c.JSON(http.StatusOK, gin.H{"datasets": infos})
	return nil
}

func describeView(v *view.View) ViewInfo {
	terms := func(terms []view.Term) []TermInfo {
		infos := make([]TermInfo, len(terms))
		for i, t := range terms {
			infos[i] = TermInfo{Field: t.Field, SQL: t.Expr.String()}
		}
		return infos
	}
	return ViewInfo{
		Name: v.Name, ID: v.ID, Dataset: v.Dataset.Name, Grain: calendar.GrainName(v.Grain), Where: v.Spec.Where,
		Dimensions: terms(v.Dimensions), Metrics: terms(v.Metrics),
	}
}

func (a *API) getView(c *gin.Context) error {
	v, err := a.Engine.Catalog.View(c.Param("name"))
	if err == nil {
		c.JSON(http.StatusOK, describeView(v))
	}
	return err
}

func (a *API) listViews(c *gin.Context) error {
	infos := make([]ViewInfo, len(a.Engine.Catalog.Views))
	for i, v := range a.Engine.Catalog.Views {
		infos[i] = describeView(v)
	}
	c.JSON(http.StatusOK, gin.H{"views": infos})
	return nil
}
