package eventfile_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"

	"github.com/millrace/millrace/shared/event"
	"github.com/millrace/millrace/shared/eventfile"
	"github.com/millrace/millrace/shared/fuzztest"
)

const day = `"2025-06-10T00:00:00Z"`

func inUTF16(text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = binary.LittleEndian.AppendUint16(data, unit)
	}
	return string(data)
}

func TestSavedFormsGiveTheCleanResult(t *testing.T) {
	const (
		rows       = "2025-06-10,\"Köln,\n\"\"Süd\"\"\",1234.5,true,x\n2025-06-10,NA,N/A,,\n"
		clean      = "at,city,fee,paid,note\n" + rows
		semicolons = "at;city;fee;paid;note\n2025-06-10;\"Köln,\n\"\"Süd\"\"\";1.234,5;TRUE;x\n2025-06-10;NA;\\N;NULL;\n"
		objects    = `{"at":"2025-06-10","city":"Köln,\n\"Süd\"","fee":1234.5,"paid":true,"note":"x"}` + "\n" + `{"at":"2025-06-10","city":"NA"}` + "\n"
	)
	s := declare(t, "city:string fee:decimal(9,2) paid:bool")
	for name, c := range map[string]struct {
		file string
		o    options
	}{
		"clean":          {file: clean},
		"mark":           {file: "\ufeff" + clean},
		"UTF-16":         {file: inUTF16("\ufeff" + semicolons)},
		"named UTF-16":   {inUTF16(clean), options{Encoding: "utf-16le"}},
		"Windows-1252":   {strings.NewReplacer("ö", "\xf6", "ü", "\xfc").Replace(clean), options{Encoding: "windows-1252"}},
		"CRLF":           {file: strings.ReplaceAll(clean, "\n", "\r\n")},
		"CR":             {file: strings.ReplaceAll(clean, "\n", "\r")},
		"sep line":       {file: "sep=;\n" + semicolons},
		"delimiter":      {strings.ReplaceAll(semicolons, ";", "^"), options{Delimiter: "^"}},
		"untidy header":  {file: " AT ,\"City\",fee\u00a0,Paid,note\n" + rows},
		"title":          {"[Fees], 2025,,,\n,,,,\n" + clean + ",,,,\n\n", options{Name: "a.CSV"}},
		"mapped":         {"when,town,fee,paid,note\n" + rows, options{Map: map[string]string{"at": "When", "city": "town"}}},
		"JSON in UTF-16": {file: inUTF16("\ufeff" + objects)},
		"JSON with CR":   {file: strings.ReplaceAll(objects, "\n", "\r")},
		"mapped JSON":    {strings.ReplaceAll(objects, "city", "town"), options{Map: map[string]string{"city": "town"}}},
	} {
		got, err := readFrom(iotest.OneByteReader(strings.NewReader(c.file)), s, c.o)
		must(t, err)
		got.rows[1] = strings.Replace(got.rows[1], `"{\"note\":null}"`, "null", 1) // an empty cell
		got.expect(t, name, `[`+day+`,"Köln,\n\"Süd\"",1234.50,true,"{\"note\":\"x\"}"]`, `[`+day+`,"NA",null,null,null]`)
	}
}

