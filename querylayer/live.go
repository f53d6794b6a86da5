package querylayer

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/gin-gonic/gin"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/millrace/millrace/querylayer/engine"
	"github.com/millrace/millrace/querylayer/live"
	"github.com/millrace/millrace/shared/params"
	"github.com/millrace/millrace/shared/problem"
)

// largestLive is the most bytes that a live answer may have, since it is held whole and sent again and again.
const largestLive = 4 << 20

// streamsPerPlace is how many streams a customer may have for each request of its max_concurrent.
const streamsPerPlace = 2

// NewHub returns the hub for an API's live queries, whose streams end with ctx.
func NewHub(ctx context.Context, speed engine.Speed, metrics prometheus.Registerer) *live.Hub {
	return live.NewHub(ctx, func(ctx context.Context, dataset string) (string, error) {
		status, err := speed.Status(ctx, dataset, false)
		return fmt.Sprint(status.Snapshot, status.Total.Events, status.Lag), err
	}, metrics)
}

func (a *API) live(c *gin.Context) (err error) {
	var source live.Source
	caller, ctx := callerOf(c), c.Request.Context()
	if e := a.Engine.For(caller); c.Request.URL.Query().Has("sql") {
		source, err = sourceOf(c, e.SQL, e.DatasetOfSQL)
	} else {
		source, err = sourceOf(c, e.Query, e.DatasetOfQuery)
	}
	if err != nil {
		return err
	}
	if source.Caller = caller.ID; caller.Customer() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, caller.Expires)
		defer cancel()
		source.MostStreams = streamsPerPlace * caller.MaxConcurrent
	}
	return a.Live.Serve(ctx, c.Writer, source)
}

func sourceOf[P any](c *gin.Context, ask func(context.Context, *P) (*engine.Answer, error), datasetOf func(*P) (string, error)) (s live.Source, err error) {
	given := new(P)
	if err := params.DecodeURL(c.Request.URL.RawQuery, given); err != nil {
		return s, err
	}
	key, err := json.Marshal(given)
	if err != nil {
		return s, err
	}
	s.Key = string(key)
	s.Answer = func(ctx context.Context) (live.Message, error) {
		answer, err := ask(ctx, given)
		if err != nil {
			return live.Message{}, err
		}
		text, tag, err := encodeJSON(answer, func(some []byte) ([]byte, error) {
			if len(some) > largestLive {
				return nil, problem.Invalid("the answer has over %d MiB, which is too much to send at every change: set a limit, or group by less", largestLive>>20)
			}
			return some, nil
		})
		return live.Message{Data: text, Tag: tag + uint64(answer.Meta.Snapshot)}, err
	}
	s.Dataset, err = datasetOf(given)
	return s, err
}
