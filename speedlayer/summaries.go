package speedlayer

import (
	"context"

	"github.com/millrace/millrace/shared/rollup"
)

// summarizeOnce gives summaries to one part of a view that is being queried. It
// waits for queries because under heavy ingest most parts are merged away unread.
func (g *generation) summarizeOnce(ctx context.Context) (bool, error) {
	g.saving.Lock()
	defer g.saving.Unlock()
	ix, original, p := g.findUnsummarized()
	if ix == nil {
		return false, nil
	}
	reader := g.disk.reader()
	defer reader.close()
	segment, err := reader.segment(ctx, p)
	if err == nil {
		segment, err = ix.view.Rollup.Summarize(segment[0])
	}
	if err != nil {
		return false, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if original.summarized = true; original.segment != nil {
		original.segment = segment
	} else {
		g.disk.cache.Put(g.disk.cacheKey(p.ID), segment...)
	}
	return true, nil
}

func (p *part) lacksSummaries() bool { return !p.summarized && p.Rows >= rollup.SummaryRows }

func (g *generation) findUnsummarized() (*index, *part, part) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, ix := range g.state.Views {
		for _, parts := range ix.Parts {
			for _, p := range parts {
				if ix.queried && p.lacksSummaries() {
					return ix, p, *p
				}
			}
		}
		ix.queried = false
	}
	return nil, nil, part{}
}
