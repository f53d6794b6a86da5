package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/millrace/millrace/shared/retry"
)

// paceCollector lets garbage take 192 MiB or a third of the live heap, whichever
// is more. Go's default of as much as the live heap collects a small one far too
// often under ingest, and doubles the memory of caches, which are never garbage.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	const leastGarbage, leastPercent, mostPercent = 192 << 20, 33, 800
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for last := 100; retry.Sleep(ctx, 50*time.Millisecond); {
		metrics.Read(live)
		percent := int(min(max(100*leastGarbage/max(live[0].Value.Uint64(), 1), leastPercent), mostPercent))
		if 10*percent < 9*last || 9*percent > 10*last {
			debug.SetGCPercent(percent)
			last = percent
		}
	}
}