func TestRefusalsNameTheRemedy(t *testing.T) {
	s := declare(t, "id!:int country:string:address.country old~:int")
	const good = "at,id,country\n2025-06-10,1,DE\n"
	for _, c := range []struct {
		file  string
		o     options
		words string
	}{
		{"at,id,address_country\n", options{}, `--map country="address_country", or give --missing country`},
		{"at,country\n", options{}, `no column "id"`},
		{"2025-06-10,1,DE\n", options{}, `no column "at", "id", "address.country"`},
		{"2025-06-10,1,DE\nat,id,country\n", options{}, "line 1: this row looks like an event"},
		{"at,id\n2025-06-10,1\n" + good, options{}, `no column "address.country"`},
		{"at,id,id,country\n", options{}, "twice, as cells 2 and 3"},
		{good, options{Map: map[string]string{"country": "land"}}, `no column "land"`},
		{good, options{Map: map[string]string{"contry": "x"}}, "did you mean country?"},
		{good, options{Missing: []string{"id"}}, "cannot be missing"},
		{good, options{Format: "xml"}, "use ndjson"},
		{good, options{Format: "parquet"}, "no footer"},
		{good, options{Delimiter: "||"}, "one ASCII character"},
		{good, options{Encoding: "klingon"}, "windows-1252"},
		{good, options{TimeFormat: "%H"}, "whole date"},
		{inUTF16(good), options{}, "--encoding"},
		{inUTF16(`{"at":1}`), options{}, "--encoding"},
		{"PK\x03\x04", options{}, "spreadsheet"},
		{good + `2025-06-10,2,"` + strings.Repeat("x\n", event.MaxBytes), options{}, "line 3: a row is longer than 1 MiB"},
		{"at,id,country" + strings.Repeat(",x", 10_000) + "\n", options{}, "at most 10000"},
		{`{"at":"2025-06-10","id":1,"address":{"Country ":"DE"}}`, options{}, `--map country="address.Country "`},
		{"[{\"at\":1},\n{\"at\" 2}]", options{}, "line 2"},
		{`[{"at":"2025-06-10","id":1},`, options{}, "cut short"},
		{"{\n\"events\": [\n" + strings.Repeat("{\"at\": 1},\n", 400_000), options{}, "wraps all the events"},
	} {
		refused(t, c.file, s, c.o, c.words)
	}
}

func TestAbsentFields(t *testing.T) {
	s := declare(t, "id:int zip:string:address.zip")
	const file = `{"at":"2025-06-10","address":{"ID":1,"zip":null}}`
	contains(t, strings.Join(read(t, file, s, options{}).Notes, "|"), `no event has the key "id"`)
	if notes := read(t, file, s, options{Missing: []string{"id"}}).Notes; notes != nil {
		t.Errorf("a field known to be missing has the notes %q", notes)
	}
	read(t, "at\n2025-06-10\n", s, options{Missing: []string{"id", "zip"}}).expect(t, "CSV", `[`+day+`,null,null,null]`)
	const upper, lower = `{"at":"2025-06-10","ID":1}` + "\n", `{"at":"2025-06-10","id":2}` + "\n"
	refused(t, upper+lower, s, options{}, `some events have the key "id" and others "ID"`, "--missing id")
	refused(t, lower+lower+lower+upper, s, options{}, `others "ID"`)
	refused(t, `{"at":"2025-06-10","address":{"zip":1}}{"at":"2025-06-10","address":{"ZIP":1}}`, s, options{}, `others "address.ZIP"`)
	read(t, upper+lower, s, options{Missing: []string{"id"}}).expect(t, "something else", `[`+day+`,null,null,"{\"ID\":1}"]`, `[`+day+`,2,null,null]`)
	read(t, `{"at":"2025-06-10","id":2,"ID":1}`, s, options{}).expect(t, "both in one event", `[`+day+`,2,null,"{\"ID\":1}"]`)
	nope := map[string]string{"id": "nope"}
	refused(t, lower, s, options{Map: nope}, `no event has the key "nope"`, "--map id=KEY", "--missing id")
	contains(t, strings.Join(read(t, lower, s, options{Map: nope, Part: &eventfile.Part{}}).Notes, "|"), `no event has the key "nope"`)
	read(t, " \n", s, options{}).expect(t, "an empty file")
}

func TestBadRowsAreRejectedAlone(t *testing.T) {
	s, good := declare(t, "n:int"), `[`+day+`,1,null]`
	got := read(t, "at,n\n2025-06-10\n2025-06-10,\"1\n2025-06-10,1\n2025-06-10,\"1\"\n\xff,1\n,1\n10/06/2025,1\n2025-06-10,1", s, options{})
	got.expect(t, "CSV", "!2", "!3", good, good, "!6", "!7", "!8", good)
	for i, words := range []string{"has 1", "never closed", "--encoding", "needs a time", "--time-format"} {
		contains(t, got.rejects[i].Reason, words)
	}
	const line = `{"at":"2025-06-10","n":1}` + "\n"
	huge := `{"x":"` + strings.Repeat("y", 7<<20) + "\"}\n"
	deep := `{"x":` + strings.Repeat("[", event.MaxDepth) + strings.Repeat("]", event.MaxDepth) + "}\n"
	got = read(t, line+huge+line+deep+"{\"at\":\n"+"junk\n"+line, s, options{})
	got.expect(t, "JSON", good, "!2", good, "!4", "!5", "!6", good)
	contains(t, got.reasons(), "larger than 1 MiB", "deeper than 64")
}

