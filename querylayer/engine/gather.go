package engine

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/partial"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/rollup"
)

// The values of a query's layer.
const (
	bothLayers = ""
	batchLayer = "batch"
	speedLayer = "speed"
)

// gather returns partial results that hold each event once.
//
// The speed layer goes first and names the snapshot whose cut it starts at.
// The serving layer can answer for any snapshot, so the two always meet
// exactly, with no pin to hold and no race with a handoff.
func (e *Engine) gather(ctx context.Context, q *partial.Query, layer string, meta *Meta) ([]*column.Block, error) {
	var blocks []*column.Block
	snapshot := int64(partial.Newest)
	take := func(r *partial.Result, share *ViewShare) {
		blocks, snapshot, meta.Snapshot = append(blocks, r.Blocks...), r.Snapshot, r.Snapshot
		share.Rows, meta.Scan.Events = share.Rows+r.Rows, meta.Scan.Events+r.Scanned
	}
	if layer != batchLayer {
		switch recent, err := e.Speed.Partial(ctx, q); {
		case err == nil:
			if take(recent, &meta.Speed); recent.Behind > 0 {
				meta.Missing = append(meta.Missing, fmt.Sprintf("up to %d of the newest events, which the speed layer has not indexed", recent.Behind))
			}
		case q.AllowStale && layer == bothLayers && ctx.Err() == nil && problem.From(err).Status == http.StatusServiceUnavailable:
			meta.Missing = append(meta.Missing, "all events past the snapshot: "+err.Error())
		default:
			return nil, err
		}
	}
	if layer == speedLayer {
		return blocks, nil
	}
	older, err := e.Serving.Partial(ctx, q, snapshot)
	if err != nil {
		return nil, err
	}
	if snapshot != partial.Newest && older.Snapshot != snapshot {
		return nil, fmt.Errorf("the serving layer answered from snapshot %d, and the speed layer past snapshot %d", older.Snapshot, snapshot)
	}
	take(older, &meta.Batch)
	return slices.DeleteFunc(blocks, func(b *column.Block) bool { return b.Rows == 0 }), nil
}

// mergeInto adds partial results to a table, within the query's memory.
func mergeInto(table *rollup.Table, q *partial.Query, blocks []*column.Block) error {
	if len(q.Rollup.Keys()) == 0 {
		table.AddEmpty(nil, 1) // a total is one row, even over no events
	}
	for _, b := range blocks {
		if err := table.AddPartial(b); err != nil {
			return err
		}
		if err := q.CheckMemory(int64(table.Size())); err != nil {
			return err
		}
	}
	return nil
}
