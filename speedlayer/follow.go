package speedlayer

import (
	"context"
	"errors"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/dataset"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/retry"
)

// follow indexes the log, and master data where the log has been trimmed.
func (g *generation) follow(ctx context.Context) error {
	defer func() {
		if g.midRequest {
			<-g.gate
		}
	}()
	for {
		var failed error
		err := retry.Until(ctx, g.lane.logger, "read the log", func() error {
			want := g.want
			want.Streams = g.lane.has
			err := g.lane.Log.Read(ctx, g.cut(), nil, want, func(b *eventlog.Batch) error {
				failed = g.indexBatch(ctx, b)
				return failed
			})
			if errors.Is(err, eventlog.ErrTruncated) {
				failed = err
			}
			if failed != nil || errors.Is(err, eventlog.ErrTrimmed) {
				return nil //nolint:nilerr // reading again would mend neither
			}
			g.lane.report(err)
			return err
		})
		if err = errors.Join(err, failed); err != nil {
			return err
		}
		if err := g.catchUp(ctx); err != nil {
			return err
		}
	}
}

func (g *generation) indexBatch(ctx context.Context, b *eventlog.Batch) error {
	if b.Unfinished {
		g.enterRequest()
	}
	advance := func() {
		if g.state.Advance(b); !b.Unfinished {
			g.leaveRequest()
		}
	}
	if b.Events == nil {
		return g.change(ctx, nil, advance)
	}
	return g.lane.Deliver(b, g.want.Columns, func(events *column.Block) error { return g.change(ctx, events, advance) })
}

// enterRequest keeps queries out until leaveRequest.
func (g *generation) enterRequest() {
	if !g.midRequest {
		g.gate <- struct{}{}
		g.mu.Lock()
		defer g.mu.Unlock()
		g.midRequest = true
	}
}

// leaveRequest is called with mu held.
func (g *generation) leaveRequest() {
	if g.midRequest {
		g.midRequest = false
		<-g.gate
	}
}

func (g *generation) catchUp(ctx context.Context) error {
	archived, err := g.lane.Master.Latest(ctx)
	if err != nil {
		return err
	}
	from, reached := g.cut(), archived.Only(g.lane.has)
	if from.Covers(reached.Cut) {
		return dataset.ErrGap
	}
	err = g.lane.Master.ReadBetween(ctx, archived, from, reached.Cut, g.want, func(events *column.Block) error {
		return g.change(ctx, events, func() { g.settled = false })
	})
	if err != nil {
		return err
	}
	return g.change(ctx, nil, func() {
		g.state.CatchUp(reached)
		g.settled = true
		g.leaveRequest() // master data ends with a whole one
	})
}
