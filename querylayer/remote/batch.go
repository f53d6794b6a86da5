package remote

import (
	"context"
	"net/http"
	"slices"

	"github.com/gin-gonic/gin"

	"github.com/millrace/millrace/querylayer"
	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/runs"
)

// ServeBatch lets other processes use a batch layer.
func ServeBatch(router gin.IRoutes, layer querylayer.Batch) {
	serve(router, "batch", "start-run", func(ctx context.Context, a arguments) (runs.Run, error) {
		return layer.StartRun(ctx, a.Dataset, a.Force)
	})
	serve(router, "batch", "get-run", func(ctx context.Context, a arguments) (runs.Run, error) {
		return layer.GetRun(ctx, a.Dataset, a.Run, a.Wait)
	})
	serve(router, "batch", "cancel-run", func(ctx context.Context, a arguments) (runs.Run, error) {
		return layer.CancelRun(ctx, a.Dataset, a.Run)
	})
	serve(router, "batch", "overview", func(ctx context.Context, a arguments) (runs.Overview, error) {
		return layer.Overview(ctx, a.Dataset)
	})
	serve(router, "batch", "runs", func(ctx context.Context, a arguments) ([]runs.Run, error) {
		return layer.Runs(ctx, a.Dataset, a.Page)
	})
	serve(router, "batch", "snapshots", func(ctx context.Context, a arguments) ([]runs.Snapshot, error) {
		return layer.Snapshots(ctx, a.Dataset, a.Page)
	})
	serve(router, "batch", "rejects", func(ctx context.Context, a arguments) ([]runs.Reject, error) {
		return layer.Rejects(ctx, a.Dataset, a.Page)
	})
}

// Batch is the batch layer of other processes, of which the first that answers is used.
type Batch struct{ *Fleet }

// StartRun implements querylayer.Batch.
func (b Batch) StartRun(ctx context.Context, dataset string, force calendar.Span) (runs.Run, error) {
	return call[runs.Run](ctx, b.preferred(), "start-run", arguments{Dataset: dataset, Force: force})
}

// GetRun implements querylayer.Batch.
func (b Batch) GetRun(ctx context.Context, dataset, id string, wait bool) (runs.Run, error) {
	return b.askOfRun(ctx, "get-run", arguments{Dataset: dataset, Run: id, Wait: wait})
}

// CancelRun implements querylayer.Batch.
func (b Batch) CancelRun(ctx context.Context, dataset, id string) (runs.Run, error) {
	return b.askOfRun(ctx, "cancel-run", arguments{Dataset: dataset, Run: id})
}

// askOfRun turns to the other processes if the preferred one does not know a run, or cannot cancel it:
// one of them may have started it while that was down.
func (b Batch) askOfRun(ctx context.Context, method string, args arguments) (runs.Run, error) {
	first := b.preferred()
	run, err := call[runs.Run](ctx, first, method, args)
	if err == nil || !slices.Contains([]int{http.StatusNotFound, http.StatusConflict}, problem.From(err).Status) {
		return run, err
	}
	for _, p := range b.Peers() {
		if p != first {
			if found, err := call[runs.Run](ctx, p, method, args); err == nil {
				return found, nil
			}
		}
	}
	return run, err
}

// Overview implements querylayer.Batch.
func (b Batch) Overview(ctx context.Context, dataset string) (runs.Overview, error) {
	return call[runs.Overview](ctx, b.preferred(), "overview", arguments{Dataset: dataset})
}

// Runs implements querylayer.Batch.
func (b Batch) Runs(ctx context.Context, dataset string, page runs.Page) ([]runs.Run, error) {
	return call[[]runs.Run](ctx, b.preferred(), "runs", arguments{Dataset: dataset, Page: page})
}

// Snapshots implements querylayer.Batch.
func (b Batch) Snapshots(ctx context.Context, dataset string, page runs.Page) ([]runs.Snapshot, error) {
	return call[[]runs.Snapshot](ctx, b.preferred(), "snapshots", arguments{Dataset: dataset, Page: page})
}

// Rejects implements querylayer.Batch.
func (b Batch) Rejects(ctx context.Context, dataset string, page runs.Page) ([]runs.Reject, error) {
	return call[[]runs.Reject](ctx, b.preferred(), "rejects", arguments{Dataset: dataset, Page: page})
}
