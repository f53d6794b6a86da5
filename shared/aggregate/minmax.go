package aggregate

import "github.com/millrace/millrace/shared/column"

func bindMin(c call) (*Function, error) {
	return &Function{Type: c.types[0], States: []Spec{c.state(kindMin, 1)}, Result: firstColumn}, nil
}

func bindMax(c call) (*Function, error) {
	return &Function{Type: c.types[0], States: []Spec{c.state(kindMax, 1)}, Result: firstColumn}, nil
}

// direction is the sign of column.Compare(winner, loser).
type direction int

const (
	least    direction = -1
	greatest direction = 1
)

func newExtreme(t column.Type, d direction) State {
	switch t.Layout() {
	case column.InInts:
		return &extremeNumber[int64]{t: t, direction: d, values: func(v *column.Vector) *[]int64 { return &v.Ints }}
	case column.InFloats:
		return &extremeNumber[float64]{t: t, direction: d, values: func(v *column.Vector) *[]float64 { return &v.Floats }}
	default:
		return newChampions(d, column.Field{Type: t})
	}
}

// extremeNumber keeps each group's least or greatest number.
type extremeNumber[T int64 | float64] struct {
	t         column.Type
	direction direction
	values    func(*column.Vector) *[]T
	best      []T
	seen      []bool
	flattener
}

func (s *extremeNumber[T]) Grow(groups int) {
	s.best, s.seen = column.Extend(s.best, groups), column.Extend(s.seen, groups)
}

func (s *extremeNumber[T]) Update(groups []uint32, args []*column.Vector) {
	best, seen, wantLeast := s.best, s.seen[:len(s.best)], s.direction == least
	values := (*s.values(s.flat(args[0])))[:len(groups)]
	for i, g := range groups {
		if x := values[i]; !seen[g] || wantLeast && x < best[g] || !wantLeast && x > best[g] {
			best[g], seen[g] = x, true
		}
	}
}

func (s *extremeNumber[T]) Merge(groups []uint32, stored []*column.Vector) error {
	s.Update(groups, stored)
	return nil
}

func (s *extremeNumber[T]) Export() *column.Block {
	v := &column.Vector{Type: s.t, Nulls: nullsUnless(s.seen)}
	*s.values(v) = s.best
	return exported(v)
}

func (s *extremeNumber[T]) Size() int { return 9 * cap(s.best) }

// champions keeps each group's winning row of any types. The last column
// decides; a tie goes to the lesser first column, so order never matters.
type champions struct {
	direction direction
	pool      *column.Block // row 0 is null; beaten rows stay until it is rebuilt
	rows      []uint32
}

func newChampions(d direction, fields ...column.Field) *champions {
	pool := column.NewBlock(fields)
	for _, v := range pool.Columns {
		v.AppendNull()
	}
	pool.Rows = 1
	return &champions{direction: d, pool: pool}
}

func (s *champions) Grow(groups int) { s.rows = column.Extend(s.rows, groups) }

func (s *champions) Update(groups []uint32, args []*column.Vector) {
	pool, last := s.pool.Columns, len(args)-1
	for i, g := range groups {
		if holder := int(s.rows[g]); holder != 0 {
			lead := column.Compare(args[last], i, pool[last], holder) * int(s.direction)
			if lead < 0 || lead == 0 && column.Compare(args[0], i, pool[0], holder) >= 0 {
				continue
			}
		}
		for c, v := range pool {
			v.AppendRow(args[c], i)
		}
		s.rows[g] = uint32(s.pool.Rows)
		s.pool.Rows++
	}
	if s.pool.Rows > 2*len(s.rows)+1024 {
		s.dropBeaten()
	}
}

func (s *champions) dropBeaten() {
	kept := []uint32{0}
	for g, row := range s.rows {
		if row != 0 {
			s.rows[g] = uint32(len(kept))
			kept = append(kept, row)
		}
	}
	pool := column.NewBlock(s.pool.Fields())
	pool.Append(s.pool.Take(kept))
	s.pool = pool
}

func (s *champions) Merge(groups []uint32, stored []*column.Vector) error {
	s.Update(groups, stored)
	return nil
}

func (s *champions) Export() *column.Block { return s.pool.Take(s.rows).Compact() }

func (s *champions) Size() int { return s.pool.Size() + 4*cap(s.rows) }
