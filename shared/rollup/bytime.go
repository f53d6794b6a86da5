package rollup

import (
	"cmp"
	"iter"
	"slices"
	"sort"

	"github.com/millrace/millrace/shared/calendar"
	"github.com/millrace/millrace/shared/column"
)

// ExportByDay yields the partial result of a rollup with buckets as one block
// for each UTC day, sorted by time and sharing no memory with another.
func (t *Table) ExportByDay() iter.Seq2[int64, *column.Block] {
	return func(yield func(int64, *column.Block) bool) {
		b := t.Export()
		times := b.Columns[0]
		if flat := times.Flat().Ints; len(flat) > 0 && slices.IsSorted(flat) && calendar.DayOf(flat[0]).Contains(flat[len(flat)-1]) {
			yield(calendar.DayOf(flat[0]).From, b)
			return
		}
		for order := byTime(times); len(order) > 0; {
			day := calendar.Floor(times.Int(int(order[0])), calendar.Day)
			end := sort.Search(len(order), func(i int) bool { return times.Int(int(order[i])) >= day+calendar.Day })
			if !yield(day, copyRows(b, order[:end])) {
				return
			}
			order = order[end:]
		}
	}
}

// byTime returns the rows in order of time, by a counting sort over the distinct times.
func byTime(times *column.Vector) []uint32 {
	distinct := column.NewInterner(times.Type)
	codes := distinct.Intern(nil, times)
	ascending, next := make([]uint32, distinct.Len()), make([]uint32, distinct.Len())
	for code := range ascending {
		ascending[code] = uint32(code)
	}
	slices.SortFunc(ascending, func(a, b uint32) int { return cmp.Compare(distinct.Values.Ints[a], distinct.Values.Ints[b]) })
	for _, code := range codes {
		next[code]++
	}
	var start uint32
	for _, code := range ascending {
		next[code], start = start, start+next[code]
	}
	order := make([]uint32, len(codes))
	for row, code := range codes {
		order[next[code]] = uint32(row)
		next[code]++
	}
	return order
}

func copyRows(b *column.Block, rows []uint32) *column.Block {
	out := b.Take(rows)
	for i, v := range out.Columns {
		if b.Columns[i].Dict == nil {
			out.Columns[i] = v.Flat()
		} else {
			out.Columns[i] = v.Compact()
		}
	}
	return out
}

// between returns the rows of a partial result, sorted by time, whose buckets start in span.
func between(sorted *column.Block, span calendar.Span) *column.Block {
	times := sorted.Column(Time)
	firstFrom := func(t int64) int { return sort.Search(sorted.Rows, func(i int) bool { return times.Int(i) >= t }) }
	return sorted.Slice(firstFrom(span.From), firstFrom(span.To))
}
