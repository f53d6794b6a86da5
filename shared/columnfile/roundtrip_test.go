package columnfile_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/column/columntest"
	"github.com/millrace/millrace/shared/columnfile"
)

// write returns a file with a row group for each list of blocks.
func write(t testing.TB, fields []column.Field, groups ...[]*column.Block) []byte {
	t.Helper()
	var file bytes.Buffer
	w := columnfile.NewWriter(&file, fields)
	for _, blocks := range groups {
		if err := w.WriteGroup(blocks...); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func open(t testing.TB, file []byte) *columnfile.Reader {
	t.Helper()
	r, err := columnfile.Open(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func read(t testing.TB, r *columnfile.Reader, group int, names ...string) *column.Block {
	t.Helper()
	b, err := r.Read(group, names...)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func randomGroups(seed uint64) [][]*column.Block {
	g := columntest.NewGenerator(seed)
	groups := make([][]*column.Block, 1+g.IntN(3))
	for i := range groups {
		groups[i] = []*column.Block{g.Block(columntest.Fields(), 1+g.IntN(1<<g.IntN(9)))}
		for range g.IntN(3) {
			groups[i] = append(groups[i], g.Block(columntest.Fields(), g.IntN(1<<g.IntN(8))))
		}
	}
	return groups
}

func TestEveryTypeAndFormRoundTrips(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			groups := randomGroups(seed)
			r := open(t, write(t, columntest.Fields(), groups...))
			if !slices.Equal(r.Fields(), columntest.Fields()) || r.Groups() != len(groups) {
				t.Fatalf("got %d groups of %v", r.Groups(), r.Fields())
			}
			for i, blocks := range groups {
				got := read(t, r, i)
				columntest.RequireBlock(t, got, blocks...)
				if r.Rows(i) != got.Rows {
					t.Errorf("Rows is %d, and Read gave %d", r.Rows(i), got.Rows)
				}
				for name, values := range columntest.Columns(blocks...) {
					requireBounds(t, r, i, name, values)
					if v := got.Column(name); v.MayHaveNulls() != slices.Contains(values, nil) {
						t.Errorf("%s: MayHaveNulls is %v", v.Type, v.MayHaveNulls())
					}
				}
			}
		})
	}
}

func requireBounds(t *testing.T, r *columnfile.Reader, group int, name string, values []any) {
	t.Helper()
	var ints []int64
	for _, value := range values {
		if x, ok := value.(int64); ok {
			ints = append(ints, x)
		}
	}
	least, most, ok := r.Bounds(group, name)
	if ok != (len(ints) > 0) || ok && (least != slices.Min(ints) || most != slices.Max(ints)) {
		t.Fatalf("%s: got bounds %d, %d, %v for %v", name, least, most, ok, ints)
	}
}
