package event_test

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/event"
	"github.com/millrace/millrace/shared/schema"
)

func TestConformGivesWhatDecodingWouldHave(t *testing.T) {
	r, today := rand.New(rand.NewPCG(5, 5)), oracleSchema(t)
	for range 30 {
		before := today
		before.Fields = slices.DeleteFunc(slices.Clone(today.Fields), func(schema.Field) bool { return r.IntN(2) == 0 })
		old, current := newDecoder(t, before), newDecoder(t, today)
		for range 200 {
			if text := randomEvent(r); current.Decode(text) == nil {
				if bad := old.Decode(text); bad != nil {
					t.Fatal(bad)
				}
			}
		}
		got, err := event.Conform(old.Block(), today, nil)
		if err != nil {
			t.Fatal(err)
		}
		for i := range current.Rows() {
			fields := 1 + len(today.Fields)
			if got, want := rowOf(got, i)[:fields], rowOf(current.Block(), i)[:fields]; !reflect.DeepEqual(got, want) {
				t.Fatalf("from %v:\n got %v\nwant %v", before.Fields, got, want)
			}
		}
	}
}

func TestConformMisfitsAndSharedPaths(t *testing.T) {
	d := newDecoder(t, declare(t, "t", "", "", "x int"))
	for _, rest := range []string{`"x":1,"y":"5"`, `"y":"5"`, `"y":"5"`, `"y":5.5`, `"y":{"z":true}`, `"y":1,"y":2`} {
		if bad := d.Decode([]byte(`{` + timeMember + `,` + rest + `}`)); bad != nil {
			t.Fatal(bad)
		}
	}
	s := declare(t, "t", "", "", "x int", "y! int", "z bool y.z", "text string x")
	b, err := event.Conform(d.Block(), s, []string{"z", "y", "text"})
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []string{`null null null null true null`, `5 5 5 null null null`, `"1" null null null null null`} {
		var cells []string
		for row := range b.Rows {
			cells = append(cells, cell(b, b.Names[i], row))
		}
		if got := strings.Join(cells, " "); got != want {
			t.Errorf("%s: got %s, want %s", b.Names[i], got, want)
		}
	}

	damaged := &column.Block{Rows: 1}
	damaged.Add(schema.Extra, column.New(column.String()))
	damaged.Columns[0].AppendString(`{"y":`)
	for cause, c := range map[string]struct {
		b *column.Block
		s schema.Schema
	}{
		"neither":        {d.Block().Only([]string{"x"}), s},
		"damaged":        {damaged, s},
		"no such column": {d.Block(), declare(t, "t", "", "")},
		"stored as int":  {b, declare(t, "t", "", "", "y float")},
	} {
		if _, err := event.Conform(c.b, c.s, []string{"y"}); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %s", err, cause)
		}
	}
}
