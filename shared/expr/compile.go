package expr

import (
	"errors"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/sql"
)

// compiler keeps its first error and yields null constants from then on, so
// that the error is checked once.
type compiler struct {
	scope       Scope
	functions   map[string]function
	err         error
	branches    int // how many conditionals may keep rows from the expression at hand
	temporaries int
	foldedBytes int
}

func (c *compiler) fail(at int, format string, args ...any) *node {
	if c.err == nil {
		c.err = sql.Errorf(at, format, args...)
	}
	return nullNode(nullType)
}

func (c *compiler) compile(e sql.Expr) *node {
	if c.err != nil {
		return nullNode(nullType)
	}
	c.keep(nodeBytes)
	n := c.translate(e)
	n.at, n.confined = e.Pos(), n.confined && !matchesConstants(e)
	return n
}

// nodeBytes is about what a term of an expression takes, parsed and compiled.
const nodeBytes = 256

// keep tells the meter of memory that lasts as long as the program.
func (c *compiler) keep(bytes int) {
	if c.scope.Meter != nil && c.err == nil {
		c.err = c.scope.Meter(bytes)
	}
}

// matchesConstants reports whether e only looks for a column's value among constants, which takes as long for any value.
func matchesConstants(e sql.Expr) bool {
	var operands []sql.Expr
	if in, ok := e.(*sql.In); ok {
		operands = append([]sql.Expr{in.Operand}, in.List...)
	} else if b, ok := e.(*sql.Binary); ok && b.Op == "=" {
		operands = []sql.Expr{b.Left, b.Right}
	}
	return len(operands) > 0 && !slices.ContainsFunc(operands, func(operand sql.Expr) bool {
		_, isColumn := operand.(*sql.Column)
		_, isLiteral := operand.(*sql.Literal)
		return !isColumn && !isLiteral
	})
}

func (c *compiler) translate(e sql.Expr) *node {
	switch e := e.(type) {
	case *sql.Column:
		if f := c.field(e.At, e.Name, c.scope.Columns); c.err == nil {
			return columnNode(f)
		}
	case *sql.Literal:
		return c.literal(e)
	case *sql.Call:
		return c.call(e)
	case *sql.Unary:
		return c.unary(e)
	case *sql.Binary:
		return c.binary(e)
	case *sql.In:
		return c.in(e)
	case *sql.Between:
		return c.between(e)
	case *sql.Case:
		return c.caseExpr(e)
	case *sql.Interval:
		return c.intervalOf(e)
	case *sql.Cast:
		to, ok := namedType(e.Type)
		if !ok {
			return c.unknown(e.At, "type", e.Type, typeNames())
		}
		return c.convert(e.At, c.compile(e.Operand), to, e.Try)
	}
	return c.fail(e.Pos(), "cannot evaluate %s", e)
}

// insteadOf names what to use for a well-known aggregate that is not offered.
func insteadOf(name string) string {
	switch name {
	case "median", "quantile", "quantile_cont", "quantile_disc":
		return "approx_quantile(x, 0.5)"
	case "count_if", "countif":
		return "count(*) filter (where …)"
	case "bool_or", "bool_and", "any_value":
		return "max or min"
	}
	return ""
}

func (c *compiler) call(e *sql.Call) *node {
	switch {
	case insteadOf(e.Name) != "":
		return c.fail(e.At, "%s is not supported: use %s", e.Name, insteadOf(e.Name))
	case c.functions[e.Name] == nil || isOperator(e.Name):
		return c.unknown(e.At, "function", e.Name, Functions())
	case e.Star || e.Distinct || e.Filter != nil:
		return c.fail(e.At, "%s is not an aggregate, so it takes no *, DISTINCT or FILTER", e.Name)
	}
	conditional := conditionalFunctions()[e.Name] != nil
	args := make([]*node, len(e.Args))
	for i, arg := range e.Args {
		if conditional && i > 0 {
			args[i] = c.branch(func() *node { return c.compile(arg) })
		} else {
			args[i] = c.compile(arg)
		}
	}
	return c.invoke(e.At, e.Name, args...)
}

func (c *compiler) invoke(at int, name string, args ...*node) *node {
	f := c.functions[name]
	if f == nil || c.err != nil {
		return c.fail(at, "unknown operator %s", name)
	}
	return f(&call{compiler: c, at: at, name: name, args: args})
}

func (c *compiler) unary(e *sql.Unary) *node {
	switch e.Op {
	case "not":
		return c.not(c.condition(e.Operand))
	case "is null":
		return c.isNull(c.compile(e.Operand))
	case "is true", "is false":
		return c.not(c.distinct(e.At, c.condition(e.Operand), intNode(boolType, int64(bit(e.Op == "is true")))))
	}
	return c.invoke(e.At, e.Op, c.compile(e.Operand))
}

