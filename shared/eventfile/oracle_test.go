package eventfile_test

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
)

type address struct {
	Country *string `json:"country,omitempty" parquet:"country,dict"`
	Zip     string  `json:"zip" parquet:"zip"`
}

type order struct {
	At      time.Time `json:"at" parquet:"at,timestamp(microsecond)"`
	ID      int64     `json:"id" parquet:"id,delta"`
	Note    string    `json:"note" parquet:"note"`
	Weight  *float64  `json:"weight,omitempty" parquet:"weight"`
	Paid    bool      `json:"paid" parquet:"paid"`
	Tags    []string  `json:"tags" parquet:"tags,list"`
	Address address   `json:"address" parquet:"address"`
}

const orderFields = "id:int note:string weight:float paid:bool tags:string[] country:string:address.country"

func marshal(value any) string {
	var text strings.Builder
	e := json.NewEncoder(&text)
	e.SetEscapeHTML(false)
	_ = e.Encode(value) // it is plain data
	return strings.TrimSpace(text.String())
}

// someOrders have notes that look like the ends of rows and events. Every 271st is too old to be taken.
func someOrders(n int) []order {
	random := rand.New(rand.NewPCG(1, 2))
	bits := []string{`"`, `\`, ",", "\t", "\n", "},\n{", `"},{"`, "]", "é", "東", `\"`, "x", strings.Repeat("long ", 300)}
	orders := make([]order, n)
	for i := range orders {
		o := order{At: time.UnixMicro(1.7e15 + random.Int64N(1e13)).UTC(), ID: random.Int64() - 1<<62, Note: "n", Paid: random.IntN(3) == 0, Tags: []string{}}
		for range random.IntN(30) {
			o.Note += bits[random.IntN(len(bits))]
		}
		for range random.IntN(3) {
			o.Tags = append(o.Tags, bits[random.IntN(len(bits)-1)])
		}
		if o.Address.Zip = strconv.Itoa(i); random.IntN(4) > 0 {
			o.Weight, o.Address.Country = new(random.NormFloat64()), new([]string{"DE", "FR"}[random.IntN(2)])
		}
		if i%271 == 270 {
			o.At = time.Date(1850, 1, 1, 0, 0, 0, 0, time.UTC)
		}
		orders[i] = o
	}
	return orders
}

// expected returns the rows of orders that start on the given lines.
func expected(orders []order, lines []int, extra string) (rows []string) {
	for i, o := range orders {
		if o.At.Year() < 1900 {
			rows = append(rows, fmt.Sprint("!", lines[i]))
		} else {
			rows = append(rows, marshal([]any{o.At, o.ID, o.Note, o.Weight, o.Paid, o.Tags, o.Address.Country, fmt.Sprintf(extra, o.Address.Zip)}))
		}
	}
	return rows
}

const nestedExtra = `{"address":{"zip":%q}}`

// writeAll returns a file, and the line on which each order starts.
func writeAll(orders []order, start, between, end string, spell func(order) string) (string, []int) {
	var file strings.Builder
	var lines []int
	line, before := 1, start
	for _, o := range orders {
		text := spell(o)
		lines = append(lines, line+strings.Count(before, "\n"))
		line = lines[len(lines)-1] + strings.Count(text, "\n")
		file.WriteString(before + text)
		before = between
	}
	return file.String() + end, lines
}

func asCSV(separator rune) func(order) string {
	var row strings.Builder
	w := csv.NewWriter(&row)
	w.Comma = separator
	return func(o order) string {
		cells := []string{o.At.Format(time.RFC3339Nano), fmt.Sprint(o.ID), o.Note, "", fmt.Sprint(o.Paid), marshal(o.Tags), "", o.Address.Zip}
		if o.Weight != nil {
			cells[3], cells[6] = fmt.Sprint(*o.Weight), *o.Address.Country
		}
		row.Reset()
		_ = w.WriteAll([][]string{cells}) // to memory
		return row.String()
	}
}

func gzipped(text string) []byte {
	var file bytes.Buffer
	w, _ := gzip.NewWriterLevel(&file, gzip.BestSpeed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return file.Bytes()
}

func TestLongTextFilesAgreeWithWhatWasWritten(t *testing.T) {
	orders, s := someOrders(2000), declare(t, orderFields)
	compact := func(o order) string { return marshal(o) }
	pretty := func(o order) string {
		text, _ := json.MarshalIndent(o, "", "")
		return string(text)
	}
	const header = "at,id,note,weight,paid,tags,address.country,zip\n"
	for _, c := range []struct {
		name, format, start, between, end, extra string
		spell                                    func(order) string
	}{
		{"lines", "ndjson", "", "\r\n", "", nestedExtra, compact},
		{"one line", "ndjson", "", "", "", nestedExtra, compact},
		{"pretty without indent", "ndjson", "", "\n", "\n", nestedExtra, pretty},
		{"array", "json", "\ufeff[\n", ",", "\n]\n", nestedExtra, compact},
		{"commas", "csv", header, "", "", `{"zip":%q}`, asCSV(',')},
		{"tabs", "tsv", strings.ReplaceAll(header, ",", "\t"), "\n", "", `{"zip":%q}`, asCSV('\t')},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			file, lines := writeAll(orders, c.start, c.between, c.end, c.spell)
			got := read(t, file, s, options{})
			got.expect(t, c.name, expected(orders, lines, c.extra)...)
			if got.Format != c.format || len(got.pieces) < 2 || got.Notes != nil {
				t.Errorf("got %+v in %d pieces", got.Summary, len(got.pieces))
			}
		})
	}
}

