package querylayer

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/millrace/millrace/querylayer/access"
	"github.com/millrace/millrace/shared/params"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/runs"
)

const (
	defaultPage = 50
	largestPage = 1000
)

func (a *API) startRun(c *gin.Context, dataset string) error {
	var given struct {
		Full bool           `json:"full"`
		From params.Instant `json:"from"`
		To   params.Instant `json:"to"`
		Wait bool           `json:"wait"`
	}
	if err := params.Read(c, &given); err != nil {
		return err
	}
	force, err := params.Range(given.From, given.To, time.Now())
	switch ranged := given.From != "" || given.To != ""; {
	case err != nil:
		return err
	case ranged && given.Full:
		return problem.Invalid("full forces every day, and from and to only some: give one or the other")
	case !ranged && !given.Full:
		force.To = force.From
	}
	run, err := a.Batch.StartRun(c.Request.Context(), dataset, force)
	if err != nil {
		return err
	}
	c.Header("Location", "/v1/datasets/"+dataset+"/runs/"+run.ID)
	if given.Wait {
		return a.awaitRun(c, dataset, run.ID)
	}
	c.JSON(http.StatusAccepted, run)
	return nil
}

// awaitRun replies once the run has been handed off, and with an error if it did not succeed.
func (a *API) awaitRun(c *gin.Context, dataset, id string) error {
	run, err := a.Batch.GetRun(c.Request.Context(), dataset, id, true)
	switch {
	case err != nil:
		return err
	case run.State == runs.Canceled:
		return problem.New(http.StatusConflict, "the run %s was canceled", id)
	case run.State != runs.Succeeded:
		return problem.New(http.StatusInternalServerError, "the run %s failed, and answers are as they were: %s",
			id, screenRun(c.Request.Context(), dataset, run).Error)
	}
	if err := a.Engine.Speed.AwaitHandoff(c.Request.Context(), dataset, *run.Snapshot); err != nil {
		return problem.Unavailable("the run %s published snapshot %d, but its handoff is not confirmed: %v", id, *run.Snapshot, err)
	}
	c.JSON(http.StatusOK, run)
	return nil
}

func (a *API) getRun(c *gin.Context, dataset string) error {
	var given struct {
		Wait bool `json:"wait"`
	}
	if err := params.Read(c, &given); err != nil {
		return err
	}
	if given.Wait {
		return a.awaitRun(c, dataset, c.Param("id"))
	}
	run, err := a.Batch.GetRun(c.Request.Context(), dataset, c.Param("id"), false)
	if err == nil {
		c.JSON(http.StatusOK, screenRun(c.Request.Context(), dataset, run))
	}
	return err
}

func (a *API) cancelRun(c *gin.Context, dataset string) error {
	run, err := a.Batch.CancelRun(c.Request.Context(), dataset, c.Param("id"))
	if err != nil {
		return err
	}
	if run.State != runs.Canceled {
		return problem.New(http.StatusConflict, "the run %s cannot be canceled: it has %s", run.ID, run.State)
	}
	c.JSON(http.StatusOK, run)
	return nil
}

func (a *API) listRuns(c *gin.Context, dataset string) error {
	read := func(ctx context.Context, dataset string, page runs.Page) (screened []runs.Run, err error) {
		all, err := a.Batch.Runs(ctx, dataset, page)
		for _, run := range all {
			screened = append(screened, screenRun(ctx, dataset, run))
		}
		return screened, err
	}
	return list(c, dataset, "runs", read, func(r runs.Run) string { return r.ID })
}

// screenRun hides the cause of a failure from a caller who may not read every field, as it can quote a value.
func screenRun(ctx context.Context, dataset string, run runs.Run) runs.Run {
	if run.Error != "" && !access.CallerOf(ctx).SeesAll(dataset) {
		run.Error = "the cause is shown to tokens with the scope sensitive"
	}
	return run
}

func (a *API) listSnapshots(c *gin.Context, dataset string) error {
	return list(c, dataset, "snapshots", a.Batch.Snapshots, func(s runs.Snapshot) string { return strconv.FormatInt(s.Number, 10) })
}

func (a *API) listRejects(c *gin.Context, dataset string) error {
	return list(c, dataset, "rejects", a.Batch.Rejects, func(r runs.Reject) string { return strconv.FormatInt(r.Number, 10) })
}

// list replies with a page of a history, and the path of the next page or null.
func list[T any](c *gin.Context, dataset, name string, read func(context.Context, string, runs.Page) ([]T, error), idOf func(T) string) error {
	given := struct {
		Before string `json:"before"`
		Limit  int64  `json:"limit"`
	}{Limit: defaultPage}
	if err := params.Read(c, &given); err != nil {
		return err
	}
	if given.Limit < 1 || given.Limit > largestPage {
		return problem.Invalid("limit must be from 1 to %d", largestPage)
	}
	limit := int(given.Limit)
	items, err := read(c.Request.Context(), dataset, runs.Page{Before: given.Before, Limit: limit + 1})
	if err != nil {
		return err
	}
	var next *string
	if len(items) > limit {
		items = items[:limit]
		next = new(c.Request.URL.Path + "?" + url.Values{"before": {idOf(items[limit-1])}, "limit": {strconv.Itoa(limit)}}.Encode())
	}
	c.JSON(http.StatusOK, gin.H{name: append([]T{}, items...), "next": next})
	return nil
}
