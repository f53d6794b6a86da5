package event_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/millrace/millrace/shared/event"
)

// A decoder that has seen a shape takes a short cut, and a new one cannot.
func TestKnownShapesDecodeAsNewOnesDo(t *testing.T) {
	s := declare(t, "t", "epoch_ms", "", "s string", "i int", "f float", "d decimal(9,2)", "b bool", "l string[]", "os string o.s", "opi int o.p.i")
	slot := regexp.MustCompile(`<(\w+)>`)
	r := rand.New(rand.NewPCG(5, 5))
	value := func(key []byte) []byte {
		switch name := strings.Trim(string(key), "<>"); {
		case name == "s" && r.IntN(2) == 0:
			return fmt.Appendf(nil, "%q", strings.Repeat("x", r.IntN(20)))
		case (name == "i" || name == "f") && r.IntN(2) == 0:
			return fmt.Append(nil, pick(r, "", "", "", "0"), r.Int64N(1e10)>>r.IntN(34))
		default:
			return []byte(randomValue(r, name, 1))
		}
	}
	optional := regexp.MustCompile(`\[[^][]*]`)
	sometimes := func(template []byte) []byte {
		return optional.ReplaceAllFunc(template, func(part []byte) []byte { return pick(r, nil, part[1:len(part)-1]) })
	}
	accepted := 0
	for _, template := range []string{
		`{"t":<t>,"s":<s>,"i":<i>,"f":<f>}`,
		`{ "f": <f>, "unknown": <o>, "s": <s>, "t": <t>, "l": <l>, "b": <b>, "d": <d>, "i": <i> }`,
		`{"o":{"s":<s>,"z":<f>,"p":{"i":<i>}},"t":<t>,"a_key_longer_than_twenty_four_bytes":<s>}`,
		`{"t":<t>[,"s":<s>][, "i":<i>][,"x":<f>][,"o":{"z":<b>[,"s":<s>]}][,"f": <f>]}`,
		`{"t":<t>,"o":<null>,"o.s":<s>,"i":<i>}`,
		`{"t":<t>,"o.s":<s>,"o":{"s":<s>,"p":<f>}}`,
	} {
		var body []byte
		for range 1500 {
			text := slot.ReplaceAllFunc(sometimes(sometimes([]byte(template))), value)
			if r.IntN(8) == 0 {
				text[1+r.IntN(len(text)-1)] = pick(r, []byte("\"\\{}[],:0-+.eu \x00\x1f\x80\xff")...)
			}
			body = append(append(body, bytes.ReplaceAll(text, []byte("\r\n"), nil)...), '\n')
		}
		practised := newDecoder(t, s)
		var want [][]any
		err := practised.DecodeBody(body, func(raw []byte, bad *event.Reject) error {
			fresh := newDecoder(t, s)
			if freshBad := fresh.Decode(raw); (bad == nil) != (freshBad == nil) {
				t.Fatalf("%q gives %v, but %v to a new decoder", raw, bad, freshBad)
			} else if bad == nil {
				want = append(want, rowOf(fresh.Block(), 0))
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		for i, row := range want {
			if got := rowOf(practised.Block(), i); !reflect.DeepEqual(got, row) {
				t.Fatalf("%s, event %d: got %v, want %v", template, i, got, row)
			}
		}
		accepted += len(want)
	}
	if accepted < 2000 {
		t.Errorf("only %d events were accepted", accepted)
	}
}
