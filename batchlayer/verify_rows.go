package batchlayer

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/rollup"
	"github.com/millrace/millrace/shared/view"
)

// floatTolerance is how far, relatively, the order of adding may move a float.
const floatTolerance = 1e-9

// differ says how the stored rows of a view differ from a table that was computed anew, if they do.
func differ(v *view.View, computed *rollup.Table, stored []*column.Block) (string, error) {
	served, alone := v.Rollup.NewTable(), v.Rollup.NewTable()
	keys := computed.Keys()
	served.AddEmpty(keys.Columns, keys.Rows) // so that both number their groups alike
	for _, rows := range stored {
		alone.AddEmpty(rows.Only(keys.Names).Columns, rows.Rows)
		if err := served.AddPartial(rows); err != nil {
			return "", err
		}
	}
	if served.Groups() != keys.Rows || alone.Groups() != keys.Rows {
		return fmt.Sprintf("it has %d rows that master data does not give, and lacks %d", served.Groups()-keys.Rows, served.Groups()-alone.Groups()), nil
	}
	measures := view.Measures{Scope: v.Dataset.Scope}
	for _, metric := range v.Metrics {
		if _, err := measures.Extract(metric.Expr, nil); err != nil {
			return "", err
		}
	}
	for i, f := range measures.Functions {
		want, wantErr := computed.Result(f)
		got, gotErr := served.Result(f)
		if (wantErr == nil) != (gotErr == nil) {
			return fmt.Sprintf("%s fails for only one of it and master data: %v", measures.Fields[i].Name, cmp.Or(wantErr, gotErr)), nil
		}
		for row := 0; wantErr == nil && row < keys.Rows; row++ {
			if !alike(got, want, row) {
				return fmt.Sprintf("%s is %.80s, and master data gives %.80s, at %s", measures.Fields[i].Name,
					column.AppendJSON(nil, got, row), column.AppendJSON(nil, want, row), spellRow(keys, row)), nil
			}
		}
	}
	return "", nil
}

func alike(a, b *column.Vector, row int) bool {
	if a.Type == column.Float() && !a.Null(row) && !b.Null(row) {
		x, y := a.Float(row), b.Float(row)
		return math.Abs(x-y) <= floatTolerance*max(math.Abs(x), math.Abs(y))
	}
	return column.Compare(a, row, b, row) == 0
}

func spellRow(b *column.Block, row int) string {
	cells := make([]string, len(b.Names))
	for i, name := range b.Names {
		cells[i] = fmt.Sprintf("%s=%.80s", name, column.AppendJSON(nil, b.Columns[i], row))
	}
	return strings.Join(cells, " ")
}
