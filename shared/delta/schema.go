package delta

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/shared/column"
)

// DateColumn is the partition column. Its values are in the log, not in the data files.
const DateColumn = "_date"

type structType struct {
	Type   string        `json:"type"`
	Fields []structField `json:"fields"`
}

type structField struct {
	Name     string         `json:"name"`
	Type     any            `json:"type"`
	Nullable bool           `json:"nullable"`
	Metadata map[string]any `json:"metadata"`
}

// typeNames gives Delta's name for each plain type but decimals, which are spelled alike.
func typeNames() map[column.Type]string {
	return map[column.Type]string{
		column.Bool(): "boolean", column.Int(): "long", column.Float(): "double",
		column.Timestamp(): "timestamp", column.String(): "string", column.Bytes(): "binary",
	}
}

func encodeType(t column.Type) (spelling any, ok bool) {
	switch {
	case t.List:
		item, ok := encodeType(t.Item())
		return map[string]any{"type": "array", "elementType": item, "containsNull": true}, ok
	case t.Kind == column.KindDecimal:
		return t.String(), true
	}
	spelling, ok = typeNames()[t]
	return spelling, ok
}

func decodeType(spelling any) (t column.Type, ok bool) {
	if array, _ := spelling.(map[string]any); array["type"] == "array" {
		item, ok := decodeType(array["elementType"])
		return column.ListOf(item), ok && !item.List
	}
	name, _ := spelling.(string)
	for t, known := range typeNames() {
		if known == name {
			return t, true
		}
	}
	t, err := column.ParseType(name)
	return t, err == nil && t.Kind == column.KindDecimal
}

func encodeSchema(fields []column.Field) (string, error) {
	schema := structType{Type: "struct"}
	taken := map[string]bool{DateColumn: true}
	for _, f := range fields {
		spelling, ok := encodeType(f.Type)
		switch {
		case !ok:
			return "", fmt.Errorf("column %q has type %s, which a table cannot hold", f.Name, f.Type)
		case f.Name == "" || strings.ContainsAny(f.Name, " \t\n,;{}()="):
			return "", fmt.Errorf("column name %q is empty or has white space or one of ,;{}()=", f.Name)
		case taken[strings.ToLower(f.Name)]:
			return "", fmt.Errorf("column name %q is taken: names must differ in more than letter case", f.Name)
		}
		taken[strings.ToLower(f.Name)] = true
		schema.Fields = append(schema.Fields, structField{f.Name, spelling, true, map[string]any{}})
	}
	schema.Fields = append(schema.Fields, structField{DateColumn, "date", true, map[string]any{}})
	encoded, err := json.Marshal(schema)
	return string(encoded), err
}

// fields returns the table's columns without DateColumn.
func (m *metadata) fields() ([]column.Field, error) {
	if m.Format.Provider != "parquet" || !slices.Equal(m.PartitionColumns, []string{DateColumn}) {
		return nil, fmt.Errorf("the table is %q partitioned by %q, expected parquet partitioned by %s",
			m.Format.Provider, m.PartitionColumns, DateColumn)
	}
	var schema structType
	if err := json.Unmarshal([]byte(m.SchemaString), &schema); err != nil {
		return nil, fmt.Errorf("cannot parse the schema: %w", err)
	}
	var fields []column.Field
	for _, f := range schema.Fields {
		if f.Name == DateColumn {
			continue
		}
		t, ok := decodeType(f.Type)
		if !ok {
			return nil, fmt.Errorf("column %q has the unsupported type %v", f.Name, f.Type)
		}
		// A writer would have to enforce these on data files, which this package never sees.
		if !f.Nullable || f.Metadata["delta.invariants"] != nil {
			return nil, fmt.Errorf("column %q has a constraint, which is not supported", f.Name)
		}
		fields = append(fields, column.Field{Name: f.Name, Type: t})
	}
	return slices.Clip(fields), nil
}

// checkGrowth refuses a schema that drops a column or changes its type.
func checkGrowth(current, wanted []column.Field) error {
	types := make(map[string]column.Type, len(wanted))
	for _, f := range wanted {
		types[f.Name] = f.Type
	}
	for _, f := range current {
		switch t, kept := types[f.Name]; {
		case !kept:
			return fmt.Errorf("column %q cannot be dropped or renamed: keep it in the schema", f.Name)
		case t != f.Type:
			return fmt.Errorf("column %q cannot change from %s to %s: add a column with another name", f.Name, f.Type, t)
		}
	}
	return nil
}
