package access

import (
	"context"
	"maps"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/millrace/millrace/shared/problem"
)

const (
	// A dashboard sends all its panels' queries at once, so a request past max_concurrent waits a little.
	queuePatience = 2 * time.Second
	queueFactor   = 8 // times max_concurrent requests may be under way or waiting
	burstSeconds  = 2
	forgetAfter   = time.Minute
)

// Quotas holds each caller to its limits. The zero value is ready, and safe for concurrent use.
type Quotas struct {
	mu    sync.Mutex
	usage map[quota]*usage
	swept time.Time
}

// quota includes the limits, so that a reload changes them at once.
type quota struct {
	caller           string
	concurrent, rate int
}

type usage struct {
	places   *semaphore.Weighted
	pace     *rate.Limiter
	requests int // under way or waiting
	last     time.Time
}

// Enter admits a request, and returns what to call at its end. One that lasts, as a stream does, counts only towards the rate.
func (q *Quotas) Enter(ctx context.Context, c *Caller, lasting bool) (leave func(), err error) {
	if c.MaxConcurrent == 0 {
		return func() {}, nil
	}
	u, requests := q.join(quota{c.ID, c.MaxConcurrent, c.MaxRate})
	switch {
	case !u.pace.Allow():
		err = problem.New(http.StatusTooManyRequests, "the token %s may make %d requests a second: slow down, or raise its max_rate", c.Name, c.MaxRate)
	case lasting:
	case requests > queueFactor*c.MaxConcurrent || !u.takePlace(ctx):
		err = problem.New(http.StatusTooManyRequests, "the token %s may have %d requests under way: send fewer at once, or raise its max_concurrent", c.Name, c.MaxConcurrent)
	default:
		return func() {
			u.places.Release(1)
			q.leave(u)
		}, nil
	}
	q.leave(u)
	return func() {}, err
}

func (u *usage) takePlace(ctx context.Context) bool {
	if u.places.TryAcquire(1) {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, queuePatience)
	defer cancel()
	return u.places.Acquire(ctx, 1) == nil
}

func (q *Quotas) join(key quota) (u *usage, requests int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	now := time.Now()
	if q.usage == nil {
		q.usage = map[quota]*usage{}
	}
	if now.Sub(q.swept) > forgetAfter {
		q.swept = now
		maps.DeleteFunc(q.usage, func(_ quota, u *usage) bool { return u.requests == 0 && now.Sub(u.last) > forgetAfter })
	}
	if u = q.usage[key]; u == nil {
		u = &usage{places: semaphore.NewWeighted(int64(key.concurrent)), pace: rate.NewLimiter(rate.Inf, 0)}
		if q.usage[key] = u; key.rate > 0 {
			u.pace = rate.NewLimiter(rate.Limit(key.rate), burstSeconds*key.rate)
		}
	}
	u.requests, u.last = u.requests+1, now
	return u, u.requests
}

func (q *Quotas) leave(u *usage) {
	q.mu.Lock()
	defer q.mu.Unlock()
	u.requests--
}
