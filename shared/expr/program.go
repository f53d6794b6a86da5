// Package expr evaluates SQL expressions over blocks of columns.
//
// An expression means what it means in DuckDB, except that dividing by zero
// and results that are not finite give null. docs/expressions.md is the reference.
//
// Compiling turns the syntax into a tree of typed nodes, with every implicit
// cast spelled out and constants folded. Most nodes apply a kernel to whole
// vectors; conditionals hand each branch only the rows that reach it.
package expr

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/spelling"
	"github.com/millrace/millrace/shared/sql"
)

// Scope is what an expression may refer to.
type Scope struct {
	Columns []column.Field
	Lookups map[string]*Lookup
	Now     time.Time // if zero, now() and its like are refused
	Meter   Meter     // is told of the program's own size too
	// Confined keeps a program from computing on the entries of a dictionary that its rows
	// do not use. They may be of other customers' rows, and the time taken would tell of them.
	Confined bool
}

// EvalError is a value that an expression cannot handle, such as text that is
// not a number or a sum that overflows. The message names the value.
type EvalError struct{ Message string }

func (e *EvalError) Error() string { return e.Message }

// Program is a compiled expression. It is safe for concurrent use.
type Program struct {
	root   *node
	fields []column.Field
}

// Resolve returns a copy of e in which each column has its declared spelling.
// Its error is a *sql.Error.
func Resolve(e sql.Expr, columns []column.Field) (sql.Expr, error) {
	c := compiler{scope: Scope{Columns: columns}}
	resolved := sql.Rewrite(e, func(e sql.Expr) sql.Expr {
		if ref, ok := e.(*sql.Column); ok && c.err == nil {
			return &sql.Column{At: ref.At, Name: c.field(ref.At, ref.Name, columns).Name}
		}
		return nil
	})
	if c.err != nil {
		return nil, c.err
	}
	return resolved, nil
}

// field finds a column by its exact name or else in any letter case.
func (c *compiler) field(at int, name string, columns []column.Field) column.Field {
	i := slices.IndexFunc(columns, func(f column.Field) bool { return f.Name == name })
	if i < 0 {
		i = slices.IndexFunc(columns, func(f column.Field) bool { return strings.EqualFold(f.Name, name) })
	}
	if i >= 0 {
		return columns[i]
	}
	names := make([]string, len(columns))
	for i, f := range columns {
		names[i] = f.Name
	}
	c.unknown(at, "column", name, names)
	return column.Field{}
}

func (c *compiler) unknown(at int, what, name string, known []string) *node {
	const mostListed = 20
	remedy := ""
	if nearest := spelling.Nearest(name, known); nearest != "" {
		remedy = fmt.Sprintf(": did you mean %q?", nearest)
	} else if len(known) > 0 && len(known) <= mostListed {
		remedy = ": choose from " + strings.Join(known, ", ")
	}
	return c.fail(at, "unknown %s %.80q%s", what, name, remedy)
}

// Compile checks e and prepares it for evaluation. Its error is a *sql.Error, or the meter's.
func Compile(e sql.Expr, scope Scope) (*Program, error) {
	c := compiler{scope: scope, functions: functions()}
	root := c.compile(e)
	if root.t.item() == intervalType {
		c.fail(e.Pos(), "an interval cannot be a result: use epoch(…) for its seconds, or date_diff")
	}
	return c.program(root)
}

// CompileCondition is Compile for a filter. As in WHERE, the result is cast to bool.
func CompileCondition(e sql.Expr, scope Scope) (*Program, error) {
	c := compiler{scope: scope, functions: functions()}
	return c.program(c.condition(e))
}

func (c *compiler) program(root *node) (*Program, error) {
	if c.err != nil {
		return nil, c.err
	}
	p := &Program{root: root}
	for _, name := range root.reads {
		p.fields = append(p.fields, c.field(0, name, c.scope.Columns))
	}
	return p, nil
}

// Type returns the type of the result.
func (p *Program) Type() column.Type { return p.root.t.Type }

// Columns returns the names of the columns that the program reads.
func (p *Program) Columns() []string { return slices.Clone(p.root.reads) }

// Eval returns the expression's value for each row of b. The result may share
// memory with b and with the program. A fault in the values is an *EvalError.
func (p *Program) Eval(b *column.Block) (*column.Vector, error) {
	if err := p.check(b); err != nil {
		return nil, err
	}
	return p.root.eval(b)
}

// Select returns, in ascending order, the rows of b for which a bool program is true.
func (p *Program) Select(b *column.Block) ([]uint32, error) { return p.SelectInto(nil, b) }

// SelectInto is Select for hot loops: it overwrites scratch if that has room for every row.
func (p *Program) SelectInto(scratch []uint32, b *column.Block) ([]uint32, error) {
	if p.root.t != boolType && p.root.t != nullType {
		return nil, fmt.Errorf("cannot filter by a value of type %s: compare it with something", p.Type())
	}
	if err := p.check(b); err != nil {
		return nil, err
	}
	if source, truth := p.root.truthByCode(b, b.Rows); source != nil {
		return selectCoded(column.Resize(scratch, b.Rows), source.Codes, truth), nil
	}
	return p.root.filter(b, allRows(scratch, b.Rows))
}

func (p *Program) check(b *column.Block) error {
	for _, f := range p.fields {
		if v := b.Column(f.Name); v == nil || v.Type != f.Type || v.Len() != b.Rows {
			return fmt.Errorf("cannot evaluate an expression: the block has no column %q of type %s with %d rows", f.Name, f.Type, b.Rows)
		}
	}
	return nil
}
