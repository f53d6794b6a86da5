package event_test

import (
	"strings"
	"testing"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/schema"
)

const timeMember = `"t":"2025-06-10T09:00:00Z"`

func cell(b *column.Block, name string, row int) string {
	return string(column.AppendJSON(nil, b.Column(name), row))
}

// expect decodes one event. want is the named column as JSON or, after a !, a part of the error.
func expect(t *testing.T, s schema.Schema, text, name, want string) {
	t.Helper()
	d := newDecoder(t, s)
	bad := d.Decode([]byte(text))
	part, refusal := strings.CutPrefix(want, "!")
	switch {
	case bad != nil && (!refusal || !strings.Contains(bad.Error(), part) || d.Rows() != 0):
		t.Errorf("%.200s: got %v, want %s", text, bad, want)
	case bad == nil && cell(d.Block(), name, 0) != want:
		t.Errorf("%.200s: got %s, want %s", text, cell(d.Block(), name, 0), want)
	}
}

func TestValues(t *testing.T) {
	for typ, cases := range map[string][][2]string{
		"int": {{`9007199254740993`, `9007199254740993`}, {`"12"`, `12`}, {`12.0`, `12`}, {`1e3`, `1000`}, {`"007"`, `7`}, {`null`, `null`},
			{`-9223372036854775808`, `-9223372036854775808`}, {`9223372036854775808`, `!64 bits`}, {`0e99999999999999999999`, `0`},
			{`12.5`, `!line 1, field x: 12.5 is not a whole number`}, {`""`, `!not a number`}, {`true`, `!not a number`}, {`012`, `!invalid JSON`}},
		"decimal(5,2)": {{`999.99`, `999.99`}, {`"-1.500"`, `-1.50`}, {`1.005`, `!never rounded`}, {`1000`, `!too large`}},
		"float":        {{`0.1`, `0.1`}, {`"2.5e3"`, `2500`}, {`1e309`, `!too large`}, {`"NaN"`, `!not a number`}, {`NaN`, `!invalid JSON`}},
		"bool":         {{`true`, `true`}, {`"false"`, `false`}, {`1`, `true`}, {`2`, `!not a bool`}},
		"string": {{`""`, `""`}, {`12.50`, `"12.50"`}, {`"\u00e9\ud83d\ude00\/"`, `"é😀/"`}, {`"\ud83d"`, `!surrogate`},
			{"\"caf\xe9\"", `!not valid UTF-8`}, {`{"a":1}`, `!is an object`}, {`"a","x":"b"`, `!more than once`}},
		"string[]": {{`[ ]`, `[]`}, {`["a", null, 1, "\n"]`, `["a",null,"1","\n"]`}, {`"a"`, `!not an array`}, {`[[]]`, `!array in it`}},
		"timestamp": {{`"1850-01-02"`, `"1850-01-02T00:00:00Z"`}, {`"9999-12-31T23:59:59Z"`, `"9999-12-31T23:59:59Z"`},
			{`"0000-01-01"`, `!ISO 8601`}, {`1749556800`, `!ISO 8601`}},
	} {
		for _, c := range cases {
			expect(t, declare(t, "t", "", "", "x "+typ), `{`+timeMember+`,"x":`+c[0]+`}`, "x", c[1])
		}
	}
}

