package expr

import (
	"slices"
	"time"

	"github.com/millrace/millrace/shared/column"
)

// overload is one signature of a function. The helpers below make one from a
// Go function over single values, whose types imply the SQL types. A null
// argument gives null without the function being called.
type overload struct {
	params []valueType
	result valueType
	kernel kernel
}

// taking replaces the implied types of the parameters.
func (o overload) taking(params ...valueType) overload {
	o.params = params
	return o
}

// giving replaces the implied type of the result.
func (o overload) giving(result valueType) overload {
	o.result = result
	return o
}

func impliedType[T scalar]() valueType {
	switch any((*T)(nil)).(type) {
	case *bool:
		return boolType
	case *int64:
		return bigintType
	case *wide:
		return hugeintType
	case *float64:
		return doubleType
	case *time.Time:
		return timestampType
	case *interval:
		return intervalType
	case *list, *[]string, *[]cell:
		return stringType.list()
	}
	return stringType
}

func try1[A, R scalar](f func(A) (R, error)) overload {
	return overload{[]valueType{impliedType[A]()}, impliedType[R](), func(in batch) (*column.Vector, error) {
		a := unpack[A](in.args[0])
		return buildStrict(in, func(out []R, first int) (_ int, err error) {
			for i, x := range a[first:][:len(out)] {
				if out[i], err = f(x); err != nil {
					return i, err
				}
			}
			return len(out), nil
		})
	}}
}

func try2[A, B, R scalar](f func(A, B) (R, error)) overload {
	return overload{[]valueType{impliedType[A](), impliedType[B]()}, impliedType[R](), func(in batch) (*column.Vector, error) {
		a, b := unpack[A](in.args[0]), unpack[B](in.args[1])
		aMask, bMask := stride(len(a)), stride(len(b))
		return buildStrict(in, func(out []R, first int) (_ int, err error) {
			for i := range out {
				if out[i], err = f(a[(first+i)&aMask], b[(first+i)&bMask]); err != nil {
					return i, err
				}
			}
			return len(out), nil
		})
	}}
}

func try3[A, B, C, R scalar](f func(A, B, C) (R, error)) overload {
	params := []valueType{impliedType[A](), impliedType[B](), impliedType[C]()}
	return overload{params, impliedType[R](), func(in batch) (*column.Vector, error) {
		a, b, c := unpack[A](in.args[0]), unpack[B](in.args[1]), unpack[C](in.args[2])
		aMask, bMask, cMask := stride(len(a)), stride(len(b)), stride(len(c))
		return build(in, in.nulls(), func(i int) (R, error) { return f(a[i&aMask], b[i&bMask], c[i&cMask]) })
	}}
}

func pure1[A, R scalar](f func(A) R) overload {
	return try1(func(a A) (R, error) { return f(a), nil })
}

func pure2[A, B, R scalar](f func(A, B) R) overload {
	return try2(func(a A, b B) (R, error) { return f(a, b), nil })
}

func pure3[A, B, C, R scalar](f func(A, B, C) R) overload {
	return try3(func(a A, b B, c C) (R, error) { return f(a, b, c), nil })
}

// rowwise makes a kernel of a function that sees all of a row's arguments, null or not.
func rowwise[R scalar](f func(args []cell) (R, error)) kernel {
	return func(in batch) (*column.Vector, error) {
		args := make([]cell, len(in.args))
		return build(in, nil, func(row int) (R, error) {
			for i := range args {
				args[i] = in.cell(i, row)
			}
			return f(args)
		})
	}
}

func (o overload) accepts(args []*node, parsingLiterals bool) bool {
	if len(args) != len(o.params) {
		return false
	}
	for i, arg := range args {
		parsed := parsingLiterals && arg.isTextLiteral()
		if !parsed && !widens(arg.t, o.params[i]) {
			return false
		}
	}
	return true
}

// steady makes a function of a time, whose value changes only at multiples of width,
// compute once for each run of rows between two. Events are mostly in order of time.
func (o overload) steady(place int, width int64) overload {
	each := o.kernel
	o.kernel = func(in batch) (*column.Vector, error) {
		times, alone := in.args[place], true
		for i, v := range in.args {
			alone = alone && (i == place || v.Len() == 1) && len(v.Nulls) == 0
		}
		if !alone || width <= 1 {
			return each(in)
		}
		firsts, runs := column.New(times.Type), make([]uint32, in.rows)
		var start int64
		for row, t := range times.Ints {
			if row == 0 || t < start || uint64(t-start) >= uint64(width) {
				start = floorDivide(t, width) * width // if that wraps around, each such row is a run
				firsts.AppendInt(t)
			}
			runs[row] = uint32(len(firsts.Ints) - 1)
		}
		in.args, in.rows = slices.Clone(in.args), firsts.Len()
		in.args[place] = firsts
		values, err := each(in)
		if err != nil {
			return nil, err
		}
		return values.Take(runs), nil
	}
	return o
}
