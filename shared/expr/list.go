package expr

import (
	"math"
	"slices"
	"strings"

	"github.com/millrace/millrace/shared/column"
)

func listFunctions() family {
	count := pure1(list.length)
	return family{
		"list_value":                                   listValue,
		"len length":                                   arity(1, 1, textOrList(overloads(pure1(characters)), onList(count))),
		"array_length":                                 arity(1, 1, onList(count)),
		"contains":                                     arity(2, 2, textOrList(overloads(pure2(strings.Contains)), listContains)),
		"list_contains array_contains":                 arity(2, 2, listContains),
		"list_position array_position":                 arity(2, 2, listPosition),
		"list_has_any array_has_any":                   arity(2, 2, overlap(func(found, _ int) bool { return found > 0 })),
		"list_has_all array_has_all":                   arity(2, 2, overlap(func(found, sought int) bool { return found == sought })),
		"array_extract list_extract":                   arity(2, 2, textOrList(overloads(pure2(characterAt)), extractItem)),
		"array_slice list_slice":                       arity(3, 3, textOrList(overloads(pure3(sliceText)), listToList(pure3(sliceList)))),
		"list_sort array_sort":                         arity(1, 1, listToList(pure1(sortItems))),
		"list_concat array_concat":                     arity(1, math.MaxInt, func(c *call) *node { return joinLists(c, false) }),
		"array_to_string":                              arity(2, 2, listToText),
		"string_split str_split split string_to_array": arity(2, 2, func(c *call) *node { return splitter(c, pure2(strings.Split)) }),
	}
}

func (l list) length() int64 { return int64(l.to - l.from) }

func (l list) cells() []cell {
	cells := make([]cell, l.length())
	for i := range cells {
		cells[i] = cell{l.items, l.from + i}
	}
	return cells
}

// find returns the place of x, counting from 1, or 0.
func (l list) find(x cell) int64 {
	for row := l.from; row < l.to; row++ {
		if x.compare(cell{l.items, row}) == 0 {
			return int64(row-l.from) + 1
		}
	}
	return 0
}

func textOrList(forText, forList function) function {
	return func(c *call) *node {
		if c.args[0].t.List {
			return forList(c)
		}
		return forText(c)
	}
}

// onList is a function whose first parameter is a list of any type.
func onList(o overload) function {
	return func(c *call) *node {
		if t := c.args[0].t; t.List {
			return c.pick(o.taking(append([]valueType{t}, o.params[1:]...)...))
		}
		return c.pick(o)
	}
}

// listToList is onList with a result of that list's type.
func listToList(o overload) function {
	return func(c *call) *node {
		if t := c.args[0].t; t.List {
			return onList(o.giving(t))(c)
		}
		return c.pick(o)
	}
}

func listValue(c *call) *node {
	if hasList(c.args) {
		return c.fail(c.at, "lists of lists are not supported")
	}
	args, item := c.unify(c.at, mixValues, c.args...), nullType
	if len(args) > 0 {
		item = args[0].t
	}
	return c.apply(item.list(), rowwise(func(args []cell) ([]cell, error) { return args, nil }), args...)
}

// search applies o to a list and a value, cast so that they can be compared.
func search(c *call, o overload) *node {
	if t := c.args[0].t; t.List || t == nullType {
		if item, ok := commonType(mixValues, []*node{{t: t.item()}, c.args[1]}); ok && !item.List {
			return c.use(o.taking(item.list(), item))
		}
	}
	return c.refuse()
}

func listContains(c *call) *node {
	each := rowwise(func(args []cell) (bool, error) {
		l := args[0].list()
		if args[0].null() || args[1].null() && l.length() > 0 {
			return false, errNull
		}
		return l.find(args[1]) > 0, nil
	})
	return search(c, overload{result: boolType, kernel: func(in batch) (*column.Vector, error) {
		if lists, x := in.args[0], in.args[1]; x.Len() == 1 && !x.Null(0) && lists.Items.Dict != nil && lists.Items.Dict.Len() <= in.rows && !in.node.confined {
			return truths(listsWith(lists, cell{x, 0}), in.nulls()), nil
		}
		return each(in)
	}})
}

