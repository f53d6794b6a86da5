// Package liveness tells a server that hangs from one that is busy with a
// request, by whether it answers probes meanwhile.
package liveness

import (
	"context"
	"time"

	"github.com/millrace/millrace/shared/retry"
)

// Watch calls alive after each pause, until ctx ends or stop is called, and
// calls dead if it reports false. Before the first pause ends it costs only a timer.
func Watch(ctx context.Context, pause time.Duration, alive func(context.Context) bool, dead func()) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	timer := time.AfterFunc(pause, func() {
		for alive(ctx) {
			if !retry.Sleep(ctx, pause) {
				return
			}
		}
		if ctx.Err() == nil {
			dead()
		}
	})
	return func() {
		timer.Stop()
		cancel()
	}
}
