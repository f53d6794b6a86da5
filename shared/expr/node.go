package expr

import (
	"slices"

	"github.com/millrace/millrace/shared/column"
)

// node is a typed expression: a constant, a column, a kernel applied to
// arguments, or a step that evaluates its arguments by itself.
type node struct {
	t     valueType
	at    int
	reads []string // the columns it depends on

	value   *column.Vector // a constant's one row
	literal bool           // the constant was written out, so its type may adapt

	isColumn bool
	confined bool // as in Scope
	meter    Meter

	name    string // of the operator or function, for errors
	args    []*node
	kernel  kernel
	lenient bool // a value that the kernel refuses gives null

	twin     *node // see narrow.go
	overTwin bool  // some node below has one

	step func(b *column.Block) (*column.Vector, error)

	// narrow is an optional shortcut for filter.
	narrow func(b *column.Block, rows []uint32) ([]uint32, error)
}

func columnNode(f column.Field) *node {
	return &node{t: valueType{Type: f.Type}, reads: []string{f.Name}, isColumn: true}
}

func nullNode(t valueType) *node { return &node{t: t, value: column.AllNull(t.Type, 1).Dict} }

func intNode(t valueType, x int64) *node {
	return &node{t: t, value: &column.Vector{Type: t.Type, Ints: []int64{x}}}
}

func textNode(text string) *node {
	n := &node{t: stringType, value: column.New(column.String()), literal: true}
	n.value.AppendString(text)
	return n
}

func readsOf(nodes []*node) (reads []string) {
	for _, n := range nodes {
		for _, name := range n.reads {
			if !slices.Contains(reads, name) {
				reads = append(reads, name)
			}
		}
	}
	return reads
}

func blockOf(name string, v *column.Vector) *column.Block {
	return &column.Block{Rows: v.Len(), Names: []string{name}, Columns: []*column.Vector{v}}
}

func (n *node) eval(b *column.Block) (*column.Vector, error) {
	switch {
	case n.isColumn:
		return b.Column(n.reads[0]), nil
	case n.value != nil:
		return column.Repeat(n.value, b.Rows), nil
	case b.Rows == 0:
		return column.New(n.t.Type), nil
	}
	source := n.codedSource(b, b.Rows)
	if source == nil {
		return n.compute(b)
	}
	if entries, err := n.compute(blockOf(n.reads[0], source.Dict)); err == nil {
		return entries.Take(source.Codes), nil
	}
	// The entry at fault may be one that no row uses.
	return n.compute(blockOf(n.reads[0], source.Flat()))
}

// codedSource returns the one column that n reads, if its dictionary is less work than the rows.
func (n *node) codedSource(b *column.Block, rows int) *column.Vector {
	if len(n.reads) == 1 && !n.confined {
		if v := b.Column(n.reads[0]); v.Dict != nil && v.Dict.Len() <= rows {
			return v
		}
	}
	return nil
}

// evalRows evaluates n for some rows of b, given in ascending order. The result may keep rows.
func (n *node) evalRows(b *column.Block, rows []uint32) (*column.Vector, error) {
	if len(rows) < b.Rows {
		b = b.Only(n.reads).Take(rows)
	}
	return n.eval(b)
}

func (n *node) compute(b *column.Block) (*column.Vector, error) {
	if n.step != nil {
		return n.step(b)
	}
	if n.twin != nil {
		if v := n.computeByTwin(b); v != nil {
			return v, nil
		}
	}
	loan := Loan{Meter: n.meter}
	defer loan.End()
	in := batch{node: n, rows: 1, args: make([]*column.Vector, len(n.args))}
	for i, arg := range n.args {
		if in.args[i] = arg.value; arg.value != nil {
			continue
		}
		v, err := arg.eval(b)
		switch {
		case err != nil:
			return nil, err
		case v.Constant():
			in.args[i] = v.Dict
			continue
		case arg.isColumn && v.Dict == nil:
			in.args[i], in.rows = v, b.Rows
			continue
		}
		size := v.FlatSize()
		if size > maxVectorBytes {
			return nil, &EvalError{"cannot compute an expression: " + errTooMuch.Error()}
		}
		if err := loan.Add(size); err != nil {
			return nil, err
		}
		in.args[i], in.rows = v.Flat(), b.Rows
	}
	if n.meter != nil && n.name != "" {
		if err := loan.Add(in.workspace()); err != nil {
			return nil, err
		}
	}
	out, err := n.kernel(in)
	if err != nil || in.rows == b.Rows {
		return out, err
	}
	return column.Repeat(out.Flat(), b.Rows), nil
}
