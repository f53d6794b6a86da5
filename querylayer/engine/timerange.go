package engine

import (
	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/expr"
	"github.com/millrace/millrace/shared/sql"
	"github.com/millrace/millrace/shared/view"
)

// timeRange narrows a span by the conditions that compare the event's time with
// a constant. It returns those that the span does not wholly express.
func timeRange(conditions []sql.Expr, timeColumn string, scope expr.Scope) (span calendar.Span, rest []sql.Expr) {
	span = calendar.AllTime()
	narrow := func(left sql.Expr, op string, right sql.Expr) (exact bool) {
		days, ok := daysRoundedDown(left, timeColumn)
		if !ok {
			return false
		}
		// Beside a value of the left side's type, the constant is converted as the comparison would convert it.
		values := []sql.Expr{right, &sql.Cast{Operand: &sql.Literal{}, Type: "timestamp"}}
		if t, _ := view.TypeOf(left, scope); t == column.Date() {
			values[0] = &sql.Call{Name: "coalesce", Args: []sql.Expr{right, &sql.Cast{Operand: &sql.Literal{}, Type: "date"}}}
		}
		at, err := view.Constant(&sql.Call{Name: "coalesce", Args: values}, scope)
		if err != nil || at.Type != column.Timestamp() || at.Null(0) {
			return false
		}
		s, ok := spanWhere(op, at.Int(0))
		if days > 0 {
			s = calendar.Span{From: calendar.Floor(s.From, calendar.Day), To: calendar.Floor(s.To-1, calendar.Day) + days*calendar.Day}
		}
		if ok {
			span = span.Intersect(s)
		}
		return ok && days == 0
	}
	mirrored := map[string]string{"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "="}
	for _, condition := range conditions {
		exact := false
		switch c := condition.(type) {
		case *sql.Binary:
			exact = narrow(c.Left, c.Op, c.Right) || narrow(c.Right, mirrored[c.Op], c.Left)
		case *sql.Between:
			low, high := narrow(c.Operand, ">=", c.Low), narrow(c.Operand, "<=", c.High)
			exact = low && high
		}
		if !exact {
			rest = append(rest, condition)
		}
	}
	return span, rest
}

// daysRoundedDown reports whether e is the time, for which it returns 0, or the
// time rounded down to a unit, for which it returns the most days that the unit spans.
func daysRoundedDown(e sql.Expr, timeColumn string) (days int64, ok bool) {
	switch outer := e.(type) {
	case *sql.Cast:
		if outer.Type == "date" {
			e, days = outer.Operand, 1
		}
	case *sql.Call:
		if outer.Name != "date_trunc" || len(outer.Args) != 2 {
			break
		}
		if unit, isLiteral := outer.Args[0].(*sql.Literal); isLiteral {
			if days = map[string]int64{"minute": 1, "hour": 1, "day": 1, "week": 7, "month": 31, "quarter": 92, "year": 366}[unit.Text]; days > 0 {
				e = outer.Args[1]
			}
		}
	}
	c, ok := e.(*sql.Column)
	return days, ok && c.Name == timeColumn
}

func spanWhere(op string, at int64) (calendar.Span, bool) {
	s := calendar.AllTime()
	switch at = min(max(at, s.From), s.To); op {
	case "<":
		s.To = at
	case "<=":
		s.To = at + 1
	case ">":
		s.From = at + 1
	case ">=":
		s.From = at
	case "=":
		s = calendar.Span{From: at, To: at + 1}
	default:
		return s, false
	}
	return s, true
}