func TestTimes(t *testing.T) {
	for _, c := range [][4]string{
		{"", "", `"2025-06-10 09:30"`, "2025-06-10T09:30:00Z"},
		{"", "", `"2025-06-10t09:30:00,5z"`, "2025-06-10T09:30:00.5Z"},
		{"", "", `"1969-12-31T23:59:59.9999999Z"`, "1969-12-31T23:59:59.999999Z"},
		{"", "", `"2025-06-10T24:00:00 UTC"`, "2025-06-11T00:00:00Z"},
		{"", "Asia/Tokyo", `"2025-06-10T09:30:00+05:30"`, "2025-06-10T04:00:00Z"},
		{"", "", `"2025-06-10T09:30:00 -0130"`, "2025-06-10T11:00:00Z"},
		{"", "", `"2025-06-10T09:30:00+02"`, "2025-06-10T07:30:00Z"},
		{"", "Asia/Tokyo", `"2025-06-10"`, "2025-06-09T15:00:00Z"},
		{"", "", `"2025-02-29"`, "!ISO 8601"},
		{"", "", `"2025-06-10T23:59:60Z"`, "!ISO 8601"},
		{"", "", `"2025-06-10T09:30:00+2"`, "!ISO 8601"},
		{"", "", `"10/06/2025"`, "!`format`"},
		{"", "", `"1900-01-01"`, "1900-01-01T00:00:00Z"},
		{"", "", `"1899-12-31T23:59:59Z"`, "!1900 to 2199"},
		{"", "", `"2200-01-01"`, "!1900 to 2199"},
		{"", "", `1749556800000`, "!looks like epoch_ms"},
		{"", "", `null`, `!"t" is null`},
		// Skipped and repeated local times, with the answers of DuckDB's timezone().
		{"", "Europe/Berlin", `"2025-03-30 02:30:00"`, "2025-03-30T01:30:00Z"},
		{"", "Europe/Berlin", `"2025-10-26 02:30:00"`, "2025-10-26T01:30:00Z"},
		{"", "America/New_York", `"2025-03-09 02:30:00"`, "2025-03-09T07:30:00Z"},
		{"", "America/New_York", `"2025-11-02 01:30:00"`, "2025-11-02T06:30:00Z"},
		{"", "Australia/Lord_Howe", `"2025-04-06 01:45:00"`, "2025-04-05T15:15:00Z"},
		{"", "Australia/Lord_Howe", `"2025-10-05 02:15:00"`, "2025-10-04T15:45:00Z"},
		{"", "Pacific/Apia", `"2011-12-30 12:00:00"`, "2011-12-30T22:00:00Z"},
		{"", "America/Sao_Paulo", `"2018-11-04"`, "2018-11-04T03:00:00Z"},
		{"epoch_s", "", `1749556800.1234567`, "2025-06-10T12:00:00.123456Z"},
		{"epoch_ms", "Asia/Tokyo", `"1.7495568e12"`, "2025-06-10T12:00:00Z"},
		{"epoch_us", "", `1749556800000001`, "2025-06-10T12:00:00.000001Z"},
		{"epoch_ns", "", `1749556800000001999`, "2025-06-10T12:00:00.000001Z"},
		{"epoch_ms", "", `1749556800`, "!looks like epoch_s"},
		{"epoch_ms", "", `1749556800000000000`, "!looks like epoch_ns"},
		{"epoch_s", "", `0`, "!1971"},
		{"epoch_s", "", `"2025-06-10"`, "!looks like iso"},
		{"%d/%m/%Y %H:%M", "America/New_York", `"2\/11\/2025 01:30"`, "2025-11-02T06:30:00Z"},
		{"%F %T%z", "Asia/Tokyo", `"2025-03-01 10:00:00+0100"`, "2025-03-01T09:00:00Z"},
		{"%s", "Asia/Tokyo", `1740787200`, "2025-03-01T00:00:00Z"},
		{"%s", "", `18446745823266`, "!1900 to 2199"},
		{"%Y%m%d", "", `20240229`, "2024-02-29T00:00:00Z"},
		{"%Y%m%d", "", `20250229`, "!not a real date"},
		{"%d %b %Y", "", `"30 Feb 2024"`, "!not a real date"},
		{"%D", "", `"04/31/25"`, "!not a real date"},
		{"%Y-%j", "", `"2025-060"`, "2025-03-01T00:00:00Z"},
		{"%Y-%j", "", `"2025-366"`, "!not a real date"},
	} {
		want := c[3]
		if want[0] != '!' {
			want = `"` + want + `"`
		}
		expect(t, declare(t, "t", c[0], c[1]), `{"t":`+c[2]+`}`, "t", want)
	}
}

func TestPathsAndExtra(t *testing.T) {
	s := declare(t, "t", "", "", "x int a.b.c", "y string a.b.c")
	for _, c := range [][3]string{
		{`"a":{"b":{"c":1}}`, `1`, ``},
		{`"a":{"b.c":1, "d" : [1, 2]}`, `1`, `{"a":{"d":[1, 2]}}`},
		{`"a":{"b":{"c":2}},"a.b.c":1`, `1`, `{"a":{"b":{"c":2}}}`},
		{`"\u0061":{"b":{"c":null,"e":{}}},"z":"\ud800","z":1e999`, `null`, `{"\u0061":{"b":{"e":{}}},"z":"\ud800","z":1e999}`},
		{`"a":{"b":{}}`, `null`, `{"a":{"b":{}}}`},
		{`"a":7`, `null`, `{"a":7}`},
	} {
		text := `{` + timeMember + `,` + c[0] + `}`
		expect(t, s, text, "x", c[1])
		d := newDecoder(t, s)
		if bad := d.Decode([]byte(text)); bad != nil {
			t.Fatal(bad)
		}
		if extra := d.Block().Column(schema.Extra); string(extra.Bytes(0)) != c[2] || extra.Null(0) != (c[2] == "") {
			t.Errorf("%s: extra is %s, want %s", text, extra.Bytes(0), c[2])
		}
	}
	expect(t, s, `{`+timeMember+`,"a.b.c":1.0}`, "y", `"1.0"`)
	expect(t, s, `{`+timeMember+`,"a":{},"a":{}}`, "x", `!"a" appears more than once`)
}

func TestMissingValues(t *testing.T) {
	s := declare(t, "t", "", "", "id! string user.id")
	expect(t, s, `{"user":{"id":"a"}}`, "", `!field t: "t" is missing; every event needs a time`)
	expect(t, s, `{"T":"2025-06-10"}`, "", `!"T" differs from "t" only in letter case`)
	expect(t, s, `{`+timeMember+`,"user":{"ID":"a"}}`, "", `!"user.ID" differs from "user.id" only in letter case`)
	expect(t, s, `{`+timeMember+`,"user":{"id":null}}`, "", `!field id: "user.id" is null`)
}

func TestRetiredFieldRejectsNothing(t *testing.T) {
	s := declare(t, "t", "", "", "x int")
	s.Fields[0].Retired = true
	expect(t, s, `{`+timeMember+`,"x":5}`, "x", `5`)
	expect(t, s, `{`+timeMember+`,"x":"five"}`, "x", `null`)
	expect(t, s, `{`+timeMember+`,"x":"five"}`, schema.Extra, `"{\"x\":\"five\"}"`)
}