// listsWith returns 1 for each list that has x, and compares x with each entry of the items' dictionary once.
func listsWith(lists *column.Vector, x cell) []int64 {
	same, first := make([]uint32, lists.Items.Dict.Len()), lists.Offsets[0]
	for entry := range same {
		same[entry] = uint32(bit(x.compare(cell{lists.Items.Dict, entry}) == 0))
	}
	codes := lists.Items.Codes[first:lists.Offsets[lists.Len()]]
	before := make([]uint32, len(codes)+1) // how many items are x, up to each
	for i, code := range codes {
		before[i+1] = before[i] + same[code]
	}
	found := make([]int64, lists.Len())
	for row := range found {
		found[row] = int64(bit(before[lists.Offsets[row+1]-first] > before[lists.Offsets[row]-first]))
	}
	return found
}

func listPosition(c *call) *node {
	return search(c, overload{result: integerType, kernel: rowwise(func(args []cell) (int64, error) {
		if place := args[0].list().find(args[1]); place > 0 {
			return place, nil
		}
		return 0, errNull
	})})
}

// overlap judges how many of the second list's values, nulls aside, are in the first.
func overlap(judge func(found, sought int) bool) function {
	return func(c *call) *node {
		t, ok := commonType(mixValues, c.args)
		if !ok || !t.List {
			return c.refuse()
		}
		return c.use(pure2(func(have, want list) bool {
			sorted := sortItems(have)
			found, sought := 0, 0
			for _, x := range want.cells() {
				if !x.null() {
					_, present := slices.BinarySearchFunc(sorted, x, cell.compare)
					found, sought = found+bit(present), sought+1
				}
			}
			return judge(found, sought)
		}).taking(t, t))
	}
}

// subscript turns a place that counts from 1, or back from -1, into an index.
func subscript(place, length int64) (int64, bool) {
	if place < 0 {
		place += length + 1
	}
	return place - 1, place >= 1 && place <= length
}

func characterAt(s string, place int64) string {
	if i, ok := subscript(place, characters(s)); ok {
		return cut(s, i, i+1)
	}
	return ""
}

func extractItem(c *call) *node {
	return onList(try2(func(l list, place int64) (cell, error) {
		if i, ok := subscript(place, l.length()); ok {
			return cell{l.items, l.from + int(i)}, nil
		}
		return cell{}, errNull
	}).giving(c.args[0].t.item()))(c)
}

// sliceBounds turns two places, both included, into a range of indexes.
func sliceBounds(first, last, length int64) (from, to int64) {
	from, _ = subscript(first, length)
	to, _ = subscript(last, length)
	from = min(max(from, 0), length)
	return from, min(max(to+1, from), length)
}

func sliceText(s string, first, last int64) string {
	from, to := sliceBounds(first, last, characters(s))
	return cut(s, from, to)
}

func sliceList(l list, first, last int64) list {
	from, to := sliceBounds(first, last, l.length())
	return list{l.items, l.from + int(from), l.from + int(to)}
}

func sortItems(l list) []cell {
	cells := l.cells()
	slices.SortFunc(cells, cell.compare)
	return cells
}

// joinLists joins lists end to end. A null one makes the result null if strict, and otherwise is empty.
func joinLists(c *call, strict bool) *node {
	args := c.unify(c.at, mixValues, c.args...)
	if !args[0].t.List {
		return c.refuse()
	}
	return c.apply(args[0].t, rowwise(func(args []cell) (items []cell, _ error) {
		for _, arg := range args {
			if strict && arg.null() {
				return nil, errNull
			}
			items = append(items, arg.list().cells()...)
		}
		return items, nil
	}), args...)
}

func listToText(c *call) *node {
	if c.args[0].t.List {
		c.args[0] = c.cast(c.at, c.args[0], stringType.list())
	}
	return c.pick(try2(func(l list, separator string) (string, error) {
		items := l.cells()
		if len(items) > 0 && !slices.ContainsFunc(items, func(item cell) bool { return !item.null() }) {
			return "", errNull
		}
		return joinText(items, []byte(separator))
	}))
}

// splitter applies o to text and a separator. A null separator leaves the text whole.
func splitter(c *call, o overload) *node {
	if separator := c.args[1]; separator.value != nil && !separator.value.Null(0) {
		return c.pick(o)
	}
	return c.pick(overload{o.params, o.result, func(in batch) (*column.Vector, error) {
		parts, err := o.kernel(in)
		if err != nil {
			return nil, err
		}
		return build(in, nil, func(row int) (list, error) {
			switch text := in.cell(0, row); {
			case text.null():
				return list{}, errNull
			case parts.Null(row):
				return list{text.v, text.row, text.row + 1}, nil
			}
			return cell{parts, row}.list(), nil
		})
	}})
}
