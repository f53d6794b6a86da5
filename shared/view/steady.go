package view

import (
	"strings"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/expr"
	"github.com/millrace/millrace/shared/rollup"
	"github.com/millrace/millrace/shared/sql"
)

// overBuckets returns node spelled over the view's time column, if it is a
// function of the event's time that is the same for all events of one row.
func (v *View) overBuckets(node sql.Expr) sql.Expr {
	timeColumn := v.Dataset.Schema.Time.Column
	if width := steadyFor(node, timeColumn); width == 0 || width%v.Grain != 0 {
		return nil
	}
	return Substitute(node, []Term{{Field: column.Field{Name: timeColumn}, Expr: &sql.Column{Name: rollup.Time}}})
}

// steadyFor returns a width, dividing a day, in whose UTC buckets node has one value; or 0.
func steadyFor(node sql.Expr, timeColumn string) int64 {
	isTime := func(e sql.Expr) bool {
		c, ok := e.(*sql.Column)
		return ok && c.Name == timeColumn
	}
	if cast, ok := node.(*sql.Cast); ok && cast.Type == "date" && isTime(cast.Operand) {
		return calendar.Day
	}
	call, ok := node.(*sql.Call)
	switch {
	case !ok || len(call.Args) == 0 || len(call.Args) > 2:
		return 0
	case len(call.Args) == 1 && isTime(call.Args[0]):
		return unitWidth(call.Name)
	case len(call.Args) == 1:
		return 0
	case call.Name == "strftime" && isTime(call.Args[0]):
		return patternWidth(call.Args[1])
	case !isTime(call.Args[1]):
		return 0
	case call.Name == "time_bucket":
		return intervalWidth(call.Args[0])
	}
	unit, ok := call.Args[0].(*sql.Literal)
	if ok && (call.Name == "date_trunc" || call.Name == "datetrunc" || call.Name == "date_part" || call.Name == "datepart") {
		return unitWidth(strings.TrimSuffix(strings.ToLower(unit.Text), "s"))
	}
	return 0
}

func unitWidth(unit string) int64 {
	switch unit {
	case "second":
		return calendar.Second
	case "minute":
		return calendar.Minute
	case "hour":
		return calendar.Hour
	case "date", "day", "week", "month", "quarter", "year", "decade", "century", "dow", "doy", "isodow", "isoyear", "weekday",
		"dayofweek", "dayofmonth", "dayofyear", "weekofyear", "yearweek", "dayname", "monthname", "last_day":
		return calendar.Day
	}
	return 0
}

func patternWidth(e sql.Expr) int64 {
	pattern, ok := e.(*sql.Literal)
	if !ok {
		return 0
	}
	width := calendar.Day
	for _, after := range strings.Split(pattern.Text, "%")[1:] {
		switch letter := (strings.TrimPrefix(after, "-") + "%")[0]; {
		case strings.IndexByte("YymdaAbBjuwUWGV", letter) >= 0:
		case strings.IndexByte("HIp", letter) >= 0:
			width = min(width, calendar.Hour)
		case letter == 'M':
			width = min(width, calendar.Minute)
		default:
			return 0
		}
	}
	return width
}

// intervalWidth relies on time_bucket's origins being midnights.
func intervalWidth(interval sql.Expr) int64 {
	micros := &sql.Call{Name: "epoch_us", Args: []sql.Expr{&sql.Cast{Operand: interval, Type: "interval"}}}
	length, err := Constant(micros, expr.Scope{})
	if err != nil || length.Null(0) || length.Int(0) <= 0 {
		return 0
	}
	divisor := calendar.Day
	for rest := length.Int(0); rest != 0; {
		divisor, rest = rest, divisor%rest
	}
	return divisor
}

// Constant returns the one row of an expression that reads no column.
func Constant(e sql.Expr, scope expr.Scope) (*column.Vector, error) {
	scope.Columns = nil
	p, err := expr.Compile(e, scope)
	if err != nil {
		return nil, err
	}
	return p.Eval(&column.Block{Rows: 1})
}
