package dedupe

import (
	"slices"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/eventlog"
)

// Repeats is the positions of events that do not count. It does not change.
type Repeats map[eventlog.Stream][]int64

// NewRepeats collects blocks of positions.
func NewRepeats(blocks ...*column.Block) Repeats {
	r := Repeats{}
	for _, b := range blocks {
		for row := range b.Rows {
			stream := eventlog.Stream{Epoch: b.Columns[0].Int(row), Partition: b.Columns[1].Int(row)}
			r[stream] = append(r[stream], b.Columns[2].Int(row))
		}
	}
	for _, offsets := range r {
		slices.Sort(offsets)
	}
	return r
}

// Select adds to a selection what Drop needs.
func (r Repeats) Select(want eventlog.Selection) eventlog.Selection {
	if len(r) > 0 {
		want.Columns = append(eventlog.WithoutPositions(want.Columns), eventlog.PositionColumns()...)
	}
	return want
}

// Drop returns the events that count.
func (r Repeats) Drop(events *column.Block) *column.Block {
	if len(r) == 0 {
		return events
	}
	at := events.Only(eventlog.PositionColumns()).Columns
	rows := make([]uint32, 0, events.Rows)
	var ( // offsets mostly rise, so ahead is mostly just walked
		last       = eventlog.Stream{Epoch: -1}
		lastOffset int64
		ahead      []int64
	)
	for row := range events.Rows {
		stream, offset := eventlog.Stream{Epoch: at[0].Int(row), Partition: at[1].Int(row)}, at[2].Int(row)
		if stream != last || offset < lastOffset {
			ahead = r[stream]
		}
		if len(ahead) > 0 && ahead[0] < offset {
			skip, _ := slices.BinarySearch(ahead, offset)
			ahead = ahead[skip:]
		}
		if last, lastOffset = stream, offset; len(ahead) == 0 || ahead[0] != offset {
			rows = append(rows, uint32(row))
		}
	}
	if len(rows) == events.Rows {
		return events
	}
	return events.Take(rows)
}
