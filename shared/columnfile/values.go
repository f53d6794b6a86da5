package columnfile

import (
	"math/bits"
	"slices"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/shared/column"
)

// pageValues is the encoded values of one page. Its memory serves page after page.
type pageValues struct {
	encoding format.Encoding
	encoded  []byte
	runs     []byte // of indexes, before they are framed
	present  int    // rows that are not null
	defined  []byte // if any row is null: 0 for those and 1 for the others
}

// valueEncoder encodes the values of a chunk, a page at a time.
type valueEncoder interface {
	encode(page *pageValues, rows int) error
}

// indexEncoder encodes rows as indexes into a dictionary.
type indexEncoder struct {
	dictionary
}

func indexWidth(entries int) int { return bits.Len(uint(max(entries-1, 1))) }

func (e *indexEncoder) encode(page *pageValues, rows int) (err error) {
	codes := e.codes[:rows]
	e.codes = e.codes[rows:]
	if e.null != noNull {
		page.defined = column.Resize(page.defined, rows)
		codes = dropNulls(codes, e.null, page.defined)
	}
	if e.values.Type == column.Bool() {
		for i, code := range codes {
			codes[i] = uint32(e.values.Ints[code])
		}
	}
	width := indexWidth(e.values.Len())
	page.runs, err = (&rle.Encoding{BitWidth: width}).EncodeInt32(page.runs, unsafecast.Slice[int32](codes))
	page.setIndexes(e.values.Type, page.runs, width, len(codes))
	return err
}

// setIndexes frames RLE runs. Truth values have no dictionary: each is its own index.
func (p *pageValues) setIndexes(t column.Type, runs []byte, width, present int) {
	p.present = present
	if t == column.Bool() {
		p.encoding, p.encoded = format.RLE, appendSized(p.encoded[:0], runs)
	} else {
		p.encoding, p.encoded = format.RLEDictionary, append(append(p.encoded[:0], byte(width)), runs...)
	}
}

// dropNulls rewrites codes as if null had never had one, and marks the rows that remain in defined.
func dropNulls(codes []uint32, null uint32, defined []byte) []uint32 {
	kept := 0
	for i, code := range codes {
		var present byte
		if code != null {
			present = 1
		}
		if code > null {
			code--
		}
		codes[kept], defined[i] = code, present
		kept += int(present)
	}
	return codes[:kept]
}

// directEncoder encodes the values themselves.
type directEncoder struct {
	parts    []*column.Vector
	done     int            // rows of the first part
	extremes *column.Vector // of every page so far

	gathered, dense *column.Vector
	presentRows     []uint32
}

// newDirectEncoder reuses the memory of scratch, a flat vector of any type.
func newDirectEncoder(t column.Type, parts []*column.Vector, scratch *column.Vector) *directEncoder {
	*scratch = column.Vector{Type: t, Ints: scratch.Ints[:0], Floats: scratch.Floats[:0], Offsets: scratch.Offsets[:0], Data: scratch.Data[:0]}
	return &directEncoder{parts: parts, extremes: column.New(t), gathered: scratch, dense: column.New(t)}
}

func (e *directEncoder) encode(page *pageValues, rows int) (err error) {
	v := e.withoutNulls(e.gather(rows), page)
	if err := checkValues(v); err != nil {
		return err
	}
	appendExtremes(e.extremes, v)
	switch physical := physicalType(v.Type); {
	case page.present > 0 && physical == format.Int64:
		page.encoding = format.DeltaBinaryPacked
		page.encoded, err = new(delta.BinaryPackedEncoding).EncodeInt64(page.encoded, v.Ints)
	case page.present > 0 && physical == format.ByteArray:
		page.encoding = format.DeltaLengthByteArray
		page.encoded, err = new(delta.LengthByteArrayEncoding).EncodeByteArray(page.encoded, v.Data, v.Offsets)
	default:
		page.encoding, page.encoded = format.Plain, appendPlain(page.encoded[:0], v)
	}
	return err
}

// gather copies the next rows into one flat vector.
func (e *directEncoder) gather(rows int) *column.Vector {
	e.gathered.Reset()
	var piece column.Vector
	for rows > 0 {
		v := e.parts[0]
		n := min(rows, v.Len()-e.done)
		v.SliceInto(&piece, e.done, e.done+n)
		e.gathered.Append(&piece)
		if rows, e.done = rows-n, e.done+n; e.done == v.Len() {
			e.parts, e.done = e.parts[1:], 0
		}
	}
	return e.gathered
}

func (e *directEncoder) withoutNulls(v *column.Vector, page *pageValues) *column.Vector {
	page.present = v.Len()
	if !slices.Contains(v.Nulls, true) {
		return v
	}
	page.defined, e.presentRows = column.Extend(page.defined[:0], v.Len()), e.presentRows[:0]
	for row, null := range v.Nulls {
		if !null {
			page.defined[row], e.presentRows = 1, append(e.presentRows, uint32(row))
		}
	}
	page.present = len(e.presentRows)
	return v.Take(e.presentRows).FlatIn(e.dense)
}

// dataBytes returns the length of all the strings or bytes of parts.
func dataBytes(parts []*column.Vector) int64 {
	var size int64
	for _, v := range parts {
		switch {
		case v.Type.Layout() != column.InData:
		case v.Dict == nil:
			size += int64(v.Offsets[v.Len()] - v.Offsets[0])
		default:
			for _, code := range v.Codes {
				size += int64(v.Dict.Offsets[code+1] - v.Dict.Offsets[code])
			}
		}
	}
	return size
}
