package access

import (
	"maps"
	"slices"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/config"
	"github.com/millrace/millrace/shared/eventlog"
	"github.com/millrace/millrace/shared/expr"
	"github.com/millrace/millrace/shared/schema"
	"github.com/millrace/millrace/shared/sql"
	"github.com/millrace/millrace/shared/view"
)

// newCaller returns a caller with the part of a catalog that its rights leave it.
func newCaller(r config.Rights, id string, whole *view.Catalog) (*Caller, error) {
	c := &Caller{Rights: r, ID: id, Catalog: new(view.Catalog)}
	datasets, hidden := map[string]*view.Dataset{}, map[string][]string{}
	for _, d := range whole.Datasets {
		if !r.Allows(config.SensitiveScope) && len(d.Sensitive) > 0 {
			hidden[d.Name], c.hiding = hiddenColumns(d), append(c.hiding, d.Name)
		}
		if datasets[d.Name] = withoutColumns(d, hidden[d.Name]); c.Has(d.Name) {
			c.Catalog.Datasets = append(c.Catalog.Datasets, datasets[d.Name])
		}
	}
	for _, v := range whole.Views {
		d, named := datasets[v.Dataset.Name], slices.Contains(r.Views, v.Name)
		switch seen := withoutTerms(v, hidden[d.Name]); {
		case seen == nil && named:
			return nil, r.At.Errorf("%s cannot have the view %s, whose `where`, or every metric, reads a sensitive field or _extra: add the scope sensitive", r.Name, v.Name)
		case seen != nil && (named || c.Has(d.Name)):
			seen.Dataset, d.Views, c.Catalog.Views = d, append(d.Views, seen), append(c.Catalog.Views, seen)
		}
	}
	return c, nil
}

// hiddenColumns returns the sensitive fields, and all else that may hold their values:
// fields with the same path, and _extra, where events older than a field keep it.
func hiddenColumns(d *view.Dataset) []string {
	hidden := []string{schema.Extra}
	for _, f := range d.Schema.Fields {
		if slices.ContainsFunc(d.Schema.Fields, func(s schema.Field) bool { return s.Path == f.Path && slices.Contains(d.Sensitive, s.Name) }) {
			hidden = append(hidden, f.Name)
		}
	}
	return hidden
}

// withoutColumns returns a copy with no views. Its Scope stays whole, for the conditions that are not the caller's own.
func withoutColumns(d *view.Dataset, hidden []string) *view.Dataset {
	seen := *d
	seen.Views, seen.Alerts = nil, nil
	seen.Schema.Fields = slices.DeleteFunc(slices.Clone(d.Schema.Fields), func(f schema.Field) bool { return slices.Contains(hidden, f.Name) })
	seen.DedupeBy = slices.DeleteFunc(slices.Clone(d.DedupeBy), func(name string) bool { return slices.Contains(hidden, name) })
	return &seen
}

// withoutTerms returns a copy without what tells of hidden columns, or nil if all of the view does.
func withoutTerms(v *view.View, hidden []string) *view.View {
	seen := *v
	seen.Dimensions = slices.DeleteFunc(slices.Clone(v.Dimensions), func(t view.Term) bool { return reveals(t.Expr, hidden) })
	seen.Metrics = slices.DeleteFunc(slices.Clone(v.Metrics), func(t view.Term) bool { return reveals(t.Expr, hidden) })
	if len(seen.Metrics) == 0 || reveals(v.Where, hidden) {
		return nil
	}
	return &seen
}

// reveals reports whether e does more with a hidden column than count its values.
func reveals(e sql.Expr, hidden []string) (found bool) {
	sql.Walk(e, func(node sql.Expr) bool {
		if call, ok := node.(*sql.Call); ok && (call.Name == "count" || call.Name == "approx_count_distinct") && len(call.Args) == 1 {
			if _, bare := call.Args[0].(*sql.Column); bare {
				found = found || reveals(call.Filter, hidden)
				return false
			}
		}
		c, ok := node.(*sql.Column)
		found = found || ok && slices.Contains(hidden, c.Name)
		return !found
	})
	return found
}

// Columns returns the columns that the caller's SQL may name, of a dataset of its catalog. The first so many are what * means.
func (c *Caller) Columns(d *view.Dataset) (columns []column.Field, starred int) {
	if columns = d.Schema.Columns(); slices.Contains(c.hiding, d.Name) {
		columns = slices.DeleteFunc(columns, func(f column.Field) bool { return f.Name == schema.Extra })
	}
	if c.Customer() { // the gaps between positions would count others' events
		return columns, len(columns)
	}
	return append(columns, eventlog.PositionFields()...), len(columns)
}

// Narrow returns the scope of SQL that the caller wrote.
func (c *Caller) Narrow(scope expr.Scope) expr.Scope {
	if c.Limited() {
		scope.Lookups = maps.Clone(scope.Lookups)
		maps.DeleteFunc(scope.Lookups, func(name string, _ *expr.Lookup) bool { return !slices.Contains(c.Lookups, name) })
	}
	return scope
}
