package eventlog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/millrace/millrace/shared/column"
)

// Stream is one partition in one life of a log. With an offset, it is a position.
type Stream struct {
	Epoch, Partition int64
}

func (s Stream) String() string { return fmt.Sprintf("%d/%d", s.Epoch, s.Partition) }

// MarshalText spells a stream as epoch/partition.
func (s Stream) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (s *Stream) UnmarshalText(text []byte) error {
	if _, err := fmt.Sscanf(string(text), "%d/%d", &s.Epoch, &s.Partition); err != nil {
		return fmt.Errorf("cannot read %q as epoch/partition: %w", text, err)
	}
	return nil
}

// Cut is the next offset of each stream; that of an absent stream is 0. Layers
// divide events by a cut, never by their time. Methods do not change a cut.
type Cut map[Stream]int64

// Behind returns how many offsets c lacks to reach end.
func (c Cut) Behind(end Cut) int64 {
	var lag int64
	for stream, next := range end {
		lag += max(next-c[stream], 0)
	}
	return lag
}

// Covers reports whether everything before other is before c.
func (c Cut) Covers(other Cut) bool { return c.Behind(other) == 0 }

// Max returns the cut that covers both.
func (c Cut) Max(other Cut) Cut {
	out := make(Cut, len(c))
	maps.Copy(out, c)
	for stream, next := range other {
		if next > out[stream] {
			out[stream] = next
		}
	}
	return out
}

// Only returns the cut of some streams.
func (c Cut) Only(keep func(Stream) bool) Cut {
	out := c.Max(nil)
	maps.DeleteFunc(out, func(s Stream, _ int64) bool { return !keep(s) })
	return out
}

// Streams returns the streams, oldest epoch first.
func (c Cut) Streams() []Stream {
	return slices.SortedFunc(maps.Keys(c), func(a, b Stream) int {
		return cmp.Or(cmp.Compare(a.Epoch, b.Epoch), cmp.Compare(a.Partition, b.Partition))
	})
}

// The columns that hold a row's position.
const (
	EpochColumn     = "_epoch"
	PartitionColumn = "_partition"
	OffsetColumn    = "_offset"
)

// PositionFields returns the columns of a position, most significant first.
func PositionFields() []column.Field {
	return []column.Field{
		{Name: EpochColumn, Type: column.Int()}, {Name: PartitionColumn, Type: column.Int()}, {Name: OffsetColumn, Type: column.Int()},
	}
}

// PositionColumns returns the names of PositionFields.
func PositionColumns() []string { return []string{EpochColumn, PartitionColumn, OffsetColumn} }

// WithoutPositions returns the names that are not those of position columns.
func WithoutPositions(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(PositionColumns(), name) })
}

// AddPositions gives the rows of b their positions.
func AddPositions(b *column.Block, stream Stream, offsets []int64) {
	b.Add(EpochColumn, column.RepeatInt(column.Int(), stream.Epoch, b.Rows))
	b.Add(PartitionColumn, column.RepeatInt(column.Int(), stream.Partition, b.Rows))
	b.Add(OffsetColumn, &column.Vector{Type: column.Int(), Ints: offsets})
}

// PositionAt returns the position of one row of b.
func PositionAt(b *column.Block, row int) (Stream, int64) {
	return Stream{b.Column(EpochColumn).Int(row), b.Column(PartitionColumn).Int(row)}, b.Column(OffsetColumn).Int(row)
}

// Between returns the rows of b that are past from and before to.
func Between(b *column.Block, from, to Cut) *column.Block {
	epochs, partitions, offsets := b.Column(EpochColumn), b.Column(PartitionColumn), b.Column(OffsetColumn)
	rows := make([]uint32, 0, b.Rows)
	last, first, next := Stream{Epoch: -1}, int64(0), int64(0)
	for row := range b.Rows {
		if stream := (Stream{epochs.Int(row), partitions.Int(row)}); stream != last {
			last, first, next = stream, from[stream], to[stream]
		}
		if offset := offsets.Int(row); offset >= first && offset < next {
			rows = append(rows, uint32(row))
		}
	}
	if len(rows) == b.Rows {
		return b
	}
	return b.Take(rows)
}
