package expr_test

import (
	"errors"
	"flag"
	"testing"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/expr"
	"github.com/millrace/millrace/shared/fuzztest"
	"github.com/millrace/millrace/shared/sql"
)

// FuzzEvaluate demands that a row's value does not depend on the rows beside it, or on how the expression is spelled.
func FuzzEvaluate(f *testing.F) {
	table, scope := testScope(f)
	f.Add("case when k > 0 then lookup('by_k', k, 's') else n::int::text end")
	if flag.Lookup("test.fuzz").Value.String() != "" { // a plain run checks these cases elsewhere
		_, cases := loadCases(f)
		for i := 0; i < len(cases); i += 1 + len(cases)/1500 {
			f.Add(cases[i].Expression)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		fuzztest.LimitMemory(t, len(text))
		e, err := sql.ParseExpr(text)
		if err != nil {
			return
		}
		program, err := expr.Compile(e, scope)
		if err != nil {
			return
		}
		all, err := program.Eval(table)
		if _, ofValue := errors.AsType[*expr.EvalError](err); ofValue {
			return
		} else if err != nil || all.Type != program.Type() || all.Len() != table.Rows {
			t.Fatalf("%s gives %v, %v", text, all, err)
		}
		respelled := must(compile(e.String(), scope))
		for row := range table.Rows {
			one, err := respelled.Eval(table.Slice(row, row+1))
			if want := string(column.AppendJSON(nil, all, row)); err != nil || asJSON(one) != want {
				t.Fatalf("row %d of %s is %s, and alone %v, %v", row, text, want, one, err)
			}
		}
	})
}
