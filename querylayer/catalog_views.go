package querylayer

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/millrace/millrace/querylayer/access"
	"github.com/millrace/millrace/shared/view"
)

// ViewInfo is a view's entry in the catalog.
type ViewInfo struct {
	ViewDefinition
	Rows *int64 `json:"rows"` // stored in both layers; nil while the view is being built
	Freshness
}

// Freshness says how recent the events and the snapshot of a view's dataset are.
type Freshness struct {
	LastEvent  *time.Time `json:"last_event_at"`
	Snapshot   *int64     `json:"snapshot"`
	SnapshotAt *time.Time `json:"snapshot_at"`
	Missing    []string   `json:"missing,omitempty"` // what could not be learned
}

// viewFigures is what the layers tell of the views of one dataset.
type viewFigures struct {
	Freshness
	rows map[string]int64 // by id
}

// figuresOfViews never fails: a view's definition is of use while the layers are down.
func (a *API) figuresOfViews(ctx context.Context, d *view.Dataset) (figures viewFigures) {
	if access.CallerOf(ctx).Customer() {
		figures.Missing = []string{"rows, last_event_at, snapshot and snapshot_at: they are of all customers' events"}
		return figures
	}
	ctx, cancel := context.WithTimeout(ctx, catalogPatience)
	defer cancel()
	status, err := a.Engine.Speed.Status(ctx, d.Name, true)
	if err != nil {
		figures.Missing = []string{"rows, last_event_at, snapshot and snapshot_at: " + err.Error()}
		return figures
	}
	figures.rows, figures.Snapshot = status.ViewRows, &status.Snapshot
	_, figures.LastEvent = eventTimes(status)
	switch s, err := a.snapshotInfo(ctx, d.Name, status.Snapshot); {
	case err != nil:
		figures.Missing = []string{"snapshot_at: " + err.Error()}
	case s.Number > 0:
		figures.SnapshotAt = &s.Created
	}
	return figures
}

func (f viewFigures) describe(v *view.View) ViewInfo {
	info := ViewInfo{ViewDefinition: defineView(v), Freshness: f.Freshness}
	if rows, built := f.rows[v.ID]; built {
		info.Rows = &rows
	}
	return info
}

func (a *API) getView(c *gin.Context) error {
	v, err := callerOf(c).View(c.Param("name"))
	if err == nil {
		c.JSON(http.StatusOK, a.figuresOfViews(c.Request.Context(), v.Dataset).describe(v))
	}
	return err
}

func (a *API) listViews(c *gin.Context) error {
	views := callerOf(c).Catalog.Views
	var datasets []*view.Dataset
	for _, v := range views {
		if !slices.Contains(datasets, v.Dataset) {
			datasets = append(datasets, v.Dataset)
		}
	}
	figures := forEachDataset(datasets, func(d *view.Dataset) viewFigures { return a.figuresOfViews(c.Request.Context(), d) })
	infos := make([]ViewInfo, len(views))
	for i, v := range views {
		infos[i] = figures[slices.Index(datasets, v.Dataset)].describe(v)
	}
	c.JSON(http.StatusOK, gin.H{"views": infos})
	return nil
}
