package expr

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/go-faster/jx"
)

func jsonFunctions() family {
	return family{
		"-> json_extract":         arity(2, 2, atPath(jsonType, present(minified))),
		"->> json_extract_string": arity(2, 2, atPath(stringType, present(jsonText))),
		"json_exists":             arity(2, 2, atPath(boolType, func(value jx.Raw) (bool, error) { return value != nil, nil })),
		"json_type":               arity(1, 2, atPath(stringType, present(jsonTypeName))),
		"json_keys":               arity(1, 2, atPath(stringType.list(), present(jsonKeys))),
		"json_array_length": arity(1, 2, atPath(bigintType, present(func(value jx.Raw) (int64, error) {
			return int64(len(elements(value))), nil
		}))),
		"json_valid": overloads(pure1(func(text string) bool { return checkJSON([]byte(text)) == nil })),
	}
}

// atPath is a function of the value, or nil, that a path or an array's index picks from a document.
func atPath[R scalar](result valueType, f func(jx.Raw) (R, error)) function {
	at := func(document string, steps ...jsonStep) (out R, err error) {
		value, err := follow(document, steps)
		if err != nil {
			return out, err
		}
		return f(value)
	}
	return func(c *call) *node {
		if len(c.args) == 1 {
			c.args = append(c.args, textNode("$"))
		}
		byPath := settingLast(c, func(path string) (func(string) (R, error), error) {
			const mostSteps = 100 // each may read the whole document
			steps, err := parseJSONPath(path)
			if len(steps) > mostSteps {
				err = fmt.Errorf("a path may have %d steps", mostSteps)
			}
			return func(document string) (R, error) { return at(document, steps...) }, err
		})
		byIndex := try2(func(document string, index int64) (R, error) {
			return at(document, jsonStep{index: int(index), byIndex: true})
		})
		return c.pick(byPath.giving(result), byIndex.giving(result))
	}
}

// present is f, but null where there is no value.
func present[R scalar](f func(jx.Raw) (R, error)) func(jx.Raw) (R, error) {
	return func(value jx.Raw) (out R, _ error) {
		if value == nil {
			return out, errNull
		}
		return f(value)
	}
}

// jsonText returns a string's content, and any other value but null as JSON.
func jsonText(value jx.Raw) (string, error) {
	switch value.Type() {
	case jx.Null:
		return "", errNull
	case jx.String:
		if !bytes.ContainsRune(value, '\\') {
			return string(value[1 : len(value)-1]), nil
		}
		return jx.DecodeBytes(value).Str()
	}
	return minified(value)
}

// jsonAsText prepares a JSON value for the cast from text to another type.
func jsonAsText(to valueType) overload {
	return try1(func(document string) (string, error) {
		value := jx.Raw(strings.Trim(document, blanks))
		text, err := jsonText(value)
		number, _ := strconv.ParseFloat(text, 64)
		switch kind := value.Type(); {
		case kind == jx.Bool && to.isNumber():
			text = strconv.Itoa(bit(text == "true"))
		case kind == jx.Number && to == boolType:
			text = strconv.FormatBool(number != 0)
		case kind == jx.Number && to.isInt() && strings.Contains(text, "."):
			text = strconv.FormatFloat(math.RoundToEven(number), 'f', 0, 64)
		}
		return text, err
	})
}

func jsonKeys(value jx.Raw) (keys []string, _ error) {
	if value.Type() == jx.Object {
		eachMember(value, func(key []byte, _ jx.Raw) bool {
			keys = append(keys, string(key))
			return true
		})
	}
	return keys, nil
}

func jsonTypeName(value jx.Raw) (string, error) {
	switch kind := value.Type(); kind {
	case jx.String:
		return "VARCHAR", nil
	case jx.Bool:
		return "BOOLEAN", nil
	case jx.Null, jx.Array, jx.Object:
		return strings.ToUpper(kind.String()), nil
	}
	if _, err := strconv.ParseUint(string(value), 10, 64); err == nil {
		return "UBIGINT", nil
	}
	if _, err := strconv.ParseInt(string(value), 10, 64); err == nil {
		return "BIGINT", nil
	}
	return "DOUBLE", nil
}

// minified respells a valid value without spaces, and with one spelling for each string and number.
func minified(value jx.Raw) (string, error) {
	var out []byte
	for len(value) > 0 {
		token := value[:1]
		switch first := value[0]; {
		case first == '"':
			token = nextValue(jx.DecodeBytes(value))
			text, err := jsonText(token)
			if err != nil {
				return "", err
			}
			out = appendJSONString(out, text)
		case first == '-' || first >= '0' && first <= '9':
			token = value[:len(value)-len(bytes.TrimLeft(value, "+-.0123456789eE"))]
			out = appendJSONNumber(out, string(token))
		case first > ' ':
			out = append(out, first)
		}
		value = value[len(token):]
	}
	return string(out), nil
}

func appendJSONString(out []byte, text string) []byte {
	out = append(out, '"')
	for _, b := range []byte(text) {
		switch short := strings.IndexByte("\"\\\b\f\n\r\t", b); {
		case short >= 0:
			out = append(out, '\\', `"\bfnrt`[short])
		case b < ' ':
			out = fmt.Appendf(out, `\u%04X`, b)
		default:
			out = append(out, b)
		}
	}
	return append(out, '"')
}

func appendJSONNumber(out []byte, text string) []byte {
	x, err := strconv.ParseFloat(text, 64)
	if text == "-0" {
		text = "0"
	}
	if err != nil || !strings.ContainsAny(text, ".eE") {
		return append(out, text...)
	}
	if size := math.Abs(x); size != 0 && (size < 1e-6 || size >= 1e21) {
		digits, exponent, _ := strings.Cut(strconv.FormatFloat(x, 'e', -1, 64), "e")
		power, _ := strconv.Atoi(exponent)
		return fmt.Appendf(out, "%se%d", digits, power)
	}
	if out = strconv.AppendFloat(out, x, 'f', -1, 64); x == math.Trunc(x) {
		out = append(out, ".0"...)
	}
	return out
}
