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
)

// Until calls work until it succeeds or ctx ends, and logs each failure as
// "cannot " + action. Pauses grow while failures follow each other closely.
func Until(ctx context.Context, logger *slog.Logger, action string, work func() error) error {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		began := time.Now()
		err := work()
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if time.Since(began) > 5*longestPause {
			pause = firstPause
		}
		logger.Warn("cannot "+action, "error", err, "retry_in", pause)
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
