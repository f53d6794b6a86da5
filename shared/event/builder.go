package event

import (
	"slices"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/millrace/millrace/shared/column"
)

// stagedRows is how many events are staged before their values are stored.
const stagedRows = 256

// builder collects the values of one column. They are staged first, where a
// rejected event is simply overwritten, and then stored many at a time, in
// loops that are short and predictable. Lists are stored at once.
type builder struct {
	texts  *[stagedRows][]byte // of a string column; nil is null
	words  *[stagedRows]int64  // of numbers, and the bits of floats
	absent *[stagedRows]bool

	rows int // up to the last value stored
	flat *column.Vector

	// A string column is coded until its values turn out not to repeat.
	coded bool
	dict  *column.Interner
	codes []uint32

	null *column.Vector // one null
	view column.Vector
}

func newBuilder(t column.Type) builder {
	b := builder{flat: column.New(t), null: column.AllNull(t, 1).Dict}
	switch {
	case t == column.String():
		b.texts, b.dict, b.coded = new([stagedRows][]byte), column.NewInterner(t), true
	case !t.List:
		b.words, b.absent = new([stagedRows]int64), new([stagedRows]bool)
	}
	return b
}

func (b *builder) reset() {
	b.rows, b.codes = 0, b.codes[:0]
	b.flat.Reset()
	if b.dict != nil {
		clear(b.texts[:])
		b.dict.Reset()
		b.coded = true
	}
}

// padTo adds nulls. They are left until a value follows, so a column that has none stays a constant.
func (b *builder) padTo(rows int) {
	for ; b.rows < rows; b.rows++ {
		if b.coded {
			b.codes = append(b.codes, b.dict.Null())
		} else {
			b.flat.AppendNull()
		}
	}
}

// store appends n staged values, the first of which is the given row.
func (b *builder) store(first, n int) {
	switch {
	case b.texts != nil && slices.ContainsFunc(b.texts[:n], func(text []byte) bool { return text != nil }):
		b.padTo(first)
		b.storeTexts(b.texts[:n])
	case b.words != nil && slices.Contains(b.absent[:n], false):
		b.padTo(first)
		staged := column.Vector{Type: b.flat.Type, Ints: b.words[:n]}
		if staged.Type.Kind == column.KindFloat {
			staged.Ints, staged.Floats = nil, unsafecast.Slice[float64](staged.Ints)
		}
		if slices.Contains(b.absent[:n], true) {
			staged.Nulls = b.absent[:n]
		}
		b.flat.Append(&staged)
	default:
		return
	}
	b.rows += n
}

func (b *builder) storeTexts(texts [][]byte) {
	if !b.coded {
		for _, text := range texts {
			if text == nil {
				b.flat.AppendNull()
			} else {
				b.flat.AppendBytes(text)
			}
		}
		return
	}
	if b.codes = b.dict.InternTexts(b.codes, texts); b.hardlyRepeats() {
		b.flat.Append(column.Coded(b.dict.Values, b.codes))
		b.coded = false
	}
}

// hardlyRepeats reports whether the column seems to draw on more values than a
// dictionary pays for. Among n draws from k equally likely values, about n²/2k repeat.
func (b *builder) hardlyRepeats() bool {
	const leastSample, mostValues = 1024, 1 << 15
	rows := int64(len(b.codes))
	return rows >= leastSample && rows-int64(b.dict.Len()) < min(rows*rows/(2*mostValues), rows/2)
}

// textBytes returns about how many bytes the stored strings take, their codes or offsets aside.
func (b *builder) textBytes() int {
	v := b.flat
	if b.coded {
		v = b.dict.Values
	} else if v.Items != nil {
		v = v.Items
	}
	return len(v.Data)
}

// vector returns the column, which is valid until the builder next changes.
func (b *builder) vector(rows int) *column.Vector {
	switch {
	case rows == 0:
		return b.flat
	case b.rows == 0:
		b.view = *column.Repeat(b.null, rows)
		return &b.view
	}
	b.padTo(rows)
	if !b.coded {
		return b.flat
	}
	b.view = *column.Coded(b.dict.Values, b.codes)
	return &b.view
}
