package rollup

import (
	"cmp"
	"slices"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/expr"
	"github.com/millrace/millrace/shared/sql"
)

// Unnest names the call that stands for an item of a Grouping's list.
const Unnest = "unnest"

// itemColumn holds the items once each has a row. No field can have its name.
const itemColumn = "_item"

// ListIn returns the list that e unnests, or else known, which may be nil.
// There can be only one: the rows of two lists would multiply.
func ListIn(e, known sql.Expr) (list sql.Expr, err error) {
	list = known
	sql.Walk(e, func(node sql.Expr) bool {
		call, ok := node.(*sql.Call)
		switch {
		case !ok || call.Name != Unnest:
			return true
		case len(call.Args) != 1 || call.Distinct || call.Filter != nil:
			err = cmp.Or(err, sql.Errorf(call.At, "unnest takes one list, and nothing else"))
		case list != nil && list.String() != call.Args[0].String():
			err = cmp.Or(err, sql.Errorf(call.At, "only one list can be unnested, and %s already is", list))
		default:
			list = call.Args[0]
		}
		return false
	})
	return list, err
}

// Unnests reports whether e refers to a list's item.
func Unnests(e sql.Expr) bool {
	list, err := ListIn(e, nil)
	return list != nil || err != nil
}

// CompileExpr is expr.Compile for an expression that may refer to a list's item.
func CompileExpr(e sql.Expr, scope expr.Scope) (*expr.Program, error) {
	e, scope, err := itemize(e, scope)
	if err != nil {
		return nil, err
	}
	return expr.Compile(e, scope)
}

// itemize replaces each unnest in e with a column, which it adds to the scope.
func itemize(e sql.Expr, scope expr.Scope) (sql.Expr, expr.Scope, error) {
	list, err := ListIn(e, nil)
	if list == nil || err != nil {
		return e, scope, err
	}
	p, err := compileList(list, scope)
	if err != nil {
		return nil, scope, err
	}
	scope.Columns = append(slices.Clip(scope.Columns), column.Field{Name: itemColumn, Type: p.Type().Item()})
	return sql.Rewrite(e, func(node sql.Expr) sql.Expr {
		if call, ok := node.(*sql.Call); ok && call.Name == Unnest {
			return &sql.Column{At: call.At, Name: itemColumn}
		}
		return nil
	}), scope, nil
}

func compileList(list sql.Expr, scope expr.Scope) (*expr.Program, error) {
	p, err := expr.Compile(list, scope)
	if err == nil && !p.Type().List {
		return nil, sql.Errorf(list.Pos(), "unnest needs a list, but %s is of type %s: split text with string_split", list, p.Type())
	}
	return p, err
}
