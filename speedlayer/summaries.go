package speedlayer

import (
	"context"
	"slices"

	"github.com/millrace/millrace/shared/rollup"
)

// unsummarized is a part that a query has read without summaries. Only such
// parts get them, because under heavy ingest most parts are merged away unread.
type unsummarized struct {
	index *index
	day   int64
}

// summariesOf returns a part's summaries, or nil and asks for them. The caller holds mu.
func (g *generation) summariesOf(ix *index, day int64, p part) rollup.Summaries {
	if p.Rows < rollup.SummaryRows {
		return nil
	}
	summaries, ok := g.lane.summaries.Peek(g.disk.cacheKey(p.ID))
	if !ok && !p.summarized {
		g.wanted[p.ID] = unsummarized{ix, day}
		g.wake()
	}
	return summaries
}

// summarizeOnce gives summaries to one part that wants them. It does so once for
// each: if they do not all fit the memory, making them again would only push out others.
func (g *generation) summarizeOnce(ctx context.Context) (bool, error) {
	g.saving.Lock()
	defer g.saving.Unlock()
	ix, p := g.nextWanted()
	if ix == nil {
		return false, nil
	}
	reader := g.disk.reader()
	defer reader.close()
	rows, err := reader.rows(ctx, p)
	if err != nil {
		return false, err
	}
	summaries, err := ix.view.Rollup.Summarize(rows)
	if err == nil {
		g.lane.summaries.Put(g.disk.cacheKey(p.ID), summaries...)
	}
	return err == nil, err
}

func (g *generation) nextWanted() (*index, part) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for id, w := range g.wanted {
		delete(g.wanted, id)
		parts := w.index.Parts[w.day]
		if at := slices.IndexFunc(parts, func(p *part) bool { return p.ID == id }); at >= 0 {
			parts[at].summarized = true
			return w.index, *parts[at]
		}
	}
	return nil, part{}
}

func (g *generation) dropSummaries(parts []part) {
	for _, p := range parts {
		g.lane.summaries.Drop(g.disk.cacheKey(p.ID))
	}
}
