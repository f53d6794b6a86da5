package sql

import "strings"

// primary parses an operand. After an error it returns a placeholder, never nil.
func (p *parser) primary() Expr {
	first := p.token
	at := first.at
	switch {
	case first.kind == tokenNumber:
		return &Literal{At: at, Kind: LiteralNumber, Text: p.next().text}
	case first.kind == tokenString:
		return &Literal{At: at, Kind: LiteralString, Text: p.next().text}
	case p.atName():
		return p.named()
	}
	switch first.key {
	case "null":
		return &Literal{At: at, Kind: LiteralNull, Text: p.next().key}
	case "true", "false":
		return &Literal{At: at, Kind: LiteralBool, Text: p.next().key}
	case "current_date", "current_timestamp":
		if p.next(); p.accept("(") {
			p.expect(")")
		}
		return call(at, first.key)
	case "(":
		p.next()
		defer p.expect(")")
		return p.expr()
	case "[", "array":
		p.accept("array")
		p.expect("[")
		defer p.expect("]")
		if p.token.key == "]" {
			return call(at, "list_value")
		}
		return call(at, "list_value", p.exprs()...)
	case "case":
		return p.caseExpr()
	case "cast", "try_cast":
		p.next()
		p.expect("(")
		defer p.expect(")")
		operand := p.expr()
		p.expect("as")
		return &Cast{At: at, Operand: operand, Type: p.typeName(), Try: first.key == "try_cast"}
	}
	p.unexpected("an expression")
	return &Literal{}
}

// named parses what begins with a name: a column, a call or a typed literal.
func (p *parser) named() Expr {
	name := p.next()
	switch {
	case name.key == "interval" && (p.token.kind == tokenString || p.token.kind == tokenNumber || p.token.key == "("):
		return p.interval(name.at)
	case p.token.kind == tokenString && (name.key == "date" || name.key == "json" || name.key == "datetime" || strings.HasPrefix(name.key, "timestamp")):
		return &Cast{At: name.at, Operand: p.primary(), Type: name.key}
	case p.accept("("):
		return p.call(name)
	case p.token.key == ".":
		if !p.inSelect {
			p.fail(p.token.at, "a name with a dot must be in double quotes")
		}
		p.next()
		p.qualifiers = append(p.qualifiers, name)
		return &Column{At: name.at, Name: p.name("a column").text}
	}
	return &Column{At: name.at, Name: name.text}
}

func (p *parser) interval(at int) Expr {
	quoted := p.token.kind == tokenString
	amount := p.primary()
	switch unit := strings.TrimSuffix(p.token.key, "s"); unit {
	case "microsecond", "millisecond", "second", "minute", "hour", "day", "week", "month", "quarter", "year":
		p.next()
		return &Interval{At: at, Amount: amount, Unit: unit}
	}
	if !quoted {
		p.unexpected("a unit such as MINUTE or DAY")
	}
	return &Cast{At: at, Operand: amount, Type: "interval"}
}

func (p *parser) caseExpr() Expr {
	e := &Case{At: p.next().at}
	if p.token.key != "when" {
		e.Operand = p.expr()
	}
	for len(e.Whens) == 0 || p.token.key == "when" {
		p.expect("when")
		when := p.expr()
		p.expect("then")
		e.Whens = append(e.Whens, When{When: when, Then: p.expr()})
	}
	if p.accept("else") {
		e.Else = p.expr()
	}
	p.expect("end")
	return e
}

func (p *parser) typeName() string {
	if p.token.kind != tokenWord {
		p.unexpected("a type")
	}
	name := p.next().key
	switch {
	case name == "double":
		p.accept("precision")
	case name == "timestamp" && p.accept("with"):
		p.expect("time", "zone")
		name = "timestamptz"
	case name == "timestamp" && p.accept("without"):
		p.expect("time", "zone")
	}
	if p.accept("(") {
		var sizes []string
		p.separated(func() {
			if p.token.kind != tokenNumber {
				p.unexpected("a number")
			}
			sizes = append(sizes, p.next().text)
		})
		p.expect(")")
		name += "(" + strings.Join(sizes, ",") + ")"
	}
	if p.token.key == "[" && p.peek().key == "]" {
		p.expect("[", "]")
		name += "[]"
	}
	return name
}

// call parses what follows a function's name and opening parenthesis.
func (p *parser) call(name token) Expr {
	e := &Call{At: name.at, Name: strings.ToLower(name.text)}
	switch {
	case p.token.key == ")":
	case p.accept("*"):
		e.Star = true
	case p.accept("distinct"):
		e.Distinct, e.Args = true, p.exprs()
	default:
		p.accept("all")
		p.arguments(e)
	}
	if p.token.key == "order" {
		p.fail(p.token.at, "ORDER BY inside a call is not supported: use arg_min or arg_max")
	}
	p.expect(")")
	if p.token.key == "filter" && p.peek().key == "(" {
		p.expect("filter", "(")
		p.accept("where")
		e.Filter = p.expr()
		p.expect(")")
	}
	if p.token.key == "over" {
		p.unexpected("")
	}
	return e
}

// arguments parses a list with commas, or the words that standard SQL has in their place.
func (p *parser) arguments(e *Call) {
	switch e.Name {
	case "extract":
		part := p.next()
		p.expect("from")
		e.Name, e.Args = "date_part", []Expr{&Literal{At: part.at, Kind: LiteralString, Text: strings.ToLower(part.text)}, p.expr()}
	case "position":
		needle := p.above(powerMatch)
		p.expect("in")
		e.Name, e.Args = "strpos", []Expr{p.expr(), needle}
	case "substring":
		e.Args = p.exprs()
		if len(e.Args) == 1 && p.accept("from") {
			if e.Args = append(e.Args, p.expr()); p.accept("for") {
				e.Args = append(e.Args, p.expr())
			}
		}
	case "trim":
		switch {
		case p.accept("leading"):
			e.Name = "ltrim"
		case p.accept("trailing"):
			e.Name = "rtrim"
		default:
			p.accept("both")
		}
		if p.token.key != "from" {
			e.Args = p.exprs()
		}
		if p.accept("from") {
			e.Args = append([]Expr{p.expr()}, e.Args...)
		}
	default:
		e.Args = p.exprs()
	}
}
