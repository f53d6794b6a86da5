package expr

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/millrace/millrace/shared/column"
)

// Limits on the text that functions make: of one value, of one vector, and of
// all the constants that one expression folds.
const (
	maxFoldedBytes = 64 << 20
	maxValueBytes  = 16 << 20
	maxVectorBytes = 1 << 30

	// The meter hears of a result as it grows by so many bytes, and by so many rows.
	meterStep, watchEvery = 1 << 20, 16
)

var (
	errNull     = errors.New("null") // not a fault: the row's result is null
	errOverflow = errors.New("the result is out of range")
	errTooLong  = fmt.Errorf("the result is longer than %d MiB", maxValueBytes>>20)
	errTooMuch  = fmt.Errorf("the values for one block of rows take more than %d MiB", maxVectorBytes>>20)
)

// kernel computes a node's value for every row of a batch.
type kernel func(in batch) (*column.Vector, error)

// batch is a node's evaluated arguments. Each is flat, and has either all the
// rows or one row that stands for them all.
type batch struct {
	node *node
	args []*column.Vector
	rows int
}

// stride returns the mask that turns a row's number into an index of an argument of that length.
func stride(length int) int { return -bit(length > 1) }

func (in batch) cell(arg, row int) cell {
	return cell{in.args[arg], row & stride(in.args[arg].Len())}
}

// nulls returns new marks of the rows in which any argument is null, or nil.
func (in batch) nulls() (marks []bool) {
	for _, v := range in.args {
		if len(v.Nulls) == 0 {
			continue
		}
		marks = column.Extend(marks, in.rows)
		mask := stride(len(v.Nulls))
		for i := range marks {
			marks[i] = bit(marks[i])|bit(v.Nulls[i&mask]) != 0
		}
	}
	return marks
}

// fault describes the row that a kernel refused.
func (in batch) fault(row int, cause error) error {
	const mostShown = 4
	n := in.node
	var values []string
	for i, arg := range n.args[:min(len(n.args), mostShown)] {
		values = append(values, describe(arg.t, in.cell(i, row)))
	}
	remedy := ""
	if errors.Is(cause, errOverflow) && n.t.isExact() {
		remedy = " for " + n.t.String() + "; cast to a wider type or to double"
	}
	switch {
	case n.name == "cast":
		return &EvalError{fmt.Sprintf("cannot cast %s to %s: %v; try_cast gives null instead", values[0], n.t, cause)}
	case len(values) == 2 && isOperator(n.name):
		return &EvalError{fmt.Sprintf("cannot compute %s %s %s: %v%s", values[0], n.name, values[1], cause, remedy)}
	}
	return &EvalError{fmt.Sprintf("cannot compute %s(%s): %v%s", n.name, strings.Join(values, ", "), cause, remedy)}
}

// cell is a value of any type.
type cell struct {
	v   *column.Vector
	row int
}

func (c cell) null() bool             { return c.v.Null(c.row) }
func (c cell) compare(other cell) int { return column.Compare(c.v, c.row, other.v, other.row) }

// list is a list's value: a range of the rows of items.
type list struct {
	items    *column.Vector
	from, to int
}

func (c cell) list() (l list) {
	l.items, l.from, l.to = c.v.List(c.row)
	return l
}

// scalar is a Go type in which functions take and return values.
type scalar interface {
	bool | int64 | wide | float64 | string | time.Time | interval | cell | list | []string | []cell
}

// unpack returns the values of a flat vector.
func unpack[T scalar](v *column.Vector) []T {
	var values any
	switch any((*T)(nil)).(type) {
	case *int64:
		values = v.Ints
	case *float64:
		values = v.Floats
	case *wide:
		if values = v.Wides; len(v.Wides) == 0 {
			values = collect(v, func(i int) wide { return column.Widen(v.Ints[i]) })
		}
	case *string:
		text := unsafecast.String(v.Data) // so a function must clone what it keeps
		values = collect(v, func(i int) string { return text[v.Offsets[i]:v.Offsets[i+1]] })
	case *bool:
		values = collect(v, func(i int) bool { return v.Ints[i] != 0 })
	case *time.Time:
		values = collect(v, func(i int) time.Time { return toTime(v.Ints[i]) })
	case *interval:
		values = collect(v, func(i int) interval { return unpackInterval(v.Wides[i]) })
	case *cell:
		values = collect(v, func(i int) cell { return cell{v, i} })
	case *list:
		values = collect(v, func(i int) list { return cell{v, i}.list() })
	}
	return values.([]T)
}

func collect[T any](v *column.Vector, at func(int) T) []T {
	values := make([]T, v.Len())
	for i := range values {
		values[i] = at(i)
	}
	return values
}
