package aggregate

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/sql"
)

const largestSample = 10_000

func bindSample(c call) (*Function, error) {
	keep, err := strconv.Atoi(c.Args[1].String())
	if err != nil || keep < 1 || keep > largestSample {
		return nil, sql.Errorf(c.Args[1].Pos(), "a sample's size must be a whole number from 1 to %d, not %s", largestSample, c.Args[1])
	}
	if c.types[0].List {
		return nil, sql.Errorf(c.At, "sample does not take a list: use array_to_string")
	}
	spec := c.state(kindSample, 1)
	spec.Args, spec.Keep = append(spec.Args, eventlog.PositionColumns()...), keep
	return &Function{Type: column.ListOf(c.types[0]), States: []Spec{spec}, Result: firstColumn}, nil
}

// reservoir keeps the values of each group's events that draw the lowest
// lots. A lot is a hash of the value and its event's position, so the sample is
// uniform, merges, and is the same wherever the events sit.
type reservoir struct {
	keep    int
	pool    *column.Vector
	tickets bags[ticket]
	bar     []uint64 // by group: the complement of the highest lot that can still enter
	hasher
}

type ticket struct {
	lot uint64
	row uint32 // in pool
}

func (s *reservoir) Grow(groups int) { s.tickets.groups, s.bar = groups, column.Extend(s.bar, groups) }

func (s *reservoir) offer(group uint32, lot uint64, v *column.Vector, row int) {
	if lot > ^s.bar[group] {
		return
	}
	s.tickets.add(group, ticket{lot: lot, row: uint32(s.pool.Len())})
	if s.pool.AppendRow(v, row); s.tickets.due() {
		s.settle()
	}
}

func (s *reservoir) Update(groups []uint32, args []*column.Vector) {
	layout := args[0].Type.Layout()
	for i, g := range groups {
		lot := s.hash(args[0], layout, i) // so that the items of one event draw apart
		for _, part := range args[1:] {
			lot = mix(lot ^ uint64(part.Int(i)))
		}
		s.offer(g, lot, args[0], i)
	}
}

func (s *reservoir) Merge(groups []uint32, stored []*column.Vector) error {
	for i, g := range groups {
		values, from, to := stored[0].List(i)
		lots, first, end := stored[1].List(i)
		if to-from != end-first {
			return fmt.Errorf("%w: a sample has %d values and %d lots", column.ErrCorrupt, to-from, end-first)
		}
		for n := range to - from {
			s.offer(g, uint64(lots.Int(first+n)), values, from+n)
		}
	}
	return nil
}

// settle keeps each group's winners, and frees the values of the rest.
func (s *reservoir) settle() {
	s.tickets.settle(func(group int, tickets []ticket) int {
		slices.SortFunc(tickets, func(a, b ticket) int {
			if a.lot != b.lot {
				return cmp.Compare(a.lot, b.lot)
			}
			return column.Compare(s.pool, int(a.row), s.pool, int(b.row))
		})
		if len(tickets) >= s.keep {
			s.bar[group] = ^tickets[s.keep-1].lot
		}
		return min(len(tickets), s.keep)
	})
	pool := column.New(s.pool.Type)
	for i, t := range s.tickets.values {
		pool.AppendRow(s.pool, int(t.row))
		s.tickets.values[i].row = uint32(i)
	}
	s.pool = pool
}

func (s *reservoir) Export() *column.Block {
	s.settle()
	lots := column.New(column.Int())
	for _, t := range s.tickets.values {
		lots.AppendInt(int64(t.lot))
	}
	b := exported(s.tickets.lists(s.pool))
	b.Add(":lots", s.tickets.lists(lots))
	return b
}

func (s *reservoir) Size() int { return s.pool.Size() + s.tickets.size(16) + 8*cap(s.bar) }
