package parquetfile

import (
	"fmt"

	"github.com/go-faster/jx"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/shared/column"
)

// Shape is what a node's values are in JSON.
type Shape uint8

// The shapes of nodes.
const (
	Scalar Shape = iota
	Struct       // Children are its members
	List         // the one child is its item
	Map          // the children are its key and value
)

// Node is a column, or a group of them.
type Node struct {
	Name     string
	Shape    Shape
	Children []*Node

	Type  column.Type // of a scalar
	Local bool        // it is a timestamp without an offset
	Leaf  int         // the index of the first scalar at or under it

	leafEnd int
	key     []byte // its name, as a member starts in JSON
	path    string
	// The definition level from which it is not null, and the repetition level of what repeats in or, for a scalar, around it.
	defined, repeated byte
	storage
}

// schemaReader builds the tree from its depth-first listing.
type schemaReader struct {
	file *File
	rest []format.SchemaElement
}

func (f *File) readSchema(elements []format.SchemaElement) (err error) {
	if len(elements) == 0 {
		return damaged("it has no schema")
	}
	r := schemaReader{file: f, rest: elements[1:]}
	f.Root = &Node{Shape: Struct}
	if err = r.children(f.Root, &elements[0], 1); err == nil && len(r.rest) > 0 {
		err = damaged("its schema is not a tree")
	}
	return err
}

func (r *schemaReader) children(n *Node, e *format.SchemaElement, depth int) error {
	if e.NumChildren.V <= 0 {
		return damaged("a group of columns is empty")
	}
	names := map[string]bool{}
	for range e.NumChildren.V {
		child, err := r.node(n, depth)
		if err != nil {
			return err
		}
		if names[child.Name] {
			return fmt.Errorf("it has two columns named %q; rename one", child.path)
		}
		n.Children, names[child.Name] = append(n.Children, child), true
	}
	n.leafEnd = len(r.file.Leaves)
	return nil
}

// node reads the next element. One that is repeated becomes a list of itself.
func (r *schemaReader) node(parent *Node, depth int) (*Node, error) {
	switch {
	case len(r.rest) == 0:
		return nil, damaged("its schema is not a tree")
	case depth >= MaxDepth:
		return nil, fmt.Errorf("its columns are nested deeper than %d levels; flatten them", MaxDepth)
	case len(r.file.Leaves) == MaxColumns:
		return nil, fmt.Errorf("it has more than %d columns; keep fewer", MaxColumns)
	}
	e := &r.rest[0]
	r.rest = r.rest[1:]
	var key jx.Writer
	key.FieldStart(e.Name)
	n := &Node{Name: e.Name, key: key.Buf, path: e.Name, Leaf: len(r.file.Leaves), defined: parent.defined, repeated: parent.repeated}
	if parent != r.file.Root {
		n.path = fmt.Sprintf("%.200s.%s", parent.path, e.Name)
	}
	switch e.RepetitionType.V {
	case format.Optional:
		n.defined++
	case format.Repeated:
		n.repeated++
		item := *n
		item.defined++
		err := r.content(&item, e, depth+1)
		n.Shape, n.Children, n.leafEnd = List, []*Node{&item}, item.leafEnd
		return n, err
	}
	return n, r.content(n, e, depth)
}

func (r *schemaReader) content(n *Node, e *format.SchemaElement, depth int) error {
	if e.Type.Valid && e.NumChildren.V == 0 {
		r.file.Leaves, n.leafEnd = append(r.file.Leaves, n), n.Leaf+1
		return n.describe(e)
	}
	n.Shape = Struct
	wrapsRepeated := e.NumChildren.V == 1 && len(r.rest) > 0 && r.rest[0].RepetitionType.V == format.Repeated
	if wrapsRepeated {
		depth-- // the wrapper is no level of its own
	}
	if err := r.children(n, e, depth+1); err != nil || !wrapsRepeated {
		return err
	}
	_, isList := e.LogicalType.Value.(*format.ListType)
	_, isMap := e.LogicalType.Value.(*format.MapType)
	converted := func(t deprecated.ConvertedType) bool { return e.ConvertedType.Valid && e.ConvertedType.V == t }
	list := n.Children[0]
	switch item := list.Children[0]; {
	case isList || converted(deprecated.List):
		// Older writers have no group around the item, or mark one that is the item by its name.
		if item.Shape == Struct && len(item.Children) == 1 && item.Name != "array" && item.Name != n.Name+"_tuple" {
			item = item.Children[0]
		}
		n.Shape, n.Children, n.repeated = List, []*Node{item}, list.repeated
	case isMap || converted(deprecated.Map) || converted(deprecated.MapKeyValue):
		if item.Shape == Struct && len(item.Children) == 2 && item.Children[0].Shape == Scalar {
			n.Shape, n.Children, n.repeated = Map, item.Children, list.repeated
		}
	}
	return nil
}
