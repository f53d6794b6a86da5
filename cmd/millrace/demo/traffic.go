package demo

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/cmd/millrace/client"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/retry"
)

// LiveRate is the demo's live events a second.
const LiveRate = 20

const (
	liveTick        = 250 * time.Millisecond
	historyStep     = 10 * time.Minute
	requestEvents   = 20_000
	historyRequests = 2 // under way at once
	requestPatience = 30 * time.Second
)

// Traffic sends a shop's events to a server, each exactly once.
type Traffic struct {
	client *client.Client
	logger *slog.Logger
	shop   *shop
	sent   atomic.Int64
}

// NewTraffic returns a source of events that logs the requests it must repeat.
func NewTraffic(c *client.Client, logger *slog.Logger) *Traffic {
	return &Traffic{client: c, logger: logger, shop: newShop(1)}
}

// Sent is the number of events that the server has acknowledged.
func (t *Traffic) Sent() int64 { return t.sent.Load() }

// History sends the events of the span that leads up to end.
func (t *Traffic) History(ctx context.Context, end time.Time, span time.Duration) error {
	requests, sending := errgroup.WithContext(ctx)
	requests.SetLimit(historyRequests)
	for from := end.Add(-span); from.Before(end) && sending.Err() == nil; {
		var body []byte
		events := 0
		for ; from.Before(end) && events < requestEvents; from = from.Add(historyStep) {
			step := min(historyStep, end.Sub(from))
			n := t.shop.eventsIn(from, step)
			body, events = t.shop.appendEvents(body, n, from, step, ""), events+n
		}
		requests.Go(func() error { return t.send(sending, body, events) })
	}
	return cmp.Or(requests.Wait(), ctx.Err())
}

// Live sends rate events a second, those of a flash sale, until ctx ends or the server refuses
// them. What falls due while the server is away is sent when it is back. Unless it is nil,
// observe is called just before and just after each request.
func (t *Traffic) Live(ctx context.Context, rate int, observe func()) error {
	if observe == nil {
		observe = func() {}
	}
	gap, from := time.Second/time.Duration(rate), time.Now()
	for {
		events := min(int(time.Since(from)/gap), requestEvents)
		span := time.Duration(events) * gap
		observe()
		if err := t.send(ctx, t.shop.appendEvents(nil, events, from, span, `"flash-sale"`), events); err != nil {
			return err
		}
		observe()
		if from = from.Add(span); events < requestEvents && !retry.Sleep(ctx, liveTick) {
			return ctx.Err()
		}
	}
}

// send repeats a request under one key until the server accepts or refuses it.
func (t *Traffic) send(ctx context.Context, body []byte, events int) error {
	if events == 0 {
		return nil
	}
	key := rand.Text()
	var outcome error
	err := retry.Until(ctx, t.logger, "send events", func() error {
		attempt, cancel := context.WithTimeout(ctx, requestPatience)
		defer cancel()
		if outcome = t.client.Send(attempt, Dataset, key, body); mayPass(outcome) {
			return outcome
		}
		return nil
	})
	if err = cmp.Or(err, outcome); err != nil {
		return fmt.Errorf("cannot send the demo's events: %w", err)
	}
	t.sent.Add(int64(events))
	return nil
}

// mayPass reports whether a failure may be gone at the next attempt.
func mayPass(err error) bool {
	if p, ok := errors.AsType[*problem.Problem](err); ok {
		return p.Status >= http.StatusInternalServerError || p.Status == http.StatusTooManyRequests || p.Status == http.StatusRequestTimeout
	}
	return errors.Is(err, client.ErrNoAnswer)
}
