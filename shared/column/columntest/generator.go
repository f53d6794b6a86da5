package columntest

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"

	"github.com/millrace/millrace/shared/column"
)

// Types returns a type of every kind and layout, and the list of each.
func Types() []column.Type {
	types := []column.Type{
		column.Bool(), column.Int(), column.HugeInt(), column.Float(),
		column.Decimal(5, 0), column.Decimal(18, 2), column.Decimal(19, 19), column.Decimal(38, 6),
		column.Timestamp(), column.Date(), column.String(), column.Bytes(),
	}
	for _, t := range types {
		types = append(types, column.ListOf(t))
	}
	return types
}

// Fields returns a field of each of Types.
func Fields() []column.Field {
	var fields []column.Field
	for i, t := range Types() {
		fields = append(fields, column.Field{Name: fmt.Sprintf("c%d", i), Type: t})
	}
	return fields
}

// Generator makes random columns. The same seed gives the same ones.
type Generator struct{ *rand.Rand }

// NewGenerator returns a generator with the given seed.
func NewGenerator(seed uint64) Generator { return Generator{rand.New(rand.NewPCG(seed, 0))} }

func pick[T any](g Generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// Value returns a Value of type t that is not nil, now and then an extreme one.
func (g Generator) Value(t column.Type) any {
	const (
		day      = 24 * 60 * 60 * 1_000_000
		firstDay = -719162 // of the year 1
		days     = 3652059 // until the end of 9999
	)
	if t.List {
		return g.Values(t.Item(), g.IntN(5), 0.1)
	}
	extreme := g.IntN(20) == 0
	switch {
	case t.Precision > 0:
		return g.digits(t, extreme)
	case t.Kind == column.KindBool:
		return g.Int64N(2)
	case t.Kind == column.KindInt && extreme:
		return pick[int64](g, 0, -1, math.MinInt64, math.MaxInt64)
	case t.Kind == column.KindInt:
		return int64(g.Uint64()) >> g.IntN(64)
	case t.Kind == column.KindFloat && extreme:
		return pick(g, 0, math.Copysign(0, -1), math.SmallestNonzeroFloat64, math.MaxFloat64, -math.MaxFloat64)
	case t.Kind == column.KindFloat:
		return g.NormFloat64() * math.Pow10(g.IntN(20)-10)
	case t.Kind == column.KindTimestamp:
		return firstDay*day + g.Int64N(days*day)
	case t.Kind == column.KindDate:
		return (firstDay + g.Int64N(days)) * day
	}
	return g.text(t)
}

func (g Generator) digits(t column.Type, extreme bool) any {
	limit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(t.Precision)), nil)
	z := column.Int128{Hi: g.Int64(), Lo: g.Uint64()}.Big()
	z.Rsh(z.Mod(z, limit), g.UintN(3*uint(t.Precision)))
	if extreme {
		z.Sub(limit, big.NewInt(1))
	}
	if g.IntN(2) == 0 {
		z.Neg(z)
	}
	if t.Layout() == column.InInts {
		return z.Int64()
	}
	wide, _ := column.FromBig(z)
	return wide
}

func (g Generator) text(t column.Type) string {
	var text strings.Builder
	for range g.IntN(pick(g, 4, 10, 30)) {
		if t.Kind == column.KindBytes {
			text.WriteByte(byte(g.Uint32()))
		} else {
			text.WriteRune(pick(g, 'a', 'b', 'c', 'Z', '7', ' ', '"', '\\', '\n', 0, 'é', '語', '🙂'))
		}
	}
	return text.String()
}

// Values returns rows Values, of which about the given share are nil.
func (g Generator) Values(t column.Type, rows int, nulls float64) []any {
	values := make([]any, rows)
	for i := range values {
		if g.Float64() >= nulls {
			values[i] = g.Value(t)
		}
	}
	return values
}

// Flat returns a flat vector. It may be a slice of a larger one, have nulls,
// and have values that repeat; a list's items may be coded.
func (g Generator) Flat(t column.Type, rows int) *column.Vector {
	margin := pick(g, 0, 0, 3)
	values := g.Values(t, rows+2*margin, pick(g, 0, 0, 0, 0.1, 0.1, 0.9, 1))
	if distinct := pick(g, 1, 3, 40, rows, rows, rows); distinct > 0 {
		for i := distinct; i < len(values); i++ {
			values[i] = values[g.IntN(distinct)]
		}
	}
	v := Vector(t, values...)
	if t.List && g.IntN(2) == 0 {
		v.Items = g.Vector(t.Item(), v.Items.Len())
	}
	return v.Slice(margin, margin+rows)
}

// Vector returns a vector in any form: flat, constant, or coded with a
// dictionary that may be small or far larger than its rows.
func (g Generator) Vector(t column.Type, rows int) *column.Vector {
	switch g.IntN(6) {
	case 0:
		return column.Repeat(g.Flat(t, 1), rows)
	case 1, 2:
		entries := pick(g, 2, 7, 1+rows/8, 1+rows, 1+10*min(rows, 50))
		codes := make([]uint32, rows)
		for i := range codes {
			codes[i] = g.Uint32N(uint32(entries))
		}
		return column.Coded(g.Flat(t, entries), codes)
	}
	return g.Flat(t, rows)
}

// Block returns a block with a Vector for each field.
func (g Generator) Block(fields []column.Field, rows int) *column.Block {
	b := &column.Block{Rows: rows}
	for _, f := range fields {
		b.Add(f.Name, g.Vector(f.Type, rows))
	}
	return b
}