func TestNumbersAreNeverGuessed(t *testing.T) {
	s := declare(t, "x:float")
	row := func(x string) string { return `[` + day + `,` + x + `,null]` }
	const file = "at;x\n2025-06-10;1.234\n"
	got := read(t, file, s, options{})
	got.expect(t, "alone", "!2")
	contains(t, got.reasons(), "--decimal point or --decimal comma")
	if again := decodeAgain(t, s, got.rejects[0].Raw); again != "!" {
		t.Errorf("a replay reads the ambiguous cell as %s", again)
	}
	read(t, file+"2025-06-10;0,5\n", s, options{}).expect(t, "shown", row("1234"), row("0.5"))
	read(t, file+"2025-06-10;0,5\n", s, options{Decimal: "point"}).expect(t, "given", row("1.234"), "!3")
	read(t, "at,x\n2025-06-10,\"0,5\"\n2025-06-10,1.234\n", s, options{}).expect(t, "commas", "!2", row("1.234"))
	read(t, "at,x\n2025-06-10,\"0,5\"\n", s, options{Decimal: "comma"}).expect(t, "commas given", row("0.5"))
	read(t, "at,x\n1.74951E+12,1\n", s, options{TimeFormat: "epoch_ms"}).expect(t, "a rounded time", "!2")
}

func TestRejectsAreJSONForTheDataset(t *testing.T) {
	o := options{Map: map[string]string{"at": "when", "n": "count"}, TimeFormat: "%d/%m/%Y"}
	for _, file := range []string{"when,count,n,note\n10/06/2025,1.5,7,x\n", `{"when":"10/06/2025","count":1.5,"n":"7","note":"x"}`} {
		got := read(t, file, declare(t, "n:int"), o)
		again := decodeAgain(t, declare(t, "n:float"), got.rejects[0].Raw)
		contains(t, again, `[`+day+`,1.5,`, `\"note\":\"x\"`, `\":\"7\"`)
	}
}

func TestRecordsOfABodyDecodeToItsEvents(t *testing.T) {
	const body = "When;N;Code;tags;Old;;x;x\n10/06/2025 12:30;1,5;007;\"[\"\"a\"\",null]\";3;u;v;w\n11/06/2025 00:00;NA;;;three;;;\n"
	o := options{Format: "csv", Map: map[string]string{"at": "When"}, TimeFormat: "%d/%m/%Y %H:%M"}
	s := declare(t, "n:float code:string number:int:code tags:string[] old~:int gone~:int")
	s.Time.Timezone = "Asia/Tokyo"
	for _, s.Time.Format = range []string{"", "epoch_s", "epoch_ns", "%Y%m%d %H%M"} {
		var got result
		_, err := eventfile.ReadBody(t.Context(), []byte(body), s, o, got.keep)
		must(t, err)
		got.spell()
		got.expect(t, s.Time.Format,
			`["2025-06-10T03:30:00Z",1.5,"007",7,["a",null],3,null,"{\"old\":\"3\",\"column_6\":\"u\",\"x\":\"v\",\"x_8\":\"w\"}"]`,
			`["2025-06-10T15:00:00Z",null,null,null,null,null,null,"{\"old\":\"three\",\"column_6\":null,\"x\":null,\"x_8\":null}"]`)
		got.expect(t, "the records", decodeAgain(t, s, got.records[0]), decodeAgain(t, s, got.records[1]))
	}
	s.Time.Format = "%Y%m%d"
	_, err := eventfile.ReadBody(t.Context(), []byte(body), s, o, new(result).keep)
	contains(t, fmt.Sprint(err), "line 2", "cannot hold this time")
}

// endless repeats a line for ever.
type endless struct {
	line string
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.line[e.at:])
	e.at = (e.at + n) % len(e.line)
	return n, nil
}

