package sql

import "strings"

// power is how tightly an operator binds.
type power uint8

const (
	powerNone power = iota
	powerOr
	powerAnd
	powerNot
	powerIs
	powerCompare
	powerMatch
	powerConcat
	powerSum
	powerProduct
	powerExponent
	powerZone
	powerSign
	powerPostfix
)

func infixPower(op string) power {
	switch op {
	case "or":
		return powerOr
	case "and":
		return powerAnd
	case "is", "isnull", "notnull", "is distinct from", "is not distinct from":
		return powerIs
	case "=", "<>", "<", "<=", ">", ">=":
		return powerCompare
	case "not", "in", "between", "like", "ilike":
		return powerMatch
	case "||", "->", "->>":
		return powerConcat
	case "+", "-":
		return powerSum
	case "*", "/", "//", "%":
		return powerProduct
	case "^":
		return powerExponent
	case "at":
		return powerZone
	case "::", "[":
		return powerPostfix
	}
	return powerNone
}

// ParseExpr parses one expression. Its error is an *Error.
func ParseExpr(text string) (Expr, error) {
	p := newParser(text)
	e := p.whole()
	if p.expectEnd(); p.err != nil {
		return nil, p.err
	}
	return e, nil
}

// whole parses an expression that is not part of another.
func (p *parser) whole() Expr {
	at := p.token.at
	e := p.expr()
	if deeperThan(e, MaxDepth) {
		p.tooDeep(at)
	}
	return e
}

func (p *parser) tooDeep(at int) {
	p.fail(at, "the expression is more than %d levels deep: write a long chain of OR as IN (…)", MaxDepth)
}

func (p *parser) expr() Expr { return p.above(powerNone) }

// above parses an expression whose operators all bind more tightly than floor.
func (p *parser) above(floor power) Expr {
	// A level of the tree takes two of nesting if it is in parentheses.
	if p.nesting++; p.nesting > 2*MaxDepth {
		p.tooDeep(p.token.at)
	}
	e := p.prefix()
	for links, last := 0, powerNone; infixPower(p.token.key) > floor; links++ {
		own := infixPower(p.token.key)
		switch {
		case links > MaxDepth:
			p.tooDeep(p.token.at)
		case own == powerCompare && last == powerCompare:
			p.fail(p.token.at, "comparisons do not chain: join them with AND, or use BETWEEN")
		}
		e, last = p.infix(e), own
	}
	p.nesting--
	return e
}

func (p *parser) prefix() Expr {
	at := p.token.at
	switch {
	case p.accept("not"):
		return not(at, p.above(powerNot))
	case p.accept("+"):
		return p.above(powerSign)
	case p.accept("-"):
		operand := p.above(powerSign)
		if number, ok := operand.(*Literal); ok && number.Kind == LiteralNumber {
			return &Literal{At: at, Kind: LiteralNumber, Text: strings.TrimPrefix("-"+number.Text, "--")}
		}
		return &Unary{At: at, Op: "-", Operand: operand}
	}
	return p.primary()
}

func not(at int, operand Expr) Expr { return &Unary{At: at, Op: "not", Operand: operand} }

func call(at int, name string, args ...Expr) Expr { return &Call{At: at, Name: name, Args: args} }

func (p *parser) infix(left Expr) Expr {
	op := p.next()
	switch op.key {
	case "is":
		return p.is(op.at, left)
	case "isnull":
		return &Unary{At: op.at, Op: "is null", Operand: left}
	case "notnull":
		return not(op.at, &Unary{At: op.at, Op: "is null", Operand: left})
	case "not":
		if p.token.key == "not" || infixPower(p.token.key) != powerMatch {
			p.unexpected("IN, BETWEEN, LIKE or ILIKE")
		}
		return not(op.at, p.infix(left))
	case "in":
		if !p.accept("(") {
			return call(op.at, "contains", p.above(powerMatch), left)
		}
		in := &In{At: op.at, Operand: left, List: p.exprs()}
		p.expect(")")
		return in
	case "between":
		low := p.above(powerMatch)
		p.expect("and")
		return &Between{At: op.at, Operand: left, Low: low, High: p.above(powerMatch)}
	case "at":
		p.expect("time", "zone")
		return call(op.at, "timezone", p.above(powerZone), left)
	case "::":
		return &Cast{At: op.at, Operand: left, Type: p.typeName()}
	case "[":
		return p.subscript(op.at, left)
	}
	right := p.above(infixPower(op.key))
	if (op.key == "like" || op.key == "ilike") && p.accept("escape") {
		return call(op.at, op.key+"_escape", left, right, p.above(powerMatch))
	}
	return &Binary{At: op.at, Op: op.key, Left: left, Right: right}
}

func (p *parser) is(at int, left Expr) Expr {
	negated := p.accept("not")
	if p.accept("distinct") {
		p.expect("from")
		op := "is distinct from"
		if negated {
			op = "is not distinct from"
		}
		return &Binary{At: at, Op: op, Left: left, Right: p.above(powerIs)}
	}
	if key := p.token.key; key != "null" && key != "true" && key != "false" {
		p.unexpected("NULL, TRUE, FALSE or DISTINCT FROM")
	}
	test := &Unary{At: at, Op: "is " + p.next().key, Operand: left}
	if negated {
		return not(at, test)
	}
	return test
}

func (p *parser) subscript(at int, left Expr) Expr {
	defer p.expect("]")
	var from, to Expr = &Literal{At: at, Kind: LiteralNumber, Text: "1"}, &Literal{At: at, Kind: LiteralNumber, Text: "-1"}
	if p.token.key != ":" {
		from = p.expr()
	}
	if !p.accept(":") {
		return call(at, "array_extract", left, from)
	}
	if p.token.key != "]" {
		to = p.expr()
	}
	return call(at, "array_slice", left, from, to)
}

func (p *parser) exprs() (list []Expr) {
	p.separated(func() { list = append(list, p.expr()) })
	return list
}
