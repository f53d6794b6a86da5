// Package columntest makes seeded random columns, and turns columns into plain
// Go values that tests can compare.
package columntest

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/millrace/millrace/shared/column"
)

// Value returns row i of v as nil, an int64, a float64, a column.Int128, a
// string (for bytes too) or a []any of these. It reads v's fields itself, so
// that it can check v's methods.
func Value(v *column.Vector, i int) any {
	if v.Dict != nil {
		return Value(v.Dict, int(v.Codes[i]))
	}
	if len(v.Nulls) > 0 && v.Nulls[i] {
		return nil
	}
	switch v.Type.Layout() {
	case column.InInts:
		return v.Ints[i]
	case column.InFloats:
		return v.Floats[i]
	case column.InWides:
		return v.Wides[i]
	case column.InData:
		return string(v.Data[v.Offsets[i]:v.Offsets[i+1]])
	default:
		items := []any{}
		for item := v.Offsets[i]; item < v.Offsets[i+1]; item++ {
			items = append(items, Value(v.Items, int(item)))
		}
		return items
	}
}

// Values returns the Value of every row of v.
func Values(v *column.Vector) []any {
	values := make([]any, v.Len())
	for i := range values {
		values[i] = Value(v, i)
	}
	return values
}

// Columns returns the Values of each column by name, through all blocks in order.
func Columns(blocks ...*column.Block) map[string][]any {
	columns := map[string][]any{}
	for _, b := range blocks {
		for i, name := range b.Names {
			columns[name] = append(columns[name], Values(b.Columns[i])...)
		}
	}
	return columns
}

// Rows returns the rows of all blocks in order, each with a Value per column.
func Rows(blocks ...*column.Block) [][]any {
	var rows [][]any
	for _, b := range blocks {
		for i := range b.Rows {
			row := make([]any, len(b.Columns))
			for c, v := range b.Columns {
				row[c] = Value(v, i)
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// Vector returns the flat vector that has the given Values.
func Vector(t column.Type, values ...any) *column.Vector {
	v := column.New(t)
	for _, value := range values {
		appendValue(v, value)
	}
	return v
}

func appendValue(v *column.Vector, value any) {
	switch x := value.(type) {
	case nil:
		v.AppendNull()
	case int:
		v.AppendInt(int64(x))
	case int64:
		v.AppendInt(x)
	case float64:
		v.AppendFloat(x)
	case column.Int128:
		v.AppendWide(x)
	case string:
		v.AppendString(x)
	case []any:
		for _, item := range x {
			appendValue(v.Items, item)
		}
		v.EndRow()
	default:
		panic(fmt.Sprintf("a column cannot hold a %T", value))
	}
}

// Same reports whether two Values are identical, down to the sign of a zero.
func Same(a, b any) bool {
	switch x := a.(type) {
	case float64:
		y, ok := b.(float64)
		return ok && math.Float64bits(x) == math.Float64bits(y)
	case []any:
		y, ok := b.([]any)
		return ok && slices.EqualFunc(x, y, Same)
	}
	return a == b
}

// RequireValues ends the test unless got and want are the Same, row for row.
func RequireValues(t testing.TB, what string, got, want []any) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s: got %d rows, want %d", what, len(got), len(want))
	}
	for i := range want {
		if !Same(got[i], want[i]) {
			t.Fatalf("%s: row %d is %#v, want %#v", what, i, got[i], want[i])
		}
	}
}

// RequireBlock ends the test unless got has the fields of the blocks in want, and their rows in order.
func RequireBlock(t testing.TB, got *column.Block, want ...*column.Block) {
	t.Helper()
	rows := 0
	for _, b := range want {
		if rows += b.Rows; !slices.Equal(got.Fields(), b.Fields()) {
			t.Fatalf("got fields %v, want %v", got.Fields(), b.Fields())
		}
	}
	if got.Rows != rows {
		t.Fatalf("got %d rows, want %d", got.Rows, rows)
	}
	columns := Columns(want...)
	for i, name := range got.Names {
		RequireValues(t, "column "+name, Values(got.Columns[i]), columns[name])
	}
}
