package aggregate

import "github.com/millrace/millrace/shared/column"

func bindCount(c call) (*Function, error) {
	return &Function{Type: column.Int(), States: []Spec{c.state(kindCount, len(c.Args))}, Result: firstColumn}, nil
}

type count struct {
	counts []int64
	flattener
}

func (s *count) Grow(groups int) { s.counts = column.Extend(s.counts, groups) }

func (s *count) Update(groups []uint32, _ []*column.Vector) {
	counts := s.counts
	for _, g := range groups {
		counts[g]++
	}
}

func (s *count) Merge(groups []uint32, stored []*column.Vector) error {
	counts, more := s.counts, s.flat(stored[0]).Ints[:len(groups)]
	for i, g := range groups {
		counts[g] += more[i]
	}
	return nil
}

func (s *count) Export() *column.Block {
	return exported(&column.Vector{Type: column.Int(), Ints: s.counts})
}

func (s *count) Size() int { return 8 * cap(s.counts) }
