package sql

import "slices"

// Walk calls f on e and, where f returns true, on the nodes below, in the order of the text.
func Walk(e Expr, f func(Expr) bool) {
	if e != nil && f(e) {
		eachChild(e, func(child *Expr) { Walk(*child, f) })
	}
}

// Rewrite returns a copy of e. It asks f about each node from the top down: a
// result other than nil replaces that node, and is not descended into.
func Rewrite(e Expr, f func(Expr) Expr) Expr {
	if e == nil {
		return nil
	}
	if replacement := f(e); replacement != nil {
		return replacement
	}
	e = shallowCopy(e)
	eachChild(e, func(child *Expr) { *child = Rewrite(*child, f) })
	return e
}

func eachChild(e Expr, f func(*Expr)) {
	visit := func(children ...*Expr) {
		for _, child := range children {
			if *child != nil {
				f(child)
			}
		}
	}
	switch e := e.(type) {
	case *Call:
		for i := range e.Args {
			visit(&e.Args[i])
		}
		visit(&e.Filter)
	case *Binary:
		visit(&e.Left, &e.Right)
	case *Unary:
		visit(&e.Operand)
	case *In:
		visit(&e.Operand)
		for i := range e.List {
			visit(&e.List[i])
		}
	case *Between:
		visit(&e.Operand, &e.Low, &e.High)
	case *Case:
		visit(&e.Operand)
		for i := range e.Whens {
			visit(&e.Whens[i].When, &e.Whens[i].Then)
		}
		visit(&e.Else)
	case *Cast:
		visit(&e.Operand)
	case *Interval:
		visit(&e.Amount)
	}
}

func shallowCopy(e Expr) Expr {
	switch e := e.(type) {
	case *Column:
		return new(*e)
	case *Literal:
		return new(*e)
	case *Binary:
		return new(*e)
	case *Unary:
		return new(*e)
	case *Between:
		return new(*e)
	case *Cast:
		return new(*e)
	case *Interval:
		return new(*e)
	case *Call:
		call := *e
		call.Args = slices.Clone(e.Args)
		return &call
	case *In:
		return &In{At: e.At, Operand: e.Operand, List: slices.Clone(e.List)}
	case *Case:
		return &Case{At: e.At, Operand: e.Operand, Whens: slices.Clone(e.Whens), Else: e.Else}
	}
	return e
}

// deeperThan reports whether e has more than the given number of levels.
func deeperThan(e Expr, levels int) bool {
	deeper := levels == 0
	eachChild(e, func(child *Expr) { deeper = deeper || deeperThan(*child, levels-1) })
	return deeper
}
