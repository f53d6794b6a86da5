package speedlayer

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/dedupe"
	"github.com/millrace/millrace/shared/partial"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/rollup"
)

func (l *lane) partial(ctx context.Context, q *partial.Query) (*partial.Result, error) {
	patience := l.options.MaxLag
	asking, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	end, endErr := l.end(asking)
	switch {
	case q.AllowStale:
		patience /= 10
	case endErr != nil:
		return nil, fmt.Errorf("cannot tell what is in the log: %w", endErr)
	}
	for {
		g, lacking, err := l.lockAt(ctx, end, patience, q.AllowStale)
		if err != nil {
			return nil, err
		}
		result, err := g.answer(ctx, q)
		if err == nil && endErr != nil {
			result.Missing = "any events that the speed layer has not indexed: " + endErr.Error()
		} else if err == nil {
			result.Missing = lacking.missing
		}
		if !errors.Is(err, errDamaged) {
			return result, err
		}
		g.stop(err) // and ask the generation that replaces it
		<-g.stopped
	}
}

// answer is called as lockAt left the generation, and releases it.
func (g *generation) answer(ctx context.Context, q *partial.Query) (*partial.Result, error) {
	defer g.users.Done()
	reader := g.disk.reader()
	defer reader.close()
	reached, repeats, loaded := g.state.Only(g.lane.has), g.keys.Repeats(), g.loaded
	var w work
	err := problem.Guard(func() (err error) {
		w, err = g.plan(q, reader)
		return err
	})()
	g.mu.Unlock()
	if err != nil {
		return nil, err
	}
	var scans []partial.Task
	if len(w.scanned) > 0 {
		scans = append(scans, scan{g, q, reached, loaded, dedupe.NewRepeats(repeats...)}.task(w.scanned))
	}
	result, err := q.Run(ctx, g.snapshot.Number, scans, w.small)
	if err != nil {
		return nil, err
	}
	if len(w.large) > 0 {
		large, err := q.Remembered(g.lane.summaries, string(w.largeName), calendar.Span{}, func() (*partial.Result, error) {
			return q.Run(ctx, g.snapshot.Number, nil, w.large)
		})
		if err != nil {
			return nil, err
		}
		result.Blocks, result.Rows, result.Cached = append(large.Blocks, result.Blocks...), result.Rows+large.Rows, large.Cached
	}
	result.SnapshotID, result.Coverage = g.snapshot.ID, g.lane.coverage(g.snapshot)
	result.Lost, err = g.lane.Unaccepted(ctx, reached)
	return result, err
}

// largeBytes makes a part large even if it has few rows, as sets and sketches can.
const largeBytes = 64 << 10

// work is what a query must read. Large parts change seldom, so their result is worth remembering.
type work struct {
	small, large []partial.Task
	largeName    []byte // of what the large tasks read
	scanned      []calendar.Span
}

// plan returns work that sees the view as it is now. The caller holds mu.
func (g *generation) plan(q *partial.Query, reader partReader) (work, error) {
	ix := g.state.Views[q.ViewID]
	if ix != nil && g.state.seal(ix) {
		g.wake()
	}
	w := work{largeName: []byte(g.disk.name)}
	for _, day := range slices.Sorted(maps.Keys(g.state.Days)) {
		fromView, fromEvents, err := q.Split(day, g.state.Days[day], ix != nil && !ix.Failed[day])
		if err != nil {
			return w, err
		}
		if w.scanned = append(w.scanned, fromEvents...); len(fromView) == 0 {
			continue
		}
		for _, p := range copyParts(ix.Parts[day]) {
			summaries := g.summariesOf(ix, day, p)
			task := func(ctx context.Context, into *partial.Sink) error {
				return into.ViewRows(fromView, summaries, func([]string) (*column.Block, error) { return reader.rows(ctx, p) })
			}
			if p.Rows < rollup.SummaryRows && p.Size < largeBytes {
				w.small = append(w.small, task)
				continue
			}
			w.large, w.largeName = append(w.large, task), binary.AppendUvarint(binary.AppendUvarint(w.largeName, p.ID), uint64(len(fromView)))
			for _, span := range fromView {
				w.largeName = binary.AppendVarint(binary.AppendVarint(w.largeName, span.From), span.To)
			}
		}
	}
	return w, nil
}
