package columnfile_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/columnfile"
)

const (
	benchBlocks    = 24
	benchBlockRows = 32 << 10
)

func flat(t column.Type, rows int, add func(v *column.Vector, row int)) *column.Vector {
	v := column.New(t)
	for row := range rows {
		add(v, row)
	}
	return v
}

// skewedStrings returns a vector that is coded with a dictionary of its own.
func skewedStrings(r *rand.Rand, prefix string, distinct float64, rows int) *column.Vector {
	in, codes := column.NewInterner(column.String()), make([]uint32, rows)
	for i := range codes {
		codes[i] = in.Bytes(fmt.Append(nil, prefix, int(math.Pow(distinct+1, r.Float64()))))
	}
	return column.Coded(in.Values, codes)
}

// webEvents returns blocks like those that are archived as master data.
func webEvents() []*column.Block {
	const rows = benchBlockRows
	r := rand.New(rand.NewPCG(1, 1))
	var blocks []*column.Block
	for first := 0; first < benchBlocks*rows; first += rows {
		b := &column.Block{Rows: rows}
		ints := func(name string, t column.Type, value func(row int) int) {
			b.Add(name, flat(t, rows, func(v *column.Vector, row int) { v.AppendInt(int64(value(first + row))) }))
		}
		ints("ts", column.Timestamp(), func(row int) int { return 1000 * (1772323200000 + row*121 - r.IntN(2000)) })
		b.Add("site", skewedStrings(r, "site-", 50, rows))
		b.Add("event", skewedStrings(r, "event-", 5, rows))
		b.Add("path", skewedStrings(r, "/docs/page-", 5000, rows))
		b.Add("country", skewedStrings(r, "C", 60, rows))
		b.Add("device", skewedStrings(r, "device-", 3, rows))
		b.Add("browser", skewedStrings(r, "browser-", 6, rows))
		b.Add("user_id", flat(column.String(), rows, func(v *column.Vector, _ int) { v.AppendString(fmt.Sprint("u", r.IntN(1e6))) }))
		ints("duration_ms", column.Int(), func(int) int { return int(math.Exp(3 + 6*r.Float64()*r.Float64())) })
		ints("status", column.Int(), func(int) int { return 200 + 100*int(4*math.Pow(r.Float64(), 6)) })
		b.Add("revenue", flat(column.Float(), rows, func(v *column.Vector, _ int) {
			v.AppendFloat(float64(r.IntN(20)/19*r.IntN(20000)) / 100)
		}))
		b.Add("_extra", column.AllNull(column.String(), rows))
		b.Add("_epoch", column.RepeatInt(column.Int(), 1, rows))
		b.Add("_partition", column.RepeatInt(column.Int(), 0, rows))
		ints("_offset", column.Int(), func(row int) int { return row })
		blocks = append(blocks, b)
	}
	return blocks
}

// viewRows returns a block like a day of a view with sketches, a few of them large.
func viewRows() []*column.Block {
	const rows = 100_000
	source := rand.NewChaCha8([32]byte{})
	r := rand.New(source)
	b := &column.Block{Rows: rows}
	b.Add("time", flat(column.Timestamp(), rows, func(v *column.Vector, row int) { v.AppendInt(int64(row*24/rows) * 3600e6) }))
	b.Add("site", skewedStrings(r, "site-", 50, rows))
	b.Add("path", skewedStrings(r, "/docs/page-", 5000, rows))
	b.Add("count", flat(column.Int(), rows, func(v *column.Vector, _ int) { v.AppendInt(int64(1 / (r.Float64() + 1e-4))) }))
	b.Add("sum", flat(column.Float(), rows, func(v *column.Vector, _ int) { v.AppendFloat(r.Float64()) }))
	b.Add("sketch", flat(column.Bytes(), rows, func(v *column.Vector, _ int) {
		sketch := make([]byte, int(8/(r.Float64()+4e-4)))
		_, _ = source.Read(sketch)
		v.AppendBytes(sketch)
	}))
	return []*column.Block{b}
}

// measure reports the speed of work, in rows and in bytes of their file.
func measure(b *testing.B, rows int, file []byte, work func()) {
	b.SetBytes(int64(len(file)))
	b.ReportAllocs()
	for b.Loop() {
		work()
	}
	b.ReportMetric(float64(rows*b.N)/b.Elapsed().Seconds()/1e6, "Mrows/s")
	b.ReportMetric(float64(len(file))/float64(rows), "B/row")
}

func benchmarkFile(b *testing.B, blocks []*column.Block, names ...string) {
	fields := blocks[0].Fields()
	file := write(b, fields, blocks)
	rows := open(b, file).Rows(0)
	b.Run("write", func(b *testing.B) {
		measure(b, rows, file, func() {
			w := columnfile.NewWriter(io.Discard, fields)
			if err := errors.Join(w.WriteGroup(blocks...), w.Close()); err != nil {
				b.Fatal(err)
			}
		})
	})
	b.Run("read", func(b *testing.B) {
		measure(b, rows, file, func() { read(b, open(b, file), 0, names...) })
	})
}

func BenchmarkEvents(b *testing.B) {
	benchmarkFile(b, webEvents(), "ts", "site", "event", "path", "country", "device", "user_id", "duration_ms", "revenue")
}

func BenchmarkView(b *testing.B) { benchmarkFile(b, viewRows()) }

// BenchmarkColumnWriters is the yardstick: the same events through parquet-go's
// column writers, with the same encodings and no compression.
func BenchmarkColumnWriters(b *testing.B) {
	blocks := webEvents()
	group := parquet.Group{}
	for _, f := range blocks[0].Fields() {
		node, encoding := parquet.Leaf(parquet.Int64Type), parquet.RLEDictionary.Encoding()
		switch f.Type {
		case column.String():
			node = parquet.String()
		case column.Float():
			node = parquet.Leaf(parquet.DoubleType)
		}
		switch f.Name {
		case "ts", "_offset":
			encoding = parquet.DeltaBinaryPacked.Encoding()
		case "user_id":
			encoding = parquet.DeltaLengthByteArray.Encoding()
		}
		group[f.Name] = parquet.Optional(parquet.Encoded(node, parquet.LookupEncoding(encoding)))
	}
	schema := parquet.NewSchema("events", group)
	var file bytes.Buffer
	values := make([]parquet.Value, benchBlockRows)
	writeAll := func() {
		file.Reset()
		w := parquet.NewWriter(&file, schema)
		for _, block := range blocks {
			for c, out := range w.ColumnWriters() {
				boxValues(values, block.Column(schema.Columns()[c][0]), c)
				if _, err := out.WriteRowValues(values); err != nil {
					b.Fatal(err)
				}
			}
		}
		if err := w.Close(); err != nil {
			b.Fatal(err)
		}
	}
	writeAll()
	measure(b, benchBlocks*benchBlockRows, file.Bytes(), writeAll)
}

func boxValues(values []parquet.Value, v *column.Vector, index int) {
	layout := v.Type.Layout()
	for i := range values {
		switch {
		case v.Null(i):
			values[i] = parquet.NullValue().Level(0, 0, index)
		case layout == column.InInts:
			values[i] = parquet.Int64Value(v.Int(i)).Level(0, 1, index)
		case layout == column.InFloats:
			values[i] = parquet.DoubleValue(v.Float(i)).Level(0, 1, index)
		default:
			values[i] = parquet.ByteArrayValue(v.Bytes(i)).Level(0, 1, index)
		}
	}
}
