package sql

// Conjuncts returns the conditions that e, which may be nil, joins with AND.
func Conjuncts(e Expr) []Expr {
	if and, ok := e.(*Binary); ok && and.Op == "and" {
		return append(Conjuncts(and.Left), Conjuncts(and.Right)...)
	}
	if e == nil {
		return nil
	}
	return []Expr{e}
}

// ParseConjuncts returns the conditions of a text, which may be empty.
func ParseConjuncts(text string) ([]Expr, error) {
	if text == "" {
		return nil, nil
	}
	e, err := ParseExpr(text)
	if err != nil {
		return nil, err
	}
	return Conjuncts(e), nil
}

// And joins conditions. It returns nil for none.
func And(conditions ...Expr) (all Expr) {
	for _, c := range conditions {
		if all == nil {
			all = c
		} else {
			all = &Binary{At: c.Pos(), Op: "and", Left: all, Right: c}
		}
	}
	return all
}

// Text spells e, or returns "" for nil.
func Text(e Expr) string {
	if e == nil {
		return ""
	}
	return e.String()
}
