package column_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/column/columntest"
)

func TestInternerNumbersValuesInTheOrderItMeetsThem(t *testing.T) {
	forEveryType(t, func(t *testing.T, g columntest.Generator, typ column.Type) {
		in := column.NewInterner(typ)
		var met []any
		require := func(code uint32, value any) {
			t.Helper()
			want := slices.IndexFunc(met, func(other any) bool { return order(value, other) == 0 })
			if want < 0 {
				want, met = len(met), append(met, value)
			}
			if int(code) != want || want >= in.Len() || order(columntest.Value(in.Values, want), value) != 0 {
				t.Fatalf("%v has code %d of %d, want %d", value, code, in.Len(), want)
			}
		}
		for range 6 {
			switch v := g.Vector(typ, g.IntN(30)); g.IntN(6) {
			case 0:
				in.Reset()
				met = nil
			case 1:
				require(in.Null(), nil)
			case 2:
				for i, value := range columntest.Values(v) {
					require(in.Row(v, i), value)
				}
			default:
				codes := in.Intern([]uint32{9}, v)[1:]
				for i, value := range columntest.Values(v) {
					require(codes[i], value)
				}
			}
			if in.Len() != len(met) {
				t.Fatalf("%d codes for %d values", in.Len(), len(met))
			}
		}
	})
}

func TestInternerNumbersIntsThatDriftFromTheFirst(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, center := range []int64{0, 1000, math.MinInt64 + 3, math.MaxInt64 - 3} {
		in, met := column.NewInterner(column.Int()), map[any]uint32{}
		for round := range 40 {
			v, spread := column.New(column.Int()), int64(40+round%3*round)
			var values []any
			for range 100 {
				if x := center + random.Int64N(spread) - spread/2*min(int64(round), 1); round%7 == 6 && x%5 == 0 {
					v.AppendNull()
					values = append(values, nil)
				} else {
					v.AppendInt(x)
					values = append(values, x)
				}
			}
			for row, code := range in.Intern(nil, v) {
				if _, known := met[values[row]]; !known {
					met[values[row]] = uint32(len(met))
				}
				if code != met[values[row]] || columntest.Value(in.Values, int(code)) != values[row] {
					t.Fatalf("%v has code %d, want %d", values[row], code, met[values[row]])
				}
			}
		}
	}
}

func TestInternerGrowsAndShrinks(t *testing.T) {
	in := column.NewInterner(column.String())
	for _, distinct := range []int{50_000, 3, 3, 1000} {
		in.Reset()
		for i := range 2 * distinct {
			if code := in.Bytes(fmt.Appendf(nil, "%0*d", i%distinct%12, i%distinct)); int(code) != i%distinct {
				t.Fatalf("value %d of %d has code %d", i, distinct, code)
			}
		}
	}
}

func TestInternerTellsTrailingZeroBytesApartAndZerosNot(t *testing.T) {
	texts := column.NewInterner(column.Bytes())
	for length := range 12 {
		roomy := append(make([]byte, length), "unrelated"...)[:length]
		if texts.Bytes(make([]byte, length)) != uint32(length) || texts.Bytes(roomy) != uint32(length) {
			t.Errorf("%d zero bytes have the wrong code", length)
		}
	}
	if floats := column.NewInterner(column.Float()); floats.Float(0) != floats.Float(math.Copysign(0, -1)) {
		t.Error("the zeros have two codes")
	}
}

func TestKeysIdentifyValues(t *testing.T) {
	forEveryType(t, func(t *testing.T, g columntest.Generator, typ column.Type) {
		v := g.Vector(typ, 2)
		first, second := column.AppendKey(nil, v, 0), column.AppendKey(nil, v, 1)
		values := columntest.Values(v)
		if bytes.HasPrefix(first, second) != (order(values[0], values[1]) == 0) {
			t.Fatalf("%v have the keys % x and % x", values, first, second)
		}
		decoded := column.New(typ)
		rest, err := decoded.AppendFromKey(slices.Concat(first, second))
		if err != nil || !bytes.Equal(rest, second) || order(columntest.Value(decoded, 0), values[0]) != 0 {
			t.Fatalf("the key of %v gave %v, % x, %v", values[0], columntest.Values(decoded), rest, err)
		}
		for length := range first {
			if _, err := column.New(typ).AppendFromKey(first[:length]); !errors.Is(err, column.ErrCorrupt) {
				t.Fatalf("%d bytes of the key % x gave %v", length, first, err)
			}
		}
	})
}

func TestALargeInternerAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for typ, value := range map[column.Type]func(n int) any{
		column.String(): func(n int) any { return fmt.Sprintf("%0*d", n%40, n) },
		column.Int():    func(n int) any { return int64(n) * 1_000_003 },
	} {
		in, met := column.NewInterner(typ), map[any]uint32{}
		for round := range 12 {
			values, picks := make([]any, 5000), make([]uint32, 7000)
			for i := range values {
				if values[i] = value(random.IntN(30_000)); round%3 == 2 && i%100 == 0 {
					values[i] = nil
				}
			}
			v := columntest.Vector(typ, values...)
			if round%2 == 1 {
				for i := range picks {
					picks[i] = random.Uint32N(5000)
				}
				v = v.Take(picks)
			}
			for row, code := range in.Intern(nil, v) {
				want := columntest.Value(v, row)
				if _, known := met[want]; !known {
					met[want] = uint32(len(met))
				}
				if code != met[want] || columntest.Value(in.Values, int(code)) != want {
					t.Fatalf("%v has code %d, want %d", want, code, met[want])
				}
			}
		}
	}
}
