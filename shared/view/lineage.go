package view

import (
	"maps"
	"slices"
	"strings"

	"github.com/millrace/millrace/shared/sql"
)

// Inputs names what expressions read, each in order and once.
type Inputs struct {
	Fields  []string `json:"fields"`
	Lookups []string `json:"lookups"`
}

// Reads returns the inputs of expressions over the dataset's events. They may be nil.
func (d *Dataset) Reads(expressions ...sql.Expr) Inputs {
	fields, lookups := map[string]bool{}, map[string]bool{}
	for _, e := range expressions {
		sql.Walk(e, func(node sql.Expr) bool {
			if c, ok := node.(*sql.Column); ok {
				fields[c.Name] = true
			}
			if call, ok := node.(*sql.Call); ok && call.Name == "lookup" && len(call.Args) > 0 {
				for name := range d.lookupIDs {
					// A name that is computed could be any.
					if table, plain := call.Args[0].(*sql.Literal); !plain || strings.EqualFold(table.Text, name) {
						lookups[name] = true
					}
				}
			}
			return true
		})
	}
	return Inputs{Fields: sortedNames(fields), Lookups: sortedNames(lookups)}
}

func sortedNames(set map[string]bool) []string {
	return append([]string{}, slices.Sorted(maps.Keys(set))...)
}

// Reads returns the inputs of the view's time, condition, dimensions and metrics.
func (v *View) Reads() Inputs {
	expressions := []sql.Expr{&sql.Column{Name: v.Dataset.Schema.Time.Column}, v.Where}
	for _, t := range slices.Concat(v.Dimensions, v.Metrics) {
		expressions = append(expressions, t.Expr)
	}
	return v.Dataset.Reads(expressions...)
}
