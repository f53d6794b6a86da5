package eventfile_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"

	"github.com/millrace/millrace/shared/event"
)

// oneValue returns a file with one row, of a time and the column x.
func oneValue(t *testing.T, x parquet.Node, value any) []byte {
	t.Helper()
	var file bytes.Buffer
	w := parquet.NewWriter(&file, parquet.NewSchema("row", parquet.Group{"at": parquet.String(), "x": x}))
	_, err := w.WriteRows([]parquet.Row{{parquet.ValueOf("2025-06-10T00:00:00Z").Level(0, 0, 0), parquet.ValueOf(value).Level(0, 0, 1)}})
	must(t, err)
	must(t, w.Close())
	return file.Bytes()
}

func TestParquetTypes(t *testing.T) {
	minus150 := [12]byte(append(bytes.Repeat([]byte{0xff}, 11), 0x6a))
	for _, c := range []struct {
		stored      parquet.Node
		value       any
		field, want string // "" if it is rejected
	}{
		{parquet.Timestamp(parquet.Millisecond), int64(1500), "timestamp", `"1970-01-01T00:00:01.5Z"`},
		{parquet.Timestamp(parquet.Nanosecond), int64(-1), "timestamp", `"1969-12-31T23:59:59.999999Z"`},
		{parquet.Timestamp(parquet.Millisecond), int64(math.MaxInt64), "timestamp", ""},
		{parquet.TimestampAdjusted(parquet.Microsecond, false), int64(0), "timestamp", `"1969-12-31T15:00:00Z"`},
		{parquet.Leaf(parquet.Int96Type), deprecated.Int96{2e9, 0, 2440589}, "timestamp", `"1970-01-02T00:00:02Z"`},
		{parquet.Date(), int32(2), "timestamp", `"1970-01-02T15:00:00Z"`},
		{parquet.Date(), int32(2), "string", `"1970-01-03"`},
		{parquet.Time(parquet.Millisecond), int32(3_600_500), "string", `"01:00:00.5"`},
		{parquet.Decimal(2, 9, parquet.Int32Type), int32(-150), "decimal(5,2)", "-1.50"},
		{parquet.Decimal(2, 18, parquet.Int64Type), int64(100_000), "decimal(5,2)", ""},
		{parquet.Decimal(3, 18, parquet.Int64Type), int64(1505), "decimal(5,2)", ""},
		{parquet.Decimal(2, 28, parquet.FixedLenByteArrayType(12)), minus150, "decimal(5,1)", "-1.5"},
		{parquet.Decimal(2, 9, parquet.Int32Type), int32(1200), "int", "12"},
		{parquet.Uint(32), uint32(math.MaxUint32), "int", "4294967295"},
		{parquet.Uint(64), uint64(math.MaxUint64), "int", ""},
		{parquet.Uint(64), uint64(math.MaxUint64), "string", `"18446744073709551615"`},
		{parquet.Leaf(parquet.FloatType), float32(0.1), "decimal(5,2)", "0.10"},
		{parquet.Leaf(parquet.DoubleType), 12.5, "int", ""},
		{parquet.Leaf(parquet.DoubleType), math.NaN(), "float", ""},
		{parquet.Int(8), int32(1), "bool", "true"},
		{parquet.String(), "007", "int", "7"},
		{parquet.String(), "\xff", "string", ""},
		{parquet.String(), "a", "string[]", ""},
		{parquet.String(), strings.Repeat("x", event.MaxBytes), "string", ""},
		{parquet.Leaf(parquet.ByteArrayType), []byte("\xff"), "string", `"/w=="`},
		{parquet.UUID(), [16]byte{15: 1}, "string", `"00000000-0000-0000-0000-000000000001"`},
	} {
		s := declare(t, "x:"+c.field)
		s.Time.Timezone = "Asia/Tokyo"
		want := `[` + day + `,` + c.want + `,null]`
		if c.want == "" {
			want = "!1"
		}
		read(t, oneValue(t, c.stored, c.value), s, options{}).expect(t, c.stored.String()+" as "+c.field, want)
	}
}

func TestParquetColumnsAreFoundByPath(t *testing.T) {
	type item struct {
		Sizes []int32 `parquet:"sizes"`
	}
	type row struct {
		When  int64             `parquet:"When"`
		Old   int32             `parquet:"old"`
		Attrs map[string]string `parquet:"attrs"`
		Items []item            `parquet:"items,list"`
	}
	file := writeParquet(t, []row{{1749513600, 3, map[string]string{"color": "red"}, []item{{[]int32{1, 2}}, {}}}})
	o := options{Map: map[string]string{"at": "when"}, TimeFormat: "epoch_s"}
	const items = `\"items\":[{\"sizes\":[1,2]},{\"sizes\":[]}]`
	read(t, file, declare(t, "old~:float"), o).expect(t, "a retired field", `[`+day+`,3,"{\"old\":3,\"attrs\":{\"color\":\"red\"},`+items+`}"]`)
	got := read(t, file, declare(t, "color:string:attrs.color size:string:attrs.size"), o)
	got.expect(t, "paths into a map", `[`+day+`,"red",null,"{\"old\":3,`+items+`}"]`)
	contains(t, strings.Join(got.Notes, "|"), "attrs.size")
	refused(t, file, declare(t, "olde:int"), o, `--map olde="old"`, "--missing olde")
}

func TestParquetIsReadInPlaceFromWhereTheFileStands(t *testing.T) {
	name := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(name, append([]byte("abc"), oneValue(t, parquet.Int(64), int64(1))...), 0o600))
	file, err := os.Open(name)
	must(t, err)
	defer file.Close()
	_, err = file.Read(make([]byte, 3))
	must(t, err)
	t.Setenv("TMPDIR", filepath.Join(name, "impossible"))
	got, err := readFrom(file, declare(t, "x:int"), options{})
	must(t, err)
	got.expect(t, "the file", `[`+day+`,1,null]`)
}

func TestParquetLimits(t *testing.T) {
	s := declare(t, "")
	deep := parquet.Int(64)
	for range event.MaxDepth {
		deep = parquet.Group{"x": deep}
	}
	refused(t, oneValue(t, deep, int64(1)), s, options{}, "deeper than 64")
	withFooter := func(footer string) []byte {
		return append(binary.LittleEndian.AppendUint32([]byte("PAR1\x15"+footer), uint32(len(footer))), "PAR1"...)
	}
	refused(t, withFooter("\x29\xfc\xff\xff\xff\xff\x07"), s, options{}, "impossible shape") // a list of two billion
	refused(t, withFooter("\xfc"+strings.Repeat("\x1c", 1000)), s, options{}, "impossible shape")
}

func TestDamagedParquet(t *testing.T) {
	orders, s := someOrders(6), declare(t, orderFields)
	for i := range orders {
		orders[i].Note = "n"
	}
	file := writeParquet(t, orders, parquet.Compression(&parquet.Lz4Raw))
	for i := 5; i < len(file); i += 17 {
		file[i] ^= 0xa5
		// Pages have checksums. Their headers and the footer have none, and may come to describe other values.
		if got, err := readFrom(bytes.NewReader(file), s, options{}); err == nil && len(got.rows) != len(orders) {
			t.Errorf("with byte %d changed, there are %d rows", i, len(got.rows))
		}
		file[i] ^= 0xa5
	}
	file[bytes.Index(file, binary.LittleEndian.AppendUint64(nil, math.Float64bits(*orders[0].Weight)))]++
	refused(t, file, s, options{}, `column "weight"`, "checksum")
}
