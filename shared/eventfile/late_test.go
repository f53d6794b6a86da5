package eventfile_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/event"
	"github.com/millrace/millrace/shared/eventfile"
	"github.com/millrace/millrace/shared/schema"
)

// lastField spells the last field of each row of a block, under a schema that may be newer. A misfit is "!".
func lastField(t *testing.T, b *column.Block, s schema.Schema) (values []string) {
	t.Helper()
	f := s.Fields[len(s.Fields)-1]
	late := b.Column(f.Name) == nil
	b, err := event.Conform(b, s, nil)
	must(t, err)
	for row := range b.Rows {
		misfits, err := event.Misfits(b.Slice(row, row+1), s, f)
		must(t, err)
		if values = append(values, string(column.AppendJSON(nil, b.Column(f.Name), row))); late && misfits > 0 {
			values[row] = "!"
		}
	}
	return values
}

// lastField has a "!" for each reject too.
func (r result) lastField(t *testing.T, s schema.Schema) string {
	t.Helper()
	var values, all []string
	for _, p := range r.pieces {
		values = append(values, lastField(t, p.Events, s)...)
	}
	for _, row := range r.rows {
		if row[0] == '!' {
			all = append(all, "!")
		} else {
			all, values = append(all, values[0]), values[1:]
		}
	}
	return strings.Join(all, " ")
}

// decodedLastField decodes JSON under one schema, and reads it under another.
func decodedLastField(t *testing.T, records [][]byte, decoding, reading schema.Schema) string {
	t.Helper()
	d, err := event.NewDecoder(decoding)
	must(t, err)
	var values []string
	for _, record := range records {
		if d.Reset(); d.Decode(record) != nil {
			values = append(values, "!")
		} else {
			values = append(values, lastField(t, d.Block(), reading)...)
		}
	}
	return strings.Join(values, " ")
}

func (r result) rawRejects() (raw [][]byte) {
	for _, bad := range r.rejects {
		raw = append(raw, bad.Raw)
	}
	return raw
}

func TestLateFieldsAreReadAsCells(t *testing.T) {
	const file = "AT;ID;Amount;Tier ;fee;weight;vip;n;doubt;land;country\r\n" +
		"2026-12-01 10:00;1.000;12,50;gold;1,50;1.234;TRUE; 5;1.234;;x\r\n" +
		"2026-12-01 11:00;2,5;1.234,50;free;2,75;2.500,5;FALSE;NA;7;DE;y\r\n"
	const early = "id:string amount:decimal(18,2) "
	loaded := read(t, file, declare(t, early), options{})
	for field, want := range map[string]string{
		"tier:string": `"gold" "free"`, "fee:decimal(18,2)": "1.50 2.75", "weight:float": "1234 2500.5", "vip:bool": "true false", "n:int": "5 null",
		"doubt:float": "! 7", "country:string:land": `null "DE"`, "country:string:address.country": `"x" "y"`, "doubt:float:id": "1000 2.5",
	} {
		if got := loaded.lastField(t, declare(t, early+field)); got != want {
			t.Errorf("%s is %s, want %s", field, got, want)
		}
	}
	contains(t, string(loaded.pieces[0].Events.Column(schema.Extra).Bytes(0)), `"weight":"1.234",`, `"_file.1":{"format":"csv","decimal":{"id":"comma","weight":"comma"}}}`)
	const forged = `{"at":"2025-06-10","N":"1,5","_file.1":{"format":"other"}}`
	if got := read(t, forged, declare(t, ""), options{}).lastField(t, declare(t, "n:float")); got != "null" {
		t.Errorf("in JSON, n is %s", got)
	}
}

