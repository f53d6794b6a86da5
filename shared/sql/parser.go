package sql

import (
	"strings"
	"unicode/utf8"
)

// parser sees only the end of the text after its first error, so that every
// rule runs out by itself and the error is checked once.
type parser struct {
	text    string
	token   token
	err     error
	nesting int

	inSelect   bool
	qualifiers []token // table names before columns, to be checked against FROM
}

func newParser(text string) *parser {
	p := &parser{text: text}
	switch {
	case len(text) > MaxLength:
		p.fail(0, "the SQL is %d bytes long, and the limit is %d", len(text), MaxLength)
	case !utf8.ValidString(text):
		p.fail(0, "the SQL is not valid UTF-8")
	}
	p.next()
	return p
}

func (p *parser) fail(at int, format string, args ...any) {
	if p.err == nil {
		p.err, p.token = Errorf(at, format, args...), token{}
	}
}

// next returns the current token and moves on.
func (p *parser) next() token {
	current := p.token
	if p.err == nil {
		p.token, p.err = scan(p.text, current.end)
	}
	return current
}

// peek returns the token after the current one. Its error is met on moving there.
func (p *parser) peek() token {
	following, _ := scan(p.text, p.token.end)
	return following
}

func (p *parser) accept(key string) bool {
	found := p.token.key == key
	if found {
		p.next()
	}
	return found
}

func (p *parser) expect(keys ...string) {
	for _, key := range keys {
		if !p.accept(key) {
			p.unexpected(strings.ToUpper(key))
		}
	}
}

func (p *parser) unexpected(wanted string) {
	found := p.token
	switch feature := unsupported(found.key); {
	case feature != "":
		p.fail(found.at, "%s not supported", feature)
	case found.kind == tokenEnd:
		p.fail(found.at, "expected %s, but the text ends", wanted)
	case reserved(found.key):
		p.fail(found.at, "expected %s, found the keyword %s: if it is a name, put it in double quotes", wanted, found.text)
	default:
		p.fail(found.at, "expected %s, found %.40s", wanted, p.text[found.at:found.end])
	}
}

// unsupported names the feature of SQL that a stray token begins, with a verb.
func unsupported(key string) string {
	switch key {
	case "join", "inner", "left", "right", "full", "cross", "natural", "asof", "positional", "semi", "anti", "lateral":
		return "joins (use lookup() instead) are"
	case "over", "window", "qualify":
		return "window functions are"
	case "with":
		return "common table expressions (WITH) are"
	case "select", "exists":
		return "subqueries outside FROM are"
	case "insert", "update", "delete", "create", "drop", "alter", "copy", "truncate", "merge", "attach",
		"pragma", "set", "describe", "show", "union", "intersect", "except", "pivot", "unpivot", "fetch",
		"into", "collate", "tablesample", "using", "exclude", "replace", "rename", "glob", "similar",
		"any", "values", "within", "analyze":
		return strings.ToUpper(key) + " is"
	case "&", "|", "<<", ">>", "~", "!~":
		return "the operator " + key + " is"
	case "?", "$":
		return "parameters are"
	}
	return ""
}

func (p *parser) atName() bool {
	return p.token.kind == tokenQuotedName || p.token.kind == tokenWord && !reserved(p.token.key)
}

func (p *parser) name(wanted string) token {
	if !p.atName() {
		p.unexpected(wanted)
	}
	return p.next()
}

func (p *parser) expectEnd() {
	if p.token.kind != tokenEnd {
		p.unexpected("the end")
	}
}

// separated calls item for each element of a list with commas.
func (p *parser) separated(item func()) {
	for item(); p.accept(","); {
		item()
	}
}
