// Package aggregate defines each aggregate function once, for every layer.
//
// A function reads its result from one or more states. A State holds all groups
// in flat columns. Merging is associative and commutative, and an untouched
// group is its identity: that is what makes layers and partial results agree.
package aggregate

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/millrace/millrace/shared/column"
)

// State accumulates one aggregate for groups numbered from 0. Row i of an
// input belongs to groups[i]. A state keeps no reference to its inputs.
type State interface {
	// Grow makes room for this many groups.
	Grow(groups int)
	// Update adds events. The caller leaves out rows where any argument is null.
	Update(groups []uint32, args []*column.Vector)
	// Merge adds rows of Export's columns. The caller leaves out rows where
	// any is null, which is how an untouched group may be exported.
	Merge(groups []uint32, stored []*column.Vector) error
	// Export returns a row for each group. Names are suffixes to the state's
	// own. The block may share memory with the state, and is valid until that changes.
	Export() *column.Block
	// Size returns the bytes of memory held.
	Size() int
}

// Spec describes a state in SQL, so that it can be stored, compared and sent.
type Spec struct {
	Kind   string   `json:"kind"`
	Args   []string `json:"args,omitempty"`
	Filter string   `json:"filter,omitempty"`
	Keep   int      `json:"keep,omitempty"` // a sample's size
}

// Name identifies the state: metrics that need states of one name share one.
func (s Spec) Name() string {
	args := strings.Join(s.Args, ", ")
	if args == "" {
		args = "*"
	}
	if s.Keep > 0 {
		args += ", " + strconv.Itoa(s.Keep)
	}
	if s.Filter != "" {
		return fmt.Sprintf("%s(%s) filter (where %s)", s.Kind, args, s.Filter)
	}
	return fmt.Sprintf("%s(%s)", s.Kind, args)
}

// Grows reports whether a group's state gets larger as it takes more values.
func (s Spec) Grows() bool {
	return s.Kind == kindSketch || s.Kind == kindHistogram || s.Kind == kindSample || s.Unbounded()
}

// Unbounded reports whether there is no limit to that.
func (s Spec) Unbounded() bool { return s.Kind == kindSet }

// The kinds of state. The names are stored.
const (
	kindCount     = "count"
	kindSum       = "sum"
	kindMin       = "min"
	kindMax       = "max"
	kindSketch    = "hll"
	kindHistogram = "histogram"
	kindSet       = "set"
	kindMoments   = "moments"
	kindArgMin    = "arg_min"
	kindArgMax    = "arg_max"
	kindSample    = "sample"
)

// New returns an empty state for arguments of the given types.
func (s Spec) New(args []column.Type) (State, error) {
	switch {
	case s.Kind == kindCount:
		return &count{}, nil
	case len(args) == 0:
	case s.Kind == kindSum && args[0] == column.Float():
		return &floatSum{}, nil
	case s.Kind == kindSum && summable(args[0]):
		return &exactSum{}, nil
	case s.Kind == kindMin:
		return newExtreme(args[0], least), nil
	case s.Kind == kindMax:
		return newExtreme(args[0], greatest), nil
	case s.Kind == kindSketch:
		return &distinctSketch{}, nil
	case s.Kind == kindHistogram && args[0].Numeric():
		return &histogram{}, nil
	case s.Kind == kindSet && !args[0].List:
		return &distinctSet{values: column.NewInterner(args[0])}, nil
	case s.Kind == kindMoments && args[0].Numeric():
		return &moments{}, nil
	case s.Kind == kindArgMin && len(args) == 2:
		return newArgExtreme(args, least), nil
	case s.Kind == kindArgMax && len(args) == 2:
		return newArgExtreme(args, greatest), nil
	case s.Kind == kindSample && !args[0].List && s.Keep > 0:
		return &reservoir{keep: s.Keep, pool: column.New(args[0])}, nil
	}
	return nil, fmt.Errorf("cannot keep the state %s over %v", s.Name(), args)
}

// flattener gives hot loops flat values, in memory that it reuses.
type flattener struct{ scratch *column.Vector }

func (f *flattener) flat(v *column.Vector) *column.Vector {
	if v.Dict != nil && (f.scratch == nil || f.scratch.Type != v.Type) {
		f.scratch = column.New(v.Type)
	}
	return v.FlatIn(f.scratch)
}

// nullsUnless returns the null marks of the groups that saw no value.
func nullsUnless(seen []bool) []bool {
	var nulls []bool
	for group, ok := range seen {
		if !ok {
			nulls = column.Extend(nulls, len(seen))
			nulls[group] = true
		}
	}
	return nulls
}

// exported returns a block of one column, which takes the state's own name.
func exported(v *column.Vector) *column.Block {
	return &column.Block{Rows: v.Len(), Names: []string{""}, Columns: []*column.Vector{v}}
}
