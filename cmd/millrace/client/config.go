package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/millrace/millrace/cmd/millrace/reload"
)

// Plan says what a reload of the server's configuration would do.
func (c *Client) Plan(ctx context.Context) (Reply[reload.Plan], error) {
	return call[reload.Plan](ctx, c, http.MethodGet, "/v1/config/plan", nil)
}

// Reload carries out a plan, and fails if the configuration has changed since.
func (c *Client) Reload(ctx context.Context, plan string) (Reply[reload.Plan], error) {
	return call[reload.Plan](ctx, c, http.MethodPost, "/v1/config/reload?plan="+url.QueryEscape(plan), nil)
}
