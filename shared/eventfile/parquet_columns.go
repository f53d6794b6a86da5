package eventfile

import (
	"slices"
	"time"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/event"
	"github.com/millrace/millrace/shared/eventfile/parquetfile"
	"github.com/millrace/millrace/shared/schema"
)

// taker makes events of Parquet's columns without spelling them as JSON.
type taker struct {
	*table
	zone       *time.Location
	converters []*event.Converter // for each of the plan's fields but lists
	text       []byte

	batch   *parquetfile.Batch
	columns []*column.Vector // of batch, for each of the plan's fields that has one
}

func (t *table) newTaker() (*taker, error) {
	zone, err := t.file.Time.Location()
	k := &taker{table: t, zone: zone, converters: make([]*event.Converter, len(t.fields)), columns: make([]*column.Vector, len(t.fields))}
	for i := 0; i < len(t.fields) && err == nil; i++ {
		if i == 0 {
			k.converters[i], err = event.NewTimeConverter(t.file.Time)
		} else if !t.fields[i].Type.List {
			k.converters[i], err = event.NewConverter(t.fields[i].Type, zone)
		}
	}
	return k, err
}

// bytesPerRow returns about how much a row takes besides its strings and lists.
func (t *table) bytesPerRow(stored *parquetfile.File) int {
	size := 4 * len(t.fields)
	eachColumn(stored.Root, "", func(n *parquetfile.Node, path string) {
		if !t.consumed[n.Leaf] {
			size += len(path) + 16
		}
	})
	return size
}

// take returns some rows of a batch as events, or nil if any of them has to be rejected.
func (k *taker) take(b *parquetfile.Batch, from, to int) *column.Block {
	events := &column.Block{Rows: to - from}
	for i, f := range k.fields {
		if f.Retired {
			continue
		}
		v := column.AllNull(f.Type, events.Rows)
		if k.nodes[i] != nil {
			if k.batch != b {
				k.columns[i] = b.Column(k.nodes[i])
			}
			v = k.convert(i, k.columns[i].Slice(from, to))
		}
		if v == nil || f.Required && v.MayHaveNulls() && len(v.NonNull()) < events.Rows {
			k.batch = nil
			return nil
		}
		events.Add(f.Name, v)
	}
	k.batch = b
	extra := k.undeclared(b, from, to)
	if extra == nil {
		return nil
	}
	events.Add(schema.Extra, extra)
	events, _ = event.Conform(events, k.file, nil) // fills retired fields; nil if it cannot
	return events
}

// convert returns a copy of a field's values in its type, or nil if one does not fit.
func (k *taker) convert(field int, stored *column.Vector) *column.Vector {
	n, typ, converter := k.nodes[field], k.fields[field].Type, k.converters[field]
	if stored.Type.List || typ == column.String() && stored.Type == typ {
		return stored.Compact()
	}
	if stored.Type.Kind == typ.Kind && (!n.Local || k.zone == time.UTC) {
		v := column.New(stored.Type)
		if v.Append(stored); !slices.Contains(v.Nulls, true) {
			v.Nulls = nil
		}
		if converter.Holds(v) {
			v.Type = typ
			return v
		}
	}
	v := column.New(typ)
	for row := range stored.Len() {
		if stored.Null(row) {
			v.AppendNull()
		} else if k.text = n.AppendText(k.text[:0], stored, row); converter.Append(v, k.text) != "" {
			return nil
		}
	}
	return v
}

// undeclared returns the column of what no field consumes, or nil if the rows are damaged.
func (k *taker) undeclared(b *parquetfile.Batch, from, to int) *column.Vector {
	if !slices.Contains(k.consumed, false) {
		return column.AllNull(column.String(), to-from)
	}
	extra := column.New(column.String())
	for row := from; row < to; row++ {
		start := len(extra.Data)
		object, err := b.AppendJSON(column.Reserve(extra.Data, 256), row, k.consumed, start+event.MaxBytes)
		switch size := len(object) - start; {
		case err != nil || size > event.MaxBytes:
			return nil
		case size == len("{}"):
			extra.AppendNull()
		default:
			extra.Data = object
			extra.EndRow()
		}
	}
	return extra
}
