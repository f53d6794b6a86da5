package loader

import (
	"bytes"
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
)

const byteOrderMark = "\ufeff"

var errUnfollowable = errors.New("--follow reads NDJSON, CSV and TSV, uncompressed and not in UTF-16; load the file without --follow")

// framing says where the records of a followed file end.
type framing struct {
	ndjson     bool
	separators string
}

// framingOf judges a file by the options, by its name, and last by its first bytes.
func framingOf(r Reading, name string, head []byte) (framing, error) {
	text := bytes.TrimLeft(head, byteOrderMark+" \t\r\n")
	for _, start := range []string{"\xff\xfe", "\xfe\xff", "\x1f\x8b", "\x28\xb5\x2f\xfd", "PAR1", "[{", "[\n", "[\r"} {
		if bytes.HasPrefix(text, []byte(start)) {
			return framing{}, errUnfollowable
		}
	}
	f := framing{separators: ",;\t|" + r.Delimiter}
	switch extension := strings.ToLower(filepath.Ext(name)); r.Format {
	case "":
		f.ndjson = extension == ".ndjson" || extension == ".jsonl" || bytes.HasPrefix(text, []byte("{"))
	case "ndjson", "json":
		f.ndjson = true
	case "parquet":
		return f, errUnfollowable
	}
	return f, nil
}

// end returns the length of the first record of text with its line break, or 0 if it has not ended.
func (f framing) end(text []byte) int {
	if f.ndjson {
		return bytes.IndexByte(text, '\n') + 1
	}
	quoted, mayQuote := false, true // a quote within a bare cell opens nothing
	for i := len(text) - len(bytes.TrimPrefix(text, []byte(byteOrderMark))); i < len(text); i++ {
		switch c := text[i]; {
		case c == '"' && (quoted || mayQuote):
			quoted, mayQuote = !quoted, true
		case quoted, c == ' ' && !strings.Contains(f.separators, " "):
		case c == '\n':
			return i + 1
		default:
			mayQuote = strings.IndexByte(f.separators, c) >= 0
		}
	}
	return 0
}

// whole returns the length of the records of text that have ended, up to the most.
func (f framing) whole(text []byte, most int64) (length int) {
	for end := f.end(text); end > 0 && most > 0; end = f.end(text[length:]) {
		length, most = length+end, most-1
	}
	return length
}

// complete reports whether a file's last record lacks nothing but its line break.
func (f framing) complete(record []byte) bool {
	if f.ndjson {
		return json.Valid(record)
	}
	return f.end(append(bytes.Clone(record), '\n')) > 0
}
