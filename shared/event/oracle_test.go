package event_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/millrace/millrace/shared/column"
	"github.com/millrace/millrace/shared/event"
	"github.com/millrace/millrace/shared/schema"
)

func oracleSchema(t testing.TB) schema.Schema {
	return declare(t, "t", "epoch_ms", "", "s string", "i int", "f float", "d decimal(9,3)", "b bool", "l string[]",
		"n string o.s", "m int o.p.i", "long string a_key_longer_than_sixteen_bytes", `odd string é"`)
}

func parse(text []byte) (value any) {
	d := json.NewDecoder(bytes.NewReader(text))
	d.UseNumber()
	_ = d.Decode(&value)
	return value
}

// remove takes the value at path out of object, with the objects that this empties.
func remove(object map[string]any, path string) any {
	if value, ok := object[path]; ok {
		delete(object, path)
		return value
	}
	key, rest, dotted := strings.Cut(path, ".")
	inner, _ := object[key].(map[string]any)
	if !dotted || len(inner) == 0 {
		return nil
	}
	value := remove(inner, rest)
	if len(inner) == 0 {
		delete(object, key)
	}
	return value
}

var (
	numberSpelling = regexp.MustCompile(`^[-+]?\d+(\.\d+)?([eE][-+]?\d+)?$`)
	// The oracle loses lone surrogates, and cannot work with vast exponents or tell its own limit on depth.
	beyondOracle = regexp.MustCompile(`(?i)\\ud[89a-f]|\de[-+]?\d{4}|([\[{][^\[{]*){60}`)
)

func scaledBy(text string, scale int64) *big.Rat {
	x, _ := new(big.Rat).SetString(text)
	return x.Mul(x, big.NewRat(scale, 1))
}

// convert is the rules for values, in the terms of encoding/json and math/big.
func convert(value any, typ column.Type) (converted any, ok bool) {
	switch v := value.(type) {
	case nil:
		return nil, true
	case map[string]any:
		return nil, false
	case []any:
		for i := range v {
			if v[i], ok = convert(v[i], column.String()); !ok {
				return nil, false
			}
		}
		return v, typ.List
	}
	text := fmt.Sprint(value)
	switch {
	case typ.Kind == column.KindString:
		return text, !typ.List
	case typ.Kind == column.KindBool:
		return text == "true" || text == "1", text == "true" || text == "1" || text == "false" || text == "0"
	case !numberSpelling.MatchString(text):
		return nil, false
	case typ.Kind == column.KindFloat:
		x, err := strconv.ParseFloat(text, 64)
		return x, err == nil
	case typ.Kind == column.KindInt:
		x := scaledBy(text, 1)
		return x.Num().Int64(), x.IsInt() && x.Num().IsInt64()
	case typ.Kind == column.KindDecimal:
		x := scaledBy(text, 1000)
		return x.Num().Int64(), x.IsInt() && x.Num().CmpAbs(big.NewInt(1e9)) < 0
	}
	x := scaledBy(text, 1000)
	micros := new(big.Int).Div(x.Num(), x.Denom())
	year := time.UnixMicro(micros.Int64()).UTC().Year()
	return micros.Int64(), micros.IsInt64() && year >= 1971 && year <= 2199
}

func repeatsKey(d *json.Decoder) (repeats bool) {
	open, _ := d.Token()
	if open != json.Delim('{') && open != json.Delim('[') {
		return false
	}
	for seen := map[json.Token]bool{}; d.More(); repeats = repeatsKey(d) || repeats {
		if open == json.Delim('{') {
			key, _ := d.Token()
			repeats, seen[key] = repeats || seen[key], true
		}
	}
	_, _ = d.Token()
	return repeats
}

// oracle returns the row that text should become, or nil; and whether it can tell.
func oracle(s schema.Schema, text []byte) (row []any, known bool) {
	if text = bytes.TrimPrefix(text, []byte("\ufeff")); !json.Valid(text) || !utf8.Valid(text) {
		return nil, true
	}
	tokens := json.NewDecoder(bytes.NewReader(text))
	if tokens.UseNumber(); repeatsKey(tokens) || beyondOracle.MatchString(strings.NewReplacer(`\\`, "_", `\ud83d\ude00`, "_").Replace(string(text))) {
		return nil, false
	}
	object, _ := parse(text).(map[string]any)
	for i, f := range append([]schema.Field{{Path: s.Time.Path, Type: column.Timestamp()}}, s.Fields...) {
		value, ok := convert(remove(object, f.Path), f.Type)
		if !ok || i == 0 && value == nil {
			return nil, true
		}
		row = append(row, value)
	}
	if len(object) == 0 {
		return append(row, nil), true
	}
	return append(row, object), true
}

func rowOf(b *column.Block, i int) (row []any) {
	for c, v := range b.Columns {
		switch {
		case v.Null(i):
			row = append(row, nil)
		case b.Names[c] == schema.Extra:
			row = append(row, parse(v.Bytes(i)))
		case v.Type.Kind == column.KindFloat:
			row = append(row, v.Float(i))
		case v.Type.Kind == column.KindString || v.Type.Kind == column.KindBool:
			row = append(row, parse(column.AppendJSON(nil, v, i)))
		default:
			row = append(row, v.Int(i))
		}
	}
	return row
}

