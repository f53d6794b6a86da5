package servinglayer

import (
	"encoding/json"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/partial"
	"github.com/millrace/millrace/shared/snapshot"
)

// remembered returns a snapshot's share of an answer, computing it only if it
// is not known. A snapshot never changes, so a result never goes stale: a
// dashboard's refresh costs only the speed layer's share.
func (l *Layer) remembered(q *partial.Query, m *snapshot.Manifest, compute func() (*partial.Result, error)) (*partial.Result, error) {
	if q.NoCache || len(m.Days) == 0 {
		return compute()
	}
	question := q.Request
	question.AllowStale = false
	// A range that ends at "now" means the same as long as now is past the snapshot's events.
	question.Span = q.Span.Intersect(calendar.Span{From: m.Days[0].Extent.From, To: m.Days[len(m.Days)-1].Extent.To})
	text, err := json.Marshal(question)
	if err != nil {
		return nil, err
	}
	key := m.ID + string(text)
	if blocks, ok := l.results.Peek(key); ok {
		counts := blocks[0].Columns[0]
		return &partial.Result{Snapshot: m.Number, Blocks: blocks[1:], Rows: counts.Int(0), Scanned: counts.Int(1), Cached: true}, nil
	}
	result, err := compute()
	if err == nil {
		err = q.Condense(result)
	}
	if err != nil {
		return nil, err
	}
	counts := &column.Block{Rows: 2}
	counts.Add("counts", &column.Vector{Type: column.Int(), Ints: []int64{result.Rows, result.Scanned}})
	l.results.Put(key, append([]*column.Block{counts}, result.Blocks...)...)
	return result, nil
}
