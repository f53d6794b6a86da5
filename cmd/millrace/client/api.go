package client

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/url"

	"github.com/millrace/millrace/querylayer"
	"github.com/millrace/millrace/shared/runs"
)

// Answer is the reply to a query. Values stay JSON text, so numbers keep every digit.
type Answer struct {
	Rows []map[string]json.RawMessage
	Meta struct {
		Columns []Column
		Missing []string
	}
}

// Column describes a column of an answer.
type Column struct{ Name, Type string }

// Ask posts a request to an endpoint that replies with rows, such as /v1/query.
func (c *Client) Ask(ctx context.Context, path string, request any) (Reply[Answer], error) {
	return call[Answer](ctx, c, http.MethodPost, path, request)
}

// AskCSV is Ask for the server's CSV. It also returns what the answer lacks, if anything.
func (c *Client) AskCSV(ctx context.Context, path string, request any) (csv []byte, missing []string, err error) {
	csv, header, err := c.exchange(ctx, http.MethodPost, path, "text/csv", request)
	return csv, header.Values("Millrace-Missing"), err
}

// Catalog lists a server's datasets.
type Catalog struct {
	Datasets []querylayer.DatasetInfo
}

// Datasets describes every dataset.
func (c *Client) Datasets(ctx context.Context) (Reply[Catalog], error) {
	return call[Catalog](ctx, c, http.MethodGet, "/v1/datasets", nil)
}

// Dataset describes one dataset.
func (c *Client) Dataset(ctx context.Context, name string) (Reply[querylayer.DatasetInfo], error) {
	return call[querylayer.DatasetInfo](ctx, c, http.MethodGet, datasetPath(name), nil)
}

// Views describes every view.
func (c *Client) Views(ctx context.Context) (Reply[struct{ Views []querylayer.ViewInfo }], error) {
	return call[struct{ Views []querylayer.ViewInfo }](ctx, c, http.MethodGet, "/v1/views", nil)
}

// Force names the days that a run computes even if they did not change.
type Force struct {
	Full bool   `json:"full,omitempty"`
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
}

// StartRun queues a batch run.
func (c *Client) StartRun(ctx context.Context, dataset string, force Force) (Reply[runs.Run], error) {
	return call[runs.Run](ctx, c, http.MethodPost, datasetPath(dataset)+"/runs", force)
}

// Run returns a run as it is now.
func (c *Client) Run(ctx context.Context, dataset, id string) (Reply[runs.Run], error) {
	return call[runs.Run](ctx, c, http.MethodGet, runPath(dataset, id), nil)
}

// AwaitRun returns a run after its handoff, and an error unless it succeeded.
func (c *Client) AwaitRun(ctx context.Context, dataset, id string) (Reply[runs.Run], error) {
	return call[runs.Run](ctx, c, http.MethodGet, runPath(dataset, id)+"?wait=true", nil)
}

// AcceptLoss lets a dataset's queries go on without the records known to be lost.
func (c *Client) AcceptLoss(ctx context.Context, dataset string) (Reply[querylayer.AcceptedLoss], error) {
	return call[querylayer.AcceptedLoss](ctx, c, http.MethodPost, datasetPath(dataset)+"/accept-loss", nil)
}

// Ready returns nil if the server can do its work, and otherwise the cause.
func (c *Client) Ready(ctx context.Context) error {
	_, err := call[struct{}](ctx, c, http.MethodGet, "/readyz", nil)
	return err
}

// Send stores events. However often they are sent with one key, they count once.
func (c *Client) Send(ctx context.Context, dataset, key string, ndjson []byte) error {
	header := http.Header{"Content-Type": {"application/x-ndjson"}, "Idempotency-Key": {key}}
	_, _, err := c.do(ctx, http.MethodPost, datasetPath(dataset)+"/events", header, bytes.NewReader(ndjson))
	return err
}

// SendSkipping posts events so that the bad ones go to the rejects.
func (c *Client) SendSkipping(ctx context.Context, dataset string, ndjson []byte) error {
	header := http.Header{"Content-Type": {"application/x-ndjson"}}
	_, _, err := c.do(ctx, http.MethodPost, datasetPath(dataset)+"/events?on_error=skip", header, bytes.NewReader(ndjson))
	return err
}

func datasetPath(name string) string { return "/v1/datasets/" + url.PathEscape(name) }

func runPath(dataset, id string) string { return datasetPath(dataset) + "/runs/" + url.PathEscape(id) }
