package view

import (
	"encoding/json"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/sql"
)

// OneOf returns a condition that keeps exactly the rows in which a column has one of
// some JSON values or, with drop, exactly the others. Null is a value like any other.
func OneOf(f column.Field, values []any, drop bool) (sql.Expr, error) {
	in := &sql.In{Operand: &sql.Column{Name: f.Name}}
	keepNull := drop
	for _, value := range values {
		if value == nil {
			keepNull = !drop
			continue
		}
		literal, ok := literalFor(f.Type, value)
		if !ok {
			return nil, fmt.Errorf("%.80v, which is not of the dimension's type, %s", value, f.Type)
		}
		if literal != nil {
			in.List = append(in.List, literal)
		}
	}
	return listed(in, drop, keepNull), nil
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
