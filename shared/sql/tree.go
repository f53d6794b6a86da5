// Package sql parses Millrace's SQL: expressions, and one SELECT over a dataset.
//
// The dialect is DuckDB's, whose parser needs cgo. The pure Go parsers speak
// MySQL or ClickHouse and refuse everyday spellings such as FILTER (WHERE …),
// IS DISTINCT FROM and ->>, so this is a small Pratt parser for just what
// Millrace can answer.
//
// Syntax that stands for a function becomes a Call: x[i] is array_extract,
// [a, b] is list_value, EXTRACT is date_part and AT TIME ZONE is timezone.
package sql

import "fmt"

// Limits on what is parsed. Each link of a chain such as a OR b OR c is a level of depth.
const (
	MaxLength = 8 << 20
	MaxDepth  = 1000
)

// Error is a fault in a text of SQL.
type Error struct {
	At      int // byte offset
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%s (at position %d)", e.Message, e.At+1) }

// Errorf returns an *Error at a byte offset.
func Errorf(at int, format string, args ...any) error {
	return &Error{At: at, Message: fmt.Sprintf(format, args...)}
}

// Expr is a node of an expression's tree.
type Expr interface {
	// Pos returns the byte offset of the node's name, operator or first token.
	Pos() int
	// String returns the canonical spelling, which parses back to the same
	// tree. It is part of a view's identity, so it must not change.
	String() string
}

// Column names a column.
type Column struct {
	At   int
	Name string
}

// Call applies a function or an aggregate.
type Call struct {
	At             int
	Name           string // lower case
	Args           []Expr
	Star, Distinct bool
	Filter         Expr
}

// LiteralKind says how to read a Literal's text.
type LiteralKind uint8

// The kinds of literal.
const (
	LiteralNull   LiteralKind = iota
	LiteralBool               // "true" or "false"
	LiteralNumber             // may begin with a minus sign
	LiteralString             // without quotes or escapes
)

// Literal is a value written out.
type Literal struct {
	At   int
	Kind LiteralKind
	Text string
}

// Binary applies one of: or, and, "is distinct from", "is not distinct from",
// = <> < <= > >=, like, ilike, || -> ->> + - * / // % ^.
//
// A negated form such as NOT LIKE, NOT IN or IS NOT NULL is a Unary "not"
// around the plain form.
type Binary struct {
	At          int
	Op          string
	Left, Right Expr
}

// Unary applies one of: not, -, "is null", "is true", "is false".
type Unary struct {
	At      int
	Op      string
	Operand Expr
}

// In tests whether Operand equals any of List, which is not empty.
type In struct {
	At      int
	Operand Expr
	List    []Expr
}

// Between tests Low <= Operand <= High.
type Between struct {
	At                 int
	Operand, Low, High Expr
}

// Case gives the Then of the first When that is true or, given an Operand, equal to it.
type Case struct {
	At      int
	Operand Expr // may be nil
	Whens   []When
	Else    Expr // may be nil
}

// When is a branch of a Case.
type When struct{ When, Then Expr }

// Cast converts a value. A typed literal such as DATE '2024-01-01' is one too.
type Cast struct {
	At      int
	Operand Expr
	Type    string // lower case and without spaces, such as decimal(18,2) or varchar[]
	Try     bool
}

// Interval is INTERVAL Amount Unit. INTERVAL '5 minutes' is a Cast instead.
type Interval struct {
	At     int
	Amount Expr
	Unit   string // lower case, singular
}

// Pos implements Expr.
func (e *Column) Pos() int { return e.At }

// Pos implements Expr.
func (e *Call) Pos() int { return e.At }

// Pos implements Expr.
func (e *Literal) Pos() int { return e.At }

// Pos implements Expr.
func (e *Binary) Pos() int { return e.At }

// Pos implements Expr.
func (e *Unary) Pos() int { return e.At }

// Pos implements Expr.
func (e *In) Pos() int { return e.At }

// Pos implements Expr.
func (e *Between) Pos() int { return e.At }

// Pos implements Expr.
func (e *Case) Pos() int { return e.At }

// Pos implements Expr.
func (e *Cast) Pos() int { return e.At }

// Pos implements Expr.
func (e *Interval) Pos() int { return e.At }
