package aggregate

import (
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/sql"
)

func bindCountDistinct(c call) (*Function, error) {
	if c.types[0].List {
		return nil, sql.Errorf(c.At, "count(distinct …) does not take a list: use array_to_string, or count the items with unnest")
	}
	result := func(states []State) (*column.Vector, error) {
		s := states[0].(*distinctSet)
		s.members.settle(s.reduce)
		counts := make([]int64, s.members.groups)
		for g := range counts {
			counts[g] = int64(len(s.members.of(g)))
		}
		return &column.Vector{Type: column.Int(), Ints: counts}, nil
	}
	return &Function{Type: column.Int(), States: []Spec{c.state(kindSet, 1)}, Result: result}, nil
}

// distinctSet keeps each group's values themselves, as codes into one dictionary.
type distinctSet struct {
	values  *column.Interner
	members bags[uint32]
	codes   []uint32
	seen    []bool // by code; all false between calls of reduce
}

func (s *distinctSet) Grow(groups int) { s.members.groups = groups }

func (s *distinctSet) Update(groups []uint32, args []*column.Vector) {
	s.codes = s.values.Intern(s.codes[:0], args[0])
	s.members.addAll(groups, s.codes)
	if s.members.due() {
		s.members.settle(s.reduce)
	}
}

func (s *distinctSet) Merge(groups []uint32, stored []*column.Vector) error {
	items, owners := stored[0].Unnest()
	s.Update(column.Gather(nil, groups, owners), []*column.Vector{items})
	return nil
}

func (s *distinctSet) reduce(_ int, codes []uint32) int {
	s.seen = column.Extend(s.seen, s.values.Len())
	distinct := codes[:0]
	for _, code := range codes {
		if !s.seen[code] {
			s.seen[code], distinct = true, append(distinct, code)
		}
	}
	for _, code := range distinct {
		s.seen[code] = false
	}
	return len(distinct)
}

func (s *distinctSet) Export() *column.Block {
	s.members.settle(s.reduce)
	return exported(s.members.lists(column.Coded(s.values.Values, s.members.values)))
}

func (s *distinctSet) Size() int { return s.values.Size() + s.members.size(4) + len(s.seen) }