func writeParquet[T any](t testing.TB, rows []T, with ...parquet.WriterOption) []byte {
	t.Helper()
	var file bytes.Buffer
	must(t, parquet.Write(&file, rows, with...))
	return file.Bytes()
}

func TestParquetAgreesWithWhatWasWritten(t *testing.T) {
	orders, s := someOrders(300), declare(t, orderFields)
	numbers := make([]int, len(orders))
	for i := range numbers {
		numbers[i] = i + 1
	}
	want := expected(orders, numbers, nestedExtra)
	for name, with := range map[string][]parquet.WriterOption{
		"one group": {},
		"snappy":    {parquet.Compression(&parquet.Snappy), parquet.DataPageVersion(1)},
		"zstd":      {parquet.Compression(&parquet.Zstd), parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.Plain)},
		"gzip":      {parquet.Compression(&parquet.Gzip), parquet.DefaultEncodingFor(parquet.Double, &parquet.ByteStreamSplit)},
		"lz4":       {parquet.Compression(&parquet.Lz4Raw), parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.DeltaByteArray)},
		"brotli":    {parquet.Compression(&parquet.Brotli), parquet.DefaultEncodingFor(parquet.Boolean, &parquet.RLE)},
	} {
		if len(with) > 0 { // only the last group has a reject, so rows are read both by column and as JSON
			with = append(with, parquet.MaxRowsPerRowGroup(120), parquet.PageBufferSize(1<<10))
		}
		read(t, writeParquet(t, orders, with...), s, options{}).expect(t, name, want...)
	}
}

func TestCompressedFiles(t *testing.T) {
	orders, s := someOrders(50), declare(t, orderFields)
	text, _ := writeAll(orders, "", "\n", "\n", func(o order) string { return marshal(o) })
	encoder, err := zstd.NewWriter(nil)
	must(t, err)
	for name, file := range map[string][]byte{
		"gzip":         gzipped(text),
		"joined gzip":  append(gzipped(text[:1000]), gzipped(text[1000:])...),
		"zstd":         encoder.EncodeAll([]byte(text), nil),
		"gzip Parquet": gzipped(string(writeParquet(t, orders))),
	} {
		read(t, file, s, options{Name: "misnamed.csv"}).expect(t, name, expected(orders, nil, nestedExtra)...)
		refused(t, file[:len(file)-5], s, options{Name: "x"}, "cannot read x", "cut short or damaged")
	}
	refused(t, gzipped(string(gzipped(text))), s, options{}, "only once")
	refused(t, "\x28\xb5\x2f\xfd\x00\x98\x01\x00\x00", s, options{}, "window over 128 MiB")
}
