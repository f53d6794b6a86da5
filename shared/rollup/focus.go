package rollup

import "github.com/millrace/millrace/shared/column"

// focus is the groups, by their keys less Time, whose growing states are wanted.
type focus struct {
	wanted map[string]bool
	groups []bool
}

func newFocus(keys [][]byte) *focus {
	if keys == nil {
		return nil
	}
	f := &focus{wanted: map[string]bool{}}
	for _, key := range keys {
		f.wanted[string(key)] = true
	}
	return f
}

// narrow returns those of a state's input rows that it needs.
func (t *Table) narrow(s *state, groups []uint32, vectors []*column.Vector) ([]uint32, []*column.Vector) {
	if f := t.focus; f != nil && s.spec.Grows() {
		keys := t.Keys().Columns[len(t.rollup.keys)-len(t.rollup.spec.Keys):]
		var key []byte
		for len(f.groups) < t.groups.count {
			key = column.AppendRowKey(key[:0], keys, len(f.groups))
			f.groups = append(f.groups, f.wanted[string(key)])
		}
		var rows []uint32
		for row, g := range groups {
			if f.groups[g] {
				rows = append(rows, uint32(row))
			}
		}
		groups = takeRows(groups, vectors, rows)
	}
	// No state has to deal with nulls.
	for i := range vectors {
		if vectors[i].MayHaveNulls() {
			groups = takeRows(groups, vectors, vectors[i].NonNull())
		}
	}
	return groups, vectors
}

func takeRows(groups []uint32, vectors []*column.Vector, rows []uint32) []uint32 {
	if len(rows) == len(groups) {
		return groups
	}
	for i := range vectors {
		vectors[i] = vectors[i].Take(rows)
	}
	return column.Gather(nil, groups, rows)
}
