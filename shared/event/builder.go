package event

import "github.com/millrace/millrace/shared/column"

// builder collects the values of one column. It learns of nulls only from the
// gaps between the rows that it is given, so an absent field costs nothing.
type builder struct {
	rows int // up to the last value
	flat *column.Vector

	// A string column is coded until its values turn out not to repeat.
	coded   bool
	dict    *column.Interner
	codes   []uint32
	entries uint32 // the codes up to the highest given to a string

	null *column.Vector // one null
	view column.Vector
}

func newBuilder(t column.Type) builder {
	b := builder{flat: column.New(t), null: column.AllNull(t, 1).Dict}
	if t == column.String() {
		b.dict, b.coded = column.NewInterner(t), true
	}
	return b
}

func (b *builder) reset() {
	b.rows, b.entries, b.codes = 0, 0, b.codes[:0]
	b.flat.Reset()
	if b.dict != nil {
		b.dict.Reset()
		b.coded = true
	}
}

// begin readies the builder for the value of the given row.
func (b *builder) begin(row int) {
	if b.rows != row {
		b.padTo(row)
	}
	b.rows++
}

func (b *builder) padTo(rows int) {
	for ; b.rows < rows; b.rows++ {
		if b.coded {
			b.codes = append(b.codes, b.dict.Null())
		} else {
			b.flat.AppendNull()
		}
	}
}

// addString returns about how many bytes the column grew by, its code or offset aside.
func (b *builder) addString(row int, text []byte) int {
	b.begin(row)
	if !b.coded {
		b.flat.AppendBytes(text)
		return len(text)
	}
	code := b.dict.Bytes(text)
	b.codes = append(b.codes, code)
	if code < b.entries {
		return 0
	}
	b.entries = code + 1
	if b.hardlyRepeats() {
		b.flat.Append(column.Coded(b.dict.Values, b.codes))
		b.coded = false
	}
	return len(text) + 4
}

// hardlyRepeats reports whether the column seems to draw on more values than a
// dictionary pays for. Among n draws from k equally likely values, about n²/2k repeat.
func (b *builder) hardlyRepeats() bool {
	const leastSample, mostValues = 1024, 1 << 15
	rows, repeats := int64(b.rows), int64(b.rows)-int64(b.entries)
	return rows >= leastSample && repeats < min(rows*rows/(2*mostValues), rows/2)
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
