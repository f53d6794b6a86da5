package sql

import (
	"strconv"
	"strings"
)

// Select is a query over a table or over one subquery. Positions and aliases
// in GroupBy and OrderBy are left as the Literal or Column that was written.
type Select struct {
	Explain, Distinct bool
	Items             []Item
	Table             string // empty with a Subquery
	TableAt           int
	Subquery          *Select
	Where             Expr
	GroupBy           []Expr
	GroupByAll        bool
	Having            Expr
	OrderBy           []Order
	OrderByAll        bool  // ORDER BY ALL; OrderBy is empty
	AllOrder          Order // the direction of ORDER BY ALL; its Expr is nil
	Limit, Offset     int64 // Limit is -1 if there is none
}

// Item is an element of the select list: an expression, or a star.
type Item struct {
	Expr  Expr
	Alias string
	Star  bool
}

// Order is a key of ORDER BY. Nulls come last in either direction unless NullsFirst.
type Order struct {
	Expr                   Expr
	Descending, NullsFirst bool
}

// ParseSelect parses one SELECT statement. Its error is an *Error.
func ParseSelect(text string) (*Select, error) {
	p := newParser(text)
	p.inSelect = true
	explain := p.accept("explain")
	s := p.query(true)
	s.Explain = explain
	if p.accept(";") && p.token.kind != tokenEnd {
		p.fail(p.token.at, "several statements are not supported: send one at a time")
	}
	if p.expectEnd(); p.err != nil {
		return nil, p.err
	}
	return s, nil
}

func (p *parser) query(outermost bool) *Select {
	enclosing := p.qualifiers
	p.qualifiers = nil
	s := &Select{Limit: -1}
	p.expect("select")
	if s.Distinct = p.accept("distinct"); !s.Distinct {
		p.accept("all")
	} else if p.token.key == "on" {
		p.fail(p.token.at, "DISTINCT ON is not supported: use GROUP BY with arg_min or arg_max")
	}
	p.separated(func() {
		if len(s.Items) == 0 || p.token.key != "from" { // a comma may end the list
			s.Items = append(s.Items, p.item())
		}
	})
	p.expect("from")
	table := p.source(s, outermost)
	if p.accept("where") {
		s.Where = p.whole()
	}
	if p.accept("group") {
		p.groupBy(s)
	}
	if p.accept("having") {
		s.Having = p.whole()
	}
	if p.accept("order") {
		p.orderBy(s)
	}
	p.limits(s)
	for _, qualifier := range p.qualifiers {
		if !strings.EqualFold(qualifier.text, table) {
			p.fail(qualifier.at, "%s is not the table in FROM: a column's name with a dot must be in double quotes", QuoteName(qualifier.text))
		}
	}
	p.qualifiers = enclosing
	return s
}

func (p *parser) item() Item {
	if dot := p.peek(); p.atName() && dot.key == "." {
		if star, _ := scan(p.text, dot.end); star.key == "*" {
			p.qualifiers = append(p.qualifiers, p.next())
			p.next()
		}
	}
	if p.accept("*") {
		return Item{Star: true}
	}
	return Item{Expr: p.whole(), Alias: p.alias()}
}

func (p *parser) alias() string {
	if p.accept("as") {
		if p.token.kind == tokenWord || p.token.kind == tokenString {
			return p.next().text
		}
		return p.name("a name").text
	}
	if p.atName() && unsupported(p.token.key) == "" {
		return p.next().text
	}
	return ""
}

// source parses what follows FROM, and returns the name that may qualify its columns.
func (p *parser) source(s *Select, outermost bool) string {
	s.TableAt = p.token.at
	switch {
	case !p.accept("("):
		s.Table = p.name("a dataset").text
		if p.token.key == "(" || p.token.key == "." {
			p.fail(s.TableAt, "table functions and schemas are not supported: name a dataset")
		}
	case outermost:
		s.Subquery = p.query(false)
		p.expect(")")
	default:
		p.fail(s.TableAt, "more than one level of subquery is not supported")
	}
	alias := p.alias()
	if p.token.key == "," {
		p.fail(p.token.at, "%s not supported", unsupported("join"))
	}
	if unsupported(p.token.key) != "" {
		p.unexpected("")
	}
	if alias == "" {
		return s.Table
	}
	return alias
}

func (p *parser) groupBy(s *Select) {
	p.expect("by")
	if s.GroupByAll = p.accept("all"); s.GroupByAll {
		return
	}
	p.separated(func() {
		key, following := p.token.key, p.peek().key
		if (key == "rollup" || key == "cube") && following == "(" || key == "grouping" && following == "sets" {
			p.fail(p.token.at, "ROLLUP, CUBE and GROUPING SETS are not supported")
		}
		s.GroupBy = append(s.GroupBy, p.whole())
	})
}

func (p *parser) orderBy(s *Select) {
	p.expect("by")
	if s.OrderByAll = p.accept("all"); s.OrderByAll {
		s.AllOrder = p.direction(nil)
		return
	}
	p.separated(func() { s.OrderBy = append(s.OrderBy, p.direction(p.whole())) })
}

func (p *parser) direction(e Expr) Order {
	order := Order{Expr: e, Descending: !p.accept("asc") && p.accept("desc")}
	if p.accept("nulls") {
		if order.NullsFirst = p.accept("first"); !order.NullsFirst {
			p.expect("last")
		}
	}
	return order
}

func (p *parser) limits(s *Select) {
	offsetFirst := p.accept("offset")
	if offsetFirst {
		s.Offset = p.count()
	}
	if p.accept("limit") && !p.accept("all") {
		s.Limit = p.count()
	}
	if !offsetFirst && p.accept("offset") {
		s.Offset = p.count()
	}
}

func (p *parser) count() int64 {
	n, err := strconv.ParseInt(p.token.text, 10, 64)
	if err != nil || p.token.kind != tokenNumber {
		p.unexpected("a whole number of rows")
	}
	p.next()
	return n
}
