package expr

import (
	"math"

	"github.com/millrace/millrace/shared/column"
)

// The loops here store every row and advance only past those that are kept,
// as a branch on the data would be mispredicted.

func allRows(scratch []uint32, count int) []uint32 {
	rows := column.Resize(scratch, count)
	for i := range rows {
		rows[i] = uint32(i)
	}
	return rows
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

// filter keeps, in place, those of the ascending rows for which n is true.
// It relies on a null being stored as 0.
func (n *node) filter(b *column.Block, rows []uint32) ([]uint32, error) {
	if len(rows) == 0 || n.value != nil && n.value.Ints[0] != 0 {
		return rows, nil
	}
	if source, truth := n.truthByCode(b, len(rows)); source != nil {
		return keepCoded(rows, source.Codes, truth), nil
	}
	if n.narrow != nil {
		return n.narrow(b, rows)
	}
	return n.filterByValue(b, rows)
}

// truthByCode returns the coded column that n depends on alone, if there is one, and n's value for each code.
func (n *node) truthByCode(b *column.Block, rows int) (*column.Vector, []int64) {
	if source := n.codedSource(b, rows); source != nil {
		if truth, err := n.eval(blockOf(n.reads[0], source.Dict)); err == nil {
			return source, truth.Flat().Ints
		}
	}
	return nil, nil
}

// selectCoded is keepCoded for all rows, which it writes into rows.
func selectCoded(rows, codes []uint32, truth []int64) []uint32 {
	kept := 0
	for row, code := range codes {
		rows[kept] = uint32(row)
		kept += int(truth[code])
	}
	return rows[:kept]
}

func (n *node) filterByValue(b *column.Block, rows []uint32) ([]uint32, error) {
	v, err := n.evalRows(b, rows)
	if err != nil {
		return nil, err
	}
	kept := 0
	for i, truth := range v.Flat().Ints {
		rows[kept] = rows[i]
		kept += int(truth)
	}
	return rows[:kept], nil
}

func keepCoded(rows, codes []uint32, truth []int64) []uint32 {
	kept := 0
	for _, row := range rows {
		rows[kept] = row
		kept += int(truth[codes[row]])
	}
	return rows[:kept]
}

// without removes, in place, some of the ascending rows.
func without(rows, removed []uint32) []uint32 {
	if len(removed) == 0 {
		return rows
	}
	marks := make([]bool, rows[len(rows)-1]+1)
	for _, row := range removed {
		marks[row] = true
	}
	return keepUnmarked(rows, marks)
}

func keepUnmarked(rows []uint32, marks []bool) []uint32 {
	kept := 0
	for _, row := range rows {
		rows[kept] = row
		kept += bit(!marks[row])
	}
	return rows[:kept]
}

// filterInPlace lets the comparison of a flat column with a constant select
// rows straight from the column's values.
func (n *node) filterInPlace(source *node, accepted outcomes, constant *column.Vector) {
	keep := keeper(accepted, constant)
	if keep == nil {
		return
	}
	n.narrow = func(b *column.Block, rows []uint32) ([]uint32, error) {
		v := b.Column(source.reads[0])
		if v.Dict != nil {
			return n.filterByValue(b, rows)
		}
		if rows = keep(v, rows); len(v.Nulls) == 0 {
			return rows, nil
		}
		return keepUnmarked(rows, v.Nulls), nil
	}
}

func keeper(accepted outcomes, constant *column.Vector) func(v *column.Vector, rows []uint32) []uint32 {
	switch layout := constant.Type.Layout(); {
	case constant.Null(0):
	case layout == column.InInts:
		return func(v *column.Vector, rows []uint32) []uint32 {
			return keepInts(rows, v.Ints, accepted, constant.Ints[0])
		}
	case layout == column.InFloats:
		return func(v *column.Vector, rows []uint32) []uint32 {
			return keepFloats(rows, v.Floats, accepted, constant.Floats[0])
		}
	case layout == column.InData && (accepted == equal || accepted == less|greater):
		return func(v *column.Vector, rows []uint32) []uint32 {
			return keepText(rows, v, accepted == equal, string(constant.Bytes(0)))
		}
	}
	return nil
}

// keepInts makes every comparison one test of a range that may wrap around.
func keepInts(rows []uint32, values []int64, accepted outcomes, x int64) []uint32 {
	first, last := x, x
	switch accepted {
	case less | greater:
		first, last = x+1, x-1
	case less, less | equal:
		first, last = math.MinInt64, x-int64(bit(accepted == less))
	case greater, greater | equal:
		first, last = x+int64(bit(accepted == greater)), math.MaxInt64
	}
	if accepted == less && x == math.MinInt64 || accepted == greater && x == math.MaxInt64 {
		return rows[:0]
	}
	kept, span := 0, uint64(last-first)
	for _, row := range rows {
		rows[kept] = row
		kept += bit(uint64(values[row]-first) <= span)
	}
	return rows[:kept]
}

func keepFloats(rows []uint32, values []float64, accepted outcomes, x float64) []uint32 {
	kept := 0
	for _, row := range rows {
		rows[kept] = row
		kept += accepted.admit(bit(values[row] > x) - bit(values[row] < x))
	}
	return rows[:kept]
}

func keepText(rows []uint32, v *column.Vector, wanted bool, text string) []uint32 {
	if wanted && text != "" {
		rows = keepAlike(rows, v, text)
	}
	kept, offsets, data := 0, v.Offsets, v.Data
	for _, row := range rows {
		rows[kept] = row
		kept += bit((string(data[offsets[row]:offsets[row+1]]) == text) == wanted)
	}
	return rows[:kept]
}

// keepAlike cheaply drops most rows that are not text: those of another length or last byte.
func keepAlike(rows []uint32, v *column.Vector, text string) []uint32 {
	kept, offsets, data := 0, v.Offsets, v.Data
	if len(data) == 0 {
		return rows[:0]
	}
	length, last := uint32(len(text)), text[len(text)-1]
	for _, row := range rows {
		end := offsets[row+1]
		rows[kept] = row
		kept += bit(((end-offsets[row])^length)|uint32(data[max(end, 1)-1]^last) == 0)
	}
	return rows[:kept]
}
