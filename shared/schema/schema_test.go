package schema_test

import (
	"fmt"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/schema"
	"github.com/millrace/millrace/shared/store"
	"github.com/millrace/millrace/shared/store/storetest"
)

func refused(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, want an error with %q", err, cause)
	}
}

func intField(name string) schema.Field {
	return schema.Field{Name: name, Type: column.Int(), Path: name}
}

func with(fields ...schema.Field) schema.Schema {
	return schema.Schema{Time: schema.Time{Column: "t", Path: "t"}, Fields: fields}
}

func TestDeclarations(t *testing.T) {
	when, timeErr := schema.NewTime("@timestamp", "iso", "UTC")
	f, fieldErr := schema.NewField("Amount", "decimal(18, 2)", "", true)
	s := schema.Schema{Time: when, Fields: []schema.Field{f}}
	want := []column.Field{{Name: "time", Type: column.Timestamp()}, {Name: "Amount", Type: column.Decimal(18, 2)}, {Name: "_extra", Type: column.String()}}
	if timeErr != nil || fieldErr != nil || s.Validate() != nil || f.Path != "Amount" || !reflect.DeepEqual(s.Columns(), want) {
		t.Errorf("got %+v, %v, %v", s, timeErr, fieldErr)
	}
	for _, c := range [][3]string{{"_x", "int", "a letter"}, {"a.b", "int", `path: "a.b"`}, {"x", "text", "use string"},
		{"x", "decimal(19,2)", "at most 18"}, {"x", "int[]", "cannot have type"}, {"x", "hugeint", "cannot have type"}} {
		_, err := schema.NewField(c[0], c[1], "", false)
		refused(t, err, c[2])
	}
	for _, c := range [][4]string{{"", "", "", "name the key"}, {"t", "epoch", "", "epoch_ms"}, {"t", "", "Mars/Base", "IANA"}, {"t", "", "Local", "IANA"},
		{"t", "%H:%M", "", "whole date"}, {"t", "%F %Q", "", "%Q"}, {"t", "%F %Z", "", "ambiguous"}, {"t", "%G-%V-%u", "", "week"}} {
		_, err := schema.NewTime(c[0], c[1], c[2])
		refused(t, err, c[3])
	}
	refused(t, with(intField("a"), intField("A")).Validate(), "already a field")
	refused(t, with(intField("T")).Validate(), "time's column")
}

func TestRegisteredSchemaOnlyGrows(t *testing.T) {
	s := storetest.NewMemory()
	a, b := intField("a"), intField("b")
	required, retired := a, a
	required.Required, retired.Retired = true, true
	zoned := with(a, b)
	zoned.Time.Timezone, zoned.Time.Format = "Europe/Berlin", "%F"
	for i, step := range []struct {
		declared, want schema.Schema
		versions       int
	}{{with(required), with(required), 1}, {with(required), with(required), 1}, {with(b), with(b, retired), 2}, {with(b), with(b, retired), 2}, {zoned, zoned, 3}} {
		got, err := schema.Register(t.Context(), s, "e", step.declared)
		stored, _ := s.List(t.Context(), "schemas/e/", "")
		if err != nil || !reflect.DeepEqual(got, step.want) || stored[len(stored)-1].Key != fmt.Sprintf("schemas/e/%020d.json", step.versions) {
			t.Fatalf("step %d: got %+v, %v, %v", i, got, stored, err)
		}
	}
	for cause, declared := range map[string]schema.Schema{
		"cannot become float": with(schema.Field{Name: "a", Type: column.Float(), Path: "a"}),
		"declare a new name":  with(schema.Field{Name: "a", Type: column.Int(), Path: "x.a"}),
		"letter case":         with(intField("A")),
		"cannot move":         {Time: schema.Time{Column: "at", Path: "at"}},
	} {
		_, err := schema.Register(t.Context(), s, "e", declared)
		refused(t, err, cause)
	}
	if err := store.PutJSON(t.Context(), s, "schemas/e/00000000000000000004.json", 2, "unknown"); err != nil {
		t.Fatal(err)
	}
	_, err := schema.Register(t.Context(), s, "e", zoned)
	refused(t, err, "format 2")
}

func TestRacingRegistrationsLoseNoField(t *testing.T) {
	const writers = 8
	s := storetest.NewMemory()
	var listed, done sync.WaitGroup
	listed.Add(writers)
	for i := range writers {
		together := sync.OnceFunc(func() { listed.Done(); listed.Wait() })
		racing := storetest.Faulty(s, func(op, _ string) storetest.Fault {
			if op != storetest.OpCreate {
				return storetest.Pass
			}
			together()
			return storetest.FailAfter
		})
		done.Go(func() {
			if _, err := schema.Register(t.Context(), racing, "e", with(intField(fmt.Sprint("f", i)))); err != nil {
				t.Error(err)
			}
		})
	}
	done.Wait()
	if got, err := schema.Register(t.Context(), s, "e", with()); err != nil || len(got.Fields) != writers {
		t.Errorf("got %+v, %v", got, err)
	}
}
