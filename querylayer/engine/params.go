package engine

import "github.com/millrace/millrace/shared/params"

// Params is a query as its client wrote it.
type Params struct {
	View    string   `json:"view"`
	Metrics []string `json:"metrics"`
	GroupBy []string `json:"group_by"`

	From        params.Instant `json:"from"`
	To          params.Instant `json:"to"`
	Through     params.Instant `json:"through"`
	Align       bool           `json:"align"`
	Granularity string         `json:"granularity"`
	MaxPoints   *int64         `json:"max_points"`
	Timezone    string         `json:"timezone"`
	WeekStart   string         `json:"week_start"`
	Fill        bool           `json:"fill"`
	Compare     string         `json:"compare"`

	Filter    params.Filter `json:"filter"`
	FilterNot params.Filter `json:"filter_not"`
	Where     string        `json:"where"`
	Having    string        `json:"having"`

	OrderBy []string `json:"order_by"`
	Limit   *int64   `json:"limit"`
	Offset  int64    `json:"offset"`
	Top     *int64   `json:"top"`

	Layer      string         `json:"layer"`
	AsOf       params.Instant `json:"as_of"`
	Scan       *bool          `json:"scan"`
	AllowStale bool           `json:"allow_stale"`
}
