package client

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"sync/atomic"

	"github.com/millrace/millrace/shared/runs"
)

// Loads lists a dataset's loads, newest first.
func (c *Client) Loads(ctx context.Context, dataset string) (Reply[struct{ Loads []runs.Load }], error) {
	return call[struct{ Loads []runs.Load }](ctx, c, http.MethodGet, datasetPath(dataset)+"/loads", nil)
}

// LoadsNamed returns the loads whose ids start with prefix.
func (c *Client) LoadsNamed(ctx context.Context, dataset, prefix string) ([]runs.Load, error) {
	reply, err := call[struct{ Loads []runs.Load }](ctx, c, http.MethodGet, datasetPath(dataset)+"/loads?prefix="+url.QueryEscape(prefix), nil)
	return reply.Value.Loads, err
}

// FindLoad returns a load, or one without a state if the server has none of that id.
func (c *Client) FindLoad(ctx context.Context, dataset, id string) (runs.Load, error) {
	reply, err := call[runs.Load](ctx, c, http.MethodGet, loadPath(dataset, id), nil)
	if HasStatus(err, http.StatusNotFound) {
		return runs.Load{}, nil
	}
	return reply.Value, err
}

// SendLoad streams a file to the server. A failure to read it is returned as it is.
func (c *Client) SendLoad(ctx context.Context, dataset, id string, params url.Values, file io.Reader) (runs.Load, error) {
	body := &watchedReader{Reader: file}
	header := http.Header{"Accept": {"application/json"}, "Content-Type": {"application/octet-stream"}}
	text, _, err := c.do(ctx, http.MethodPut, loadPath(dataset, id)+"?"+params.Encode(), header, body)
	if failure := body.failure.Load(); failure != nil {
		return runs.Load{}, *failure
	}
	if err != nil {
		return runs.Load{}, err
	}
	reply, err := decode[runs.Load](c, text)
	return reply.Value, err
}

// watchedReader keeps its error, which net/http would report like a lost connection.
type watchedReader struct {
	io.Reader
	failure atomic.Pointer[error]
}

func (r *watchedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		r.failure.Store(new(err))
	}
	return n, err
}

// Commit makes held loads part of a dataset in one step.
type Commit struct {
	Loads    []string   `json:"loads"`
	Backfill bool       `json:"backfill,omitempty"`
	Replace  *Selection `json:"replace,omitempty"`
}

// CommitLoads returns once queries show the loads.
func (c *Client) CommitLoads(ctx context.Context, dataset string, commit Commit) (runs.Committed, error) {
	reply, err := call[runs.Committed](ctx, c, http.MethodPost, datasetPath(dataset)+"/loads", commit)
	return reply.Value, err
}

// UndoLoad takes a load's events out of all answers, or drops one that is only staged.
func (c *Client) UndoLoad(ctx context.Context, dataset, id string) (Reply[runs.Load], error) {
	return call[runs.Load](ctx, c, http.MethodDelete, loadPath(dataset, id), nil)
}

func loadPath(dataset, id string) string {
	return datasetPath(dataset) + "/loads/" + url.PathEscape(id)
}