func TestReadingStops(t *testing.T) {
	s, stop := declare(t, "n:string"), errors.New("stop")
	row := "2025-06-10," + strings.Repeat("x", 4000) + "\n"
	file := func(rest io.Reader) io.Reader { return io.MultiReader(strings.NewReader("at,n\n"), rest) }
	_, err := eventfile.Read(t.Context(), file(&endless{line: row}), s, options{}, func(eventfile.Piece) error { return stop })
	if !errors.Is(err, stop) {
		t.Errorf("after the receiver's error: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	_, err = eventfile.Read(ctx, file(&endless{line: row}), s, options{}, func(eventfile.Piece) error { cancel(); return nil })
	if cancel(); !errors.Is(err, context.Canceled) {
		t.Errorf("after cancelling: %v", err)
	}
	got, err := readFrom(file(io.MultiReader(io.LimitReader(&endless{line: row}, 4<<20), iotest.ErrReader(io.ErrUnexpectedEOF))), s, options{})
	if !errors.Is(err, io.ErrUnexpectedEOF) || len(got.rows) == 0 || got.rows[len(got.rows)-1] != got.rows[0] {
		t.Errorf("after the source broke off in a row: %d rows, %v", len(got.rows), err)
	}
}

func TestSample(t *testing.T) {
	type typed struct {
		At int64   `parquet:"at,timestamp(millisecond)"`
		N  float32 `parquet:"n"`
	}
	for file, want := range map[string]string{
		"Sales, by day;;\n;;\nat;n;note\n2025-06-10;1,5;\n2025-06-11;2,5;x\n2025-06-12;3,5;x\n": `csv true [{"at":"2025-06-10","n":"1,5"} {"at":"2025-06-11","n":"2,5","note":"x"}]`,
		"Sales\n\tat\n0\t2025-06-10\n":                         `tsv false [{"column_1":"0","at":"2025-06-10"}]`,
		"{\"a\":1}\nbroken\n{\"a\":2}\n{\"a\":3}":              `ndjson false [{"a":1} {"a":2}]`,
		string(gzipped(`[{"a":[1]}, 5]`)):                      `json false [{"a":[1]}]`,
		string(writeParquet(t, []typed{{1749513600000, 0.1}})): `parquet false [{"at":` + day + `,"n":0.1}]`,
	} {
		got, err := eventfile.Sample(t.Context(), strings.NewReader(file), options{}, 2)
		if spelled := fmt.Sprintf("%s %t %s", got.Format, got.DecimalComma, got.Events); err != nil || spelled != want {
			t.Errorf("got %s, %v; want %s", spelled, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte("Title\nat;id;note\n2025-06-10;1.234,5;\"a\n\"\"b\"\n"))
	f.Add([]byte(`[{"at":"2025-06-10","ID":1,"address":{"country":"x"}}]`))
	orders := someOrders(4)
	for i := range orders {
		orders[i].Note = "n"
	}
	f.Add(writeParquet(f, orders))
	s := declare(f, orderFields)
	o := options{Missing: []string{"weight", "paid", "tags", "country"}, TimeFormat: "%Y-%m-%d"}
	f.Fuzz(func(t *testing.T, file []byte) {
		fuzztest.LimitMemory(t, len(file))
		if _, err := readFrom(strings.NewReader(string(file)), s, o); err != nil {
			refused(t, file, s, o, "cannot read the file: ")
		}
	})
}

func TestYearsOfAnotherLengthNameTheFormat(t *testing.T) {
	s := declare(t, "")
	contains(t, read(t, "at\n08.12.26\n", s, options{TimeFormat: "%d.%m.%Y"}).reasons(), "two digits", "--time-format '%d.%m.%y'")
	contains(t, read(t, "at\n08.12.2026\n", s, options{TimeFormat: "%d.%m.%y"}).reasons(), "--time-format '%d.%m.%Y'")
	contains(t, read(t, "at\n08.12.1826\n", s, options{TimeFormat: "%d.%m.%Y"}).reasons(), "outside the years")
}

func TestSampleNamesTheEncoding(t *testing.T) {
	for file, refuses := range map[string]bool{
		"at,city\n2025-06-10,Bonn\n2025-06-10,K\xf6ln\n":  true,
		"{\"city\":\"Bonn\"}\n\n{\"city\":\"K\xf6ln\"}\n": true,
		"at,city\n2025-06-10,Köln\n2025-06-10,K\xc3\n":    false,
	} {
		_, err := eventfile.Sample(t.Context(), strings.NewReader(file), options{}, 10)
		if refuses {
			contains(t, fmt.Sprint(err), "line 3", "--encoding windows-1252")
		} else {
			must(t, err)
		}
	}
}