func TestDeclaringAfterEqualsDeclaringBefore(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 1))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	types := []string{"string", "int", "float", "float", "decimal(9,3)", "bool", "timestamp", "string[]"}
	values := []string{"1.234", "1,234", "1.000", "-2.500", "+1.234", "0,5", "0.5", "1.234,5", "1,234.5", "1.234.567", "1 234", "12", " 5 ", "007", "1", "1,5E+11",
		"", "", " ", "NA", `\N`, "TRUE", " false", "gold", `["a", null]`, "2025-06-10 12:00", " 2025-06-10"}
	for range 600 {
		separator, o := pick(",", ";", "\t"), options{Format: "csv", Decimal: pick("", "", "", "point", "comma"), Timezone: pick("", "", "Asia/Tokyo")}
		lines := []string{strings.Join([]string{"at", "fee", "gate", pick("x", "X", " x ", "late"), pick("other", "Late")}, separator)}
		for range 1 + random.IntN(5) {
			cell := strings.ReplaceAll(pick(values...), `"`, `""`)
			lines = append(lines, strings.Join([]string{"2025-06-10", `"1.250"`, "shut", `"` + cell + `"`, pick("", "9")}, separator))
		}
		if strings.HasSuffix(lines[0], "late"+separator+"Late") {
			continue
		}
		file, late := strings.Join(lines, "\n"), " late:"+pick(types...)+":x"
		early := pick("", "", "old~:float:x")
		if !strings.Contains(lines[0], "late") && !strings.Contains(file, "E+") {
			early = pick(early, "text:string:x")
		} else if strings.Contains(lines[0], "late") {
			early = ""
		}
		before, after := declare(t, early+late), declare(t, early)
		want := read(t, file, before, o).lastField(t, before)
		var posted result
		_, err := eventfile.ReadBody(t.Context(), []byte(file), after, o, posted.keep)
		must(t, err)
		posted.spell()
		rejects := read(t, file, declare(t, "gate:int "+early), o).rawRejects()
		for way, got := range map[string]string{
			"loaded":                   read(t, file, after, o).lastField(t, before),
			"a record, decoded early":  decodedLastField(t, posted.records, after, before),
			"a record, decoded late":   decodedLastField(t, posted.records, before, before),
			"a reject, replayed early": decodedLastField(t, rejects, after, before),
			"a reject, replayed late":  decodedLastField(t, rejects, before, before),
		} {
			if got != want {
				t.Fatalf("%s: %s, then%s, with %+v, gives\n%s, want\n%s, of\n%s", way, early, late, o, got, want, file)
			}
		}
	}
}

func TestRecordsKeepTheirNumbers(t *testing.T) {
	s := declare(t, "old~:float n:float")
	var got result
	_, err := eventfile.ReadBody(t.Context(), []byte("at;old;count;N\n2025-06-10;1.234;1,234;x\n2025-06-10;0,5;0,5;\n2025-06-10;;;7\n"), s,
		options{Format: "csv", Map: map[string]string{"n": "count"}}, got.keep)
	must(t, err)
	got.spell()
	for i, want := range []string{",1234,1.234,", ",0.5,0.5,", ",null,null,"} {
		contains(t, got.rows[i], want)
		if again := decodeAgain(t, s, got.records[i]); again != got.rows[i] {
			t.Errorf("the record %s is %s, want %s", got.records[i], again, got.rows[i])
		}
	}
}

func TestLateFieldsFindParquetColumns(t *testing.T) {
	type place struct {
		Zip *string `parquet:"ZIP"`
	}
	type row struct {
		At      string  `parquet:"at"`
		Gate    string  `parquet:"gate"`
		Tier    *string `parquet:"Tier "`
		Weight  string  `parquet:"WEIGHT"`
		Address *place  `parquet:"Address"`
		Zip     string  `parquet:"zip"`
	}
	file := writeParquet(t, []row{
		{"2025-06-10", "shut", new("gold"), "1.234", &place{new("10115")}, "a"}, {"2025-06-10", "shut", nil, "1,5", &place{}, "b"}, {"2025-06-10", "shut", nil, "2", nil, "c"},
	})
	loaded, rejects := read(t, file, declare(t, ""), options{}), read(t, file, declare(t, "gate:int"), options{}).rawRejects()
	for field, want := range map[string]string{
		"tier:string": `"gold" null null`, "weight:float": "1.234 ! 2", "zip:string:address.zip": `"10115" null null`, "zip:string:nowhere": `"a" "b" "c"`,
	} {
		s := declare(t, field)
		got := []string{read(t, file, s, options{}).lastField(t, s), loaded.lastField(t, s), decodedLastField(t, rejects, s, s)}
		if fmt.Sprint(got) != fmt.Sprint([]string{want, want, want}) {
			t.Errorf("%s is %q when declared before, after, and before a replay; want %s", field, got, want)
		}
	}
}

func TestTimezoneStaysWithTheRows(t *testing.T) {
	type row struct {
		At   string `parquet:"at"`
		Paid string `parquet:"paid"`
	}
	const noon, want = "2025-06-10 12:00", `"2025-06-10T03:00:00Z"`
	o, late := options{Timezone: "Asia/Tokyo"}, declare(t, "text:string:paid paid:timestamp")
	for _, file := range []string{"at,paid\n" + noon + "," + noon, `{"at":"` + noon + `","paid":"` + noon + `"}`, string(writeParquet(t, []row{{noon, noon}}))} {
		contains(t, read(t, file, declare(t, "paid:timestamp"), o).rows[0], "["+want+","+want)
		contains(t, read(t, file, declare(t, "text:string:paid"), o).lastField(t, late), want)
		contains(t, decodeAgain(t, declare(t, "paid:timestamp"), read(t, file, declare(t, "paid:int"), o).rejects[0].Raw), "["+want+","+want)
	}
	refused(t, "at\n", late, options{Timezone: "Mars/Olympus"}, "IANA")
}
