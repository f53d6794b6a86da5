package aggregate

import "github.com/millrace/millrace/shared/column"

func bindArgMin(c call) (*Function, error) {
	return &Function{Type: c.types[0], States: []Spec{c.state(kindArgMin, 2)}, Result: firstColumn}, nil
}

func bindArgMax(c call) (*Function, error) {
	return &Function{Type: c.types[0], States: []Spec{c.state(kindArgMax, 2)}, Result: firstColumn}, nil
}

func newArgExtreme(args []column.Type, d direction) State {
	return newChampions(d, column.Field{Type: args[0]}, column.Field{Name: ":by", Type: args[1]})
}
