package columnfile

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/parquetcheck"
)

// chunkReader decodes the values of a chunk straight into the memory of the
// result, one after another, and makes room for the nulls at the end.
type chunkReader struct {
	chunk   *format.ColumnMetaData
	typ     column.Type
	scratch *[]byte
	arena   *column.Arena

	levels listLevels     // of a column that is no list: only definition, and only if it has nulls
	values *column.Vector // flat or coded
}

func readChunk(stored []byte, chunk *format.ColumnMetaData, t column.Type, rows int, scratch *[]byte, arena *column.Arena) (*column.Vector, error) {
	dictionary, pages, err := splitPages(stored, chunk)
	if err != nil {
		return nil, err
	}
	r := chunkReader{chunk: chunk, typ: t, scratch: scratch, arena: arena}
	v, err := r.read(dictionary, pages, rows)
	if err == nil && v.Len() != rows {
		err = parquetcheck.ErrMiscounted
	}
	if err != nil {
		return nil, corrupt("%v", err)
	}
	return v, nil
}

func (r *chunkReader) read(dictionary *page, pages []page, rows int) (*column.Vector, error) {
	slots, nulls := int(r.chunk.NumValues), int(r.chunk.Statistics.NullCount)
	size, counted := 0, 0
	for _, p := range pages {
		size, counted = size+p.size, counted+p.slots
	}
	if slots != counted || slots < rows || slots > maxValues || slots > rows && !r.typ.List {
		return nil, parquetcheck.ErrMiscounted
	}
	perLevel := r.chunk.SizeStatistics.DefinitionLevelHistogram
	if nulls == slots && (!r.typ.List || len(perLevel) > 0 && perLevel[nullList] == int64(slots)) {
		return column.AllNull(r.typ, rows), nil
	}
	dict, err := r.readDictionary(dictionary)
	switch {
	case err != nil:
		return nil, err
	case dict == nil:
		r.values = r.arena.Vector(r.typ.Item(), slots, size)
	case nulls == 0 && !r.typ.List && dict.Len() == 1:
		return column.Repeat(dict, rows), nil
	default:
		r.values = column.Coded(dict, r.arena.Codes(slots))
	}
	for i := range pages {
		if err := r.readPage(&pages[i]); err != nil {
			return nil, err
		}
	}
	if r.typ.List {
		return r.finishLists(rows)
	}
	return r.finishValues(r.levels.definition)
}

// readDictionary returns nil if the values are not indexes.
func (r *chunkReader) readDictionary(p *page) (*column.Vector, error) {
	item := r.typ.Item()
	if item == column.Bool() {
		least, most, _ := intBounds(&r.chunk.Statistics, item)
		if least == most && r.chunk.Statistics.NullCount == 0 && !r.typ.List {
			return &column.Vector{Type: item, Ints: []int64{least & 1}}, nil // a constant, whose pages are not decoded
		}
		return &column.Vector{Type: item, Ints: []int64{0, 1}}, nil
	}
	if p == nil {
		return nil, nil
	}
	body, err := p.body(r.chunk.Codec, r.scratch)
	if err != nil {
		return nil, err
	}
	dict := r.arena.Vector(item, min(p.slots, len(body))+1, len(body))
	if decodePlain(dict, body); dict.Len() != p.slots {
		return nil, parquetcheck.ErrMiscounted
	}
	return dict, nil
}

func (r *chunkReader) readPage(p *page) error {
	body, err := p.body(r.chunk.Codec, r.scratch)
	if err == nil {
		body, err = r.readLevels(body, p.slots)
	}
	if err != nil || p.present == 0 {
		return err
	}
	v, want := r.values, r.values.Len()+p.present
	switch coded, layout := v.Dict != nil, v.Type.Layout(); {
	case coded:
		err = decodeIndexes(v, body, p.present)
	case p.encoding == format.DeltaBinaryPacked && layout == column.InInts:
		v.Ints, err = decodeDeltas(v.Ints, p.present, body, new(delta.BinaryPackedEncoding).DecodeInt64)
	case p.encoding == format.DeltaLengthByteArray && layout == column.InData:
		err = decodeStrings(v, body, p.present)
	case p.encoding == format.Plain:
		decodePlain(v, body)
	default:
		err = fmt.Errorf("unexpected encoding %s", p.encoding)
	}
	if err == nil && v.Len() != want {
		err = parquetcheck.ErrMiscounted
	}
	return err
}

// readLevels takes the levels from the front of a page's body, and returns the rest.
func (r *chunkReader) readLevels(body []byte, slots int) (rest []byte, err error) {
	width := flagWidth
	var encoded []byte
	if r.typ.List {
		width = listWidth
		if encoded, body, err = parquetcheck.CutSized(body); err != nil {
			return nil, err
		}
		if r.levels.repetition, err = decodeLevels(r.levels.repetition, encoded, flagWidth, slots); err != nil {
			return nil, err
		}
	}
	encoded, rest, err = parquetcheck.CutSized(body)
	if err == nil && (r.typ.List || r.chunk.Statistics.NullCount > 0) {
		r.levels.definition, err = decodeLevels(r.levels.definition, encoded, width, slots)
	}
	return rest, err
}

func (r *chunkReader) finishLists(rows int) (*column.Vector, error) {
	lists, defined := r.levels.assemble(r.typ, rows)
	items, err := r.finishValues(defined)
	if err != nil {
		return nil, err
	}
	if lists.Items = items; lists.Len() == rows && listsAlike(lists) {
		return column.Repeat(lists.Slice(0, 1).Compact(), rows), nil
	}
	return lists, nil
}

// listsAlike reports whether all rows of a flat list vector are plainly the same.
func listsAlike(lists *column.Vector) bool {
	length, codes := lists.Offsets[1], lists.Items.Codes
	for row, end := range lists.Offsets[1:] {
		if end-lists.Offsets[row] != length || lists.Null(row) != lists.Null(0) {
			return false
		}
	}
	return length == 0 || len(codes) > 0 && slices.Equal(codes[length:], codes[:len(codes)-int(length)])
}

// finishValues returns the values with a null wherever defined has a 0.
func (r *chunkReader) finishValues(defined []byte) (*column.Vector, error) {
	v := r.values
	if len(defined) > 0 && (bytes.Count(defined, []byte{1}) != v.Len() || bytes.Count(defined, []byte{0}) != len(defined)-v.Len()) {
		return nil, parquetcheck.ErrMiscounted
	}
	if len(defined) > v.Len() {
		insertNulls(v, defined)
	}
	if v.Type == column.Bool() {
		v = v.Flat()
	}
	return v, nil
}
