package event

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/go-faster/jx"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/schema"
)

// filling is what stored events have for a field that they lack.
type filling struct {
	values  *column.Vector
	misfits []bool // the row has a value that does not fit
}

func fill(b *column.Block, s schema.Schema, missing []schema.Field) ([]filling, error) {
	extra := b.Column(schema.Extra)
	if extra == nil || extra.Type != column.String() {
		return nil, errors.New("the block has neither it nor " + schema.Extra)
	}
	filled, err := extract(extra, missing, withoutLateNames(b, s))
	if err != nil {
		return nil, err
	}
	for i, f := range missing {
		unfit := slices.Clone(filled[i].misfits) // as it was sent, whatever another type has made of it
		for _, name := range Sources(s, f.Name)[1:] {
			if sibling := b.Column(name); sibling != nil {
				converted, err := extract(asObjects(sibling, f.Path, extra), []schema.Field{f}, s)
				if err != nil {
					return nil, err
				}
				filled[i].coalesce(converted[0], unfit)
			}
		}
	}
	return filled, nil
}

// withoutLateNames keeps a field that b lacks from taking a column by its own name
// where another has its path: that one has consumed the column at the path, which goes first.
func withoutLateNames(b *column.Block, s schema.Schema) schema.Schema {
	s.Fields = slices.Clone(s.Fields)
	for i, f := range s.Fields {
		if b.Column(f.Name) == nil && slices.ContainsFunc(Sources(s, f.Name)[1:], func(name string) bool { return b.Column(name) != nil }) {
			s.Fields[i].Retired = true
		}
	}
	return s
}

// extract returns the values of the fields in a column of JSON objects.
func extract(objects *column.Vector, declared []schema.Field, of schema.Schema) ([]filling, error) {
	if objects.Dict != nil && objects.Dict.Len() < objects.Len() {
		filled, err := extract(objects.Dict, declared, of)
		for i, f := range filled {
			filled[i] = filling{values: f.values.Take(objects.Codes), misfits: make([]bool, objects.Len())}
			for row, code := range objects.Codes {
				filled[i].misfits[row] = !objects.Null(row) && f.misfits[code]
			}
		}
		return filled, err
	}
	zone, err := of.Time.Location()
	if err != nil {
		return nil, err
	}
	var s scanner
	rows, empty, origins := objects.Len(), []byte("{}"), newOrigins(&s, of)
	fields, filled := make([]field, len(declared)), make([]filling, len(declared))
	for i, f := range declared {
		f.Retired = true // so that it keeps no other field from a value that does not fit it
		fields[i], filled[i].misfits = s.newField(f, zone), make([]bool, rows)
	}
	for row := range rows {
		object := empty
		if !objects.Null(row) {
			object = objects.Bytes(row)
		}
		if s.scan(object) != len(object) {
			return nil, fmt.Errorf("%w: %s is not a JSON object: %s", column.ErrCorrupt, schema.Extra, excerpt(object))
		}
		slot, fromFile := row%stagedRows, origins.in(&s)
		for i := range fields {
			f := &fields[i]
			if fromFile {
				filled[i].misfits[row] = origins.take(f, &s) != ""
			} else {
				filled[i].misfits[row] = f.takeIfFits(&s)
			}
			if f.Type.List {
				f.storeList(row)
			}
			if f.stage(uint8(slot)); slot == stagedRows-1 || row == rows-1 {
				f.storeStaged(row-slot, slot+1)
			}
		}
	}
	for i := range fields {
		v := *fields[i].vector(rows) // a copy, so that it does not keep the field's hash table alive
		filled[i].values = &v
	}
	return filled, nil
}

// asObjects spells each value of v as the JSON object that holds it under a key, with the origin that extra has for its row.
func asObjects(v *column.Vector, key string, extra *column.Vector) *column.Vector {
	var s scanner
	var start jx.Writer
	start.FieldStart(key)
	objects, origin := column.New(column.String()), s.root.child(OriginKey)
	for row := range v.Len() {
		objects.Data = column.AppendJSON(append(append(objects.Data, '{'), start.Buf...), v, row)
		if !extra.Null(row) && bytes.Contains(extra.Bytes(row), []byte(OriginKey)) && s.scan(extra.Bytes(row)) != failed && origin.seen == s.scans {
			objects.Data = append(append(append(objects.Data, ','), origin.spelling...), s.data[origin.start:origin.end]...)
		}
		objects.Data = append(objects.Data, '}')
		objects.EndRow()
	}
	return objects
}

// coalesce takes from another source the rows that are still null, other than the settled ones.
func (f *filling) coalesce(other filling, settled []bool) {
	out := column.New(f.values.Type)
	for row := range f.values.Len() {
		if f.values.Null(row) && !settled[row] {
			out.AppendRow(other.values, row)
			f.misfits[row] = f.misfits[row] || other.misfits[row]
		} else {
			out.AppendRow(f.values, row)
		}
	}
	f.values = out
}
