package demo

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/millrace/millrace/cmd/millrace/client"
	"github.com/millrace/millrace/querylayer"
)

// runWatcher prints a line for each handoff, from the catalog's counts just before and after it.
type runWatcher struct {
	client *client.Client
	out    io.Writer
	logger *slog.Logger
	last   *querylayer.DatasetInfo
}

func (w *runWatcher) observe(ctx context.Context) {
	reply, err := w.client.Dataset(ctx, Dataset)
	if err != nil {
		if ctx.Err() == nil {
			w.logger.Warn("cannot read the dataset's status", "error", err)
		}
		return
	}
	before, after := w.last, &reply.Value
	if w.last = after; before == nil || before.Snapshot == after.Snapshot {
		return
	}
	change := func(from, to int64) string {
		return fmt.Sprintf("%7s -> %-7s", humanize.Comma(from), humanize.Comma(to))
	}
	was, is := before.BatchEvents+before.SpeedEvents, after.BatchEvents+after.SpeedEvents
	total := "unchanged"
	if is != was {
		total = fmt.Sprintf("%+d meanwhile", is-was)
	}
	fmt.Fprintf(w.out, "%s  snapshot %d  speed %s  batch %s  total %s (%s)\n", time.Now().Format(time.TimeOnly), after.Snapshot,
		change(before.SpeedEvents, after.SpeedEvents), change(before.BatchEvents, after.BatchEvents), humanize.Comma(is), total)
}
