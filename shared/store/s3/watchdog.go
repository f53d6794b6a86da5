package s3

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/millrace/millrace/shared/liveness"
)

const (
	// After silenceLimit, a body has stalled, and a server that owes a reply is probed.
	silenceLimit = 3 * time.Second
	probeLimit   = 2 * time.Second
	// Each half of an exchange may take baseDeadline, plus its size at the slowest rate.
	baseDeadline          = 30 * time.Second
	slowestBytesPerSecond = 256 << 10
)

var (
	errNoAnswer = errors.New("the server does not answer")
	errStalled  = errors.New("the reply stalled")
)

// A watchdog ends requests that hang. It tells a dead server from a busy one,
// which can sit on a write for many seconds, by whether it answers a probe.
type watchdog struct{ transport http.RoundTripper }

func deadline(size int64) time.Duration {
	return baseDeadline + time.Duration(max(size, 0)/slowestBytesPerSecond)*time.Second
}

func (w watchdog) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	overdue := time.AfterFunc(deadline(request.ContentLength), func() { cancel(errNoAnswer) })
	answered := liveness.Watch(ctx, silenceLimit, func(ctx context.Context) bool { return w.answers(ctx, request.URL) }, func() { cancel(errNoAnswer) })
	response, err := w.transport.RoundTrip(request.WithContext(ctx))
	answered()
	if err != nil {
		overdue.Stop()
		err = causeOf(ctx, err)
		cancel(nil)
		return nil, err
	}
	overdue.Reset(deadline(response.ContentLength))
	stall := time.AfterFunc(silenceLimit, func() { cancel(errStalled) })
	response.Body = &watchedBody{ReadCloser: response.Body, ctx: ctx, cancel: cancel, stall: stall, overdue: overdue}
	return response, nil
}

// answers sends a request without keys, since a refusal is a sign of life too.
func (w watchdog) answers(ctx context.Context, server *url.URL) bool {
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	probe, err := http.NewRequestWithContext(ctx, http.MethodHead, server.Scheme+"://"+server.Host+"/", nil)
	if err != nil {
		return false
	}
	response, err := w.transport.RoundTrip(probe)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode < http.StatusBadGateway
}

// causeOf keeps the watchdog's cancellation from looking like the caller's.
func causeOf(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

type watchedBody struct {
	io.ReadCloser
	ctx            context.Context
	cancel         context.CancelCauseFunc
	stall, overdue *time.Timer
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.stall.Reset(silenceLimit)
	if err != nil && !errors.Is(err, io.EOF) {
		err = causeOf(b.ctx, err)
	}
	return n, err
}

func (b *watchedBody) Close() error {
	b.stall.Stop()
	b.overdue.Stop()
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}
