package columnfile

import (
	"encoding/binary"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/rle"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/parquetcheck"
)

// The definition levels of a list column. Those of other columns are 0 for a null and 1 for a value.
const (
	nullList = iota
	emptyList
	nullItem
	presentItem
)

// The bits that a level takes.
const (
	flagWidth = 1 // repetition levels, and the definition levels of all but lists
	listWidth = 2
)

// appendSized appends b after its length, as levels and truth values are stored.
func appendSized(dst, b []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(b))), b...)
}

// run returns the RLE encoding of count times value, for widths of 1 to 8 bits.
func run(value byte, count int) []byte {
	return append(binary.AppendUvarint(nil, uint64(count)<<1), value)
}

// decodeLevels adds the count levels of src to dst.
func decodeLevels(dst, src []byte, width, count int) ([]byte, error) {
	if err := parquetcheck.Runs(src, width, count); err != nil {
		return dst, err
	}
	dst = slices.Grow(dst, count)
	_, err := (&rle.Encoding{BitWidth: width}).DecodeLevels(dst[len(dst):], src)
	return dst[:len(dst)+count], err
}

// listLevels has a slot for each item, and one for each row without items.
type listLevels struct {
	repetition []byte // 0 where a row starts
	definition []byte
}

// shred sets l to the levels of the rows of lists, and returns their items in order.
func (l *listLevels) shred(lists []*column.Vector) []*column.Vector {
	l.repetition, l.definition = l.repetition[:0], l.definition[:0]
	parts := make([]*column.Vector, 0, len(lists))
	for _, v := range lists {
		var taken []uint32
		for row := range v.Len() {
			items, from, to := v.List(row)
			switch {
			case v.Null(row):
				l.add(0, nullList)
			case from == to:
				l.add(0, emptyList)
			default:
				for i := from; i < to; i++ {
					level := byte(presentItem)
					if items.Null(i) {
						level = nullItem
					}
					l.add(byte(min(i-from, 1)), level)
					taken = append(taken, uint32(i))
				}
			}
		}
		if len(taken) > 0 {
			items, _, _ := v.List(0)
			parts = append(parts, items.Take(taken))
		}
	}
	return parts
}

func (l *listLevels) add(repetition, definition byte) {
	l.repetition, l.definition = append(l.repetition, repetition), append(l.definition, definition)
}

// cut removes whole rows of about the given slots from the front of l, and
// returns them with the number of their items.
func (l *listLevels) cut(slots int) (front listLevels, items int) {
	end := min(slots, len(l.repetition))
	for end < len(l.repetition) && l.repetition[end] != 0 {
		end++
	}
	front = listLevels{l.repetition[:end], l.definition[:end]}
	*l = listLevels{l.repetition[end:], l.definition[end:]}
	for _, level := range front.definition {
		if level >= nullItem {
			items++
		}
	}
	return front, items
}

// assemble returns the flat list vector that l describes, still without its
// Items, and for each item 1 if it is present and 0 if it is null.
func (l *listLevels) assemble(t column.Type, rows int) (lists *column.Vector, defined []byte) {
	lists = &column.Vector{Type: t, Offsets: make([]uint32, 0, rows+1)}
	defined = make([]byte, 0, len(l.definition))
	for slot, level := range l.definition {
		if l.repetition[slot] == 0 {
			lists.Offsets = append(lists.Offsets, uint32(len(defined)))
		}
		switch level {
		case nullList:
			lists.Nulls = append(column.Extend(lists.Nulls, len(lists.Offsets)-1), true)
		case nullItem, presentItem:
			defined = append(defined, level-nullItem)
		}
	}
	if len(lists.Nulls) > 0 {
		lists.Nulls = column.Extend(lists.Nulls, rows)
	}
	lists.Offsets = append(lists.Offsets, uint32(len(defined)))
	return lists, defined
}
