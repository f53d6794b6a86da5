package engine

import (
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/partial"
)

// keepLeaders drops all groups but those that lead over the whole range. It
// ranks merged states, as the leader overall may lead in no layer and no bucket.
func (e *Engine) keepLeaders(p *plan, parts periods) (periods, error) {
	request := p.query.Request
	request.Spec.Buckets = nil
	whole, err := partial.Compile(request, e.Catalog, e.ticket)
	if err != nil {
		return parts, err
	}
	rows, err := e.rows(p, whole, parts)
	if err == nil && p.buckets == nil {
		rows, err = keepWhere(rows, p.having, p.scope)
	}
	if err != nil {
		return parts, err
	}
	keyNames := namesOf(whole.Rollup.Keys())
	top := page(rows, thenBy(p.ranking, keyNames...), 0, *p.Top).Only(keyNames)
	leaders := map[string]bool{}
	for row := range top.Rows {
		leaders[string(column.AppendRowKey(nil, top.Columns, row))] = true
	}
	for _, blocks := range [][]*column.Block{parts.current, parts.previous} {
		for i, b := range blocks {
			var (
				kept []uint32
				key  []byte
			)
			keys := b.Only(keyNames).Columns
			for row := range b.Rows {
				if key = column.AppendRowKey(key[:0], keys, row); leaders[string(key)] {
					kept = append(kept, uint32(row))
				}
			}
			blocks[i] = b.Take(kept)
		}
	}
	return parts, nil
}
