package column_test

import (
	"encoding/json"
	"math"
	"math/big"
	"strconv"
	"testing"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/column/columntest"
)

func TestSpelling(t *testing.T) {
	for _, c := range []struct {
		typ        column.Type
		value      any
		text, json string
	}{
		{column.Int(), nil, "", "null"},
		{column.Bool(), 1, "true", "true"},
		{column.Int(), math.MinInt64, "-9223372036854775808", "-9223372036854775808"},
		{column.HugeInt(), column.Int128{Hi: 1}, "18446744073709551616", "18446744073709551616"},
		{column.Float(), 1234567.5, "1234567.5", "1234567.5"},
		{column.Float(), 1e21, "1e+21", "1e+21"},
		{column.Decimal(9, 3), -5, "-0.005", "-0.005"},
		{column.Decimal(9, 2), 0, "0.00", "0.00"},
		{column.Timestamp(), -500_000, "1969-12-31T23:59:59.5Z", `"1969-12-31T23:59:59.5Z"`},
		{column.Date(), 86400_000_000, "1970-01-02", `"1970-01-02"`},
		{column.String(), "é\"\n", "é\"\n", `"é\"\n"`},
		{column.Bytes(), "\xff\x00", "/wA=", `"/wA="`},
		{column.ListOf(column.String()), []any{"a", nil}, `["a",null]`, `["a",null]`},
		{column.ListOf(column.Int()), []any{}, `[]`, `[]`},
	} {
		v := columntest.Vector(c.typ, c.value)
		text, json := column.AppendText([]byte("="), v, 0), column.AppendJSON([]byte("="), v, 0)
		if string(text) != "="+c.text || string(json) != "="+c.json {
			t.Errorf("%s %v: got %s and %s, want %s and %s", c.typ, c.value, text, json, c.text, c.json)
		}
	}
}

func TestJSONIsValidAndKeepsEveryDigit(t *testing.T) {
	forEveryType(t, func(t *testing.T, g columntest.Generator, typ column.Type) {
		v := g.Vector(typ, 1)
		text := column.AppendJSON(nil, v, 0)
		ok := json.Valid(text)
		switch {
		case v.Null(0):
		case typ == column.Float():
			x, err := strconv.ParseFloat(string(text), 64)
			ok = ok && err == nil && x == v.Float(0)
		case typ.Numeric():
			unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(typ.Scale)), nil)
			ok = ok && string(text) == new(big.Rat).SetFrac(v.Wide(0).Big(), unit).FloatString(int(typ.Scale))
		case typ == column.String():
			var s string
			ok = json.Unmarshal(text, &s) == nil && s == string(v.Bytes(0))
		}
		if !ok {
			t.Fatalf("%v is spelled %s", columntest.Value(v, 0), text)
		}
	})
}

func TestTypeNames(t *testing.T) {
	for _, want := range columntest.Types() {
		var got column.Type
		text, err := json.Marshal(want)
		if err != nil || json.Unmarshal(text, &got) != nil || got != want {
			t.Errorf("%s came back as %s", text, got)
		}
	}
	if got, err := column.ParseType(" DECIMAL( 10, 2 )[] "); err != nil || got != column.ListOf(column.Decimal(10, 2)) {
		t.Errorf("got %s, %v", got, err)
	}
	for _, name := range []string{"", "invalid", "[]", "int[][]", "decimal", "decimal(0,0)", "decimal(39,0)", "decimal(2,3)"} {
		if got, err := column.ParseType(name); err == nil {
			t.Errorf("%q is taken for %s", name, got)
		}
	}
}

func TestInt128AgreesWithBigInt(t *testing.T) {
	var numbers []*big.Int
	for _, shift := range []uint{0, 53, 63, 64, 65, 126, 127, 128} {
		for _, offset := range []int64{-1, 0, 1} {
			z := new(big.Int).Lsh(big.NewInt(1), shift)
			z.Add(z, big.NewInt(offset))
			numbers = append(numbers, z, new(big.Int).Neg(z))
		}
	}
	for _, z := range numbers {
		x, ok := column.FromBig(z)
		if ok != (z.BitLen() < 128) {
			t.Errorf("%s: FromBig reports %v", z, ok)
		}
		if !ok {
			continue
		}
		narrow, fits := x.Narrow()
		nearest, _ := new(big.Float).SetInt(z).Float64()
		if x.Big().Cmp(z) != 0 || x.Float() != nearest || fits != z.IsInt64() || fits && column.Widen(narrow) != x {
			t.Errorf("%s became %+v", z, x)
		}
		for _, other := range numbers {
			if y, ok := column.FromBig(other); ok && x.Compare(y) != z.Cmp(other) {
				t.Errorf("%s and %s are out of order", z, other)
			}
		}
	}
}
