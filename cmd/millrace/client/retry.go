package client

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/retry"
)

// Forever is the patience of a command that outlasts any absence of the server, even at its start.
const Forever = time.Duration(1<<63 - 1)

// Persistence says how a call that is safe to repeat outlasts a lost connection or a busy server.
type Persistence struct {
	Patience time.Duration // the most time to pause between the attempts of one call, in all
	Warn     func(error)   // is told of a call's first failure
}

// Retry repeats a call after a lost connection, a reply that says to try later, or one of the
// statuses in also. An address at which nothing ever listened is taken for a mistake, and fails at once.
func Retry[T any](ctx context.Context, c *Client, call func() (T, error), also ...int) (value T, err error) {
	var paused time.Duration
	var failed time.Time
	stopped := retry.Until(ctx, slog.New(slog.DiscardHandler), "call the server", func() error {
		if !failed.IsZero() {
			paused += time.Since(failed)
		}
		if value, err = call(); !c.mayPass(err, also) || paused >= c.Patience {
			return nil
		}
		if failed.IsZero() && c.Warn != nil && ctx.Err() == nil {
			c.Warn(err)
		}
		failed = time.Now()
		return err
	})
	return value, cmp.Or(stopped, err)
}

func (c *Client) mayPass(err error, also []int) bool {
	if errors.Is(err, ErrNoAnswer) {
		return c.reached.Load() || c.Patience == Forever
	}
	return HasStatus(err, also...) || HasStatus(err,
		http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout)
}

// HasStatus reports whether err is a reply with one of the given statuses.
func HasStatus(err error, statuses ...int) bool {
	p, ok := errors.AsType[*problem.Problem](err)
	return ok && slices.Contains(statuses, p.Status)
}