func (c *compiler) binary(e *sql.Binary) *node {
	switch e.Op {
	case "and":
		return c.and(c.condition(e.Left), c.condition(e.Right))
	case "or":
		return c.or(c.condition(e.Left), c.condition(e.Right))
	case "is distinct from":
		return c.distinct(e.At, c.compile(e.Left), c.compile(e.Right))
	case "is not distinct from":
		return c.not(c.distinct(e.At, c.compile(e.Left), c.compile(e.Right)))
	}
	return c.invoke(e.At, e.Op, c.compile(e.Left), c.compile(e.Right))
}

func (c *compiler) condition(e sql.Expr) *node { return c.cast(e.Pos(), c.compile(e), boolType) }

// branch compiles what perhaps no row reaches, where a faulty constant is no error yet.
func (c *compiler) branch(compile func() *node) *node {
	c.branches++
	defer func() { c.branches-- }()
	return compile()
}

// finish completes a node that depends on the given ones, and folds it if it is constant.
func (c *compiler) finish(n *node, inputs ...*node) *node {
	if c.err != nil {
		return nullNode(nullType)
	}
	n.meter, n.confined = c.scope.Meter, c.scope.Confined
	n.overTwin = slices.ContainsFunc(inputs, func(input *node) bool { return input.twin != nil || input.overTwin })
	if n.reads = readsOf(inputs); len(n.reads) > 0 {
		return n
	}
	// A faulty constant is not tried again for each node above it.
	if n.step == nil && c.branches > 0 && slices.ContainsFunc(inputs, func(input *node) bool { return input.value == nil }) {
		return n
	}
	v, err := n.compute(&column.Block{Rows: 1})
	switch {
	case err == nil:
		v = v.Flat()
		if c.foldedBytes += v.RowSize(0); c.foldedBytes > maxFoldedBytes {
			return c.fail(n.at, "the constants of this expression take more than %d MiB", maxFoldedBytes>>20)
		}
		c.keep(v.RowSize(0))
		return &node{t: n.t, at: n.at, value: v}
	case c.branches > 0:
		return n
	case !errors.As(err, new(*EvalError)):
		c.err = err // the meter's
	}
	return c.fail(n.at, "%v", err)
}

// share lets body use a value several times while it is evaluated once.
func (c *compiler) share(value *node, body func(value *node) *node) *node {
	if value.isColumn || value.value != nil {
		return body(value)
	}
	c.temporaries++
	name := "\x00" + strconv.Itoa(c.temporaries)
	result := body(&node{t: value.t, at: value.at, reads: []string{name}, isColumn: true})
	others := &node{overTwin: result.twin != nil || result.overTwin, reads: slices.DeleteFunc(slices.Clone(result.reads), func(read string) bool { return read == name })}
	meter := c.scope.Meter
	return c.finish(&node{t: result.t, at: result.at, step: func(b *column.Block) (*column.Vector, error) {
		loan := Loan{Meter: meter}
		defer loan.End()
		v, err := value.eval(b)
		if err == nil {
			err = loan.Add(v.Size())
		}
		if err != nil {
			return nil, err
		}
		extended := *b
		extended.Add(name, v)
		return result.eval(&extended)
	}}, value, others)
}

func (c *compiler) literal(e *sql.Literal) *node {
	switch e.Kind {
	case sql.LiteralNull:
		return nullNode(nullType)
	case sql.LiteralBool:
		return intNode(boolType, int64(bit(e.Text == "true")))
	case sql.LiteralString:
		return textNode(e.Text)
	}
	t := numberType(e.Text)
	if x, err := strconv.ParseInt(e.Text, 10, 64); err == nil {
		n := intNode(t, x)
		n.literal = true
		return n
	}
	return c.cast(e.At, textNode(e.Text), t)
}

// numberType returns the type of a number as it is written.
func numberType(text string) valueType {
	magnitude := strings.TrimPrefix(text, "-")
	whole, fraction, hasPoint := strings.Cut(magnitude, ".")
	switch digits := len(whole) + len(fraction); {
	case strings.ContainsAny(text, "eE") || digits > column.MaxDigits+bit(!hasPoint):
		return doubleType
	case hasPoint:
		return decimalType(digits, len(fraction))
	}
	if _, err := strconv.ParseInt(magnitude, 10, 32); err == nil {
		return integerType
	}
	if _, err := strconv.ParseInt(text, 10, 64); err == nil {
		return bigintType
	}
	if z, ok := new(big.Int).SetString(text, 10); ok {
		if _, err := fromBig(z); err == nil {
			return hugeintType
		}
	}
	return doubleType
}
