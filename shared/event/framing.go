package event

import (
	"bytes"
	"fmt"
)

func byteOrderMarkSize(data []byte) int {
	const mark = "\ufeff"
	if hasAt(data, 0, mark) {
		return len(mark)
	}
	return 0
}

func lineEnd(data []byte, i int) int {
	if size := bytes.IndexByte(data[i:], '\n'); size >= 0 {
		return i + size
	}
	return len(data)
}

// IsArray tells a JSON array from NDJSON, whose first line may be broken and start with a bracket.
// In an array, a line that starts an event follows a comma.
func IsArray(text []byte) bool {
	text = text[skipSpace(text, byteOrderMarkSize(text)):]
	if byteAt(text, 0) != '[' {
		return false
	}
	if byteAt(text, skipSpace(text, 1)) == '{' && bytes.HasSuffix(bytes.TrimRight(text, whitespace), []byte("]")) {
		return true
	}
	afterComma, afterValue := 0, 0
	for end := lineEnd(text, 0); end < len(text); {
		next := skipSpace(text, end)
		if before := bytes.TrimRight(text[:end], whitespace); byteAt(text, next) == '{' {
			switch before[len(before)-1] {
			case ',':
				afterComma++
			case '[', ':':
			default:
				afterValue++
			}
		}
		end = lineEnd(text, next)
	}
	return afterValue <= afterComma
}

// balancedEnd returns the end of the string or the brackets at start, without
// validating them: it gets past an event that is too large, too deep or not UTF-8.
func balancedEnd(data []byte, start int, oneLine bool) int {
	depth, quoted := 0, false
	for i := start; i < len(data); i++ {
		switch c := data[i]; {
		case c == '\n' && (oneLine || quoted):
			return failed
		case c == '"':
			quoted = !quoted
		case quoted:
			if c == '\\' && byteAt(data, i+1) != '\n' {
				i++
			}
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
		if depth == 0 && !quoted {
			return i + 1
		}
	}
	return failed
}

// foreignBody rejects data that is not UTF-8 text at all.
func foreignBody(data []byte) *Reject {
	var reason string
	switch {
	case hasAt(data, 0, "\xff\xfe") || hasAt(data, 0, "\xfe\xff") || looksWide(data):
		reason = "the text is UTF-16; convert it to UTF-8"
	case hasAt(data, 0, "\x1f\x8b"):
		reason = "the data is compressed with gzip; decompress it, or send it with Content-Encoding: gzip"
	case hasAt(data, 0, "\x28\xb5\x2f\xfd"):
		reason = "the data is compressed with zstd; decompress it, or send it with Content-Encoding: zstd"
	default:
		return nil
	}
	return &Reject{Line: 1, Reason: reason, Raw: data}
}

// looksWide reports whether every other byte of the first few is zero, as in UTF-16 without a mark.
func looksWide(data []byte) bool {
	const sample = 8
	if len(data) < sample {
		return false
	}
	for i := 1; i < sample; i++ {
		if (data[i] == 0) == (data[i-1] == 0) {
			return false
		}
	}
	return true
}

// malformed explains why the last scan, of text, failed.
func (d *Decoder) malformed(text []byte) *Reject {
	const remedy = `send each event as a JSON object, such as {"key": "value"}`
	switch first := byteAt(text, 0); {
	case len(text) == 0:
		return &Reject{Reason: "the event is empty; " + remedy}
	case first == '{':
		f := d.scanner.fault
		return &Reject{Field: f.field, Reason: f.reason(text)}
	case first != '[' && bytes.ContainsAny(text, ",;\t") && !bytes.ContainsAny(text, "{}"):
		return &Reject{Reason: fmt.Sprintf("`%s` looks like CSV, not JSON; %s, or say that it is CSV (Content-Type: text/csv, --format csv)", excerpt(text), remedy)}
	}
	return &Reject{Reason: fmt.Sprintf("`%s` is not an object; %s", excerpt(text), remedy)}
}

// trailing rejects an object for the text that follows it.
func trailing(rest []byte) *Reject {
	return &Reject{Reason: fmt.Sprintf("invalid JSON: `%s` follows the object; send one event to a line with nothing after it, or a whole array",
		excerpt(bytes.Trim(rest, whitespace)))}
}
