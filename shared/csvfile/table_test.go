package csvfile_test

import (
	"encoding/binary"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/csvfile"
	"github.com/millrace/millrace/shared/fuzztest"
)

// read declares columns as "name:type name:type", and returns a line of JSON values for each row.
func read(t testing.TB, declared string, file io.Reader) (string, error) {
	t.Helper()
	var fields []column.Field
	for _, pair := range strings.Fields(declared) {
		name, spelled, _ := strings.Cut(pair, ":")
		typ, err := column.ParseType(spelled)
		if err != nil {
			t.Fatal(err)
		}
		fields = append(fields, column.Field{Name: name, Type: typ})
	}
	table, err := csvfile.ReadTable(file, fields)
	if err != nil {
		return "", err
	}
	var rows []string
	for row := range table.Rows {
		var values []string
		for _, v := range table.Columns {
			values = append(values, string(column.AppendJSON(nil, v, row)))
		}
		rows = append(rows, strings.Join(values, " "))
	}
	return strings.Join(rows, "\n"), nil
}

func inUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestSavedFormsGiveTheCleanResult(t *testing.T) {
	const (
		head       = "fee,note,id,city\n"
		rows       = "1.5,x,1,\"Köln,\n\"\"Süd\"\"\"\n,y,2,Oslo\n"
		clean      = head + rows
		semicolons = "fee;note;id;city\n1,5;x;1;\"Köln,\n\"\"Süd\"\"\"\n;y;2;Oslo\n"
		want       = `1 "Köln,\n\"Süd\"" 1.50` + "\n" + `2 "Oslo" null`
	)
	for name, file := range map[string]string{
		"clean":           clean,
		"no last break":   strings.TrimSpace(clean),
		"byte order mark": "\ufeff" + clean,
		"UTF-16LE":        inUTF16("\ufeff"+clean, binary.LittleEndian),
		"UTF-16BE":        inUTF16("\ufeff"+clean, binary.BigEndian),
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(clean, "\n", "\r"),
		"semicolons":      semicolons,
		"tabs":            strings.ReplaceAll(semicolons, ";", "\t"),
		"bars":            strings.ReplaceAll(semicolons, ";", "|"),
		"sep line":        "sep=;\r\n" + semicolons,
		"spaced":          strings.ReplaceAll(semicolons, ";", "; "),
		"untidy header":   " FEE ,note,Id\u00a0,\"City\"\n" + rows,
		"blank rows":      "\n,,,\n" + head + "\n \n,,,\n" + rows + ",\n\n",
		"title":           "\"Q1\" fees; by city, 5\" wide\nid,7\n\n" + clean,
		"joined":          head + "\ufeff" + clean,
	} {
		got, err := read(t, "id:int city:string fee:decimal(5,2)", iotest.OneByteReader(strings.NewReader(file)))
		if err != nil || got != want {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestValues(t *testing.T) {
	for _, c := range []struct{ typ, separator, cells, want string }{
		{"int", ",", `007| 12 |12.0|1.2E+1|9223372036854775807`, "7|12|12|12|9223372036854775807"},
		{"int", ",", `|NA|N/A|NULL|\N|null`, "null|null|null|null|null|null"},
		{"string", ",", `|NA|\N| a |007`, `null|"NA"|"\\N"|" a "|"007"`},
		{"bool", ",", "TRUE|false|1", "true|false|true"},
		{"timestamp", ",", "2024-02-01|2024-02-01 12:00+02", `"2024-02-01T00:00:00Z"|"2024-02-01T10:00:00Z"`},
		{"float", ",", "1.234|4.91E+3", "1.234|4910"},
		{"float", ",", `"1,234"|"1,234.5"`, "1234|1234.5"},
		{"float", ";", "1,234|1.234|0,5", "1.234|1234|0.5"},
		{"float", ";", "1,234|1.234|0.125", "1234|1.234|0.125"},
		{"float", ";", "1 234,5|1'234.5|-1.234,5", "1234.5|1234.5|-1234.5"},
		{"int", ";", "1.000|2.000.000", "1000|2000000"},
		{"decimal(9,2)", ";", "1,23450E+03|1E-2", "1234.50|0.01"},
	} {
		file := "v|k\n" + strings.ReplaceAll(c.cells, "|", "|k\n") + "|k\n"
		got, err := read(t, "v:"+c.typ, strings.NewReader(strings.ReplaceAll(file, "|", c.separator)))
		if err != nil || got != strings.ReplaceAll(c.want, "|", "\n") {
			t.Errorf("%s %s: got %q, %v", c.typ, c.cells, got, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ typ, file, place, words string }{
		{"float", "k;v\na;1.234\n", `line 2, column v: "1.234" is ambiguous`, "write 1234 for the one, or 1.2340"},
		{"float", "k;v\na;1,234\n", `line 2, column v: "1,234"`, "ambiguous"},
		{"float", "k;v\na;1,5\nb;1.5\nc;1,234\n", "line 4, column v", "ambiguous"},
		{"float", "k,v\na,\"1,234\"\n", "line 2, column v", "ambiguous"},
		{"int", "k,v\na,1.000\n", "line 2, column v", "ambiguous"},
		{"float", "k,v\na,\"1,5\"\n", "line 2, column v", "write a decimal point"},
		{"float", "k;v\na;1,23,4\n", "line 2, column v", "not a number"},
		{"int", "k,v\na,4.91E+11\n", `line 2, column v: "4.91E+11"`, "every digit"},
		{"decimal(18,0)", "k;v\na;4,91E+11\n", "line 2, column v", "every digit"},
		{"string", "k,v\na,4.91E+11\n", "line 2, column v", "every digit"},
		{"timestamp", "k,v\na,01/02/2024\n", `line 2, column v: "01/02/2024"`, "YYYY-MM-DD"},
		{"int", "Title\n\nk,v\n\"a\nb\",12.5\n", `line 5, column v: "12.5"`, "never rounded"},
		{"int", "Title\nk,w\na,1\n", "line 2, column v", `"k,w" has no such column`},
		{"int", "k,V, V\na,1,2\n", "line 1, column v", "cells 2 and 3"},
		{"int", "sep=;\nk,v\na,1\n", "column k", "no such column"},
		{"int", "k,v\na,1,\n", "line 2", "put quotes around"},
		{"int", "k,v\na\n", "line 2", `from column "v" on`},
		{"int", "k,v\na,1\n\"b,2\nc,3\n", "line 3, column k", "never closed"},
		{"int", "k,v\n\"a\nK\xf6ln\",1\n", "line 3", "CSV UTF-8"},
		{"int", "\ufeffk,v\nK\xf6ln,1\n", "line 2", "CSV UTF-8"},
		{"int", inUTF16("k,v\na,1\n", binary.LittleEndian), "line 1", "CSV UTF-8"},
		{"int", "", "line 1", "no header"},
		{"int", "k,v\na,1\n\"" + strings.Repeat("x\n", csvfile.MaxRowBytes), "line 3", "longer than 1 MiB"},
		{"string[]", "k,v\n", "column v", "declare a string"},
	} {
		_, err := read(t, "k:string v:"+c.typ, strings.NewReader(c.file))
		if err == nil || !strings.Contains(err.Error(), c.place) || !strings.Contains(err.Error(), c.words) {
			t.Errorf("%.40q: got %v, want %s … %s", c.file, err, c.place, c.words)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestSizeLimit(t *testing.T) {
	if _, err := read(t, "k:int", endless{}); err == nil || !strings.Contains(err.Error(), "larger than 256 MiB") {
		t.Fatal(err)
	}
}

func FuzzReadTable(f *testing.F) {
	f.Add("Title\nk;v;w\n\"a\nb\";1.234,5;1E+2\n")
	f.Add("sep=,\rk, v, w\ra, 1, 2\r")
	f.Fuzz(func(t *testing.T, file string) {
		fuzztest.LimitMemory(t, len(file))
		_, err := read(t, "k:string v:float w:int", strings.NewReader(file))
		if err != nil && !strings.Contains(err.Error(), "line ") {
			t.Fatalf("no line in %q", err)
		}
	})
}
