package expr

import (
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/sql"
)

// index numbers values of one type, from 1. Once filled it is safe for concurrent use.
type index struct {
	ints   map[int64]uint32
	others map[string]uint32
	sieve  *[256]uint64 // has the bit of each text, so that most others need no look-up
}

func newIndex() index { return index{map[int64]uint32{}, map[string]uint32{}, new([256]uint64)} }

func sieveBit(text []byte) (word uint8, mask uint64) {
	hash := uint32(len(text))
	for _, c := range text[max(len(text)-4, 0):] {
		hash = hash<<8 ^ uint32(c)
	}
	hash *= 0x9e3779b1
	return uint8(hash >> 24), 1 << (hash >> 18 & 63)
}

// add gives a number to a value that is not null, and reports whether the value is new.
func (x index) add(c cell, number uint32) bool {
	before := len(x.ints) + len(x.others)
	if c.v.Type.Layout() == column.InInts {
		x.ints[c.v.Int(c.row)] = number
	} else if c.v.Type.Layout() == column.InData {
		word, mask := sieveBit(c.v.Bytes(c.row))
		x.others[string(c.v.Bytes(c.row))], x.sieve[word] = number, x.sieve[word]|mask
	} else {
		x.others[string(column.AppendKey(nil, c.v, c.row))] = number
	}
	return len(x.ints)+len(x.others) > before
}

// find returns the number of each row of a flat vector, or 0.
func (x index) find(v *column.Vector) []uint32 {
	numbers := make([]uint32, v.Len())
	var key []byte
	for i := range numbers {
		switch {
		case v.Null(i):
		case len(v.Ints) > 0:
			numbers[i] = x.ints[v.Ints[i]]
		case v.Type.Layout() == column.InData:
			if word, mask := sieveBit(v.Bytes(i)); x.sieve[word]&mask != 0 {
				numbers[i] = x.others[string(v.Bytes(i))]
			}
		default:
			key = column.AppendKey(key[:0], v, i)
			numbers[i] = x.others[string(key)]
		}
	}
	return numbers
}

func (c *compiler) in(e *sql.In) *node {
	args := []*node{c.compile(e.Operand)}
	for _, item := range e.List {
		args = append(args, c.compile(item))
	}
	args = c.comparable(e.At, mixEquality, args...)
	return c.share(args[0], func(operand *node) *node {
		var tests, constants []*node
		for _, item := range args[1:] {
			if len(e.List) > 1 && item.value != nil && !item.value.Null(0) {
				constants = append(constants, item)
			} else {
				tests = append(tests, c.compare(operand, equal, item))
			}
		}
		if len(constants) > 0 {
			tests = append(tests, c.among(operand, constants))
		}
		return c.anyOf(tests)
	})
}

func (c *compiler) among(operand *node, constants []*node) *node {
	const mostScanned = 12 // beyond this a hash table is quicker than a pass for each
	if operand.t.Layout() == column.InInts && len(constants) <= mostScanned {
		return c.predicate(func(in batch) (*column.Vector, error) {
			values := make([]int64, in.rows)
			for _, constant := range constants {
				markEqual(values, in.args[0].Ints, constant.value.Ints[0])
			}
			return truths(values, in.nulls()), nil
		}, operand)
	}
	members := newIndex()
	for _, constant := range constants {
		members.add(cell{constant.value, 0}, 1)
	}
	return c.predicate(func(in batch) (*column.Vector, error) {
		values := make([]int64, in.rows)
		for i, found := range members.find(in.args[0]) {
			values[i] = int64(found)
		}
		return truths(values, in.nulls()), nil
	}, operand)
}

func markEqual(marks, values []int64, x int64) {
	for i, value := range values {
		marks[i] |= int64(bit(value == x))
	}
}

// anyOf joins tests with OR in a balanced tree, which is shallow however many they are.
func (c *compiler) anyOf(tests []*node) *node {
	if len(tests) == 1 {
		return tests[0]
	}
	return c.or(c.anyOf(tests[:len(tests)/2]), c.anyOf(tests[len(tests)/2:]))
}
