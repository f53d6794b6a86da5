package expr

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/millrace/millrace/shared/column"
)

// buildStrict is build for a function that is null where an argument is. fill computes
// the rows from first on, and stops at one that fails. Results of a fixed size are made many at a time.
func buildStrict[T scalar](in batch, fill func(out []T, first int) (int, error)) (*column.Vector, error) {
	if in.rows > 1 && isFixed[T]() && in.node.t.flavor != flavorReal {
		values := make([]T, in.rows)
		nulls, err := fillAll(in, values, fill)
		if err != nil {
			return nil, err
		}
		if out := adopt(in.node.t, values); out != nil {
			out.Nulls = nulls
			return out, nil
		}
	}
	one := make([]T, 1)
	return build(in, in.nulls(), func(row int) (T, error) {
		_, err := fill(one, row)
		return one[0], err
	})
}

func isFixed[T scalar]() bool {
	switch any((*T)(nil)).(type) {
	case *bool, *int64, *float64, *wide:
		return true
	}
	return false
}

// fillAll computes every row, and leaves the null ones zero.
func fillAll[T scalar](in batch, values []T, fill func([]T, int) (int, error)) (nulls []bool, err error) {
	nulls, watched := in.nulls(), in.watched()
	for row := 0; row < len(values); {
		end := len(values)
		if watched { // a text may be slow to search, so a null one is not worth computing either
			end = min(row+watchEvery, end)
			if at := slices.Index(nulls[min(row, len(nulls)):min(end, len(nulls))], true); at == 0 {
				row++
				continue
			} else if at > 0 {
				end = row + at
			}
			if err := in.node.meter(0); err != nil {
				return nil, err
			}
		}
		done, err := fill(values[row:end], row)
		if row += done; err == nil {
			continue
		}
		if nulls = column.Extend(nulls, len(values)); !nulls[row] && !errors.Is(err, errNull) && !in.node.lenient {
			return nil, in.fault(row, err)
		}
		nulls[row], row = true, row+1
	}
	var zero T
	for row, null := range nulls {
		if null {
			values[row] = zero
		}
	}
	return nulls, nil
}

// watched reports whether the meter should be asked between rows, since each may take long.
func (in batch) watched() bool {
	return in.node.meter != nil && slices.ContainsFunc(in.args, func(v *column.Vector) bool { return len(v.Offsets) > 2 || textBytes(v) > 256 })
}

// adopt returns numbers as a vector, or nil unless all are in the range of t and of 64 bits.
func adopt[T scalar](t valueType, values []T) *column.Vector {
	out := column.New(t.Type)
	switch values := any(values).(type) {
	case []bool:
		out.Ints = make([]int64, len(values))
		for i, x := range values {
			out.Ints[i] = int64(bit(x))
		}
	case []int64:
		out.Ints = values
	case []float64:
		out.Floats = values
		if slices.ContainsFunc(values, func(x float64) bool { return !(math.Abs(x) <= math.MaxFloat64) }) { // or it is NaN
			return nil
		}
	case []wide:
		if slices.ContainsFunc(values, func(x wide) bool { return x.Hi != int64(x.Lo)>>63 }) {
			return nil
		}
		if t.Layout() == column.InWides {
			out.Wides = values // which fit, as the type has more digits than 64 bits
			return out
		}
		out.Ints = make([]int64, len(values))
		for i, x := range values {
			out.Ints[i] = int64(x.Lo)
		}
	}
	if least, most := t.narrowBounds(); least > math.MinInt64 && slices.ContainsFunc(out.Ints, func(x int64) bool { return x < least || x > most }) {
		return nil
	}
	return out
}