func agree(t *testing.T, s schema.Schema, d *event.Decoder, text []byte) (accepted bool) {
	t.Helper()
	bad := d.Decode(text)
	var got []any
	if bad == nil {
		got = rowOf(d.Block(), d.Rows()-1)
	}
	if want, known := oracle(s, text); known && !reflect.DeepEqual(got, want) {
		t.Fatalf("%q:\n got %v (%v)\nwant %v", text, got, bad, want)
	}
	return bad == nil
}

func randomNumber(r *rand.Rand) string {
	text := pick(r, "", "", "-") + strconv.FormatUint(r.Uint64()>>r.IntN(65), 10)
	return text + pick(r, "", "", ".0", ".000000000000000000000", fmt.Sprint(".", r.Uint64()>>r.IntN(65))) +
		pick(r, "", "", "", "E+1", fmt.Sprint("e", r.IntN(50)-25))
}

func randomValue(r *rand.Rand, key string, depth int) string {
	if r.IntN(12) == 0 {
		key = pick(r, "s", "f", "b", "l", "o", "null")
	}
	switch {
	case key == "null" || depth > 4:
		return "null"
	case key == "t":
		return fmt.Sprint(r.Int64N(8e12), pick(r, "", ".25", ".0009"))
	case key == "b":
		return pick(r, "true", "false", `"true"`, "0")
	case key == "f" || (key == "i" || key == "d") && r.IntN(3) == 0:
		return fmt.Sprintf(pick(r, "%s", "%s", "%q"), randomNumber(r))
	case key == "d" || strings.HasSuffix(key, "i"):
		return strconv.Itoa(r.IntN(2000) - 500)
	case key == "l":
		return "[" + strings.Join([]string{randomValue(r, "s", depth+1), randomValue(r, "f", depth+1)}[:r.IntN(3)], " ,") + "]"
	case key == "o" || key == "p":
		return randomObject(r, depth+1, "s", "p", "i", "p.i", "z")
	}
	var text strings.Builder
	for range r.IntN(6) {
		text.WriteString(pick(r, "a", " !#[]", "plain words here", "é", "東京", `\"`, `\\`, `\n\t\/`, `\u00E9\u0000`, `\ud83d\ude00`))
	}
	return `"` + text.String() + `"`
}

func randomObject(r *rand.Rand, depth int, keys ...string) string {
	var members []string
	for _, key := range keys {
		if key == "t" || r.IntN(2) == 0 {
			members = append(members, `"`+key+`"`+pick(r, ":", ":", ": ", " :\t")+randomValue(r, key, depth))
		}
	}
	if r.IntN(2) == 0 {
		r.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	}
	return "{" + strings.Join(members, pick(r, ",", ", ", "\r\n ,")) + pick(r, "}", " }")
}

func randomEvent(r *rand.Rand) []byte {
	return []byte(randomObject(r, 0, "t", pick(r, "s", `\u0073`), "i", "f", "d", "b", "l", "o", "o.s", "p",
		"a_key_longer_than_sixteen_bytes", "a_key_longer_than_sixteen_bytez", `é\"`))
}

func TestAgreesWithEncodingJSON(t *testing.T) {
	const events = 12000
	r, s := rand.New(rand.NewPCG(3, 3)), oracleSchema(t)
	all, onlyGood := newDecoder(t, s), newDecoder(t, s)
	for range events {
		text := randomEvent(r)
		if r.IntN(3) == 0 {
			text[r.IntN(len(text))] = pick(r, []byte("\"\\{}[],:0-+.eu \n\x00\x1f\x80\xff")...)
		}
		if agree(t, s, all, text) {
			_ = onlyGood.Decode(text)
		}
	}
	if all.Rows() < events/5 || all.Rows() > events*4/5 {
		t.Errorf("%d of %d events were accepted, so one outcome is hardly tested", all.Rows(), events)
	}
	if !bytes.Equal(column.AppendBlock(nil, all.Block()), column.AppendBlock(nil, onlyGood.Block())) {
		t.Error("rejected events left a trace in the block")
	}
}

func FuzzDecode(f *testing.F) {
	r, s := rand.New(rand.NewPCG(4, 4)), oracleSchema(f)
	for range 20 {
		f.Add(randomEvent(r))
	}
	f.Add(fmt.Appendf(nil, "[%s,\n%s]", randomEvent(r), randomEvent(r)))
	d := newDecoder(f, s)
	f.Fuzz(func(t *testing.T, text []byte) {
		d.Reset()
		agree(t, s, d, text)
		_ = d.DecodeBody(text, func(raw []byte, bad *event.Reject) error {
			if bad == nil && !agree(t, s, d, raw) {
				t.Fatalf("%q is accepted only within %q", raw, text)
			}
			return nil
		})
	})
}
