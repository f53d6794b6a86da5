package event_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/event"
)

func nested(depth int) string {
	return `{@,"x":7,"n":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + `}`
}

func ofSize(size int) string {
	return `{@,"x":7,"n":"` + strings.Repeat("a", size-len(timeMember+`{,"x":7,"n":""}`)) + `"}`
}

// In a body, @ stands for the time. The outcome lists x for each row, !line for each
// reject and !!line for a refusal of the whole body; cause is a part of some error.
func TestBodies(t *testing.T) {
	const one, two = `{@,"x":1}`, `{@,"x":2}`
	for _, c := range []struct{ body, outcome, cause string }{
		{" \n", "", ""},
		{"\ufeff" + one + "\r\n\r\n\ufeff" + two, "1 2", ""},
		{"{\n  @,\n  \"x\": 1\n}" + two + " " + one, "1 2 1", ""},
		{one + "\n{@,\"x\":\n" + two + "\n", "1 !2 2", "the text ends"},
		{"{@,\"x\":\n" + two, "!1 2", ""},
		{"{\"t\":\"20\n" + one + "\noops\n7\n" + two, "!1 1 !3 !4 2", "not an object"},
		{"[INFO] starting\n" + one + "\n" + two, "!1 1 2", ""},
		{"[\n" + one + "\n" + two, "!1 1 2", ""},
		{one + ",\"y\":2}\n" + two, "!1 2", "follows the object"},
		{"{\n  \"n\": [\n    " + one + "\n  ],\n}\n" + two, "!1 2", ""},
		{"{@,\"n\":\"\xff\"}" + two, "!1 2", "field n"},
		{nested(event.MaxDepth) + "\n" + nested(event.MaxDepth+1) + "\n" + two, "7 !2 2", "deeper than 64"},
		{ofSize(event.MaxBytes) + "\n" + ofSize(event.MaxBytes+1) + "\n" + two, "7 !2 2", "larger than 1 MiB"},
		{"t,x\n2025-06-10,1\n", "!1 !2", "CSV"},
		{"\xff\xfe{\x00}\x00", "!!1", "UTF-16"},
		{"{\x00\"\x00t\x00\"\x00", "!!1", "UTF-16"},
		{" [ ] ", "", ""},
		{"[\n" + one + ",\n{@,\"x\":1.5},\nnull, [" + one + "],\n" + two + "\n]\n", "1 !3 !4 !4 2", "whole number"},
		{"[" + nested(5000) + "," + ofSize(2*event.MaxBytes) + ",{\"\xff\\\"]\":1}," + two + "]", "!1 !1 !1 2", "UTF-8"},
		{"[" + one + "\n" + two + "]", "1 !!2", "a comma or ]"},
		{"[" + one + ",\n" + two, "1 2 !!2", "cut short"},
		{"[" + one + ",{\"a:1}," + two + "]", "1 !!1", "cannot tell"},
		{"[" + one + ",]", "1 !!1", ""},
		{"[" + one + "] x", "1 !!1", "nothing after"},
	} {
		body := []byte(strings.ReplaceAll(c.body, "@", timeMember))
		d := newDecoder(t, declare(t, "t", "", "", "x int"))
		var outcome []string
		var causes string
		err := d.DecodeBody(body, func(raw []byte, bad *event.Reject) error {
			if bad != nil {
				outcome, causes = append(outcome, fmt.Sprint("!", bad.Line)), causes+bad.Error()
			} else {
				outcome = append(outcome, cell(d.Block(), "x", 0))
			}
			if d.Reset(); (d.Decode(raw) == nil) != (bad == nil) {
				t.Errorf("%.99q: its event %.99q fares differently alone", c.body, raw)
			}
			d.Reset()
			return nil
		})
		if whole, ok := errors.AsType[*event.Reject](err); ok {
			outcome, causes = append(outcome, fmt.Sprint("!!", whole.Line)), causes+whole.Error()
		}
		if got := strings.Join(outcome, " "); got != c.outcome || !strings.Contains(causes, c.cause) {
			t.Errorf("%.99q: got %q (%s), want %q (%s)", c.body, got, causes, c.outcome, c.cause)
		}
	}
}

func TestBodyStopsAtCallersError(t *testing.T) {
	s, body := flatEvents(t, 3)
	d, stop := newDecoder(t, s), errors.New("stop")
	if err := d.DecodeBody(body, func([]byte, *event.Reject) error { return stop }); !errors.Is(err, stop) || d.Rows() != 1 {
		t.Errorf("got %v after %d rows", err, d.Rows())
	}
}

func TestEveryCutOfALineSparesItsNeighbours(t *testing.T) {
	s, body := untidyEvents(t, 3)
	lines, d := strings.Fields(strings.ReplaceAll(string(body), " ", "")), newDecoder(t, s)
	for broken := range lines {
		for cut := 1; cut < len(lines[broken]); cut++ {
			for _, part := range []string{lines[broken][:cut], lines[broken][cut:]} {
				sent := append([]string(nil), lines...)
				sent[broken] = part
				d.Reset()
				var rejected []int
				err := d.DecodeBody([]byte(strings.Join(sent, "\n")), func(_ []byte, bad *event.Reject) error {
					if bad != nil {
						rejected = append(rejected, bad.Line)
					}
					return nil
				})
				if err != nil || d.Rows() != 2 || len(rejected) != 1 || rejected[0] != broken+1 {
					t.Fatalf("line %d as %s: %d rows, rejects %v, %v", broken+1, part, d.Rows(), rejected, err)
				}
			}
		}
	}
}

func TestColumnForms(t *testing.T) {
	const rows = 5000
	d := newDecoder(t, declare(t, "t", "", "", "few string", "many string", "none float"))
	for range 2 {
		d.Reset()
		for i := range rows {
			many := fmt.Sprintf(`"id-%d"`, i)
			if i%500 == 0 {
				many = "null"
			}
			if bad := d.Decode(fmt.Appendf(nil, `{%s,"few":"v%d","many":%s}`, timeMember, i%3, many)); bad != nil {
				t.Fatal(bad)
			}
			if got := cell(d.Block(), "many", i/500*500) + cell(d.Block(), "many", i); got != "null"+many {
				t.Fatalf("row %d: got %s", i, got)
			}
		}
		b := d.Block()
		if b.Column("few").Dict.Len() != 3 || b.Column("many").Dict != nil || !b.Column("none").Constant() || cell(b, "many", 1) != `"id-1"` {
			t.Error("want a coded, a flat and a constant column")
		}
		if d.Size() < b.Size()/2 || d.Size() > 2*b.Size() {
			t.Errorf("size is %d for a block of %d", d.Size(), b.Size())
		}
		if _, err := column.DecodeBlock(column.AppendBlock(nil, b)); err != nil {
			t.Error(err)
		}
		if b.Add("mine", b.Columns[0]); d.Block().Column("mine") != nil {
			t.Error("a column that the caller added stays in the decoder")
		}
	}
}