// build makes a kernel's result from f(row), which it does not ask about rows
// marked in nulls. It checks each value against the range of the node's type.
func build[T scalar](in batch, nulls []bool, f func(row int) (T, error)) (*column.Vector, error) {
	t := in.node.t
	out := column.New(t.Type)
	put, loan := writer[T](t, out, in.rows), Loan{Meter: in.node.meter}
	defer loan.End()
	watched := in.watched()
	for row := range in.rows {
		// A text may be slow to make or to search. Growing the result copies it.
		if size := 2 * textBytes(out); size > loan.bytes+meterStep || watched && row%watchEvery == 0 {
			if err := loan.Add(max(size-loan.bytes, 0)); err != nil {
				return nil, err
			}
		}
		err := errNull
		if len(nulls) == 0 || !nulls[row] {
			var value T
			if value, err = f(row); err == nil {
				if err = put(row, value); err == nil {
					continue
				}
			}
		}
		if !errors.Is(err, errNull) && !in.node.lenient {
			return nil, in.fault(row, err)
		}
		if nulls == nil {
			nulls = make([]bool, in.rows)
		}
		nulls[row] = true
		if out.Len() == row {
			out.AppendNull()
		}
	}
	if len(out.Nulls) == 0 { // appended rows keep their own marks
		out.Nulls = nulls
	}
	return out, nil
}

// writer returns the function that stores a row of out. Numbers are written
// into place; other values are appended.
func writer[T scalar](t valueType, out *column.Vector, rows int) func(int, T) error {
	var put any
	switch any((*T)(nil)).(type) {
	case *bool:
		out.Ints = make([]int64, rows)
		put = func(row int, x bool) error { out.Ints[row] = int64(bit(x)); return nil }
	case *int64:
		out.Ints = make([]int64, rows)
		least, most := t.narrowBounds()
		put = func(row int, x int64) error {
			if x < least || x > most {
				return errOverflow
			}
			out.Ints[row] = x
			return nil
		}
	case *float64:
		out.Floats = make([]float64, rows)
		put = func(row int, x float64) error {
			if t.flavor == flavorReal {
				x = float64(float32(x))
			}
			if math.IsInf(x, 0) || math.IsNaN(x) {
				return errNull
			}
			out.Floats[row] = x
			return nil
		}
	case *wide:
		put = wideWriter(t, out, rows)
	case *time.Time:
		out.Ints = make([]int64, rows)
		put = func(row int, x time.Time) (err error) { out.Ints[row], err = fromTime(x); return err }
	case *interval:
		out.Wides = make([]wide, rows)
		put = func(row int, x interval) (err error) { out.Wides[row], err = x.pack(); return err }
	case *string:
		out.Offsets = make([]uint32, 1, rows+1)
		put = func(_ int, x string) error { return appendString(out, x) }
	default:
		return func(_ int, x T) error { return appendValue(out, x) }
	}
	return put.(func(int, T) error)
}

func wideWriter(t valueType, out *column.Vector, rows int) func(int, wide) error {
	narrow := t.Layout() == column.InInts
	if narrow {
		out.Ints = make([]int64, rows)
	} else {
		out.Wides = make([]wide, rows)
	}
	return func(row int, x wide) error {
		switch {
		case !t.holds(x):
			return errOverflow
		case narrow:
			out.Ints[row] = int64(x.Lo)
		default:
			out.Wides[row] = x
		}
		return nil
	}
}

// textBytes returns the size of what can grow without bound in a flat vector.
func textBytes(v *column.Vector) int {
	if v.Items != nil {
		return v.Items.Size()
	}
	return len(v.Data)
}

func appendString(out *column.Vector, x string) error {
	switch {
	case len(x) > maxValueBytes:
		return errTooLong
	case len(out.Data) > maxVectorBytes:
		return errTooMuch
	}
	out.AppendString(x)
	return nil
}

func appendValue[T scalar](out *column.Vector, value T) error {
	if textBytes(out) > maxVectorBytes {
		return errTooMuch
	}
	switch x := any(value).(type) {
	case cell:
		out.AppendRow(x.v, x.row)
		return nil
	case list:
		for item := x.from; item < x.to; item++ {
			out.Items.AppendRow(x.items, item)
		}
	case []string:
		for _, item := range x {
			out.Items.AppendString(item)
		}
	case []cell:
		for _, item := range x {
			out.Items.AppendRow(item.v, item.row)
		}
	}
	out.EndRow()
	return nil
}
