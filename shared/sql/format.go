package sql

import "strings"

// QuoteName spells a name so that it parses as a column, with quotes only if it needs them.
func QuoteName(name string) string {
	if isWord(name) && !reserved(strings.ToLower(name)) {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// QuoteString spells text as a string literal.
func QuoteString(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func (e *Column) String() string   { return format(e) }
func (e *Call) String() string     { return format(e) }
func (e *Literal) String() string  { return format(e) }
func (e *Binary) String() string   { return format(e) }
func (e *Unary) String() string    { return format(e) }
func (e *In) String() string       { return format(e) }
func (e *Between) String() string  { return format(e) }
func (e *Case) String() string     { return format(e) }
func (e *Cast) String() string     { return format(e) }
func (e *Interval) String() string { return format(e) }

type printer struct{ strings.Builder }

func format(e Expr) string {
	var p printer
	p.node(e, "")
	return p.String()
}

// absorbsNot reports whether e has a negated spelling of its own, such as NOT IN.
func absorbsNot(e Expr) bool {
	if unary, ok := e.(*Unary); ok {
		return strings.HasPrefix(unary.Op, "is ")
	}
	return powerOf(e) == powerMatch && !isNot(e)
}

func isNot(e Expr) bool {
	unary, ok := e.(*Unary)
	return ok && unary.Op == "not"
}

// powerOf says how tightly e holds together when written without parentheses.
func powerOf(e Expr) power {
	switch e := e.(type) {
	case *Binary:
		return infixPower(e.Op)
	case *In, *Between:
		return powerMatch
	case *Unary:
		switch {
		case e.Op == "-":
			return powerSign
		case e.Op != "not":
			return powerIs
		case !isNot(e.Operand) && absorbsNot(e.Operand):
			return powerOf(e.Operand)
		}
		return powerNot
	}
	return powerPostfix
}

// operand writes a prefix and then e, in parentheses unless it binds more tightly than above.
func (p *printer) operand(prefix string, e Expr, above power) {
	p.WriteString(prefix)
	if powerOf(e) > above {
		p.node(e, "")
		return
	}
	p.WriteByte('(')
	p.node(e, "")
	p.WriteByte(')')
}

// clause writes a prefix and then e, unless e is nil.
func (p *printer) clause(prefix string, e Expr) {
	if e != nil {
		p.operand(prefix, e, powerNone)
	}
}

func (p *printer) list(items []Expr) {
	separator := ""
	for _, item := range items {
		p.clause(separator, item)
		separator = ", "
	}
}

// node writes e. not is "not " for a node that absorbs the NOT around it.
func (p *printer) node(e Expr, not string) {
	switch e := e.(type) {
	case *Column:
		p.WriteString(QuoteName(e.Name))
	case *Literal:
		p.literal(e)
	case *Call:
		p.call(e)
	case *Binary:
		own := infixPower(e.Op)
		left := own - 1
		if own >= powerIs && own <= powerMatch {
			left = own // comparisons do not chain
		}
		p.operand("", e.Left, left)
		p.operand(" "+not+e.Op+" ", e.Right, own)
	case *Unary:
		p.unary(e, not)
	case *In:
		p.operand("", e.Operand, powerMatch)
		p.WriteString(" " + not + "in (")
		p.list(e.List)
		p.WriteByte(')')
	case *Between:
		p.operand("", e.Operand, powerMatch)
		p.operand(" "+not+"between ", e.Low, powerMatch)
		p.operand(" and ", e.High, powerMatch)
	case *Case:
		p.WriteString("case")
		p.clause(" ", e.Operand)
		for _, branch := range e.Whens {
			p.clause(" when ", branch.When)
			p.clause(" then ", branch.Then)
		}
		p.clause(" else ", e.Else)
		p.WriteString(" end")
	case *Cast:
		if e.Try {
			p.WriteString("try_")
		}
		p.clause("cast(", e.Operand)
		p.WriteString(" as " + e.Type + ")")
	case *Interval:
		if amount, ok := e.Amount.(*Literal); ok && amount.Kind == LiteralNumber && !strings.ContainsAny(amount.Text, "-.e") {
			p.WriteString("interval " + amount.Text + " " + e.Unit)
			return
		}
		p.clause("interval (", e.Amount)
		p.WriteString(") " + e.Unit)
	default:
		p.WriteString(e.String())
	}
}

func (p *printer) literal(e *Literal) {
	switch e.Kind {
	case LiteralNull:
		p.WriteString("null")
	case LiteralString:
		p.WriteString(QuoteString(e.Text))
	default:
		p.WriteString(e.Text)
	}
}

func (p *printer) unary(e *Unary, not string) {
	switch {
	case e.Op == "-":
		above := powerSign
		if _, ok := e.Operand.(*Literal); ok {
			above = powerPostfix // two minus signs in a row would begin a comment
		}
		p.operand("-", e.Operand, above)
	case e.Op != "not":
		p.operand("", e.Operand, powerIs)
		p.WriteString(" is " + not + strings.TrimPrefix(e.Op, "is "))
	case absorbsNot(e.Operand):
		p.node(e.Operand, "not ")
	default:
		p.operand("not ", e.Operand, powerNot-1)
	}
}

func (p *printer) call(e *Call) {
	p.WriteString(QuoteName(e.Name) + "(")
	if e.Distinct {
		p.WriteString("distinct ")
	}
	if e.Star {
		p.WriteByte('*')
	}
	p.list(e.Args)
	p.WriteByte(')')
	if e.Filter != nil {
		p.clause(" filter (where ", e.Filter)
		p.WriteByte(')')
	}
}
