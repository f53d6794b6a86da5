package rollup

import "github.com/millrace/millrace/shared/column"

// pieceItems bounds the items that have a row at one time. A few long lists
// that many rows share take little memory until they are unnested.
const pieceItems = 8 * AtomicRows

// piece is some rows of a block, and their lists.
type piece struct {
	rows  *column.Block
	lists *column.Vector
}

func (g *grouping) pieces(b *column.Block) ([]piece, error) {
	if g.list == nil || b.Rows == 0 {
		return []piece{{rows: b}}, nil
	}
	lists, err := g.list.Eval(b)
	if err != nil {
		return nil, err
	}
	if lists.Dict == nil && lists.Offsets[b.Rows]-lists.Offsets[0] <= pieceItems {
		return []piece{{b, lists}}, nil
	}
	var all []piece
	for start, row, items := 0, 0, 0; row < b.Rows; {
		_, from, to := lists.List(row)
		if row, items = row+1, items+to-from; items >= pieceItems || row == b.Rows {
			all = append(all, piece{b.Slice(start, row), lists.Slice(start, row)})
			start, items = row, 0
		}
	}
	return all, nil
}

// expand returns the rows that a piece's lists make, and that meet the conditions on items.
func (g *grouping) expand(p piece) (*column.Block, error) {
	if p.lists == nil {
		return p.rows, nil
	}
	if g.once {
		return g.onceEach(p)
	}
	items, owners := p.lists.Unnest()
	b := p.rows.Take(owners)
	if b.Add(itemColumn, items); g.itemWhere == nil || b.Rows == 0 {
		return b, nil
	}
	rows, err := g.itemWhere.Select(b)
	if err != nil {
		return nil, err
	}
	return b.Take(rows), nil
}

// onceEach returns the events of which some item meets itemWhere and all meet every.
func (g *grouping) onceEach(p piece) (*column.Block, error) {
	var bare []uint32
	for row := range p.rows.Rows {
		if _, from, to := p.lists.List(row); from == to {
			bare = append(bare, uint32(row))
		}
	}
	null := column.New(p.lists.Type.Item())
	null.AppendNull()
	items, owners := p.lists.Unnest()
	tallies := make([]tally, p.rows.Rows)
	if err := g.judge(p.rows, items, owners, tallies); err != nil {
		return nil, err
	}
	if err := g.judge(p.rows, column.Repeat(null, len(bare)), bare, tallies); err != nil {
		return nil, err
	}
	var kept []uint32
	for row, t := range tallies {
		if (g.itemWhere == nil || t.where > 0) && (g.every == nil || t.every == t.items) {
			kept = append(kept, uint32(row))
		}
	}
	return p.rows.Take(kept), nil
}

// tally counts an event's items, and those that meet each condition.
type tally struct{ items, where, every int }

func (g *grouping) judge(events *column.Block, items *column.Vector, owners []uint32, into []tally) (err error) {
	if len(owners) == 0 {
		return nil
	}
	b := events.Take(owners)
	b.Add(itemColumn, items)
	var where, every []uint32
	if g.itemWhere != nil {
		where, err = g.itemWhere.Select(b)
	}
	if g.every != nil && err == nil {
		every, err = g.every.Select(b)
	}
	for _, owner := range owners {
		into[owner].items++
	}
	for _, row := range where {
		into[owners[row]].where++
	}
	for _, row := range every {
		into[owners[row]].every++
	}
	return err
}
