package columnfile

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/shared/column"
)

var errMiscounted = errors.New("the values are not as many as declared")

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
		err = errMiscounted
	}
	if err != nil {
		return nil, corrupt("%v", err)
	}
	return v, nil
}

func (r *chunkReader) read(dictionary *page, pages []page, rows int) (*column.Vector, error) {
	slots, nulls := int(r.chunk.NumValues), int(r.chunk.Statistics.NullCount)
	perLevel := r.chunk.SizeStatistics.DefinitionLevelHistogram
	if nulls == slots && (!r.typ.List || len(perLevel) > 0 && perLevel[nullList] == int64(slots)) {
		return column.AllNull(r.typ, rows), nil
	}
	dict, err := r.readDictionary(dictionary)
	switch {
	case err != nil:
		return nil, err
	case dict == nil:
		r.values = r.arena.Vector(r.typ.Item(), slots, int(r.chunk.TotalUncompressedSize))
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
			return &column.Vector{Type: item, Ints: []int64{least}}, nil // a constant, whose pages are not decoded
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
	dict := r.arena.Vector(item, p.slots+1, len(body))
	if decodePlain(dict, body); dict.Len() != p.slots {
		return nil, errMiscounted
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
		v.Ints, err = decodeInto(zeroed(v.Ints, p.present), p.present, body, new(delta.BinaryPackedEncoding).DecodeInt64)
	case p.encoding == format.DeltaLengthByteArray && layout == column.InData:
		err = decodeStrings(v, body, p.present)
	case p.encoding == format.Plain:
		decodePlain(v, body)
	default:
		err = fmt.Errorf("unexpected encoding %s", p.encoding)
	}
	if err == nil && v.Len() != want {
		err = errMiscounted
	}
	return err
}

// readLevels takes the levels from the front of a page's body, and returns the rest.
func (r *chunkReader) readLevels(body []byte, slots int) (rest []byte, err error) {
	width := flagWidth
	var encoded []byte
	if r.typ.List {
		width = listWidth
		if encoded, body, err = cutSized(body); err != nil {
			return nil, err
		}
		if r.levels.repetition, err = decodeLevels(r.levels.repetition, encoded, flagWidth, slots); err != nil {
			return nil, err
		}
	}
	encoded, rest, err = cutSized(body)
	if err == nil && (r.typ.List || r.chunk.Statistics.NullCount > 0) {
		r.levels.definition, err = decodeLevels(r.levels.definition, encoded, width, slots)
	}
	return rest, err
}

// zeroed clears room for count more values: parquet-go's delta decoder skips what it takes to be zero.
func zeroed[T any](dst []T, count int) []T {
	clear(dst[len(dst):min(len(dst)+count, cap(dst))])
	return dst
}

// decodeInto has decode put count values into the spare capacity of dst.
func decodeInto[T any, D int32 | int64](dst []T, count int, src []byte, decode func([]D, []byte) ([]D, error)) ([]T, error) {
	if count > cap(dst)-len(dst) {
		return dst, errMiscounted
	}
	decoded, err := decode(unsafecast.Slice[D](dst[len(dst):len(dst)+count]), src)
	if err == nil && len(decoded) != count {
		err = errMiscounted
	}
	return dst[:len(dst)+count], err
}

func decodeIndexes(v *column.Vector, src []byte, count int) (err error) {
	decode := new(rle.DictionaryEncoding).DecodeInt32
	if v.Type == column.Bool() {
		if src, _, err = cutSized(src); err != nil {
			return err
		}
		decode = (&rle.Encoding{BitWidth: flagWidth}).DecodeInt32
	}
	// Only the checksum keeps an index within the dictionary: comparing each would slow a scan by about a tenth.
	v.Codes, err = decodeInto(v.Codes, count, src, decode)
	return err
}

// decodeStrings reads DELTA_LENGTH_BYTE_ARRAY: all the lengths, then all the bytes.
func decodeStrings(v *column.Vector, src []byte, count int) (err error) {
	first := len(v.Offsets)
	if v.Offsets, err = decodeInto(zeroed(v.Offsets, count), count, src, new(delta.BinaryPackedEncoding).DecodeInt32); err != nil {
		return err
	}
	end, ends := int64(len(v.Data)), v.Offsets[first:]
	for i, length := range ends {
		end += int64(length)
		ends[i] = uint32(end)
	}
	size := end - int64(len(v.Data))
	if size > int64(len(src)) {
		return errors.New("a page ends within its strings")
	}
	v.Data = append(v.Data, src[len(src)-int(size):]...)
	return nil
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
	if len(defined) > 0 && bytes.Count(defined, []byte{1}) != v.Len() {
		return nil, errMiscounted
	}
	if len(defined) > v.Len() {
		insertNulls(v, defined)
	}
	if v.Type == column.Bool() {
		v = v.Flat()
	}
	return v, nil
}
