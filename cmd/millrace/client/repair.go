package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/millrace/millrace/shared/rules"
	"github.com/millrace/millrace/shared/runs"
)

// Selection picks the events of a range that meet a condition, and says why.
type Selection struct {
	From       string `json:"from,omitempty"`
	To         string `json:"to,omitempty"`
	Where      string `json:"where,omitempty"`
	KeepSealed bool   `json:"keep_sealed,omitempty"`
	Reason     string `json:"reason,omitempty"`
}

// Exclude makes a rule that keeps events out of all answers or, in a dry run, counts them.
func (c *Client) Exclude(ctx context.Context, dataset string, events Selection, dryRun bool) (Reply[rules.Rule], error) {
	return call[rules.Rule](ctx, c, http.MethodPost, datasetPath(dataset)+"/rules", struct {
		Selection
		DryRun bool `json:"dry_run"`
	}{events, dryRun})
}

// Rules lists the rules in force.
func (c *Client) Rules(ctx context.Context, dataset string) (Reply[struct{ Rules []rules.Rule }], error) {
	return call[struct{ Rules []rules.Rule }](ctx, c, http.MethodGet, datasetPath(dataset)+"/rules", nil)
}

// Withdraw ends a rule.
func (c *Client) Withdraw(ctx context.Context, dataset, id string) (Reply[rules.Rule], error) {
	return call[rules.Rule](ctx, c, http.MethodDelete, datasetPath(dataset)+"/rules/"+url.PathEscape(id), nil)
}

// Replay says how rejects are read again.
type Replay struct {
	TimeFormat string `json:"time_format,omitempty"`
	DryRun     bool   `json:"dry_run"`
}

// ReplayRejects loads the rejects that now fit the dataset.
func (c *Client) ReplayRejects(ctx context.Context, dataset string, replay Replay) (Reply[runs.Replayed], error) {
	return call[runs.Replayed](ctx, c, http.MethodPost, datasetPath(dataset)+"/rejects/replay", replay)
}

// Erase names the events to remove for good.
type Erase struct {
	ID     string   `json:"id,omitempty"`
	Field  string   `json:"field"`
	Values []string `json:"values"`
	Reason string   `json:"reason,omitempty"`
	DryRun bool     `json:"dry_run"`
}

// Erase removes events from everything that the server keeps.
func (c *Client) Erase(ctx context.Context, dataset string, erase Erase) (Reply[runs.Erasure], error) {
	return call[runs.Erasure](ctx, c, http.MethodPost, datasetPath(dataset)+"/erasures", erase)
}

// Erasures lists the reports of past erasures.
func (c *Client) Erasures(ctx context.Context, dataset string) (Reply[struct{ Erasures []runs.Erasure }], error) {
	return call[struct{ Erasures []runs.Erasure }](ctx, c, http.MethodGet, datasetPath(dataset)+"/erasures", nil)
}

// Diff compares two snapshots, each a number or a time. An empty to is the newest.
func (c *Client) Diff(ctx context.Context, dataset, from, to string) (Reply[runs.Diff], error) {
	params := url.Values{"from": {from}}
	if to != "" {
		params.Set("to", to)
	}
	return call[runs.Diff](ctx, c, http.MethodGet, datasetPath(dataset)+"/diff?"+params.Encode(), nil)
}

// Verify recomputes the days of a range, whose ends may be empty, and compares them with what is served.
func (c *Client) Verify(ctx context.Context, dataset, from, to string) (Reply[runs.Verdict], error) {
	return call[runs.Verdict](ctx, c, http.MethodPost, datasetPath(dataset)+"/verify", Selection{From: from, To: to})
}

// Housekeep compacts and removes files now.
func (c *Client) Housekeep(ctx context.Context, dataset string) (Reply[runs.Tidied], error) {
	return call[runs.Tidied](ctx, c, http.MethodPost, datasetPath(dataset)+"/housekeeping", nil)
}
