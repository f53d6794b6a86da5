package columnfile

import (
	"bufio"
	"bytes"
	"errors"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/column/columntest"
	"github.com/millrace/millrace/shared/fuzztest"
)

func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// FuzzFile writes a block, and demands it back or, after damage, ErrCorrupt.
func FuzzFile(f *testing.F) {
	for i, field := range columntest.Fields() {
		f.Add(columntest.Body(columntest.NewGenerator(1).Block([]column.Field{field}, 3)), uint16(9*i), byte(i))
	}
	f.Fuzz(func(t *testing.T, body []byte, at uint16, flip byte) {
		fuzztest.LimitMemory(t, len(body))
		want := columntest.FromBody(body)
		if want == nil || want.Rows == 0 || len(want.Columns) != 1 {
			return
		}
		want.Names[0] = "x"
		var written bytes.Buffer
		if w := NewWriter(&written, want.Fields()); w.WriteGroup(want) != nil || w.Close() != nil {
			return
		}
		file := written.Bytes()
		file[int(at)%len(file)] ^= flip
		var got *column.Block
		r, err := Open(bytes.NewReader(file), int64(len(file)))
		if err == nil {
			got, err = r.Read(0)
		}
		if err == nil {
			columntest.RequireBlock(t, got, want)
		} else if flip == 0 || !errors.Is(err, column.ErrCorrupt) {
			t.Fatal(err)
		}
	})
}

// FuzzPages reads a chunk whose checksum is right, and whose levels, counts and values need not agree.
func FuzzPages(f *testing.F) {
	const plain, indexes, deltas = 0, 1, 2
	f.Add(byte(1), byte(plain), byte(2), byte(1), []byte{1, 0}, []byte("12345678"), []byte{})
	f.Add(byte(10), byte(indexes), byte(2), byte(0), []byte{1, 1}, []byte("\x01\x00\x00\x00a\x00\x00\x00\x00"), []byte{0, 1})
	f.Add(byte(10), byte(indexes), byte(2), byte(0), []byte{1, 1}, []byte("\x01\x00\x00\x00a\x00\x00\x00\x00"), []byte{0, 2})
	f.Add(byte(22), byte(deltas), byte(1), byte(1), []byte{3, 6}, []byte("ab"), []byte{2})
	f.Fuzz(func(t *testing.T, kind, how, rows, nulls byte, levels, values, numbers []byte) {
		fuzztest.LimitMemory(t, len(levels)+len(values)+len(numbers))
		if rows == 0 || len(levels) == 0 {
			return
		}
		field := column.Field{Name: "x", Type: columntest.Types()[int(kind)%len(columntest.Types())]}
		var stored bytes.Buffer
		w := pageWriter{out: bufio.NewWriter(&stored), offset: int64(len(magic))}
		w.beginChunk(field, nil)
		body, encoding := fuzzedLevels(levels, field.Type.List), format.Plain
		small, large := make([]int32, len(numbers)), make([]int64, len(numbers))
		for i, n := range numbers {
			small[i], large[i] = int32(int8(n)), int64(n)
		}
		switch {
		case field.Type.Item() == column.Bool():
			for i := range small {
				small[i] &= 1
			}
			body, encoding = appendSized(body, sure((&rle.Encoding{BitWidth: 1}).EncodeInt32(nil, small))), format.RLE
		case how%3 == indexes:
			for i, n := range numbers {
				small[i] = int32(n)
			}
			_ = w.dictionaryPage(values, int(rows))
			body, encoding = append(body, sure(new(rle.DictionaryEncoding).EncodeInt32(nil, small))...), format.RLEDictionary
		case how%3 == deltas && field.Type.Item().Layout() == column.InData:
			body, encoding = append(append(body, sure(new(delta.BinaryPackedEncoding).EncodeInt32(nil, small))...), values...), format.DeltaLengthByteArray
		case how%3 == deltas:
			body, encoding = append(body, sure(new(delta.BinaryPackedEncoding).EncodeInt64(nil, large))...), format.DeltaBinaryPacked
		default:
			body = append(body, values...)
		}
		if err := errors.Join(w.dataPage(body, encoding, len(levels), len(levels)-int(nulls)), w.out.Flush()); err != nil {
			t.Fatal(err)
		}
		v, err := readChunk(stored.Bytes(), new(w.endChunk()), field.Type, int(rows), new([]byte), nil)
		if err == nil && len(columntest.Values(v)) != int(rows) || err != nil && !errors.Is(err, column.ErrCorrupt) {
			t.Errorf("got %v, %v", v, err)
		}
	})
}

// fuzzedLevels takes each byte's low bits as a definition level, and the next bit as a repetition level.
func fuzzedLevels(levels []byte, list bool) (body []byte) {
	encode := func(shift, width int) []byte {
		some := make([]byte, len(levels))
		for i, level := range levels {
			some[i] = level >> shift & (1<<width - 1)
		}
		return sure((&rle.Encoding{BitWidth: width}).EncodeLevels(nil, some))
	}
	if list {
		return appendSized(appendSized(nil, encode(listWidth, flagWidth)), encode(0, listWidth))
	}
	return appendSized(nil, encode(0, flagWidth))
}
