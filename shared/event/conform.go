package event

import (
	"errors"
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
	for i, v := range filled {
		out.Columns[positions[i]] = v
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

func fill(b *column.Block, s schema.Schema, missing []schema.Field) ([]*column.Vector, error) {
	extra := b.Column(schema.Extra)
	if extra == nil || extra.Type != column.String() {
		return nil, errors.New("the block has neither it nor " + schema.Extra)
	}
	filled, err := extract(extra, missing, s.Time)
	if err != nil {
		return nil, err
	}
	for i, f := range missing {
		for _, name := range Sources(s, f.Name)[1:] {
			if sibling := b.Column(name); sibling != nil {
				f.Path = siblingKey
				converted, err := extract(asObjects(sibling), []schema.Field{f}, s.Time)
				if err != nil {
					return nil, err
				}
				filled[i] = coalesce(filled[i], converted[0])
			}
		}
	}
	return filled, nil
}

// extract returns the values of the fields in a column of JSON objects.
func extract(objects *column.Vector, declared []schema.Field, t schema.Time) ([]*column.Vector, error) {
	if objects.Dict != nil && objects.Dict.Len() < objects.Len() {
		vectors, err := extract(objects.Dict, declared, t)
		for i, v := range vectors {
			vectors[i] = v.Take(objects.Codes)
		}
		return vectors, err
	}
	zone, err := t.Location()
	if err != nil {
		return nil, err
	}
	var s scanner
	fields := make([]field, len(declared))
	for i, f := range declared {
		f.Retired = true // so that it keeps no other field from a value that does not fit it
		fields[i] = s.newField(f, zone)
	}
	rows, empty := objects.Len(), []byte("{}")
	for row := range rows {
		object := empty
		if !objects.Null(row) {
			object = objects.Bytes(row)
		}
		if s.scan(object) != len(object) {
			return nil, fmt.Errorf("%w: %s is not a JSON object: %s", column.ErrCorrupt, schema.Extra, excerpt(object))
		}
		slot := row % stagedRows
		for i := range fields {
			f := &fields[i]
			if f.takeIfFits(&s); f.Type.List {
				f.storeList(row)
			}
			if f.stage(uint8(slot)); slot == stagedRows-1 || row == rows-1 {
				f.storeStaged(row-slot, slot+1)
			}
		}
	}
	vectors := make([]*column.Vector, len(fields))
	for i := range fields {
		v := *fields[i].vector(rows) // a copy, so that it does not keep the field's hash table alive
		vectors[i] = &v
	}
	return vectors, nil
}

const siblingKey = "v"

// asObjects spells each value of v as the JSON object that holds it under siblingKey.
func asObjects(v *column.Vector) *column.Vector {
	objects := column.New(column.String())
	for row := range v.Len() {
		objects.Data = append(column.AppendJSON(append(objects.Data, `{"`+siblingKey+`":`...), v, row), '}')
		objects.EndRow()
	}
	return objects
}

func coalesce(first, second *column.Vector) *column.Vector {
	out := column.New(first.Type)
	for row := range first.Len() {
		if first.Null(row) {
			out.AppendRow(second, row)
		} else {
			out.AppendRow(first, row)
		}
	}
	return out
}
