package expr_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/big"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/expr"
	"github.com/millrace/millrace/shared/sql"
)

var casesPath = flag.String("cases", "testdata/expected.jsonl", "answers recorded by scripts/expression_cases.py")

const failure = "!error"

// recorded is DuckDB's answer for each row of the table. It has no values if DuckDB refuses the expression.
type recorded struct {
	Expression, Type string
	Values           []*string
}

func (r recorded) fails(row int) bool { return r.Values[row] != nil && *r.Values[row] == failure }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func loadCases(t testing.TB) (table *column.Block, cases []recorded) {
	decoder := json.NewDecoder(strings.NewReader(string(must(os.ReadFile(*casesPath)))))
	var columns []struct {
		column.Field
		Values []*string
	}
	err := decoder.Decode(&columns)
	for err == nil && decoder.More() {
		cases = append(cases, recorded{})
		err = decoder.Decode(&cases[len(cases)-1])
	}
	if err != nil {
		t.Fatal(err)
	}
	table = &column.Block{Rows: len(columns[0].Values)}
	for _, c := range columns {
		table.Add(c.Name, storedVector(c.Type, c.Values))
	}
	return table, cases
}

func storedVector(t column.Type, values []*string) *column.Vector {
	v := column.New(t)
	for _, text := range values {
		if text == nil {
			v.AppendNull()
			continue
		}
		switch t.Layout() {
		case column.InInts:
			v.AppendInt(must(strconv.ParseInt(*text, 10, 64)))
		case column.InFloats:
			v.AppendFloat(must(strconv.ParseFloat(*text, 64)))
		case column.InWides:
			z, _ := new(big.Int).SetString(*text, 10)
			x, _ := column.FromBig(z)
			v.AppendWide(x)
		case column.InData:
			v.AppendString(*text)
		case column.InItems:
			var items []*string
			v.Items.Append(storedVector(t.Item(), must(items, json.Unmarshal([]byte(*text), &items))))
			v.EndRow()
		}
	}
	return v
}

func TestAgainstDuckDB(t *testing.T) {
	table, cases := loadCases(t)
	for _, c := range cases {
		if err := check(table, c); err != nil {
			t.Errorf("%s: %v", c.Expression, err)
		}
	}
}

func TestEveryFunctionHasACase(t *testing.T) {
	_, cases := loadCases(t)
	used := []string{"now", "today", "current_date", "current_timestamp", "lookup"} // DuckDB cannot speak for these
	for _, c := range cases {
		sql.Walk(must(sql.ParseExpr(c.Expression)), func(e sql.Expr) bool {
			if call, ok := e.(*sql.Call); ok {
				used = append(used, call.Name)
			}
			return true
		})
	}
	for _, name := range expr.Functions() {
		if !slices.Contains(used, name) {
			t.Errorf("testdata/expressions.txt does not use %s", name)
		}
	}
}

func check(table *column.Block, c recorded) error {
	e, err := sql.ParseExpr(c.Expression)
	if err != nil {
		return err
	}
	var good []uint32
	for row := range c.Values {
		if !c.fails(row) {
			good = append(good, uint32(row))
		}
	}
	// Going through the canonical spelling shows that it keeps the meaning.
	p, err := expr.Compile(must(sql.ParseExpr(e.String())), expr.Scope{Columns: table.Fields()})
	_, refused := errors.AsType[*sql.Error](err)
	switch {
	case refused && (c.Values == nil || len(good) == 0): // a faulty constant is found before any row is seen
		return nil
	case err != nil:
		return err
	case c.Values == nil:
		return errors.New("compiled, though DuckDB refuses it")
	case p.Type().String() != c.Type:
		return fmt.Errorf("type %s, want %s", p.Type(), c.Type)
	}
	for row := range table.Rows {
		_, err := p.Eval(table.Slice(row, row+1))
		if _, refused := errors.AsType[*expr.EvalError](err); refused != c.fails(row) {
			return fmt.Errorf("row %d: error %w, want %s", row, err, shown(c.Values[row]))
		}
	}
	repeated := slices.Repeat(good, table.Rows)
	slices.Reverse(repeated)
	for _, rows := range [][]uint32{good, repeated, good[len(good)/2:], nil} {
		coded := table.Take(rows) // its dictionaries keep the rows that fail
		flat := column.NewBlock(table.Fields())
		flat.Append(coded)
		for _, b := range []*column.Block{flat, coded} {
			if err := checkRows(p, b, rows, c); err != nil {
				return err
			}
		}
	}
	for _, row := range good {
		rows := []uint32{row, row, row}
		if err := checkRows(p, table.Take(rows).Compact(), rows, c); err != nil { // constant columns
			return err
		}
	}
	return nil
}

func checkRows(p *expr.Program, b *column.Block, rows []uint32, c recorded) error {
	before := column.AppendBlock(nil, b)
	v, err := p.Eval(b)
	if err != nil {
		return err
	}
	if v.Len() != b.Rows || v.Type != p.Type() {
		return fmt.Errorf("%d rows of %s, want %d of %s", v.Len(), v.Type, b.Rows, p.Type())
	}
	result := &column.Block{Rows: v.Len(), Names: []string{"x"}, Columns: []*column.Vector{v}}
	texts := must(must(expr.Compile(must(sql.ParseExpr("cast(x as varchar)")), expr.Scope{Columns: result.Fields()})).Eval(result))
	var wantSelected []uint32
	for i, row := range rows {
		var got *string
		if !texts.Null(i) {
			got = new(string(texts.Bytes(i)))
		}
		if want := c.Values[row]; shown(got) != shown(want) && (v.Type != column.Float() || !nearlyEqual(got, want)) {
			return fmt.Errorf("row %d is %s, want %s", row, shown(got), shown(want))
		}
		if shown(got) == `"true"` {
			wantSelected = append(wantSelected, uint32(i))
		}
	}
	if p.Type() == column.Bool() {
		if selected, err := p.Select(b); err != nil || !slices.Equal(selected, wantSelected) {
			return fmt.Errorf("selected %v (error %w), want %v", selected, err, wantSelected)
		}
	}
	if !slices.Equal(before, column.AppendBlock(nil, b)) {
		return errors.New("the input changed")
	}
	return nil
}

func shown(text *string) string {
	if text == nil {
		return "null"
	}
	return strconv.Quote(*text)
}

// nearlyEqual allows for the last digits, in which maths libraries differ.
func nearlyEqual(got, want *string) bool {
	if got == nil || want == nil {
		return false
	}
	x, y := must(strconv.ParseFloat(*got, 64)), must(strconv.ParseFloat(*want, 64))
	return math.Abs(x-y) <= 1e-14*math.Abs(y)
}
