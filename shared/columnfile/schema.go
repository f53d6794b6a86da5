package columnfile

import (
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/shared/column"
)

// physicalType returns how Parquet stores a value of t, or an item if t is a list.
func physicalType(t column.Type) format.Type {
	switch layout := t.Item().Layout(); {
	case t.Kind == column.KindBool:
		return format.Boolean
	case t.Kind == column.KindDate:
		return format.Int32
	case layout == column.InFloats:
		return format.Double
	case layout == column.InWides:
		return format.FixedLenByteArray
	case layout == column.InData:
		return format.ByteArray
	}
	return format.Int64
}

// schemaPath returns the names that lead to the element that holds f's values.
func schemaPath(f column.Field) []string {
	if f.Type.List {
		return []string{f.Name, "list", "element"}
	}
	return []string{f.Name}
}

func schemaOf(fields []column.Field) []format.SchemaElement {
	schema := []format.SchemaElement{{Name: "schema", NumChildren: thrift.New(int32(len(fields)))}}
	for _, f := range fields {
		path := schemaPath(f)
		if f.Type.List {
			list := format.SchemaElement{Name: path[0], RepetitionType: thrift.New(format.Optional), NumChildren: thrift.New[int32](1)}
			annotate(&list, &format.ListType{}, deprecated.List)
			schema = append(schema, list,
				format.SchemaElement{Name: path[1], RepetitionType: thrift.New(format.Repeated), NumChildren: thrift.New[int32](1)})
		}
		schema = append(schema, leafElement(path[len(path)-1], f.Type.Item()))
	}
	return schema
}

func leafElement(name string, t column.Type) format.SchemaElement {
	e := format.SchemaElement{Name: name, Type: thrift.New(physicalType(t)), RepetitionType: thrift.New(format.Optional)}
	if t.Layout() == column.InWides {
		e.TypeLength.Set(wideBytes)
	}
	switch {
	case t.Kind == column.KindString:
		annotate(&e, &format.StringType{}, deprecated.UTF8)
	case t.Kind == column.KindDate:
		annotate(&e, &format.DateType{}, deprecated.Date)
	case t.Kind == column.KindTimestamp:
		micros := format.TimeUnit{Value: &format.MicroSeconds{}}
		annotate(&e, &format.TimestampType{IsAdjustedToUTC: true, Unit: micros}, deprecated.TimestampMicros)
	case t.Precision > 0: // Parquet has no 128-bit integer but the decimal
		annotate(&e, &format.DecimalType{Precision: int32(t.Precision), Scale: int32(t.Scale)}, deprecated.Decimal)
		e.Precision.Set(int32(t.Precision))
		e.Scale.Set(int32(t.Scale))
	}
	return e
}

// annotate says what an element means, in both ways that the standard asks for.
func annotate(e *format.SchemaElement, logical format.LogicalTypeValue, converted deprecated.ConvertedType) {
	e.LogicalType.Value = logical
	e.ConvertedType.Set(converted)
}
