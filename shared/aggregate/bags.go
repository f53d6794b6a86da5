package aggregate

import "github.com/millrace/millrace/shared/column"

// bags holds a few values for each of very many groups, with no allocation per
// group. Values are appended in any order, and sorted into their groups in bulk.
type bags[T any] struct {
	groups int

	starts []uint32 // group g's settled values are values[starts[g]:starts[g+1]]
	values []T

	looseGroups []uint32
	loose       []T
}

func (b *bags[T]) add(group uint32, value T) {
	b.looseGroups, b.loose = append(b.looseGroups, group), append(b.loose, value)
}

// reserve makes room for n more values.
func (b *bags[T]) reserve(n int) {
	b.looseGroups, b.loose = column.Reserve(b.looseGroups, n), column.Reserve(b.loose, n)
}

func (b *bags[T]) addAll(groups []uint32, values []T) {
	b.reserve(len(groups))
	b.looseGroups, b.loose = append(b.looseGroups, groups...), append(b.loose, values...)
}

// lists returns a list for each group, or null for an empty one, given an item for each settled value.
func (b *bags[T]) lists(items *column.Vector) *column.Vector {
	filled := make([]bool, b.groups)
	for g := range filled {
		filled[g] = len(b.of(g)) > 0
	}
	return &column.Vector{Type: column.ListOf(items.Type), Offsets: b.starts, Items: items, Nulls: nullsUnless(filled)}
}

// due reports whether enough is loose to pay for settling, which passes over everything.
func (b *bags[T]) due() bool {
	return len(b.loose) >= max(1<<13, 2*len(b.values), 8*b.groups)
}

// of returns a group's settled values.
func (b *bags[T]) of(group int) []T { return b.values[b.starts[group]:b.starts[group+1]] }

// settle sorts the loose values into their groups. For each group that gained
// any, reduce moves the values worth keeping to the front and returns their number.
func (b *bags[T]) settle(reduce func(group int, values []T) int) {
	if len(b.loose) == 0 && len(b.starts) == b.groups+1 {
		return
	}
	settled := len(b.starts) - 1
	next := make([]uint32, b.groups+1) // at first a count, then where a group's next value goes
	for _, g := range b.looseGroups {
		next[g]++
	}
	all, end := make([]T, len(b.values)+len(b.loose)), uint32(0)
	for g := range b.groups {
		if g < settled {
			end += uint32(copy(all[end:], b.of(g)))
		}
		next[g], end = end, end+next[g]
	}
	for i, g := range b.looseGroups {
		all[next[g]] = b.loose[i]
		next[g]++
	}
	var from, kept uint32
	for g := range b.groups {
		values := all[from:next[g]]
		from, next[g] = next[g], kept
		if len(values) > 0 && (g >= settled || len(values) > len(b.of(g))) {
			values = values[:reduce(g, values)]
		}
		kept += uint32(copy(all[kept:], values))
	}
	next[b.groups] = kept
	b.starts, b.values = next, all[:kept]
	b.looseGroups, b.loose = b.looseGroups[:0], b.loose[:0]
}

// size returns the bytes held, given those of one value.
func (b *bags[T]) size(each int) int {
	return each*(cap(b.values)+cap(b.loose)) + 4*(cap(b.starts)+cap(b.looseGroups))
}

// promoted holds a larger form for the few groups that have outgrown their bag.
type promoted[T any] struct {
	slot  []uint32 // by group: an index into forms plus one, or 0
	forms []T
}

func (p *promoted[T]) grow(groups int) { p.slot = column.Extend(p.slot, groups) }

// form returns a group's larger form, or nil. It is valid until the next promote.
func (p *promoted[T]) form(group uint32) *T {
	if slot := p.slot[group]; slot != 0 {
		return &p.forms[slot-1]
	}
	return nil
}

func (p *promoted[T]) promote(group uint32, form T) *T {
	p.forms = append(p.forms, form)
	p.slot[group] = uint32(len(p.forms))
	return p.form(group)
}
