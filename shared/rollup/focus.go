package rollup

import "github.com/millrace/millrace/shared/column"

// KeySet is some groups, by the column.AppendRowKey of their keys less Time.
type KeySet map[string]bool

// NewKeySet returns the set of some keys.
func NewKeySet(keys [][]byte) KeySet {
	set := KeySet{}
	for _, key := range keys {
		set[string(key)] = true
	}
	return set
}

// Rows returns the rows of some keys, at least one, that are in the set.
func (s KeySet) Rows(keys []*column.Vector) (rows []uint32) {
	var key []byte
	for row := range keys[0].Len() {
		if key = column.AppendRowKey(key[:0], keys, row); s[string(key)] {
			rows = append(rows, uint32(row))
		}
	}
	return rows
}

// focus is the groups whose growing states are wanted.
type focus struct {
	wanted KeySet
	groups []bool
}

func newFocus(spec Spec) *focus {
	if spec.Focus == nil && !spec.Exclusive {
		return nil
	}
	return &focus{wanted: NewKeySet(spec.Focus)}
}

// inFocus makes a consumer pass over the groups that the rollup leaves out.
func (t *Table) inFocus(use consumer) consumer {
	if !t.rollup.spec.Exclusive {
		return use
	}
	return func(b *column.Block, keys []*column.Vector) error {
		rows := t.focus.wanted.Rows(keys[len(keys)-len(t.rollup.spec.Keys):])
		if len(rows) == 0 {
			return nil
		}
		for i := range keys {
			keys[i] = keys[i].Take(rows)
		}
		return use(b.Take(rows), keys)
	}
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
