package event

import (
	"fmt"
	"slices"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/schema"
)

// Conform returns the named columns of s, or all if names is nil, from a block
// that was written under an older or newer schema. A field that b lacks is
// filled from its Sources, which b must include if it was written with them; a
// value that does not fit is null. The result shares memory with b.
func Conform(b *column.Block, s schema.Schema, names []string) (*column.Block, error) {
	if names == nil {
		for _, c := range s.Columns() {
			names = append(names, c.Name)
		}
	}
	out := &column.Block{Rows: b.Rows, Names: slices.Clone(names), Columns: make([]*column.Vector, len(names))}
	var missing []schema.Field
	var positions []int
	for i, name := range names {
		f, ok := columnOf(s, name)
		v := b.Column(name)
		switch {
		case !ok:
			return nil, fmt.Errorf("cannot read column %q: the schema has no such column", name)
		case v != nil && v.Type != f.Type:
			return nil, fmt.Errorf("cannot read column %q as %s: it was stored as %s", name, f.Type, v.Type)
		case v != nil:
			out.Columns[i] = v
		case name == s.Time.Column || name == schema.Extra:
			return nil, fmt.Errorf("cannot read column %q: the block lacks it", name)
		default:
			missing, positions = append(missing, f), append(positions, i)
		}
	}
	if len(missing) == 0 {
		return out, nil
	}
	filled, err := fill(b, s, missing)
	if err != nil {
		return nil, fmt.Errorf("cannot fill field %q from stored events: %w", missing[0].Name, err)
	}
	for i, f := range filled {
		out.Columns[positions[i]] = f.values
	}
	return out, nil
}

// Sources returns the columns from which Conform fills the named field in a block that
// lacks it: schema.Extra, and those with the same path, which consumed its values.
func Sources(s schema.Schema, name string) []string {
	sources := []string{schema.Extra}
	wanted, _ := columnOf(s, name)
	for _, f := range s.Fields {
		if f.Path == wanted.Path && f.Name != name {
			sources = append(sources, f.Name)
		}
	}
	if s.Time.Path == wanted.Path && s.Time.Column != name {
		sources = append(sources, s.Time.Column)
	}
	return sources
}

// Misfits counts the rows of b in which a field is null although its Sources have a value for it.
func Misfits(b *column.Block, s schema.Schema, f schema.Field) (count int64, err error) {
	filled, err := fill(b.Only(Sources(s, f.Name)), s, []schema.Field{f})
	if err != nil {
		return 0, fmt.Errorf("cannot count the misfits of field %q: %w", f.Name, err)
	}
	for row, misfit := range filled[0].misfits {
		if misfit && b.Column(f.Name).Null(row) {
			count++
		}
	}
	return count, nil
}

func columnOf(s schema.Schema, name string) (schema.Field, bool) {
	switch name {
	case s.Time.Column:
		return schema.Field{Name: name, Type: column.Timestamp(), Path: s.Time.Path}, true
	case schema.Extra:
		return schema.Field{Name: name, Type: column.String()}, true
	}
	if i := slices.IndexFunc(s.Fields, func(f schema.Field) bool { return f.Name == name }); i >= 0 {
		return s.Fields[i], true
	}
	return schema.Field{}, false
}
