// Package retry paces background work that must outlast a failing store or log.
package retry

import (
	"context"
	"log/slog"
	"time"
)

const (
	firstPause   = 10 * time.Millisecond
	longestPause = 2 * time.Second
	logEvery     = time.Minute
)

// Until calls work until it succeeds or ctx ends. It logs the first failure as "cannot " + action,
// and then one a minute. Pauses grow while failures follow each other closely.
func Until(ctx context.Context, logger *slog.Logger, action string, work func() error) error {
	var logged time.Time
	for pause, failures := firstPause, 0; ; pause = min(2*pause, longestPause) {
		began := time.Now()
		err := work()
		if err == nil {
			if failures > 0 {
				logger.Info("can "+action+" again", "failures", failures)
			}
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if time.Since(began) > 5*longestPause {
			pause = firstPause
		}
		if failures++; time.Since(logged) >= logEvery {
			logger.Warn("cannot "+action, "error", err, "failures", failures)
			logged = time.Now()
		}
		if !Sleep(ctx, pause) {
			return ctx.Err()
		}
	}
}

// Sleep waits for d, and reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
