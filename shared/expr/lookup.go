package expr

import (
	"fmt"
	"maps"
	"slices"

	"github.com/millrace/millrace/shared/column"
)

// Lookup is a table that lookup('table', key, 'column') reads. It is immutable.
type Lookup struct {
	key     string
	keyType valueType
	rows    index
	table   *column.Block // row 0 is all null, and answers for absent keys
}

// NewLookup indexes a copy of table by its key column. A null key matches nothing.
func NewLookup(table *column.Block, key string) (*Lookup, error) {
	keys := table.Column(key)
	if keys == nil {
		return nil, fmt.Errorf("cannot index a lookup table by %q: its columns are %q", key, table.Names)
	}
	l := &Lookup{key: key, keyType: valueType{Type: keys.Type}, rows: newIndex(), table: column.NewBlock(table.Fields())}
	for _, v := range l.table.Columns {
		v.AppendNull()
	}
	l.table.Rows = 1
	l.table.Append(table)
	for row := range table.Rows {
		if value := (cell{keys, row}); !value.null() && !l.rows.add(value, uint32(row+1)) {
			return nil, fmt.Errorf("cannot index a lookup table by %q: row %d repeats the key %s; keep one row for each key",
				key, row+1, describe(l.keyType, value))
		}
	}
	return l, nil
}

// Source returns what NewLookup makes the same table from. The block must not be changed.
func (l *Lookup) Source() (table *column.Block, key string) {
	return l.table.Slice(1, l.table.Rows), l.key
}

func lookup(c *call) *node {
	if len(c.args) != 3 {
		return c.fail(c.at, "lookup takes a table, a key and a column, as in lookup('users', user_id, 'tier')")
	}
	name, key := c.constantText(0), c.args[1]
	l := c.scope.Lookups[name]
	if l == nil {
		return c.unknown(c.args[0].at, "lookup table", name, slices.Sorted(maps.Keys(c.scope.Lookups)))
	}
	field := c.field(c.args[2].at, c.constantText(2), l.table.Fields())
	// A cast that rounds would match the wrong row; one that overflows matches none.
	exact := key.t.isExact() && l.keyType.isExact()
	if exact && key.t.Scale > l.keyType.Scale || !exact && !key.isTextLiteral() && !widens(key.t, l.keyType) {
		return c.fail(key.at, "the keys of %q are of type %s, not %s: convert this one with CAST", name, l.keyType, key.t)
	}
	values := l.table.Column(field.Name)
	return c.apply(valueType{Type: field.Type}, func(in batch) (*column.Vector, error) {
		return column.Coded(values, l.rows.find(in.args[0])), nil
	}, c.convert(key.at, key, l.keyType, exact))
}
