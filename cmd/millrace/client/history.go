package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/millrace/millrace/shared/runs"
)

// History is a page of runs, of snapshots or of rejects, newest first.
type History struct {
	Runs      []runs.Run
	Snapshots []runs.Snapshot
	Rejects   []runs.Reject
	Next      string // the path of the next page
}

// Before returns what asks for the next page, or "" after the last.
func (h History) Before() string {
	next, err := url.Parse(h.Next)
	if err != nil {
		return ""
	}
	return next.Query().Get("before")
}

// History returns a page of a dataset's "runs", "snapshots" or "rejects".
func (c *Client) History(ctx context.Context, dataset, of string, page runs.Page) (Reply[History], error) {
	params := url.Values{"limit": {strconv.Itoa(page.Limit)}}
	if page.Before != "" {
		params.Set("before", page.Before)
	}
	return call[History](ctx, c, http.MethodGet, datasetPath(dataset)+"/"+of+"?"+params.Encode(), nil)
}

// CancelRun stops a run, and returns it once it has stopped.
func (c *Client) CancelRun(ctx context.Context, dataset, id string) (Reply[runs.Run], error) {
	return call[runs.Run](ctx, c, http.MethodDelete, runPath(dataset, id), nil)
}
