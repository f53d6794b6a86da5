package engine

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/params"
	"github.com/millrace/millrace/shared/problem"
	"github.com/millrace/millrace/shared/sql"
	"github.com/millrace/millrace/shared/view"
)

// conditionsOf returns a condition for each dimension, which keeps exactly the
// listed values or, with drop, exactly the others. Null is a value like any other.
func conditionsOf(f params.Filter, v *view.View, drop bool) ([]sql.Expr, error) {
	var all []sql.Expr
	for _, name := range slices.Sorted(maps.Keys(f)) {
		dimension, err := findTerm(v, v.Dimensions, "dimension", name)
		if err != nil {
			return nil, err
		}
		if drop && len(f[name]) == 0 {
			continue
		}
		in := &sql.In{Operand: &sql.Column{Name: name}}
		keepNull := drop
		for _, value := range f[name] {
			if value == nil {
				keepNull = !drop
				continue
			}
			literal, ok := literalFor(dimension.Type, value)
			if !ok {
				return nil, problem.Invalid("the filter on %s lists %.80v, which is not of the dimension's type, %s", name, value, dimension.Type)
			}
			if literal != nil {
				in.List = append(in.List, literal)
			}
		}
		all = append(all, listed(in, drop, keepNull))
	}
	return all, nil
}

func listed(in *sql.In, drop, keepNull bool) sql.Expr {
	isNull := &sql.Unary{Op: "is null", Operand: in.Operand}
	var condition sql.Expr = in // null for a null, which drops it
	if len(in.List) == 0 {
		condition = &sql.Literal{Kind: sql.LiteralBool, Text: "false"}
		if drop {
			condition = isNull
		}
	}
	if drop {
		condition = &sql.Unary{Op: "not", Operand: condition}
	}
	if keepNull {
		condition = &sql.Binary{Op: "or", Left: condition, Right: isNull}
	}
	return condition
}

// longestNumber bounds the work of reading a number exactly.
const longestNumber = 200

var numberSpelling = regexp.MustCompile(`^-?\d+(\.\d+)?([eE][-+]?\d{1,3})?$`)

// literalFor spells a filter's value for a dimension, without rounding it to fit.
// It gives nil for a number that no value of the type equals.
func literalFor(t column.Type, value any) (sql.Expr, bool) {
	switch value.(type) {
	case string, json.Number, bool:
	default:
		return nil, false
	}
	text := fmt.Sprint(value)
	switch {
	case t.List:
		return nil, false
	case t == column.Float():
		// With an exponent it is read as the nearest float, as the events' values were.
		x, err := strconv.ParseFloat(text, 64)
		return &sql.Literal{Kind: sql.LiteralNumber, Text: strconv.FormatFloat(x, 'e', -1, 64)}, err == nil && numberSpelling.MatchString(text)
	case t.Numeric():
		if len(text) > longestNumber || !numberSpelling.MatchString(text) {
			return nil, false
		}
		return exactLiteral(t, text), true
	case t == column.Bool():
		return &sql.Literal{Kind: sql.LiteralBool, Text: text}, text == "true" || text == "false"
	case t == column.Timestamp() || t == column.Date():
		at, _, err := calendar.ParseInstant(text, time.Now(), time.UTC, false)
		return &sql.Cast{Operand: &sql.Literal{Kind: sql.LiteralString, Text: string(calendar.AppendTime(nil, at, time.UTC))}, Type: "timestamp"}, err == nil
	}
	return &sql.Literal{Kind: sql.LiteralString, Text: text}, true
}

// exactLiteral spells a number at the type's own scale. With an exponent or too
// many digits it would be a float, and the whole list would be compared as floats.
func exactLiteral(t column.Type, text string) sql.Expr {
	x, _ := new(big.Rat).SetString(text)
	if places, _ := x.FloatPrec(); places > int(t.Scale) {
		return nil
	}
	text = x.FloatString(int(t.Scale))
	digits := len(strings.TrimLeft(strings.Replace(text, ".", "", 1), "-0"))
	if t.Kind == column.KindDecimal && digits > column.MaxDigits || t.Kind != column.KindDecimal && x.Num().BitLen() > 127 {
		return nil
	}
	return &sql.Literal{Kind: sql.LiteralNumber, Text: text}
}

func findTerm(v *view.View, terms []view.Term, kind, name string) (view.Term, error) {
	if at := slices.IndexFunc(terms, func(t view.Term) bool { return t.Name == name }); at >= 0 {
		return terms[at], nil
	}
	if name == "time" {
		return view.Term{}, problem.Invalid("time is no %s: set granularity to group by it, and from and to to filter on it", kind)
	}
	return view.Term{}, problem.Invalid("in the view %s, %s", v.Name, view.Unknown(kind, name, view.Names(terms)))
}
