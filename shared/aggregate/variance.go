package aggregate

import (
	"math"

	"github.com/millrace/millrace/shared/column"
)

// spread is which of the four measures of one state a function gives.
type spread struct{ population, root bool }

func (kind spread) bind(c call) (*Function, error) {
	if !c.types[0].Numeric() {
		return nil, c.needsNumber()
	}
	unit := math.Pow10(2 * int(c.types[0].Scale))
	result := func(states []State) (*column.Vector, error) {
		out := column.New(column.Float())
		for _, m := range states[0].(*moments).groups {
			n := m.count - 1
			if kind.population {
				n++
			}
			x := m.squares / float64(n) / unit
			if kind.root {
				x = math.Sqrt(x)
			}
			appendFinite(out, x, n > 0)
		}
		return out, nil
	}
	return &Function{Type: column.Float(), States: []Spec{c.state(kindMoments, 1)}, Result: result}, nil
}

// moment is a group's count, mean and sum of squared deviations. The mean is
// pivot + offset, where the pivot is one of the values: so values that are
// large and close together, such as timestamps, lose no digits.
type moment struct {
	count                  int64
	pivot, offset, squares float64
}

// plus is the pairwise update of Chan, Golub and LeVeque.
func (m moment) plus(o moment) moment {
	if m.count == 0 {
		return o
	}
	gap := (o.pivot - m.pivot) + (o.offset - m.offset)
	share := float64(o.count) / float64(m.count+o.count)
	return moment{
		count: m.count + o.count, pivot: m.pivot, offset: m.offset + gap*share,
		squares: m.squares + o.squares + gap*share*gap*float64(m.count),
	}
}

type moments struct{ groups []moment }

func (s *moments) Grow(groups int) { s.groups = column.Extend(s.groups, groups) }

func (s *moments) Update(groups []uint32, args []*column.Vector) {
	v, layout := args[0], args[0].Type.Layout()
	for i, g := range groups {
		one := moment{count: 1}
		switch layout {
		case column.InFloats:
			one.pivot = v.Float(i)
		case column.InInts: // in two parts, which are both exact
			const low = 1<<16 - 1
			one.pivot, one.offset = float64(v.Int(i)&^low), float64(v.Int(i)&low)
		default:
			one.pivot = v.Wide(i).Float()
		}
		s.groups[g] = s.groups[g].plus(one)
	}
}

// overflowed stands for squares that are not finite, which a column cannot hold.
const overflowed = -1

func (s *moments) Merge(groups []uint32, stored []*column.Vector) error {
	for i, g := range groups {
		m := moment{stored[0].Int(i), stored[1].Float(i), stored[2].Float(i), stored[3].Float(i)}
		if m.squares == overflowed {
			m.squares = math.Inf(1)
		}
		if m.count > 0 {
			s.groups[g] = s.groups[g].plus(m)
		}
	}
	return nil
}

func (s *moments) Export() *column.Block {
	b := column.NewBlock([]column.Field{
		{Type: column.Int()}, {Name: ":pivot", Type: column.Float()}, {Name: ":offset", Type: column.Float()}, {Name: ":squares", Type: column.Float()},
	})
	for _, m := range s.groups {
		if sum := m.offset + m.squares; math.IsInf(sum, 0) || math.IsNaN(sum) {
			m.offset, m.squares = 0, overflowed
		}
		b.Columns[0].AppendInt(m.count)
		b.Columns[1].AppendFloat(m.pivot)
		b.Columns[2].AppendFloat(m.offset)
		b.Columns[3].AppendFloat(m.squares)
	}
	b.Rows = len(s.groups)
	return b
}

func (s *moments) Size() int { return 32 * cap(s.groups) }
